// Accesses that are plain boxes but for their borders: padded, clamped, or masked by position.
#pragma once

#include <optional>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

/// Whether mod(a, size) is likely to be `a` itself, as it is where a tensor's edges wrap round.
bool wraps_seldom(Interval a, Interval size);

/// Whether a bool tile only compares positions, or joins such comparisons with `and`.
bool compares_positions(const Graph& graph, NodeId id);

struct Interior {
  Node access;                 ///< What the access comes to away from its borders.
  std::uint32_t bordered = 0;  ///< The axes that have any.
  bool has_edges = false;      ///< Somewhere it is masked or clamped, or wraps round.
  bool has_runs = false;       ///< Its steps hold only from one multiple of something to the next.
};

/// Nothing unless the node is such an access. The result is in no block.
std::optional<Interior> interior_of(Graph& graph, const Node& node);

}  // namespace tilewright::detail
