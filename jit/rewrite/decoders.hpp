// A *decoder* is what works out the right operand of a matmul from stored integers, such as
// quantised weights. Its indices divide K by the sizes of the format's blocks, so they come round
// again after a *period*. Where a loop takes a whole period at a time, they are all constants.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

struct Decoder {
  std::set<NodeId> nodes;  ///< All that the operand is worked out from, and itself.
  std::vector<NodeId> loads;
  std::int64_t period = 1;    ///< In steps along K.
  bool runs_along_n = false;  ///< Neighbours in memory are in different columns.
};

/// Describes any [K, N] value that is worked out element by element from tensors that never change.
/// Nothing if it is made in another way, or is too large to write out.
std::optional<Decoder> decoder_of(Graph& graph, const std::set<BufferId>& written, NodeId value);

/// The values that serve only as the right operands of matmuls with a period, or as their scales.
std::set<NodeId> only_decoded(Graph& graph);

}  // namespace tilewright::detail
