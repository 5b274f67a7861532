// A jieba dictionary as a double-array trie over characters, shaped for walking from every position of a
// text: characters are renumbered by frequency, a node fills 8 bytes, and a step has no branch.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/tables.hpp"

namespace piecework::jieba {

inline constexpr std::size_t kLongestWord = 4096;  // in characters

// A character's number in the trie.
using Code = std::uint16_t;
inline constexpr Code kOutside = 0;  // of blocks, as are the next two
inline constexpr Code kCarriageReturn = 1;
inline constexpr Code kLineFeed = 2;
inline constexpr Code kUnlisted = 3;           // in no word
inline constexpr Code kFirstAlphanumeric = 4;  // of ASCII's 62

inline bool is_alphanumeric(Code code) noexcept { return static_cast<Code>(code - kFirstAlphanumeric) < 62; }
inline bool is_in_block(Code code) noexcept { return code >= kUnlisted; }

// An index into the list of distinct frequencies.
using Grade = std::uint32_t;
inline constexpr Grade kNoWord = 0;  // the logarithm is minus infinity
inline constexpr Grade kOnce = 1;    // the frequency is 1
inline constexpr Grade kBreak = 2;   // what lies outside blocks, CR LF too; the logarithm is plus infinity

// The child by `code` lies at `base + code`. No two nodes have the same base, so the label proves whose
// child a slot holds. Leaves have base 0, which no child's slot is counted from.
struct Node {
  static constexpr int kGradeBits = 22, kBaseBits = 26;

  std::uint64_t bits = 0;  // nothing: no word, and no children

  static Node of(Code label, Grade grade, std::uint64_t base) noexcept {
    return {label | std::uint64_t{grade} << 16 | base << (64 - kBaseBits)};
  }
  Code label() const noexcept { return static_cast<Code>(bits); }
  Grade grade() const noexcept { return bits >> 16 & low_bits(kGradeBits); }
  std::uint32_t base() const noexcept { return bits >> (64 - kBaseBits); }
  Node if_labelled(Code code) const noexcept { return {bits & (0 - std::uint64_t{label() == code})}; }
};

// Small enough to live in a register during a loop.
struct Trie {
  static constexpr std::uint32_t kRootBase = 1;

  const Node* nodes;

  // Every code has a slot under the root.
  Node first(Code code) const noexcept { return *slot(kRootBase, code); }

  const Node* slot(std::size_t base, Code code) const noexcept { return nodes + base + code; }

  Node child(std::uint32_t base, Code code) const noexcept { return slot(base, code)->if_labelled(code); }
};

// One bit for each hash of the first few codes of a word. Most walks fail at once, in a part of the trie that
// is seldom in the processor's cache. A filter is small enough to stay there, and stops nearly all of those.
struct Filter {
  static constexpr int kIndexBits = 20;

  const std::uint64_t* words;

  // Reads four codes.
  template <std::size_t kLength>
  static std::size_t index_of(const Code* codes) noexcept {
    return load<std::uint64_t>(codes) * (kSpread << (64 - 16 * kLength)) >> (64 - kIndexBits);
  }
  template <std::size_t kLength>
  bool may_hold(const Code* codes) const noexcept {
    const std::size_t index = index_of<kLength>(codes);
    return words[index / 64] >> index % 64 & 1;
  }
};

class Dictionary {
 public:
  // From lines of "word frequency", and perhaps more fields. Errors start with the line's number.
  static void build(std::string_view text, TableWriter& writer);

  explicit Dictionary(Tables tables);

  Trie trie() const noexcept { return {nodes_.data()}; }
  Filter pair_filter() const noexcept { return {pair_filter_.data()}; }
  Filter triple_filter() const noexcept { return {triple_filter_.data()}; }
  const double* logarithms() const noexcept { return logarithms_.data(); }  // by grade
  // By code: the logarithm for a character on its own, which counts as seen once if it is no word.
  const double* single_logarithms() const noexcept { return single_logarithms_.data(); }
  Code code_of(char32_t character) const noexcept {
    return character < codes_.size() ? codes_[character] : kUnlisted;
  }

  // 0 for the mere beginning of a word, and nothing for any other text.
  std::optional<std::uint64_t> frequency(std::u32string_view word) const noexcept;

  // Sums of frequencies. They differ where a word is listed twice.
  struct Totals {
    std::uint64_t of_lines, of_words;
  };
  Totals totals() const noexcept { return totals_; }

 private:
  TableReader reader_;
  Totals totals_;
  std::span<const Code> codes_;
  std::span<const Node> nodes_;
  std::span<const std::uint64_t> pair_filter_, triple_filter_, frequencies_;
  std::span<const double> logarithms_, single_logarithms_;
};

}  // namespace piecework::jieba
