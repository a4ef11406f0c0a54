// The sorting network for AVX-512.
#if defined(__x86_64__)
#include <immintrin.h>

#include <bit>
#include <cstring>
#include <utility>

#include "runtime/sort/network.hpp"

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx512f"))), apply_to = function)
#else
#pragma GCC target("avx512f")
#endif

#include "runtime/sort/bitonic.hpp"

namespace tilewright::detail::sorting {
namespace {

struct Avx512 {
  static constexpr int lanes = 8;
  // GCC 12 warns of an uninitialised value inside the forms that have no mask.
  static constexpr __mmask8 all = 0xFF;
  static __m512d min(__m512d a, __m512d b) { return _mm512_maskz_min_pd(all, a, b); }
  static __m512d max(__m512d a, __m512d b) { return _mm512_maskz_max_pd(all, a, b); }
  static VectorOf<Word, lanes> widen(VectorOf<std::uint32_t, lanes> keys) {
    return VectorOf<Word, lanes>(_mm512_maskz_cvtepu32_epi64(all, __m256i(keys)));
  }
};

}  // namespace

constinit const Network avx512_network = Bitonic<Avx512>::network();

}  // namespace tilewright::detail::sorting

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
