// How much room a tile or buffer takes. Sizes saturate, so that an absurd shape is still refused.
#pragma once

#include <cstdint>

#include <tilewright/target.hpp>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail::planner {

struct Size {
  std::int64_t partitions = 1;
  std::int64_t bytes = 0;  ///< In one partition.
  std::int64_t total = 0;  ///< In all of them.
};

Size room_for(DType type, const Dims& dims, std::int64_t copies = 1);
/// With one copy for each slot. Not for parameters.
Size room_for(const Buffer& buffer);
std::int64_t block_count(const Buffer& buffer);
/// The PSUM banks that `bytes` from the start of a bank take.
std::int64_t banks_for(const Target& target, std::int64_t bytes);

}  // namespace tilewright::detail::planner
