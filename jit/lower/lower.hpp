// From a planned graph to loops: what is fused, what gets storage, and how it is tiled.
#pragma once

#include <memory>
#include <string>

#include "dsl/graph/graph.hpp"
#include "jit/machine/machine.hpp"
#include "runtime/launch/abi.hpp"

namespace tilewright::detail {

struct Program;

/// Everything besides the graph that decides the code.
struct CodeOptions {
  Machine machine;
  int threads = 1;             ///< How many workers grids are cut for. Any number may run them.
  bool count_windows = false;  ///< Count inlined hits in Worker::hits.
};

/// `graph` is the planner's. Nodes keep their ids, so a Fault names one of its nodes.
std::shared_ptr<const Program> lower(const Graph& graph, const CodeOptions& options);
Footprint footprint_of(const Program& program);
/// The `loops` dump. A line that starts with "note:", after its indentation, says what was not
/// fused or vectorised, and why.
std::string print(const Program& program);

}  // namespace tilewright::detail
