#include "runtime/tensor/layout.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tilewright {

std::string to_string(const IntList& list) {
  std::string text = "[";
  for (const std::int64_t value : list) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(value);
  }
  return text + "]";
}

namespace detail {

std::optional<std::uint64_t> dense_bytes(DType type, const IntList& shape) noexcept {
  std::int64_t bytes = size_of(type);
  bool empty = false;
  for (const std::int64_t size : shape) {
    empty = empty || size == 0;
    if (size < 0 || __builtin_mul_overflow(bytes, std::max<std::int64_t>(size, 1), &bytes) ||
        bytes >= std::int64_t{1} << 62) {
      return std::nullopt;
    }
  }
  return empty ? 0 : static_cast<std::uint64_t>(bytes);
}

void check_rank(const IntList& shape, Location where) {
  if (entries_given(shape) <= IntList::capacity) return;
  throw Error("limit-exceeded",
              fmt::format("a tensor has at most {} dimensions, not {}; merge some of them",
                          IntList::capacity, entries_given(shape)),
              where);
}

std::uint64_t checked_bytes(DType type, const IntList& shape, Location where,
                            const char* too_large) {
  check_rank(shape, where);
  if (type > DType::boolean) throw Error("bad-argument", "the element type is not a DType", where);
  if (const auto bytes = dense_bytes(type, shape)) return *bytes;
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; })) {
    throw Error("bad-argument", fmt::format("shape {} has a negative size", to_string(shape)),
                where);
  }
  throw Error(too_large,
              fmt::format("a tensor of {} with shape {} would take 2^62 bytes or more",
                          name_of(type), to_string(shape)),
              where);
}

IntList dense_strides(const IntList& shape) noexcept {
  IntList strides = shape;
  std::int64_t stride = 1;
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    strides[dim] = stride;
    stride *= std::max<std::int64_t>(shape[dim], 1);
  }
  return strides;
}

std::size_t checked_dim(int dim, int rank, Location where) {
  if (dim >= -rank && dim < rank) return static_cast<std::size_t>(dim < 0 ? dim + rank : dim);
  throw Error("rank-mismatch", fmt::format("there is no dimension {} among {}", dim, rank), where);
}

std::optional<OffsetRange> reach_of(const IntList& shape, const IntList& strides) noexcept {
  OffsetRange reach;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    std::int64_t& end = strides[dim] < 0 ? reach.low : reach.high;
    std::int64_t distance = 0;
    if (__builtin_mul_overflow(shape[dim] - 1, strides[dim], &distance) ||
        __builtin_add_overflow(end, distance, &end)) {
      return std::nullopt;
    }
  }
  return reach;
}

}  // namespace detail
}  // namespace tilewright
