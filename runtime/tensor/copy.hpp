// Copying elements on the host.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include <tilewright/tensor.hpp>

namespace tilewright::detail {

/// Gives `sink` the bytes of the elements in row-major order, a bounded number at a time.
void for_each_chunk(const Tensor& tensor, const std::function<void(std::span<std::byte>)>& sink);

/// Throws "bad-destination" if `tensor` is read-only.
void check_writable(const Tensor& tensor, Location where);

}  // namespace tilewright::detail
