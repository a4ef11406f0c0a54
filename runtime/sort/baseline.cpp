// The sorting network for SSE2 or NEON, one of which every CPU has.
#if defined(__x86_64__)
#include <emmintrin.h>
#else
#include <arm_neon.h>
#endif

#include "runtime/sort/bitonic.hpp"

namespace tilewright::detail::sorting {
namespace {

struct Baseline {
  static constexpr int lanes = 2;
#if defined(__x86_64__)
  static __m128d min(__m128d a, __m128d b) { return _mm_min_pd(a, b); }
  static __m128d max(__m128d a, __m128d b) { return _mm_max_pd(a, b); }
#else
  static float64x2_t min(float64x2_t a, float64x2_t b) { return vminq_f64(a, b); }
  static float64x2_t max(float64x2_t a, float64x2_t b) { return vmaxq_f64(a, b); }
#endif
  static VectorOf<Word, lanes> widen(VectorOf<std::uint32_t, lanes> keys) {
    return __builtin_convertvector(keys, VectorOf<Word, lanes>);
  }
};

}  // namespace

constinit const Network baseline_network = Bitonic<Baseline>::network();

}  // namespace tilewright::detail::sorting
