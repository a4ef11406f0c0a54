#include <algorithm>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/schedule/passes.hpp"
#include "jit/schedule/strides.hpp"

namespace tilewright::detail {
namespace {

/// Whether index `d` of the access has one value for each row.
bool is_fixed_by_row(const Graph& graph, const Node& node, std::size_t d) {
  return std::ranges::none_of(
      graph.indices.leaves(graph.accesses[node.access].indices[d]), [&](Atom leaf) {
        if (leaf.kind == AtomKind::address) return inner_axis(graph.nodes[node.address].dims) > 0;
        return leaf.kind == AtomKind::axis && leaf.a > 0 && node.dims[leaf.a].capacity > 1;
      });
}

/// Rows that differ in some index cannot meet, so that index picks their lock. It has to be the
/// same one for all of a buffer's atomics; if there is none, they share a single lock.
void choose_locks(Schedule& schedule, const std::vector<NodeId>& atomics) {
  Graph& graph = schedule.graph;
  const auto indices = [&](NodeId id) { return graph.accesses[graph.nodes[id].access].indices; };
  for (const NodeId id : atomics) schedule.lock_keys[id] = graph.indices.constant(0);
  if (std::ranges::any_of(atomics, [&](NodeId id) { return locks_whole_tile(graph.nodes[id]); }))
    return;
  for (std::size_t d = 0; d < indices(atomics[0]).size(); ++d) {
    if (!std::ranges::all_of(atomics,
                             [&](NodeId id) { return is_fixed_by_row(graph, graph.nodes[id], d); }))
      continue;
    for (const NodeId id : atomics) {
      IndexId& key = schedule.lock_keys[id];
      key = graph.indices.add(graph.indices.scale(key, 31), indices(id)[d]);
    }
  }
}

/// How many elements of a store probably follow one another in memory.
std::int64_t run_length(const Graph& graph, const Node& node, const Strides& strides) {
  std::int64_t run = 1;
  for (int axis = inner_axis(node.dims); axis >= 0 && known_step(graph, node, axis, strides) == run;
       --axis)
    run *= node.dims[axis].capacity;
  return run;
}

void consider_streaming(Schedule& schedule, NodeId id, const Strides& strides) {
  const Machine& machine = schedule.options.machine;
  Graph& graph = schedule.graph;
  const Node& node = graph.nodes[id];
  const Buffer& buffer = graph.buffers[buffer_of(graph, node)];
  if (!machine.x86 || buffer.parameter == none || reach_of(graph, node) != Reach::tile ||
      run_length(graph, node, strides) * size_of(node.type) < tuning::shortest_streamed_run) {
    return;
  }
  Indices& indices = graph.indices;
  const auto reaches = [&](IndexId bytes, std::int64_t least) {
    return indices.binary(AtomKind::less, indices.constant(least - 1), bytes);
  };
  const IndexId is_large =
      indices.binary(AtomKind::min, reaches(bytes_of(graph, buffer), tuning::large_tensor(machine)),
                     reaches(argument_bytes(graph), tuning::beyond_caches(machine)));
  if (graph.indices.as_constant(is_large) != 0) schedule.streaming[id] = is_large;
}

}  // namespace

void plan_stores(Schedule& schedule) {
  std::map<BufferId, std::vector<NodeId>> stores;
  std::map<BufferId, std::vector<NodeId>> atomics;
  std::set<BufferId> loaded;
  const Strides strides = likely_strides(schedule.graph, schedule.options);
  const std::vector<std::vector<NodeId>> users = users_of(schedule.graph);
  for (const NodeId id : nodes_in(schedule.graph)) {
    const Node& node = schedule.graph.nodes[id];
    if (!is_access(node)) continue;
    const BufferId buffer = buffer_of(schedule.graph, node);
    if (node.op == Op::store) (node.atomic ? atomics : stores)[buffer].push_back(id);
    if ((node.op == Op::load && !users[id].empty()) || node.atomic) loaded.insert(buffer);
  }
  for (const auto& [buffer, ids] : atomics) {
    // No other worker can reach what an iteration has on chip, unless it has a parallel loop
    // itself.
    const Buffer& table = schedule.graph.buffers[buffer];
    const auto parallel_loops = [&](BlockId block) {
      return std::ranges::count_if(loops_around(schedule.graph, block),
                                   [&](LoopId id) { return schedule.graph.loops[id].parallel; });
    };
    const auto is_own = [&](NodeId id) {
      return parallel_loops(schedule.graph.nodes[id].block) == parallel_loops(table.scope);
    };
    if (table.space == Space::hbm || !std::ranges::all_of(ids, is_own)) choose_locks(schedule, ids);
  }
  for (const auto& [buffer, ids] : stores) {
    if (loaded.contains(buffer)) continue;
    for (const NodeId id : ids) consider_streaming(schedule, id, strides);
  }
}

}  // namespace tilewright::detail
