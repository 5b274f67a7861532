// jieba's hidden Markov model, which guesses words in a run of ideographs that the dictionary left single.
#pragma once

#include "base/tables.hpp"
#include "jieba/characters.hpp"

namespace piecework::jieba {

class Hmm {
 public:
  // `tables` is rows of four logarithms, for the states B, E, M and S: one row of starts, four of transitions
  // from each state, and one of emissions for each ideograph from `first` on.
  Hmm(Tables tables, char32_t first);

  bool knows(char32_t character) const noexcept;

  // Sets `ends[i]` to whether a word ends with character `run.begin + i`.
  void find_ends(const Characters& text, Span run, Buffer<std::uint8_t>& ends) const;

 private:
  Tables tables_;
  char32_t first_;
};

}  // namespace piecework::jieba
