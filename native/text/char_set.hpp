// Classes of characters and maps between them, read from the notation of engine/unicode.txt.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/utf8.hpp"
#include "simd/kernels.hpp"
#include "text/char_table.hpp"

namespace piecework {

struct CharRange {
  char32_t first, last;
};

class CharSet {
 public:
  CharSet() : CharSet(std::vector<CharRange>{}) {}
  explicit CharSet(std::vector<CharRange> ranges);
  explicit CharSet(std::string_view notation);  // "20 41-5A"

  bool contains(char32_t code) const noexcept {
    return code < 0x10000 ? basic_plane_[code / 64] >> code % 64 & 1 : search(code);
  }

  // Where the first member at or after byte `from` starts, or `text.size()`. The text must be padded.
  std::size_t find(std::string_view text, std::size_t from) const noexcept {
    for (; from < text.size(); from += 64) {
      std::uint64_t leads = simd::within(simd::active.match(leads_, text.data() + from), text.size() - from);
      for (; leads; leads &= leads - 1) {
        const std::size_t at = from + std::countr_zero(leads);
        if (contains(utf8::decode(text.data() + at).code)) return at;
      }
    }
    return text.size();
  }

  // Calls `visit(at, character)` for each member in a padded text.
  template <class Visit>
  void for_each_in(std::string_view text, Visit&& visit) const {
    for (std::size_t from = 0; from < text.size(); from += 64) {
      std::uint64_t leads = simd::within(simd::active.match(leads_, text.data() + from), text.size() - from);
      for (; leads; leads &= leads - 1) {
        const std::size_t at = from + std::countr_zero(leads);
        if (const utf8::Char next = utf8::decode(text.data() + at); contains(next.code)) visit(at, next);
      }
    }
  }

  // In order, and apart from each other.
  const std::vector<CharRange>& ranges() const noexcept { return ranges_; }

  CharSet operator|(const CharSet& other) const;

 private:
  bool search(char32_t code) const noexcept;

  std::vector<CharRange> ranges_;
  std::array<std::uint64_t, 0x10000 / 64> basic_plane_ = {};
  simd::ByteSet leads_;  // the first bytes of members
};

class CharMap {
 public:
  explicit CharMap(std::string_view notation);  // "41:61 C0:41,300"

  // Empty for a character that is not a key.
  std::u32string_view operator[](char32_t code) const noexcept {
    const std::uint32_t place = places_[code];
    return {values_.data() + (place >> 8), place & 0xFF};
  }

  // For a map whose values are single numbers: the number, or 0.
  std::uint32_t number(char32_t code) const noexcept { return values_[places_[code] >> 8]; }

  const CharSet& keys() const noexcept { return keys_; }

 private:
  CharSet keys_;
  CharTable<std::uint32_t> places_;  // start << 8 | length
  std::u32string values_{U'\0'};
};

// Calls `visit(code)` for each member.
template <class Visit>
void for_each_member(const CharSet& set, Visit&& visit) {
  for (const CharRange range : set.ranges()) {
    for (char32_t code = range.first; code <= range.last; ++code) visit(code);
  }
}

}  // namespace piecework
