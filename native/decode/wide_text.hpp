// Text in UTF-16, which for nearly all text is what a Python str holds, with the passes that shorten it.
#pragma once

#include "base/buffer.hpp"
#include "decode/stages.hpp"

namespace piecework::decode {

// Each pass works in place, on the text from unit `from` on.
class WideText {
 public:
  Buffer<char16_t> units;

  // Whether a character past U+FFFF was ever appended.
  bool has_pairs() const noexcept { return has_pairs_; }

  std::size_t allocated_bytes() const noexcept { return units.allocated_bytes(); }

  void clear() noexcept {
    units.clear();
    has_pairs_ = false;
  }

  void append(char32_t code) {
    if (code < 0x10000) return units.push_back(static_cast<char16_t>(code));
    units.push_back(static_cast<char16_t>(0xD7C0 + (code >> 10)));
    units.push_back(static_cast<char16_t>(0xDC00 + (code & 0x3FF)));
    has_pairs_ = true;
  }

  // One pass for each rule. Rules are ASCII, match two characters or more, and make nothing longer.
  void replace(std::size_t from, std::span<const Replacement> rules);

  // Twin of the stage JoinDecimals.
  void join_decimals(std::size_t from, const CharSet& digits);

  void strip(std::size_t from, const Trim& trim);

 private:
  bool has_pairs_ = false;
};

}  // namespace piecework::decode
