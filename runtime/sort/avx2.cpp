// The sorting network for AVX2.
#if defined(__x86_64__)
#include <immintrin.h>

#include <bit>
#include <cstring>
#include <utility>

#include "runtime/sort/network.hpp"

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#else
#pragma GCC target("avx2")
#endif

#include "runtime/sort/bitonic.hpp"

namespace tilewright::detail::sorting {
namespace {

struct Avx2 {
  static constexpr int lanes = 4;
  static __m256d min(__m256d a, __m256d b) { return _mm256_min_pd(a, b); }
  static __m256d max(__m256d a, __m256d b) { return _mm256_max_pd(a, b); }
  static VectorOf<Word, lanes> widen(VectorOf<std::uint32_t, lanes> keys) {
    return VectorOf<Word, lanes>(_mm256_cvtepu32_epi64(__m128i(keys)));
  }
};

}  // namespace

constinit const Network avx2_network = Bitonic<Avx2>::network();

}  // namespace tilewright::detail::sorting

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
