// What vector.cpp needs of a 64-bit Arm processor. Its twin, avx2.hpp, has the comments.
#pragma once

#include <arm_neon.h>

#include "base/bytes.hpp"

#define PIECEWORK_VECTOR

namespace piecework::simd {

inline constexpr const char* kVectorName = "neon";
inline constexpr int kWidth = 16;

using Lane = uint8x16_t;
using Bytes = uint8x16_t;
using Units = uint16x8_t;
using Words = uint32x4_t;

inline bool has_vectors() { return true; }

inline Bytes in_each_lane(Lane lane) { return lane; }
inline Lane lane_of(Bytes bytes, int) { return bytes; }

inline Bytes look_up(Bytes table, Bytes indexes) { return vqtbl1q_u8(table, indexes & 0x8F); }
inline Lane shuffled(Lane bytes, Lane places) { return vqtbl1q_u8(bytes, places); }

inline std::uint32_t top_bits(Bytes bytes) {
  const Bytes bits = vcltzq_s8(vreinterpretq_s8_u8(bytes)) & Bytes(vdupq_n_u64(0x8040201008040201));
  return vaddvq_u16(Units(vzip1q_u8(bits, vextq_u8(bits, bits, 8))));
}
inline std::uint32_t top_bits(Words words) {
  return vaddvq_u32(vcltzq_s32(vreinterpretq_s32_u32(words)) & Words{1, 2, 4, 8});
}
template <class Vector>
bool share_a_bit(Vector left, Vector right) {
  return vmaxvq_u32(Words(left & right));
}

inline Bytes interleaved(Units first, Units second, int half) {
  return Bytes(half ? vzip2q_u16(first, second) : vzip1q_u16(first, second));
}

inline Units load_as_units(const std::uint8_t* from) { return vmovl_u8(vld1_u8(from)); }
inline Words load_as_words(const std::uint8_t* from) {
  return vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(load<std::uint32_t>(from)))));
}

inline Bytes narrowed(Units low, Units high) { return vuzp1q_u8(Bytes(low), Bytes(high)); }
inline Units narrowed(Words low, Words high) { return vuzp1q_u16(Units(low), Units(high)); }

inline std::uint64_t deposited(std::uint64_t bits, std::uint64_t places) {
  std::uint64_t result = 0;
  for (; places; places &= places - 1, bits >>= 1) result |= places & -places & -(bits & 1);
  return result;
}

}  // namespace piecework::simd
