// The words that a user has added, changed or deleted: a trie that grows word by word, laid over the
// dictionary's.
#pragma once

#include <bitset>
#include <optional>
#include <unordered_map>
#include <vector>

#include "jieba/characters.hpp"

namespace piecework::jieba {

class UserWords {
 public:
  struct Word {
    std::optional<double> logarithm;  // of the frequency, if the user has set one
    bool is_kept_apart = false;       // the HMM may not guess it
  };

  // A place in the trie.
  using State = std::uint32_t;
  static constexpr State kRoot = 0, kNowhere = 1;

  const Word& operator[](State state) const noexcept { return words_[state]; }

  State step(State state, char32_t character) const {
    const std::uint64_t edge = edge_of(state, character);
    if (!may_exist_[filter_bit(edge)]) return kNowhere;
    const auto found = edges_.find(edge);
    return found == edges_.end() ? kNowhere : found->second;
  }

  State find(const Characters& text, Span span) const {
    State state = kRoot;
    for (std::size_t at = span.begin; at < span.end && state != kNowhere; ++at) state = step(state, text[at]);
    return state;
  }

  Word& insert(const Characters& word) {
    State state = kRoot;
    for (std::size_t at = 0; at < word.size(); ++at) {
      const std::uint64_t edge = edge_of(state, word[at]);
      const auto [place, is_new] = edges_.try_emplace(edge, static_cast<State>(words_.size()));
      if (is_new) words_.emplace_back();
      may_exist_[filter_bit(edge)] = true;
      state = place->second;
    }
    return words_[state];
  }

 private:
  static constexpr int kFilterBits = 18;

  static std::uint64_t edge_of(State state, char32_t character) noexcept {
    return std::uint64_t{state} << 32 | character;
  }
  static std::size_t filter_bit(std::uint64_t edge) noexcept { return edge * kSpread >> (64 - kFilterBits); }

  std::vector<Word> words_{2};
  std::unordered_map<std::uint64_t, State> edges_;
  std::bitset<1 << kFilterBits> may_exist_;  // most steps lead nowhere, and end here
};

}  // namespace piecework::jieba
