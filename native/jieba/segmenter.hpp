// All of jieba's ways to cut a text, with a user's words.
#pragma once

#include "jieba/hmm.hpp"
#include "jieba/route.hpp"

namespace piecework::jieba {

// The words of a text.
struct Words {
  Buffer<Span> spans;
  // Full mode can make a word of letters that are not adjacent. Spans past the text's end continue here.
  std::u32string assembled;
};

// A copy is cheap, and does not see later changes: a call works on one while other threads add words.
// Copying and changing need one lock between them, which in Python is the GIL.
class Segmenter {
 public:
  Segmenter(std::shared_ptr<const Dialect> dialect, Ranges whitespace)
      : dialect_(std::move(dialect)), whitespace_(std::make_shared<Ranges>(std::move(whitespace))) {}

  void set_log_total(double logarithm) noexcept { log_total_ = logarithm; }
  // A word has at most `kLongestWord` characters, and its frequency is part of the total.
  void set_log_frequency(const Characters& word, double logarithm);
  void keep_apart(const Characters& word) { user_word(word).is_kept_apart = true; }

  // Whether `text` is a user's word, or the beginning of one.
  bool begins_user_word(const Characters& text) const;

  // Along the best route. `hmm` may be null. `for_search` puts each word's parts before it.
  Words cut(const Characters& text, const Hmm* hmm, bool for_search) const;

  // Full mode: every word that the dictionary finds.
  Words cut_all(const Characters& text) const;

 private:
  UserWords::Prefix& user_word(const Characters& word);
  Weights find_route(const Characters& text, Route& route) const;

  std::shared_ptr<const Dialect> dialect_;
  std::shared_ptr<const Ranges> whitespace_;
  std::shared_ptr<UserWords> user_words_;
  double log_total_ = 0;
};

}  // namespace piecework::jieba
