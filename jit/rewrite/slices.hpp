// Finds the loops whose tile size does not matter.
//
// An author picks tile sizes to fit the target's scratchpad; a CPU wants others. A loop may take
// any size if its slice only ever stands whole for one axis of a tile, and no element's result
// depends on which others share its tile.
#pragma once

#include <vector>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

/// The axis of `dims` that is the loop's slice, or `none`.
int slice_axis(const Graph& graph, LoopId loop, const Dims& dims);

/// If `store` is `buffer += matmul(...)` over a whole buffer, and nothing else wants the product or
/// the sum: that matmul. Otherwise `none`.
NodeId accumulated_matmul(const Graph& graph, const std::vector<std::vector<NodeId>>& users,
                          NodeId store);

/// True for a parallel loop as above, and for a serial one that only sums matmuls along its slice.
bool is_resizable(Graph& graph, const std::vector<std::vector<NodeId>>& users, LoopId loop);

void resize(Graph& graph, LoopId loop, std::int64_t size);

}  // namespace tilewright::detail
