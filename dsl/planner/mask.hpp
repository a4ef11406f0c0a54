// Masks that are made of positions and numbers, such as iota(...) == i, as index expressions.
#pragma once

#include <vector>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail::planner {

/// Expressions that are not zero wherever the mask of `node` holds. Parts of the mask that come
/// from data are left out.
std::vector<IndexId> mask_conditions(Graph& graph, const Node& node);

/// A tile of integers or bools as an expression in its axes, if it is made only from positions.
std::optional<IndexId> as_index(Graph& graph, NodeId id);

}  // namespace tilewright::detail::planner
