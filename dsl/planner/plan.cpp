#include "dsl/planner/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "dsl/graph/mistake.hpp"
#include "dsl/graph/print.hpp"
#include "dsl/planner/passes.hpp"

namespace tilewright::detail {
namespace planner {
namespace {

void check_target(const Graph& graph, const Target& target, Location call) {
  const auto at_least = [&](std::string_view field, std::int64_t value, std::int64_t least) {
    if (value >= least) return;
    refuse(graph, "bad-argument", call,
           fmt::format("the target '{}' has {} = {}. Make it at least {}", target.name, field,
                       value, least));
  };
  at_least("sbuf_partitions", target.sbuf_partitions, 1);
  at_least("sbuf_reserved_bytes", target.sbuf_reserved_bytes, 0);
  at_least("sbuf_bytes", target.sbuf_bytes, 1);
  at_least("psum_partitions", target.psum_partitions, 0);
  at_least("psum_banks", target.psum_banks, 0);
  at_least("psum_bank_bytes", target.psum_bank_bytes, 1);
  at_least("matmul_m", target.matmul_m, 0);
  at_least("matmul_k", target.matmul_k, 0);
  at_least("matmul_n", target.matmul_n, 0);
  at_least("free_dims", target.free_dims, 1);
  at_least("indirect_dims", target.indirect_dims, 0);
  constexpr std::int64_t largest_bank = std::int64_t{1} << 40;
  if (target.psum_bank_bytes > largest_bank) {
    refuse(graph, "bad-argument", call,
           fmt::format("the target '{}' has psum_bank_bytes = {}. Keep it under {}, and lift "
                       "psum_banks instead",
                       target.name, target.psum_bank_bytes, largest_bank));
  }
}

/// A tile is on chip whatever its size; only an allocated tensor can move to HBM.
void keep_tiles_on_chip(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (node.space == Space::internal) node.space = Space::sbuf;
  }
  for (Buffer& buffer : graph.buffers) {
    const bool is_tile = buffer.carried || mirrors_tile(buffer);
    if (is_tile && buffer.space == Space::internal) buffer.space = Space::sbuf;
  }
}

void check_outputs(const Graph& graph) {
  std::vector<bool> written(graph.buffers.size());
  for (const Node& node : graph.nodes) {
    if (node.op == Op::store) written[buffer_of(graph, node)] = true;
  }
  for (std::size_t number = 0; number < graph.parameters.size(); ++number) {
    const Parameter& parameter = graph.parameters[number];
    if (parameter.kind != ParameterKind::out || written[parameter.buffer]) continue;
    // A kernel that has seen that an output is empty has nothing to store.
    const auto is_zero = [](const auto& size) { return size == 0; };
    if (std::any_of(parameter.sizes.begin(), parameter.sizes.end(), is_zero)) continue;
    refuse(graph, "output-not-written", graph.where,
           fmt::format("nothing is stored to the output {} (parameter {}, counting from 0). Store "
                       "to it, or declare it In",
                       quoted(graph, parameter.buffer), number));
  }
}

void reshape_loops(Graph& graph) {
  for (Loop& loop : graph.loops) {
    if (const auto form = std::exchange(loop.planned, std::nullopt))
      loop = {form->parallel, loop.tiled, form->begin, form->end, loop.step, loop.node};
  }
}

}  // namespace

void refuse(const Graph& graph, std::string_view code, Location where, std::string_view message) {
  throw mistake(graph, code, message, where);
}

BufferId buffer_of(const Graph& graph, const Node& node) {
  return node.access == none ? none : graph.accesses[node.access].buffer;
}

NodeId last_inside(const Graph& graph, NodeId id) {
  while (graph.nodes[id].body != none && !graph.blocks[graph.nodes[id].body].nodes.empty()) {
    id = graph.blocks[graph.nodes[id].body].nodes.back();
  }
  return id;
}

}  // namespace planner

Plan plan(Graph graph, const Target& target, const std::vector<Alias>& aliases, Location call) {
  using namespace planner;
  if (call.line == 0) call = graph.where;
  check_target(graph, target, call);
  keep_tiles_on_chip(graph);
  check_limits(graph, target);
  // Before dependence, which takes it that accesses stay inside their tensors.
  prove_bounds(graph);
  // Before aliases are merged, so that a conflict which only they cause is blamed on the call.
  check_independence(graph);
  check_slots(graph);
  Plan result;
  result.graph = std::move(graph);
  result.target = target;
  place_storage(result);
  // After the warnings, so that the gaps which it leaves earn none.
  assign_addresses(result);
  result.warnings.insert(result.warnings.end(), result.graph.warnings.begin(),
                         result.graph.warnings.end());
  warn_about_halos(result);
  // Once `internal` tensors have a space.
  check_indirect(result.graph, target);
  // After the checks of single statements, which say more about an unfinished kernel.
  check_outputs(result.graph);
  merge_aliases(result.graph, aliases, call);
  reshape_loops(result.graph);
  return result;
}

}  // namespace tilewright::detail
