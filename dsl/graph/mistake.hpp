// The error for a mistake in a kernel, which the tracer and the planner both throw.
#pragma once

#include <string_view>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

/// Names the kernel before `message`. If the code is that of a target's limit, a last line says
/// that Target::cpu() lifts it, so such a code must never be used for anything else.
Error mistake(const Graph& graph, std::string_view code, std::string_view message, Location where);

}  // namespace tilewright::detail
