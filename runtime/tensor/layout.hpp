// Arithmetic on shapes and strides.
#pragma once

#include <cstdint>
#include <optional>

#include <tilewright/dtype.hpp>
#include <tilewright/error.hpp>
#include <tilewright/int_list.hpp>

namespace tilewright::detail {

/// The bytes of a dense tensor, or nothing if a size is negative or the sizes other than zero
/// multiply to 2^62 bytes or more. Below that no stride or offset can overflow.
std::optional<std::uint64_t> dense_bytes(DType type, const IntList& shape) noexcept;
/// The same, but it says what is wrong with the shape: `too_large` is the code for an overflow.
std::uint64_t checked_bytes(DType type, const IntList& shape, Location where,
                            const char* too_large = "limit-exceeded");
void check_rank(const IntList& shape, Location where);

IntList dense_strides(const IntList& shape) noexcept;

/// `dim` as a position below `rank`, counting from the end if negative.
std::size_t checked_dim(int dim, int rank, Location where);

/// The lowest and highest element offsets of a layout that is not empty.
struct OffsetRange {
  std::int64_t low = 0;
  std::int64_t high = 0;
};
/// Nothing if they overflow.
std::optional<OffsetRange> reach_of(const IntList& shape, const IntList& strides) noexcept;

}  // namespace tilewright::detail
