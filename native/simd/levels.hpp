// Compiles a hot loop once for each level of processor, and runs the copy that suits this one.
#pragma once

#include <algorithm>
#include <cstddef>

#if defined(__x86_64__) && defined(__GNUC__)
#define PIECEWORK_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt")))
#endif

namespace piecework::simd {

// Whether vector code runs. PIECEWORK_SCALAR=1 turns it off.
extern const bool uses_vectors;

// A loop over this many 32-bit items needs no scalar end.
constexpr std::size_t in_whole_vectors(std::size_t count) noexcept { return (count + 7) / 8 * 8; }

// In the widest moves of the level, where memcpy would take those of the lowest.
template <std::size_t kCount, class T>
void copy(const T* from, T* to) noexcept {
#if defined(__GNUC__)
  using Move = char __attribute__((vector_size(32), aligned(1), may_alias));
  for (std::size_t i = 0; i < kCount * sizeof(T) / sizeof(Move); ++i) {
    reinterpret_cast<Move*>(to)[i] = reinterpret_cast<const Move*>(from)[i];
  }
#else
  std::copy_n(from, kCount, to);
#endif
}

#ifdef PIECEWORK_AVX2

template <class Work>
PIECEWORK_AVX2 __attribute__((flatten, noinline)) auto with_avx2(Work& work) {
  return work();
}

// Only what `work` can take in line gains by it.
template <class Work>
auto at_best_level(Work&& work) {
  return uses_vectors ? with_avx2(work) : work();
}

#else

template <class Work>
auto at_best_level(Work&& work) {
  return work();
}

#endif

}  // namespace piecework::simd
