// Other ways to index the same elements.
#include <fmt/core.h>

#include <tilewright/tensor.hpp>

#include "runtime/tensor/layout.hpp"
#include "runtime/tensor/panels.hpp"
#include "runtime/tensor/storage.hpp"

namespace tilewright {
namespace {

using detail::TensorInternals;

IntList without(const IntList& list, std::size_t position) {
  IntList result;
  for (std::size_t index = 0; index < list.size(); ++index) {
    if (index != position) result.push_back(list[index]);
  }
  return result;
}

IntList with(const IntList& list, std::size_t position, std::int64_t value) {
  IntList result;
  for (std::size_t index = 0; index <= list.size(); ++index) {
    if (index == position) result.push_back(value);
    if (index < list.size()) result.push_back(list[index]);
  }
  return result;
}

/// Fills in a size of -1, and checks the count.
IntList resolved_shape(const Tensor& tensor, const IntList& wanted, detail::Location where) {
  IntList shape = wanted;
  std::size_t unknown = 0;
  while (unknown < shape.size() && shape[unknown] != -1) ++unknown;
  if (unknown < shape.size()) shape[unknown] = 1;
  auto count = static_cast<std::int64_t>(detail::checked_bytes(DType::u8, shape, where));
  if (unknown < shape.size() && count != 0) {
    shape[unknown] = tensor.size() / count;
    count *= shape[unknown];
  }
  if (count == tensor.size()) return shape;
  throw Error("reshape-size",
              fmt::format("shape {} has {} elements, which shape {} cannot hold",
                          to_string(tensor.shape()), tensor.size(), to_string(wanted)),
              where);
}

/// Walks both shapes from the end. Old dimensions merge only where one steps over the next whole.
std::optional<IntList> reshaped_strides(const Tensor& tensor, const IntList& shape) {
  IntList strides = shape;
  std::size_t old_dim = tensor.shape().size();
  std::int64_t left = 1;  // What remains of the old dimensions taken so far,
  std::int64_t step = 1;  // and the stride at which it goes on.
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    while (left % shape[dim] != 0) {
      const std::int64_t size = tensor.shape()[--old_dim];
      if (size == 1) continue;
      if (left == 1) step = tensor.strides()[old_dim];
      if (tensor.strides()[old_dim] != step * left) return std::nullopt;
      left *= size;
    }
    strides[dim] = step;
    step *= shape[dim];
    left /= shape[dim];
  }
  return strides;
}

}  // namespace

Tensor Tensor::permute(const IntList& order, Caller where) const {
  detail::require_elements(*this, where);
  IntList shape;
  IntList strides;
  unsigned seen = 0;
  for (const std::int64_t entry : order) {
    if (entry < -rank() || entry >= rank()) break;
    const std::size_t dim = detail::checked_dim(static_cast<int>(entry), rank(), where);
    seen |= 1U << dim;
    shape.push_back(shape_[dim]);
    strides.push_back(strides_[dim]);
  }
  if (detail::entries_given(order) != shape_.size() || seen != (1U << shape_.size()) - 1) {
    throw Error(detail::entries_given(order) != shape_.size() ? "rank-mismatch" : "bad-argument",
                fmt::format("{} is not an order of {} dimensions; name each one once",
                            to_string(order), rank()),
                where);
  }
  return TensorInternals::view(*this, 0, shape, strides);
}

Tensor Tensor::slice(int dim, std::int64_t start, std::int64_t length, std::int64_t step,
                     Caller where) const {
  detail::require_elements(*this, where);
  const std::size_t axis = detail::checked_dim(dim, rank(), where);
  const std::int64_t size = shape_[axis];
  if (length < 0) {
    throw Error("bad-argument", fmt::format("a slice cannot have length {}", length), where);
  }
  std::int64_t last = 0;
  const bool inside =
      start >= 0 &&
      (length == 0 ? start <= size
                   : start < size && !__builtin_mul_overflow(length - 1, step, &last) &&
                         last >= -start && last < size - start);
  if (!inside) {
    throw Error("out-of-bounds",
                fmt::format("{} positions from {} in steps of {} leave dimension {} of shape {}",
                            length, start, step, axis, to_string(shape_)),
                where);
  }
  IntList shape = shape_;
  IntList strides = strides_;
  shape[axis] = length;
  if (detail::checked_bytes(type_, shape, where) == 0) {
    return TensorInternals::view(*this, 0, shape, strides);
  }
  if (length > 1) strides[axis] *= step;
  return TensorInternals::view(*this, start * strides_[axis], shape, strides);
}

Tensor Tensor::select(int dim, std::int64_t index, Caller where) const {
  const std::size_t axis = detail::checked_dim(dim, rank(), where);
  return TensorInternals::view(slice(dim, index, 1, 1, where), 0, without(shape_, axis),
                               without(strides_, axis));
}

Tensor Tensor::reshape(const IntList& shape, Caller where) const {
  detail::require_elements(*this, where);
  const IntList sizes = resolved_shape(*this, shape, where);
  detail::checked_bytes(type_, sizes, where);
  const auto strides = is_dense() ? detail::dense_strides(sizes) : reshaped_strides(*this, sizes);
  if (!strides) {
    throw Error("bad-argument",
                fmt::format("no view of shape {} with strides {} has shape {}; clone it first",
                            to_string(shape_), to_string(strides_), to_string(sizes)),
                where);
  }
  return TensorInternals::view(*this, 0, sizes, *strides);
}

Tensor Tensor::expand_dims(int dim, Caller where) const {
  detail::require_elements(*this, where);
  const std::size_t axis = detail::checked_dim(dim, rank() + 1, where);
  const IntList shape = with(shape_, axis, 1);
  detail::check_rank(shape, where);
  const bool last = axis == shape_.size();
  const std::int64_t stride = last || size() == 0 ? 1 : strides_[axis] * shape_[axis];
  return TensorInternals::view(*this, 0, shape, with(strides_, axis, stride));
}

Tensor Tensor::broadcast_to(const IntList& shape, Caller where) const {
  detail::require_elements(*this, where);
  detail::checked_bytes(type_, shape, where);
  bool fits = shape.size() >= shape_.size();
  IntList strides;
  for (std::size_t dim = 0; fits && dim < shape.size(); ++dim) {
    const std::size_t added = shape.size() - shape_.size();
    const bool kept = dim >= added && shape_[dim - added] == shape[dim];
    fits = kept || dim < added || shape_[dim - added] == 1;
    strides.push_back(kept ? strides_[dim - added] : 0);
  }
  if (!fits) {
    throw Error("not-a-broadcast",
                fmt::format("shape {} does not broadcast to {}; only a size of 1 can repeat",
                            to_string(shape_), to_string(shape)),
                where);
  }
  return TensorInternals::view(*this, 0, shape, strides);
}

}  // namespace tilewright
