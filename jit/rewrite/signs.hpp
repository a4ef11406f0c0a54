// What can be told of a value's sign from the way it was made.
#pragma once

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

/// Whether every element of a floating value is negative, zero or NaN, as x - max(x) is. The
/// exponential of such a value cannot overflow, and takes a third fewer instructions.
bool is_never_positive(const Graph& graph, NodeId id);

}  // namespace tilewright::detail
