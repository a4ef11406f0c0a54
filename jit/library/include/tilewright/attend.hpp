// The kernel library's attention on one tile, for kernels whose tensors are laid out another way.
#pragma once

#include <cstdint>
#include <optional>

#include <tilewright/language.hpp>

namespace tilewright::kernels {

/// Query i sees the keys from i + shift - before to i + shift + after.
struct Reach {
  std::optional<std::int64_t> before{};
  std::optional<std::int64_t> after{};
  Index shift = 0;
};

/// Inside a kernel: some rows and columns of softmax(scale q k^T) v, for one head's q [L, D],
/// k [S, D] and v [S, E]. L and S may be run-time sizes.
Expression<float> attend(const TensorView<const float>& q, const TensorView<const float>& k,
                         const TensorView<const float>& v, const Slice& queries,
                         const Slice& columns, float scale, const Reach& reach = {});

}  // namespace tilewright::kernels
