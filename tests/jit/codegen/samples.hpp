// Kernels and machines that the tests of code generation share.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <tilewright/tilewright.hpp>

#include "jit/kernel/inspect.hpp"
#include "jit/kernel/machines.hpp"
#include "jit/machine/detect.hpp"
#include "tests/support/tensors.hpp"

namespace tilewright::test {

struct Tiling {
  std::int64_t m = 128;
  std::int64_t k = 128;
  std::int64_t n = 512;
};

template <class A = float, class B = A, class C = float>
AnyKernel plain_matmul(const Options& options = {}, Tiling size = {}) {
  const auto body = [size](In<A> a, In<B> b, Out<C> c) {
    parallel_for(tiles(a.shape(0), size.m), [&](Slice m) {
      parallel_for(tiles(b.shape(1), size.n), [&](Slice n) {
        Tile acc = zeros<C>({m, n}, psum);
        serial_for(tiles(a.shape(1), size.k),
                   [&](Slice k) {  // Named, since compilers evaluate a call's arguments in
                                   // different orders.
                     const Tile left = load(a(m, k));
                     acc += matmul(left, load(b(k, n)));
                   });
        store(c(m, n), acc);
      });
    });
  };
  return kernel("matmul", body, options);
}

inline AnyKernel plain_softmax(const Options& options = {}, std::int64_t height = 128) {
  const auto body = [height](In<float> x, Out<float> y) {
    parallel_for(tiles(x.shape(0), height), [&](Slice rows) {
      const Tile t = load(x(rows, all));
      const Tile e = exp(t - max(t, 1));
      store(y(rows, all), e / sum(e, 1));
    });
  };
  return kernel("softmax", body, options);
}

/// The product by plain loops.
inline std::vector<double> product_of(const Tensor& a, const Tensor& b) {
  const std::vector<double> left = values_of(a);
  const std::vector<double> right = values_of(b);
  const std::int64_t depth = b.shape(0);
  const std::int64_t width = b.shape(1);
  std::vector<double> product(a.shape(0) * width);
  for (std::int64_t i = 0; i < a.shape(0); ++i) {
    for (std::int64_t k = 0; k < depth; ++k) {
      const double factor = left[(i * depth) + k];
      const double* from = right.data() + (k * width);
      double* to = product.data() + (i * width);
      for (std::int64_t j = 0; j < width; ++j) to[j] += factor * from[j];
    }
  }
  return product;
}

constexpr detail::CpuFeatures with_avx2 = detail::cpu::sse2 | detail::cpu::sse4 | detail::cpu::avx2;
constexpr detail::CpuFeatures with_avx512 = with_avx2 | detail::cpu::avx512;

inline bool host_has(detail::CpuFeatures features) {
  return (features & ~detail::host_features()) == 0;
}

/// The kernel, for a CPU with these features and typical caches, whatever this one is.
inline AnyKernel on_cpu(const AnyKernel& kernel, detail::CpuFeatures features) {
  const char* tuning = (features & detail::cpu::neon) != 0 ? "generic" : "x86-64";
  return detail::with_machine(kernel, detail::machine_with(features, tuning));
}

}  // namespace tilewright::test
