// The kernels for x86 processors with AVX2. Only functions marked PIECEWORK_AVX2 use those instructions.
#include "simd/kernels.hpp"

#if defined(__x86_64__) && defined(__GNUC__)

#include <immintrin.h>

#include <array>

#include "base/utf8.hpp"
#include "simd/levels.hpp"


namespace piecework::simd {
namespace {

PIECEWORK_AVX2 __m128i load16(const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); }
PIECEWORK_AVX2 __m256i load32(const void* from) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}
PIECEWORK_AVX2 void store16(void* to, __m128i bytes) { _mm_storeu_si128(static_cast<__m128i*>(to), bytes); }
PIECEWORK_AVX2 __m256i splat(int byte) { return _mm256_set1_epi8(static_cast<char>(byte)); }

struct Bytes64 {
  __m256i low, high;

  PIECEWORK_AVX2 static Bytes64 from(const char* at) { return {load32(at), load32(at + 32)}; }

  PIECEWORK_AVX2 std::uint64_t top_bits() const {
    return static_cast<std::uint32_t>(_mm256_movemask_epi8(low)) |
           static_cast<std::uint64_t>(_mm256_movemask_epi8(high)) << 32;
  }
  // As signed numbers, the bytes that continue a character are the least.
  PIECEWORK_AVX2 std::uint64_t first_bytes() const {
    return Bytes64{_mm256_cmpgt_epi8(low, splat(0xBF)), _mm256_cmpgt_epi8(high, splat(0xBF))}.top_bits();
  }
};

// A shuffle gives zero for an index with the top bit set, so each row answers for its own half.
PIECEWORK_AVX2 __m256i members(const ByteSet& set, __m256i bytes) {
  const __m256i ascii_row = _mm256_broadcastsi128_si256(load16(set.rows[0]));
  const __m256i high_row = _mm256_broadcastsi128_si256(load16(set.rows[1]));
  const __m256i row = _mm256_or_si256(_mm256_shuffle_epi8(ascii_row, bytes),
                                      _mm256_shuffle_epi8(high_row, _mm256_xor_si256(bytes, splat(0x80))));
  const __m256i powers = _mm256_set1_epi64x(static_cast<long long>(0x8040201008040201));
  const __m256i bit = _mm256_shuffle_epi8(powers, _mm256_and_si256(_mm256_srli_epi16(bytes, 4), splat(7)));
  return _mm256_cmpeq_epi8(_mm256_and_si256(row, bit), bit);
}

PIECEWORK_AVX2 std::uint64_t match(const ByteSet& set, const char* at) {
  return Bytes64{members(set, load32(at)), members(set, load32(at + 32))}.top_bits();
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

PIECEWORK_AVX2 std::uint32_t* list_bits(const std::uint64_t* words, std::size_t count, std::uint32_t base,
                                        std::uint32_t* to) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(words);
  __m256i start = _mm256_set1_epi32(static_cast<int>(base));
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count * 8; ++i) {
    const unsigned byte = bytes[i];
    const __m128i places = _mm_cvtsi64_si128(load<long long>(kPlacesOfByte[byte].data()));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                        _mm256_add_epi32(_mm256_cvtepu8_epi32(places), start));
    to += _mm_popcnt_u32(byte);
    start = _mm256_add_epi32(start, _mm256_set1_epi32(8));
  }
  return to;
}

// A table of 128 bytes. A shuffle looks up 16, and gives zero for a negative index. So row i is asked about
// the bytes from 16 * i on, and holds what it must add to the answers of the rows before it.
class AsciiTable {
 public:
  PIECEWORK_AVX2 explicit AsciiTable(const std::uint8_t* values) {
    for (int i = 0; i < 8; ++i) {
      const __m128i row = load16(values + 16 * i);
      rows_[i] = _mm256_broadcastsi128_si256(i ? row ^ load16(values + 16 * (i - 1)) : row);
    }
  }

  PIECEWORK_AVX2 __m256i operator[](__m256i bytes) const {
    __m256i values = _mm256_setzero_si256();
    for (int i = 0; i < 8; ++i)
      values ^= _mm256_shuffle_epi8(rows_[i], _mm256_sub_epi8(bytes, splat(16 * i)));
    return values;
  }

 private:
  __m256i rows_[8];
};

PIECEWORK_AVX2 void store_widened(std::uint32_t* to, __m128i eight_bytes) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), _mm256_cvtepu8_epi32(eight_bytes));
}
PIECEWORK_AVX2 __m128i load8(const void* from) { return _mm_loadl_epi64(static_cast<const __m128i*>(from)); }

PIECEWORK_AVX2 std::uint32_t* classify(const CharClasses& shared, std::string_view text, std::uint32_t* to) {
  const CharClasses classes = shared;  // a copy that no store can change stays in registers
  const AsciiTable ascii(classes.ascii());
  for (std::size_t start = 0; start < text.size(); start += 64) {
    const char* const block = &text[start];
    const Bytes64 bytes = Bytes64::from(block);
    const std::uint64_t firsts = within(bytes.first_bytes(), text.size() - start),
                        wide = firsts & bytes.top_bits();
    const Bytes64 found{ascii[bytes.low], ascii[bytes.high]};
    const auto* const by_byte = reinterpret_cast<const std::uint8_t*>(&found);
    if (!bytes.top_bits()) {
      for (int i = 0; i < 64; i += 8) store_widened(to + i, load8(by_byte + i));
    } else {
      for (int i = 0; i < 64; i += 8) {
        const __m128i places = load8(kPlacesOfByte[firsts >> i & 0xFF].data());
        store_widened(to + _mm_popcnt_u64(firsts & low_bits(i)),
                      _mm_shuffle_epi8(load8(by_byte + i), places));
      }
      for (std::uint64_t left = wide, ranks = _pext_u64(wide, firsts); left;
           left &= left - 1, ranks &= ranks - 1) {
        to[_tzcnt_u64(ranks)] = classes.beyond_ascii(block + _tzcnt_u64(left));
      }
    }
    to += _mm_popcnt_u64(firsts);
  }
  return to;
}

PIECEWORK_AVX2 void mark_from(std::uint32_t least, const std::uint32_t* values, std::string_view text,
                              std::uint64_t* words) {
  const __m256i limit = _mm256_set1_epi32(static_cast<int>(least) - 1);
  for (std::size_t start = 0; start < text.size(); start += 64) {
    const std::uint64_t firsts = within(Bytes64::from(&text[start]).first_bytes(), text.size() - start);
    std::uint64_t bits = 0;
    for (int i = 0; i < 64; i += 8) {
      const __m256i reached = _mm256_cmpgt_epi32(load32(values + i), limit);
      bits |= static_cast<std::uint64_t>(_mm256_movemask_ps(_mm256_castsi256_ps(reached))) << i;
    }
    *words++ |= ~firsts ? _pdep_u64(bits, firsts) : bits;
    values += _mm_popcnt_u64(firsts);
  }
}

// Four characters lie in 32-bit lanes as their bytes. Bit i of the index is set if character i has at least
// two bytes, and bit 4 + i if it has three. The shuffle closes the gaps.
constexpr auto kCloseGaps = [] {
  std::array<std::array<std::uint8_t, 16>, 256> shuffles{};
  for (unsigned index = 0; index < 256; ++index) {
    for (unsigned lane = 0, count = 0; lane < 4; ++lane) {
      const unsigned size = 1 + (index >> lane & 1) + (index >> (4 + lane) & 1);
      for (unsigned i = 0; i < size; ++i) shuffles[index][count++] = static_cast<std::uint8_t>(4 * lane + i);
    }
  }
  return shuffles;
}();

// Eight characters below U+10000, in 32-bit lanes.
PIECEWORK_AVX2 inline char* encode_eight(__m256i codes, char* to) {
  const __m256i six_bits = _mm256_set1_epi32(0x3F);
  const __m256i last = _mm256_and_si256(codes, six_bits), rest = _mm256_srli_epi32(codes, 6);
  const __m256i two = rest | _mm256_slli_epi32(last, 8) | _mm256_set1_epi32(0x80C0);
  const __m256i three = _mm256_srli_epi32(codes, 12) | _mm256_slli_epi32(rest & six_bits, 8) |
                        _mm256_slli_epi32(last, 16) | _mm256_set1_epi32(0x8080E0);
  const __m256i has_two = _mm256_cmpgt_epi32(codes, _mm256_set1_epi32(0x7F));
  const __m256i has_three = _mm256_cmpgt_epi32(codes, _mm256_set1_epi32(0x7FF));
  const __m256i lanes = _mm256_blendv_epi8(_mm256_blendv_epi8(codes, two, has_two), three, has_three);
  const unsigned twos = _mm256_movemask_ps(_mm256_castsi256_ps(has_two));
  const unsigned threes = _mm256_movemask_ps(_mm256_castsi256_ps(has_three));
  const unsigned first = (twos & 15) | (threes & 15) << 4, second = twos >> 4 | (threes & 0xF0);
  store16(to, _mm_shuffle_epi8(_mm256_castsi256_si128(lanes), load16(kCloseGaps[first].data())));
  to += 4 + _mm_popcnt_u32(first);
  store16(to, _mm_shuffle_epi8(_mm256_extracti128_si256(lanes, 1), load16(kCloseGaps[second].data())));
  return to + 4 + _mm_popcnt_u32(second);
}

// Sixteen characters below U+10000, in 16-bit lanes.
PIECEWORK_AVX2 inline char* encode_sixteen(__m256i codes, char* to) {
  const __m128i low = _mm256_castsi256_si128(codes), high = _mm256_extracti128_si256(codes, 1);
  if (_mm256_testz_si256(codes, _mm256_set1_epi16(-0x80))) {
    store16(to, _mm_packus_epi16(low, high));
    return to + 16;
  }
  return encode_eight(_mm256_cvtepu16_epi32(high), encode_eight(_mm256_cvtepu16_epi32(low), to));
}

PIECEWORK_AVX2 char* latin1_to_utf8(const std::uint8_t* from, std::size_t count, char* to) {
  for (; count >= 16; from += 16, count -= 16) to = encode_sixteen(_mm256_cvtepu8_epi16(load16(from)), to);
  return kPortable.latin1_to_utf8(from, count, to);
}

PIECEWORK_AVX2 char* ucs2_to_utf8(const std::uint16_t* from, std::size_t count, char* to) {
  for (; count >= 16; from += 16, count -= 16) to = encode_sixteen(load32(from), to);
  return kPortable.ucs2_to_utf8(from, count, to);
}

PIECEWORK_AVX2 char* ucs4_to_utf8(const std::uint32_t* from, std::size_t count, char* to) {
  for (; count >= 16; from += 16, count -= 16) {
    const __m256i low = load32(from), high = load32(from + 8);
    to = _mm256_testz_si256(low | high, _mm256_set1_epi32(-0x10000))
             ? encode_sixteen(_mm256_permute4x64_epi64(_mm256_packus_epi32(low, high), 0b11'01'10'00), to)
             : kPortable.ucs4_to_utf8(from, 16, to);
  }
  return kPortable.ucs4_to_utf8(from, count, to);
}

constexpr Kernels kAvx2 = {"avx2",    match,          classify,     mark_from,
                           list_bits, latin1_to_utf8, ucs2_to_utf8, ucs4_to_utf8};

}  // namespace

const Kernels* avx2_kernels() {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") ? &kAvx2 : nullptr;
}

}  // namespace piecework::simd

#else

const piecework::simd::Kernels* piecework::simd::avx2_kernels() { return nullptr; }

#endif
