// A jieba dictionary as a double-array trie over characters, shaped for walking from every position of a
// text: characters are renumbered by frequency, a node fills 8 bytes, and a step has no branch.
#pragma once

#include <limits>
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

inline constexpr double kImpossible = -std::numeric_limits<double>::infinity();  // the logarithm of 0

// An index into the list of distinct frequencies.
using Grade = std::uint32_t;
inline constexpr Grade kNoWord = 0;  // the frequency is 0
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
};

// Small enough to live in a register during a loop.
struct Trie {
  static constexpr std::uint32_t kRootBase = 1;

  const Node* nodes;

  // Every code has a slot under the root.
  Node first(Code code) const noexcept { return *slot(kRootBase, code); }

  const Node* slot(std::size_t base, Code code) const noexcept { return nodes + base + code; }

  Node child(std::size_t base, Code code) const noexcept {
    const Node node = *slot(base, code);
    return {node.bits & (0 - std::uint64_t{node.label() == code})};
  }
};

class Dictionary {
 public:
  // From lines of "word frequency", and perhaps more fields. Errors start with the line's number.
  static void build(std::string_view text, TableWriter& writer);

  explicit Dictionary(Tables tables);

  Trie trie() const noexcept { return {nodes_.data()}; }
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
  std::span<const std::uint64_t> frequencies_;
  std::span<const double> logarithms_, single_logarithms_;
};

}  // namespace piecework::jieba
