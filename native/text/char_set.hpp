// Classes of characters and maps between them, read from the notation of unicode.txt.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/parallel.hpp"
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

  // A bit for each member that starts in the 64 bytes from `from` on. Here and below, texts are padded.
  std::uint64_t members(std::string_view text, std::size_t from) const noexcept {
    const char* block = text.data() + from;
    std::uint64_t found = simd::within(simd::active.match(leads_, block), text.size() - from);
    if (!found) return 0;
    for (auto unsure = found & simd::active.match(mixed_leads_, block); unsure; unsure &= unsure - 1) {
      const int at = std::countr_zero(unsure);
      found ^= std::uint64_t{!contains(utf8::decode(block + at).code)} << at;
    }
    return found;
  }

  // The same for each 64 bytes of a stretch. Returns whether there is any member.
  bool mark_members(std::string_view stretch, std::uint64_t* words) const noexcept;

  // Calls `visit(at, character)` for each member, in order.
  template <class Visit>
  void for_each_in(std::string_view text, Visit&& visit) const {
    for (std::size_t from = 0; from < text.size(); poll_interrupt_at(from += simd::kStretch)) {
      const std::string_view stretch = text.substr(from, simd::kStretch);
      std::uint64_t words[simd::kStretch / 64];
      if (!mark_members(stretch, words)) continue;
      for (std::size_t block = 0; block < stretch.size(); block += 64) {
        for (std::uint64_t found = words[block / 64]; found; found &= found - 1) {
          const std::size_t at = from + block + std::countr_zero(found);
          visit(at, utf8::decode(text.data() + at));
        }
      }
    }
  }

  // The end of the run of members that starts at `at`.
  std::size_t skip(std::string_view text, std::size_t at) const noexcept {
    while (at < text.size()) {
      const utf8::Char next = utf8::decode(text.data() + at);
      if (!contains(next.code)) break;
      at += next.size;
    }
    return at;
  }

  // The start of the run of members that ends at `at`, but not before `limit`.
  std::size_t skip_back(std::string_view text, std::size_t at, std::size_t limit) const noexcept {
    while (at > limit) {
      const utf8::Char last = utf8::decode_before(text.data() + at);
      if (!contains(last.code)) break;
      at -= last.size;
    }
    return at;
  }

  // In order, and apart from each other.
  const std::vector<CharRange>& ranges() const noexcept { return ranges_; }

  CharSet operator|(const CharSet& other) const;
  CharSet operator~() const;
  CharSet without(char32_t code) const;

 private:
  bool search(char32_t code) const noexcept;

  std::vector<CharRange> ranges_;
  std::array<std::uint64_t, 0x10000 / 64> basic_plane_ = {};
  simd::ByteSet leads_;        // the first bytes of members
  simd::ByteSet mixed_leads_;  // those that other characters start with too
  bool has_mixed_leads_ = false;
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
