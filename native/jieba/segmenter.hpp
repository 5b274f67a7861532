// All of jieba's ways to cut a text, with a user's words.
#pragma once

#include "jieba/hmm.hpp"
#include "jieba/routed_text.hpp"

namespace piecework::jieba {

// The words of a text.
struct Words {
  Buffer<Span> spans;
  Buffer<Tag> tags;  // one for each word, if the text was tagged
  // Full mode can make a word of letters that are not adjacent. Spans past the text's end continue here.
  std::u32string assembled;
};

// Like `SharedWords`, it is cheap to copy, and a copy does not see later changes.
class Segmenter {
 public:
  // The dialects share a dictionary. All that lies in the blocks of `tagging` lies in those of `cutting`.
  Segmenter(std::shared_ptr<const Dialect> cutting, std::shared_ptr<const Dialect> tagging, Ranges whitespace)
      : cutting_(std::move(cutting)),
        tagging_(std::move(tagging)),
        whitespace_(std::make_shared<Ranges>(std::move(whitespace))) {}

  void set_log_total(double logarithm) noexcept { log_total_ = logarithm; }
  // A word has at most `kLongestWord` characters, and its frequency is part of the total.
  void set_log_frequency(const Characters& word, double logarithm);
  // Whether a word that has a frequency is looked for as a phrase, where it does not fit in a block.
  void set_phrase(const Characters& word, bool is_wanted);
  void keep_apart(const Characters& word) { user_words_.insert(word).is_kept_apart = true; }

  // Whether `text` is a user's word, or the beginning of one.
  bool begins_user_word(const Characters& text) const;

  // Along the best route. `hmm` may be null. `for_search` puts each word's parts before it.
  Words cut(const Characters& text, const Hmm* hmm, bool for_search) const;

  // As jieba does without the HMM, from which it suggests frequencies.
  Words cut_without_phrases(const Characters& text) const;

  // Full mode: every word that the dictionary finds.
  Words cut_all(const Characters& text) const;

  // Each word at each position, in blocks or not, and a single character where none starts.
  Buffer<Span> dag(const Characters& text) const;

  RoutedText route_for_tagging(const Characters& text) const {
    return {*tagging_, weights(text), phrases_.get()};
  }

 private:
  Weights weights(const Characters& text) const noexcept {
    return {cutting_->dictionary(), log_total_, user_words_.get(), text};
  }

  std::shared_ptr<const Dialect> cutting_, tagging_;
  std::shared_ptr<const Ranges> whitespace_;
  SharedWords user_words_, phrases_;
  double log_total_ = 0;
};

}  // namespace piecework::jieba
