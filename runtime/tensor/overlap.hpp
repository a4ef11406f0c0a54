// Whether tensors share host memory, however they came by it. Nothing here allocates.
#pragma once

#include <tilewright/tensor.hpp>

namespace tilewright::detail {

/// Whether some byte belongs to an element of each. Interleaved views and empty tensors do not
/// overlap. Where the exact answer would be slow to find, it is true.
bool overlaps(const Tensor& a, const Tensor& b) noexcept;
/// Whether the types and shapes agree and equal indices name the same bytes.
bool same_view(const Tensor& a, const Tensor& b) noexcept;
/// Whether two indices may name one element, as in a broadcast view.
bool overlaps_itself(const Tensor& tensor) noexcept;

}  // namespace tilewright::detail
