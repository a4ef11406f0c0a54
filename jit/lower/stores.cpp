#include <algorithm>

#include "jit/lower/access.hpp"
#include "jit/lower/blocking.hpp"
#include "jit/lower/edit.hpp"
#include "jit/lower/passes.hpp"

namespace tilewright::detail {
namespace {

/// An output of this size, among arguments beyond the caches, will have left them before it is
/// read.
constexpr std::int64_t streamed_output_bytes = std::int64_t{8} << 20;
/// Shorter runs leave too many cache lines half written.
constexpr std::int64_t shortest_streamed_run = 1024;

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
void choose_locks(Program& program, const std::vector<NodeId>& atomics) {
  Graph& graph = program.graph;
  const auto indices = [&](NodeId id) { return graph.accesses[graph.nodes[id].access].indices; };
  for (const NodeId id : atomics) program.lock_keys[id] = graph.indices.constant(0);
  if (std::ranges::any_of(atomics, [&](NodeId id) { return locks_whole_tile(graph.nodes[id]); }))
    return;
  for (std::size_t d = 0; d < indices(atomics[0]).size(); ++d) {
    if (!std::ranges::all_of(atomics,
                             [&](NodeId id) { return is_fixed_by_row(graph, graph.nodes[id], d); }))
      continue;
    for (const NodeId id : atomics) {
      IndexId& key = program.lock_keys[id];
      key = graph.indices.add(graph.indices.scale(key, 31), indices(id)[d]);
    }
  }
}

/// How many elements of a store probably follow one another in memory.
std::int64_t run_length(const Graph& graph, const Node& node) {
  const int axis = inner_axis(node.dims);
  const std::int64_t width = node.dims[axis].capacity;
  if (fixed_step(graph, node, axis) != 1) return 1;
  const bool rows_adjoin =
      is_narrow(graph, node.dims) && likely_step(graph, node, axis - 1) == width;
  return rows_adjoin ? width * node.dims[axis - 1].capacity : width;
}

void consider_streaming(Program& program, NodeId id) {
  Graph& graph = program.graph;
  const Node& node = graph.nodes[id];
  const Buffer& buffer = graph.buffers[buffer_of(graph, node)];
  if (!program.options.machine.x86 || buffer.parameter == none ||
      reach_of(graph, node) != Reach::tile ||
      run_length(graph, node) * size_of(node.type) < shortest_streamed_run) {
    return;
  }
  Indices& indices = graph.indices;
  const auto reaches = [&](IndexId bytes, std::int64_t least) {
    return indices.binary(AtomKind::less, indices.constant(least - 1), bytes);
  };
  const IndexId is_large =
      indices.binary(AtomKind::mul, reaches(bytes_of(graph, buffer), streamed_output_bytes),
                     reaches(argument_bytes(graph), beyond_caches));
  if (graph.indices.as_constant(is_large) != 0) program.streaming[id] = is_large;
}

}  // namespace

void plan_stores(Program& program) {
  std::map<BufferId, std::vector<NodeId>> stores;
  std::map<BufferId, std::vector<NodeId>> atomics;
  std::set<BufferId> loaded;
  for (const NodeId id : nodes_in(program.graph)) {
    const Node& node = program.graph.nodes[id];
    if (!is_access(node)) continue;
    const BufferId buffer = buffer_of(program.graph, node);
    if (node.op == Op::store) (node.atomic ? atomics : stores)[buffer].push_back(id);
    if (node.op == Op::load || node.atomic) loaded.insert(buffer);
  }
  for (const auto& [buffer, ids] : atomics) choose_locks(program, ids);
  for (const auto& [buffer, ids] : stores) {
    if (loaded.contains(buffer)) continue;
    for (const NodeId id : ids) consider_streaming(program, id);
  }
}

}  // namespace tilewright::detail
