// The kernels for processors with vector instructions. Only functions marked PIECEWORK_VECTOR use those.
#include "simd/kernels.hpp"

#if defined(__x86_64__) && defined(__GNUC__)
#include "simd/avx2.hpp"
#elif defined(__aarch64__) && defined(__GNUC__)
#include "simd/neon.hpp"
#endif

#ifdef PIECEWORK_VECTOR

#include <array>
#include <utility>

#include "base/utf8.hpp"

namespace piecework::simd {
namespace {

using SignedBytes = std::int8_t __attribute__((vector_size(kWidth)));

constexpr int kUnits = kWidth / 2, kWords = kWidth / 4;
constexpr int kAhead = 1024;

template <class Vector>
PIECEWORK_VECTOR inline Vector read(const void* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}
PIECEWORK_VECTOR inline Lane read_eight(const void* from) {
  using Halves = std::uint64_t __attribute__((vector_size(16)));
  return Lane(Halves{load<std::uint64_t>(from), 0});
}

PIECEWORK_VECTOR inline std::uint64_t top_bits_of_block(const void* block) {
  std::uint64_t bits = 0;
  for (int i = 0; i < 64; i += kWidth) {
    bits |= std::uint64_t{top_bits(read<Bytes>(static_cast<const char*>(block) + i))} << i;
  }
  return bits;
}

// The bytes of a block that start a character. As signed numbers, the others are the least.
PIECEWORK_VECTOR inline std::uint64_t first_bytes(const char* block) {
  std::uint64_t bits = 0;
  for (int i = 0; i < 64; i += kWidth) {
    bits |= std::uint64_t{top_bits(Bytes(read<SignedBytes>(block + i) >= -0x40))} << i;
  }
  return bits;
}

PIECEWORK_VECTOR inline std::uint64_t match(const ByteSet& set, const char* at) {
  const Bytes ascii_row = in_each_lane(read<Lane>(set.rows[0])),
              high_row = in_each_lane(read<Lane>(set.rows[1]));
  const Bytes powers = in_each_lane(Lane{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128});
  std::uint64_t bits = 0;
  for (int i = 0; i < 64; i += kWidth) {
    const Bytes bytes = read<Bytes>(at + i), bit = look_up(powers, Bytes(Units(bytes) >> 4) & 15);
    // Each row answers for its own half of the bytes.
    const Bytes row = look_up(ascii_row, bytes) | look_up(high_row, bytes ^ 0x80);
    bits |= std::uint64_t{top_bits(Bytes((row & bit) == bit))} << i;
  }
  return bits;
}

PIECEWORK_VECTOR bool match_all(const ByteSet& shared, std::string_view text, std::uint64_t* words) {
  const ByteSet set = shared;  // a copy that no store can change stays in registers
  std::uint64_t any = 0;
  std::size_t at = 0;
  for (; at + 64 <= text.size(); at += 64) any |= * words++ = match(set, text.data() + at);
  if (at < text.size()) any |= * words = match(set, text.data() + at) & low_bits(text.size() - at);
  return any;
}

constexpr auto kPlacesOfByte = [] {
  std::array<std::array<std::uint8_t, 8>, 256> places{};
  for (unsigned byte = 0; byte < 256; ++byte) {
    for (unsigned bit = 0, count = 0; bit < 8; ++bit) {
      if (byte >> bit & 1) places[byte][count++] = static_cast<std::uint8_t>(bit);
    }
  }
  return places;
}();

PIECEWORK_VECTOR std::uint32_t* list_bits(const std::uint64_t* words, std::size_t count, std::uint32_t base,
                                          std::uint32_t* to) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(words);
  Words start = Words{} + base;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count * 8; ++i, start += 8) {
    const std::size_t byte = bytes[i];
    for (int part = 0; part < 8; part += kWords) {
      store(to + part, start + load_as_words(&kPlacesOfByte[byte][part]));
    }
    to += std::popcount(byte);
  }
  return to;
}

// A table for the bytes from `kFirst` on. One look-up covers 16, and gives zero for a negative index. So row
// i is asked about the bytes from 16 * i on, and holds what it must add to the answers of the rows before it.
template <int kFirst, int kRows>
class ByteTable {
 public:
  PIECEWORK_VECTOR explicit ByteTable(const std::uint8_t* by_byte) {
    for (int i = 0; i < kRows; ++i) {
      const std::uint8_t* const row = by_byte + kFirst + 16 * i;
      rows_[i] = in_each_lane(i ? read<Lane>(row) ^ read<Lane>(row - 16) : read<Lane>(row));
    }
  }

  // Any value for a byte outside the table.
  PIECEWORK_VECTOR Bytes operator[](Bytes bytes) const {
    Bytes values{};
    for (int i = 0; i < kRows; ++i) values ^= look_up(rows_[i], bytes - std::uint8_t(kFirst + 16 * i));
    return values;
  }

 private:
  Bytes rows_[kRows];
};

PIECEWORK_VECTOR std::uint8_t* classify(const CharClasses& shared, std::string_view text, std::uint8_t* to) {
  const CharClasses classes = shared;
  const ByteTable<0, 8> ascii(classes.by_first_byte());
  const ByteTable<0xC0, 4> leads(classes.by_first_byte());
  for (std::size_t start = 0; start < text.size(); start += 64) {
    const char* const block = &text[start];
    if (!top_bits_of_block(block)) {
      for (int i = 0; i < 64; i += kWidth) store(to + i, ascii[read<Bytes>(block + i)]);
      to += std::min<std::size_t>(64, text.size() - start);
      continue;
    }
    const std::uint64_t firsts = within(first_bytes(block), text.size() - start);
    std::uint8_t by_byte[64];
    std::uint64_t unsure = 0;
    for (int i = 0; i < 64; i += kWidth) {
      const Bytes bytes = read<Bytes>(block + i),
                  found = SignedBytes(bytes) < 0 ? leads[bytes] : ascii[bytes];
      store(by_byte + i, found);
      unsure |= std::uint64_t{top_bits(Bytes(found == CharClasses::kMixed) & bytes)} << i;
    }
    for (int i = 0; i < 64; i += 8) {
      const Lane kept = shuffled(read_eight(by_byte + i), read_eight(&kPlacesOfByte[firsts >> i & 0xFF]));
      std::memcpy(to + std::popcount(firsts & low_bits(i)), &kept, 8);
    }
    for (unsure &= firsts; unsure; unsure &= unsure - 1) {
      const int at = std::countr_zero(unsure);
      to[std::popcount(firsts & low_bits(at))] = classes.beyond_ascii(block + at);
    }
    to += std::popcount(firsts);
  }
  return to;
}

PIECEWORK_VECTOR void mark_flagged(const std::uint8_t* flags, std::string_view text, std::uint64_t* words) {
  for (std::size_t start = 0; start < text.size(); start += 64) {
    const std::uint64_t firsts = within(first_bytes(&text[start]), text.size() - start);
    const std::uint64_t bits = top_bits_of_block(flags);
    *words++ |= ~firsts ? deposited(bits, firsts) : bits;
    flags += std::popcount(firsts);
  }
}

PIECEWORK_VECTOR void mark_han(std::string_view text, std::uint64_t* words) {
  std::uint64_t before = 0;
  for (std::size_t start = 0; start < text.size(); start += 64) {
    std::uint64_t han = 0;
    for (int i = 0; i < 64; i += kWidth) {
      const Bytes first = read<Bytes>(text.data() + start + i),
                  second = read<Bytes>(text.data() + start + i + 1);
      han |= std::uint64_t{top_bits(Bytes((first - 0xE5 <= 4) | ((first == 0xE4) & (second >= 0xB8))))} << i;
    }
    han = within(han, text.size() - start);
    *words++ |= han | han << 3 | std::exchange(before, han) >> 61;
  }
}

// Four characters lie in a lane as their bytes, four apart. Bit 2 * i of the index is set if character i has
// at least two bytes, and the next bit if it has three. The shuffle closes the gaps.
alignas(16) constexpr auto kCloseGaps = [] {
  std::array<std::array<std::uint8_t, 16>, 256> shuffles{};
  for (unsigned index = 0; index < 256; ++index) {
    for (unsigned character = 0, count = 0; character < 4; ++character) {
      const unsigned size = 1 + std::popcount(index >> 2 * character & 3);
      for (unsigned i = 0; i < size; ++i)
        shuffles[index][count++] = static_cast<std::uint8_t>(4 * character + i);
    }
  }
  return shuffles;
}();

// For characters below U+10000.
PIECEWORK_VECTOR inline char* encode(Units codes, char* to) {
  const Units is_ascii = Units(codes >> 7 == 0), is_short = Units(codes >> 11 == 0);
  const Units last = (codes & 0x3F) | 0x80;
  const Units of_two = codes >> 6 | 0xC0 | last << 8, of_three = codes >> 12 | (codes << 2 & 0x3F00) | 0x80E0;
  const Units first_two = is_ascii ? codes : is_short ? of_two : of_three;
  const std::uint32_t sizes = ~top_bits(Bytes(is_ascii >> 8 | is_short << 8));
  for (int lane = 0; lane < kWidth / 16; ++lane) {
    for (int half = 0; half < 2; ++half) {
      const std::size_t index = sizes >> (16 * lane + 8 * half) & 0xFF;
      store(to, shuffled(lane_of(interleaved(first_two, last, half), lane), read<Lane>(&kCloseGaps[index])));
      to += 4 + std::popcount(index);
    }
  }
  return to;
}

PIECEWORK_VECTOR inline char* encode(Units low, Units high, char* to) {
  if (share_a_bit(low | high, Units{} + 0xFF80)) return encode(high, encode(low, to));
  store(to, narrowed(low, high));
  return to + kWidth;
}

PIECEWORK_VECTOR char* latin1_to_utf8(const std::uint8_t* from, std::size_t count, char* to) {
  for (; count >= kWidth; from += kWidth, count -= kWidth) {
    to = encode(load_as_units(from), load_as_units(from + kUnits), to);
  }
  return kPortable.latin1_to_utf8(from, count, to);
}

PIECEWORK_VECTOR char* ucs2_to_utf8(const std::uint16_t* from, std::size_t count, char* to) {
  for (; count >= kWidth; from += kWidth, count -= kWidth) {
    prefetch(from + kAhead);
    to = encode(read<Units>(from), read<Units>(from + kUnits), to);
  }
  if (count >= kUnits) to = encode(read<Units>(from), to), from += kUnits, count -= kUnits;
  return kPortable.ucs2_to_utf8(from, count, to);
}

PIECEWORK_VECTOR char* ucs4_to_utf8(const std::uint32_t* from, std::size_t count, char* to) {
  for (; count >= kUnits; from += kUnits, count -= kUnits) {
    const Words low = read<Words>(from), high = read<Words>(from + kWords);
    to = share_a_bit(low | high, Words{} + 0xFFFF0000) ? kPortable.ucs4_to_utf8(from, kUnits, to)
                                                       : encode(narrowed(low, high), to);
  }
  return kPortable.ucs4_to_utf8(from, count, to);
}

constexpr Kernels kVector = {kVectorName, match,     match_all,      classify,     mark_flagged,
                             mark_han,    list_bits, latin1_to_utf8, ucs2_to_utf8, ucs4_to_utf8};

}  // namespace

const Kernels* vector_kernels() { return has_vectors() ? &kVector : nullptr; }

}  // namespace piecework::simd

#else

const piecework::simd::Kernels* piecework::simd::vector_kernels() { return nullptr; }

#endif
