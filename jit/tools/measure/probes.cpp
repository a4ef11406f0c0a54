#include "jit/tools/measure/probes.hpp"

namespace tilewright::detail {
namespace {

using Floats4 [[gnu::vector_size(16)]] = float;

// A volatile store keeps the compiler from dropping the work that led to it.
template <class Vector, int Count>
[[gnu::always_inline]] inline void keep(const Vector (&values)[Count]) {
#pragma GCC unroll 32
  for (int i = 0; i < Count; ++i) {
    [[maybe_unused]] const volatile Vector kept = values[i];
  }
}

// There are enough independent chains to fill every pipe, and few enough to stay in registers.
template <class Vector, int Chains>
[[gnu::always_inline]] inline double multiply_add() {
  constexpr int rounds = 65536;
  const volatile float unknown = 1e-20F;
  const Vector factor = Vector{} + unknown;
  Vector chains[Chains];
#pragma GCC unroll 32
  for (int i = 0; i < Chains; ++i) chains[i] = factor + static_cast<float>(i + 1);
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 32
    for (int i = 0; i < Chains; ++i) chains[i] += chains[i] * factor;
  }
  keep(chains);
  return 2.0 * rounds * Chains * sizeof(Vector) / sizeof(float);
}

template <class Vector>
[[gnu::always_inline]] inline void read(const float* data, std::size_t bytes) {
  constexpr int chains = 8;
  const auto* vectors = reinterpret_cast<const Vector*>(data);
  Vector sums[chains] = {};
  for (std::size_t at = 0; at < bytes / sizeof(Vector); at += chains) {
#pragma GCC unroll 32
    for (int i = 0; i < chains; ++i) sums[i] += vectors[at + i];
  }
  keep(sums);
}

template <class Vector>
[[gnu::always_inline]] inline void add(float* data, std::size_t bytes) {
  auto* vectors = reinterpret_cast<Vector*>(data);
  const std::size_t third = bytes / sizeof(Vector) / 3;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < third; ++i)
    vectors[(2 * third) + i] = vectors[i] + vectors[third + i];
}

#if defined(__x86_64__)
using Floats8 [[gnu::vector_size(32)]] = float;
using Floats16 [[gnu::vector_size(64)]] = float;
constexpr int baseline_chains = 12;

[[gnu::target("avx2,fma")]] double multiply_add_avx2() { return multiply_add<Floats8, 12>(); }
[[gnu::target("avx2,fma")]] void read_avx2(float* data, std::size_t bytes) {
  read<Floats8>(data, bytes);
}
[[gnu::target("avx2,fma")]] void add_avx2(float* data, std::size_t bytes) {
  add<Floats8>(data, bytes);
}

[[gnu::target("avx512f")]] double multiply_add_avx512() { return multiply_add<Floats16, 24>(); }
[[gnu::target("avx512f")]] void read_avx512(float* data, std::size_t bytes) {
  read<Floats16>(data, bytes);
}
[[gnu::target("avx512f")]] void add_avx512(float* data, std::size_t bytes) {
  add<Floats16>(data, bytes);
}
#else
constexpr int baseline_chains = 24;
#endif

}  // namespace

Probes probes_for([[maybe_unused]] const Machine& machine) {
#if defined(__x86_64__)
  if (machine.vector_bytes == 64) return {multiply_add_avx512, read_avx512, add_avx512};
  if (machine.vector_bytes == 32 && machine.fma) return {multiply_add_avx2, read_avx2, add_avx2};
#endif
  return {[] { return multiply_add<Floats4, baseline_chains>(); },
          [](float* data, std::size_t bytes) { read<Floats4>(data, bytes); },
          [](float* data, std::size_t bytes) { add<Floats4>(data, bytes); }};
}

}  // namespace tilewright::detail
