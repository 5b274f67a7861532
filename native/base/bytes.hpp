// Unaligned loads, and the hash of byte strings.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#if defined(__GNUC__)
#define PIECEWORK_ALWAYS_INLINE __attribute__((always_inline))
#define PIECEWORK_NO_INLINE __attribute__((noinline))
#else
#define PIECEWORK_ALWAYS_INLINE
#define PIECEWORK_NO_INLINE
#endif

namespace piecework {

static_assert(std::endian::native == std::endian::little, "keys and tables are read as little-endian words");

using Id = std::int32_t;
inline constexpr Id kNoId = -1;

// Any text that a stage is given may be read this many bytes before its start and past its end.
inline constexpr std::size_t kPadding = 64;

template <class T>
inline T load(const void* from) noexcept {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
inline void store(void* to, const T& value) noexcept {
  std::memcpy(to, &value, sizeof value);
}

inline std::uint8_t byte_at(const char* at) noexcept { return static_cast<std::uint8_t>(*at); }

// The lowest `count` bits, for a count below 64.
constexpr std::uint64_t low_bits(std::size_t count) noexcept { return (std::uint64_t{1} << count) - 1; }

inline void prefetch([[maybe_unused]] const void* address) noexcept {
#if defined(__GNUC__)
  __builtin_prefetch(address);
  asm volatile("");  // or GCC takes a function that only prefetches for one that does nothing
#endif
}

// A product with this spreads a key over the high bits, so tables index by those.
inline constexpr std::uint64_t kSpread = 0x9E3779B97F4A7C15;

// Reads no byte outside `bytes`.
inline std::uint64_t hash_bytes(std::string_view bytes) noexcept {
  const auto mix = [](std::uint64_t state, std::uint64_t word) {
    state = (state ^ word) * kSpread;
    return state ^ (state >> 32);
  };
  const char* at = bytes.data();
  const std::size_t size = bytes.size();
  std::uint64_t state = size * kSpread, last = 0;
  if (size >= 8) {
    for (std::size_t i = 0; i + 8 < size; i += 8) state = mix(state, load<std::uint64_t>(at + i));
    last = load<std::uint64_t>(at + size - 8);
  } else if (size >= 4) {
    last = load<std::uint32_t>(at) | std::uint64_t{load<std::uint32_t>(at + size - 4)} << 32;
  } else if (size > 0) {
    last = byte_at(at) | byte_at(at + size / 2) << 8 | byte_at(at + size - 1) << 16;
  }
  return mix(state, last) * kSpread;
}

}  // namespace piecework
