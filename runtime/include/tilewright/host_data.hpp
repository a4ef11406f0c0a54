// A tensor's elements as plain host memory.
#pragma once

#include <type_traits>

#include <tilewright/tensor.hpp>

namespace tilewright {
namespace detail {
void* checked_host_data(const Tensor& tensor, DType type, bool writes, Location where);
}  // namespace detail

/// The host address of the first element; the others follow the tensor's strides. It is good while
/// the tensor lives. T must be `const` for a read-only tensor. Throws "bad-argument" if the storage
/// is in pieces (`borrow_pages`, `growing`) or is not aligned for T: `clone` it first.
template <Element T>
T* host_data(const Tensor& tensor, detail::Caller where = detail::Caller::current()) {
  return static_cast<T*>(
      detail::checked_host_data(tensor, dtype_of<T>, !std::is_const_v<T>, where));
}

}  // namespace tilewright
