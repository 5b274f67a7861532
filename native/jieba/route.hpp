// jieba's best route through a text. Plain twin: tests/reference/jieba_route.py.
//
// Walking the trie from one position after another would wait for memory and mispredict at every step. But
// at 19 positions in 20 the choice is between one character and two. So the text is taken in windows, from
// the right. A window's pairs are looked up together, well before they are needed, and only where more may be
// at stake is the trie walked. Scores are summed in doubles, in jieba's order, and run on across windows:
// rounding decides between routes that tie, so nothing else gives the same words.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "base/borrowed.hpp"
#include "base/buffer.hpp"
#include "base/parallel.hpp"
#include "jieba/dictionary.hpp"
#include "jieba/user_words.hpp"

namespace piecework::jieba {

using Ranges = std::vector<std::pair<std::uint32_t, std::uint32_t>>;  // first and last

// A dictionary, and the characters that form blocks.
class Dialect {
 public:
  Dialect(std::shared_ptr<const Dictionary> dictionary, const Ranges& block);

  const Dictionary& dictionary() const noexcept { return *dictionary_; }
  Code code_of(char32_t character) const noexcept {
    return character < codes_.size() ? codes_[character] : kOutside;
  }
  const Code* codes_of_first_plane() const noexcept { return codes_.data(); }

 private:
  std::shared_ptr<const Dictionary> dictionary_;
  std::vector<Code> codes_;
};

// What words are worth.
struct Weights {
  const Dictionary& dictionary;
  double log_total;
  const UserWords* user_words = nullptr;
  Characters text = {};  // in which to look for `user_words`
};

// Scratch space that one thread may use for text after text.
class Route {
 public:
  // Where the caller writes the codes of a text of at most `size` characters.
  Code* room_for(std::size_t size) {
    codes_.resize(size + 1);
    return codes_.data();
  }

  // Finds the best word at each of the first `size` positions.
  void find(const Weights& weights, std::size_t size);

  // Makes one word of characters that `find` took to lie outside blocks.
  void join(Span word) noexcept { lengths_[word.begin] = static_cast<std::uint16_t>(word.size()); }

  Code code_at(std::size_t at) const noexcept { return codes_[at]; }
  std::uint32_t length_at(std::size_t at) const noexcept { return lengths_[at]; }

  // A bit for each position, set where a word of the route starts. As without the HMM, a run of lone ASCII
  // letters and digits is one word.
  std::span<const std::uint64_t> word_starts();

  std::size_t allocated_bytes() const noexcept { return codes_.allocated_bytes(); }

 private:
  void find_lengths(const Weights& weights, std::size_t size);
  void find_starts();

  Buffer<Code> codes_;
  Buffer<std::uint16_t> lengths_;
  Buffer<double> scores_;
  Buffer<std::uint64_t> starts_;
};

// The plain walk. Calls `visit(length, logarithm)` for each text from `at` that begins a word, shortest
// first. The logarithm is `kImpossible` if it is no word itself. The character at `at` must lie in a block.
template <class Visit>
void for_each_beginning_at(const Weights& weights, const Route& route, std::size_t at, Visit&& visit) {
  const Trie trie = weights.dictionary.trie();
  const double* const logarithms = weights.dictionary.logarithms();
  Node node = trie.first(route.code_at(at));
  if (!weights.user_words) {
    for (std::size_t length = 1;; ++length) {
      visit(length, logarithms[node.grade()]);
      const Code code = route.code_at(at + length);
      node = *trie.slot(node.base(), code);
      if (node.label() != code) return;
    }
  }
  const UserWords::Prefix* prefix = weights.user_words->root();
  for (std::size_t length = 1; is_in_block(route.code_at(at + length - 1)); ++length) {
    prefix = weights.user_words->step(prefix, weights.text[at + length - 1]);
    if (!prefix && !node.bits) return;
    visit(length, prefix && prefix->has_frequency ? prefix->logarithm : logarithms[node.grade()]);
    node = trie.child(node.base(), route.code_at(at + length));
  }
}

}  // namespace piecework::jieba
