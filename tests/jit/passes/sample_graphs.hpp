// Traces small kernels for one fixed CPU, so that the passes decide alike on every machine.
#pragma once

#include <vector>

#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/rewrites.hpp"
#include "jit/schedule/passes.hpp"
#include "tests/jit/codegen/samples.hpp"
#include "tests/jit/passes/text.hpp"

namespace tilewright::test {

/// With these, compiling makes no machine code.
inline const Options no_code = {.engine = Engine::interpreter, .threads = 1};

inline Tensor floats(const IntList& shape) { return Tensor::empty<float>(shape); }

/// What the first pass is given: the planner's graph, and no decisions.
inline detail::Schedule traced(const AnyKernel& kernel, const std::vector<Argument>& arguments,
                               detail::CpuFeatures features = with_avx2) {
  detail::Schedule schedule;
  Options options = no_code;
  options.target = kernel.options().target;
  schedule.graph = detail::plan_of(kernel.with_options(options).compile_for(arguments)).graph;
  schedule.options.machine = detail::machine_with(features, "x86-64");
  detail::verify(schedule.graph);
  return schedule;
}

/// The graph's nodes of one kind, in program order.
inline std::vector<detail::NodeId> nodes_of(const detail::Graph& graph, detail::Op op) {
  std::vector<detail::NodeId> ids = detail::nodes_in(graph);
  std::erase_if(ids, [&](detail::NodeId id) { return graph.nodes[id].op != op; });
  return ids;
}

}  // namespace tilewright::test
