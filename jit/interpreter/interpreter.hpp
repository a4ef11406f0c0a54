// Runs a planned graph node by node, with none of the JIT's lowering. It is the reference that the
// compiler is tested against, and the user's debugger.
#pragma once

#include <cstdint>
#include <span>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

struct InterpreterOptions {
  bool stop_at_nan = false;  ///< Throw "nan-found" at the first operation whose result has a NaN.
};

/// Runs `graph`, the planner's, on the calling thread. `arguments` are slots as
/// runtime/launch/abi.hpp lays them out, and their tensors must stay alive throughout. Every fault
/// is thrown as an Error that names the user's line and the element.
void interpret(const Graph& graph, std::span<const std::int64_t> arguments,
               const InterpreterOptions& options = {});

}  // namespace tilewright::detail
