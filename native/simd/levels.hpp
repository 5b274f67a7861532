// Compiles a hot loop once for each level of processor, and runs the copy that suits this one.
#pragma once

#if defined(__x86_64__) && defined(__GNUC__)
#define PIECEWORK_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt")))
#endif

namespace piecework::simd {

// Whether vector code runs. PIECEWORK_SCALAR=1 turns it off.
extern const bool uses_vectors;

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
