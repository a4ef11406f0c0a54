#include "runtime/call/fault.hpp"

#include <string>

#include <fmt/core.h>

namespace tilewright::detail {

std::string position_complaint(std::int32_t dim, std::int64_t index, std::int64_t size) {
  const auto type = static_cast<DType>(-1 - dim);
  const std::uint64_t below_zero = is_float(type) || is_signed_integer(type) ? size / 2 : 0;
  return fmt::format(
      "{} cannot hold the position {}. Ask for a type that can, as in tw::positions<std::int64_t>; "
      "argmax, argmin, sort and top_k need a shorter tile",
      name_of(type), static_cast<std::int64_t>(static_cast<std::uint64_t>(index) - below_zero));
}

Error fault_error(const Fault& fault, const FaultSite& site) {
  if (is_position_dim(site.dim)) {
    return {"dtype-mismatch",
            fmt::format("in kernel '{}', {}", site.kernel,
                        position_complaint(site.dim, fault.value, fault.limit)),
            site.where};
  }
  const std::string tensor = site.tensor.empty() ? "the tile" : fmt::format("'{}'", site.tensor);
  if (fault.kind == FaultKind::unmapped_address) {
    return {"unmapped-address",
            fmt::format("in kernel '{}', address {:#x} of {} has no live storage. Keep a tensor's "
                        "memory alive until the call returns",
                        site.kernel, static_cast<std::uint64_t>(fault.value), tensor),
            site.where};
  }
  const bool from_data = fault.kind == FaultKind::index_out_of_range;
  return {
      from_data ? "index-out-of-range" : "out-of-bounds",
      fmt::format("in kernel '{}', index {}{} is outside dimension {} of {}, whose size is {}. {}",
                  site.kernel, fault.value, from_data ? ", read from data," : "", site.dim, tensor,
                  fault.limit,
                  from_data ? "Correct the indices, mask the access, or use skip_out_of_range() "
                              "with an address tile"
                            : "Check the arguments' shapes, or guard the access with a mask"),
      site.where};
}

}  // namespace tilewright::detail
