// A text's keywords by TF-IDF and by TextRank. Plain twins: `_weigh` in piecework/jieba/analyse.
//
// Weights are compared bit for bit with jieba's, so every sum runs in the order of its dicts.
#pragma once

#include "jieba/segmenter.hpp"
#include "jieba/word_table.hpp"

namespace piecework::jieba {

// A distinct word of a text that may be a keyword.
struct Term {
  Span span;  // where it is first
  Tag tag;
  std::uint32_t count;  // set it to 0 to rule the term out
};

struct Keyword {
  std::uint32_t term;
  double weight;
};

struct Terms {
  static constexpr std::uint32_t kNone = ~std::uint32_t{0};

  // Takes the words of two or more characters: if they are tagged, only those with one of the sorted
  // `allowed` tags. With `by_tag`, a word makes a term for each tag that it has.
  Terms(const Characters& text, const Words& words, std::span<const Tag> allowed, bool by_tag);

  Characters text;
  Buffer<Term> distinct;
  Buffer<std::uint32_t> of_words;  // for each word its term, or `kNone`
};

// The values of `idf` are doubles.
Buffer<Keyword> weigh_by_tf_idf(const Terms& terms, const WordTable& idf, double unlisted_idf);

// Terms are linked where they are less than `span` words apart.
Buffer<Keyword> weigh_by_text_rank(const Terms& terms, std::size_t span, double damping);

// Leaves the `most` heaviest, in order. Equals keep theirs.
void keep_heaviest(Buffer<Keyword>& keywords, std::size_t most);

}  // namespace piecework::jieba
