// From a fault to the error that the user reads, for JIT kernels and exported ones.
#pragma once

#include <cstdint>
#include <string_view>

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

Error fault_error(const Fault& fault, const FaultSite& site);

}  // namespace tilewright::detail
