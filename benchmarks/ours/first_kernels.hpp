// The kernels of a user's first program, with nothing tuned.
#pragma once

#include <cstdint>

#include <tilewright/kernels.hpp>

namespace bench {

namespace tw = tilewright;

/// The choices that a user makes in a three-loop matmul.
struct Tiling {
  std::int64_t m = 128;
  std::int64_t k = 128;
  std::int64_t n = 512;
  bool columns_first = false;  ///< Swaps the two outer loops.
};

tw::kernels::Binary plain_matmul(Tiling tiling);
tw::kernels::Unary plain_softmax();

}  // namespace bench
