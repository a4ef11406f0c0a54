// Live ranges, in node order. What a loop uses and does not make is live to the end of that loop.
#pragma once

#include <vector>

#include "dsl/planner/plan.hpp"

namespace tilewright::detail::planner {

/// One entry for each allocated buffer and each tile that counts against a limit, in program order,
/// with only `buffer`, `first` and `last` set.
std::vector<Placement> live_ranges(const Graph& graph);

}  // namespace tilewright::detail::planner
