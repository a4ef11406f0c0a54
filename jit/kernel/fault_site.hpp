// Finds the statement behind a fault.
#pragma once

#include "dsl/graph/graph.hpp"
#include "runtime/call/fault.hpp"

namespace tilewright::detail {

/// Its text lasts as long as `graph`. An unknown node gives the kernel's own line.
FaultSite site_of(const Graph& graph, NodeId node, std::int32_t bound);

}  // namespace tilewright::detail
