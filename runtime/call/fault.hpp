// From a fault to the error that the user reads, for JIT kernels and exported ones.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <tilewright/dtype.hpp>
#include <tilewright/error.hpp>

#include "runtime/launch/abi.hpp"

namespace tilewright::detail {

/// The statement and the subscript that a Fault names.
struct FaultSite {
  std::string_view kernel;
  std::string_view tensor;  ///< Empty for a slice of a tile with no name.
  std::int32_t dim = 0;
  Location where;
};

/// The `dim` of a bound that keeps a position inside `type`, counting from that type's lowest
/// value.
constexpr std::int32_t position_dim(DType type) { return -1 - static_cast<std::int32_t>(type); }
constexpr bool is_position_dim(std::int32_t dim) { return dim < 0; }
/// The message of the dtype-mismatch for such a bound, when `index` is not in [0, size).
std::string position_complaint(std::int32_t dim, std::int64_t index, std::int64_t size);

Error fault_error(const Fault& fault, const FaultSite& site);

}  // namespace tilewright::detail
