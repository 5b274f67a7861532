// What vector.cpp needs of an x86 processor. neon.hpp is its twin.
#pragma once

#include <immintrin.h>

#include "base/bytes.hpp"
#include "simd/levels.hpp"

#define PIECEWORK_VECTOR PIECEWORK_AVX2

namespace piecework::simd {

inline constexpr const char* kVectorName = "avx2";
inline constexpr int kWidth = 32;

// A vector is made of lanes of 16 bytes.
using Lane = std::uint8_t __attribute__((vector_size(16)));
using Bytes = std::uint8_t __attribute__((vector_size(kWidth)));
using Units = std::uint16_t __attribute__((vector_size(kWidth)));
using Words = std::uint32_t __attribute__((vector_size(kWidth)));

inline bool has_vectors() {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

PIECEWORK_VECTOR inline Bytes in_each_lane(Lane lane) {
  return Bytes(_mm256_broadcastsi128_si256(__m128i(lane)));
}
PIECEWORK_VECTOR inline Lane lane_of(Bytes bytes, int lane) {
  return Lane(lane ? _mm256_extracti128_si256(__m256i(bytes), 1) : _mm256_castsi256_si128(__m256i(bytes)));
}

// By the low nibble of each index. Zero for one with the top bit set.
PIECEWORK_VECTOR inline Bytes look_up(Bytes table, Bytes indexes) {
  return Bytes(_mm256_shuffle_epi8(__m256i(table), __m256i(indexes)));
}
PIECEWORK_VECTOR inline Lane shuffled(Lane bytes, Lane places) {
  return Lane(_mm_shuffle_epi8(__m128i(bytes), __m128i(places)));
}

PIECEWORK_VECTOR inline std::uint32_t top_bits(Bytes bytes) { return _mm256_movemask_epi8(__m256i(bytes)); }
PIECEWORK_VECTOR inline std::uint32_t top_bits(Words words) { return _mm256_movemask_ps(__m256(words)); }
template <class Vector>
PIECEWORK_VECTOR bool share_a_bit(Vector left, Vector right) {
  return !_mm256_testz_si256(__m256i(left), __m256i(right));
}

// The units of the first or second half of each lane, from both vectors in turn.
PIECEWORK_VECTOR inline Bytes interleaved(Units first, Units second, int half) {
  return Bytes(half ? _mm256_unpackhi_epi16(__m256i(first), __m256i(second))
                    : _mm256_unpacklo_epi16(__m256i(first), __m256i(second)));
}

// As many bytes as fill the result.
PIECEWORK_VECTOR inline Units load_as_units(const std::uint8_t* from) {
  return Units(_mm256_cvtepu8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}
PIECEWORK_VECTOR inline Words load_as_words(const std::uint8_t* from) {
  return Words(_mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(from))));
}

// For values that fit.
PIECEWORK_VECTOR inline Bytes narrowed(Units low, Units high) {
  return Bytes(_mm256_permute4x64_epi64(_mm256_packus_epi16(__m256i(low), __m256i(high)), 0b11'01'10'00));
}
PIECEWORK_VECTOR inline Units narrowed(Words low, Words high) {
  return Units(_mm256_permute4x64_epi64(_mm256_packus_epi32(__m256i(low), __m256i(high)), 0b11'01'10'00));
}

// Deals the low bits out to the places that are set.
PIECEWORK_VECTOR inline std::uint64_t deposited(std::uint64_t bits, std::uint64_t places) {
  return _pdep_u64(bits, places);
}

}  // namespace piecework::simd
