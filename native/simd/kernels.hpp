// The few loops that have a vector form. Each is written twice, in portable.cpp and vector.cpp, and one set
// is chosen when the library loads. PIECEWORK_SCALAR=1 forces the portable one.
#pragma once

#include <cstddef>
#include <cstdint>

#include "text/char_classes.hpp"

namespace piecework::simd {

// A set of byte values, laid out so that a vector shuffle can look up many bytes at once.
struct ByteSet {
  // Bit `high % 8` of rows[high / 8][low] stands for the byte with those two nibbles.
  std::uint8_t rows[2][16] = {};

  constexpr void add(unsigned first, unsigned last) noexcept {
    for (unsigned byte = first; byte <= last; ++byte) rows[byte >> 7][byte & 15] |= 1 << (byte >> 4 & 7);
  }
  constexpr void remove(std::uint8_t byte) noexcept { rows[byte >> 7][byte & 15] &= ~(1 << (byte >> 4 & 7)); }
  constexpr bool contains(std::uint8_t byte) const noexcept {
    return rows[byte >> 7][byte & 15] >> (byte >> 4 & 7) & 1;
  }
  static constexpr ByteSet of(unsigned first, unsigned last) noexcept {
    ByteSet set;
    set.add(first, last);
    return set;
  }
};

// Bytes of text that a loop takes at a time, so that all it makes of them stays in the fastest cache.
inline constexpr std::size_t kStretch = 2048;

struct Kernels {
  const char* name;

  // Bit i is set if at[i] is in the set, for 64 bytes.
  std::uint64_t (*match)(const ByteSet& set, const char* at);

  // The same for each 64 bytes of a padded text, with no bit past its end. Returns whether any is set.
  bool (*match_all)(const ByteSet& set, std::string_view text, std::uint64_t* words);

  // Writes the class of each character that starts in a padded text, and returns the end. May write 64 more.
  std::uint8_t* (*classify)(const CharClasses& classes, std::string_view text, std::uint8_t* to);

  // `flags` has a byte for each character that starts in a padded text, and 64 more to read. Sets the bit of
  // a character's first byte if that has its top bit.
  void (*mark_flagged)(const std::uint8_t* flags, std::string_view text, std::uint64_t* words);

  // Sets the bits before and after each of U+4E00 to U+9FFF in a padded text. The last may stay unset.
  void (*mark_han)(std::string_view text, std::uint64_t* words);

  // Writes `base` plus the place of each set bit, and returns the end. May write 16 more values.
  std::uint32_t* (*list_bits)(const std::uint64_t* words, std::size_t count, std::uint32_t base,
                              std::uint32_t* to);

  // Write UTF-8 and return its end. They may write 64 more bytes.
  char* (*latin1_to_utf8)(const std::uint8_t* from, std::size_t count, char* to);
  char* (*ucs2_to_utf8)(const std::uint16_t* from, std::size_t count, char* to);
  char* (*ucs4_to_utf8)(const std::uint32_t* from, std::size_t count, char* to);
};

extern const Kernels kPortable;

// Null if this processor has neither AVX2 nor NEON.
const Kernels* vector_kernels();

extern const Kernels active;

// Clears the bits of a 64-byte block that lie at or past `remaining`.
inline std::uint64_t within(std::uint64_t bits, std::size_t remaining) noexcept {
  return remaining < 64 ? bits & ((std::uint64_t{1} << remaining) - 1) : bits;
}

}  // namespace piecework::simd
