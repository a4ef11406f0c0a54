// Whether a store can meet another access at one element. Dependence and aliasing both ask this.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail::planner {

/// Which runs of the two statements to compare. Both lie in one run of `block`.
struct Meeting {
  BlockId block = 0;
  /// A loop of `block` that holds both. If parallel, they are in different iterations; if serial,
  /// the store is in an earlier one. With `none`, any runs count.
  LoopId loop = none;
};

struct Conflict {
  NodeId store = none;
  NodeId other = none;
  /// Whether the example below can happen, as far as the indices tell. If not, nothing is known.
  bool has_example = false;
  std::int64_t store_iteration = 0;
  std::int64_t other_iteration = 0;
  std::string element;           ///< Such as "[3, 7]".
  std::int64_t store_block = 0;  ///< Of a block tensor. Two that differ share a slot.
  std::int64_t other_block = 0;
};

/// A pair that could not be shown to stay apart. The accesses are all to buffers of one shape.
/// Whole groups are ruled out at once, so thousands of unrolled accesses take near-linear time.
std::optional<Conflict> find_conflict(Graph& graph, Meeting meeting,
                                      const std::vector<NodeId>& stores,
                                      const std::vector<NodeId>& others);

}  // namespace tilewright::detail::planner
