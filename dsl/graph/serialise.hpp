// Cache keys. Nothing reads these bytes back: they are only compared and hashed.
#pragma once

#include <string>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

/// Every field of the graph, after a format version. Equal bytes mean equal code. Positions and
/// the names of values and buffers reach only dumps and debug information, and are left out unless
/// `with_source` is set.
std::string serialise(const Graph& graph, bool with_source = true);

}  // namespace tilewright::detail
