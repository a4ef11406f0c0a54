// What to do about a tile with too many partitions. That depends on where its rows come from, and
// on what becomes of them.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "dsl/graph/query.hpp"
#include "dsl/planner/passes.hpp"

namespace tilewright::detail::planner {
namespace {

enum class RowUse : std::uint8_t { apart, combined, shifted };

/// Follows axis 0 of a value or a declared buffer through all that is made from it.
class RowFollower {
 public:
  explicit RowFollower(const Graph& graph)
      : graph_(graph), of_node_(graph.nodes.size(), none), of_buffer_(graph.buffers.size(), none) {}

  RowUse run(NodeId first) {
    const Node& source = graph_.nodes[first];
    (source.op == Op::declare ? of_buffer_[source.declared()] : of_node_[first]) = 0;
    for (NodeId id = first + 1; id < std::ssize(graph_.nodes) && use_ == RowUse::apart; ++id) {
      of_node_[id] = follow(graph_.nodes[id]);
    }
    return use_;
  }

 private:
  int follow(const Node& node) {
    const BufferId buffer = buffer_of(graph_, node);
    if (node.op == Op::view) return read(node, of_node_[node.operands[0]]);
    if (node.op == Op::load && of_buffer_[buffer] != none) return read(node, of_buffer_[buffer]);
    if (node.op == Op::matmul && node.dims.size() == 2) {
      // Scales follow the operands, in the same order.
      const int left = std::max(of_node_[node.operands[0]], of_node_[node.operands.end()[-2]]);
      const int right = std::max(of_node_[node.operands[1]], of_node_[node.operands.back()]);
      if (left == 1 || right == 0) use_ = RowUse::combined;
      return std::max(left, right);
    }
    int axis = none;
    for (const NodeId input : inputs_of(node)) axis = std::max(axis, of_node_[input]);
    if (axis == none) return none;
    if (((node.axes >> axis) & 1U) != 0) use_ = RowUse::combined;
    if (node.op == Op::store && graph_.buffers[buffer].space != Space::hbm) {
      const std::vector<IndexId>& indices = graph_.accesses[node.access].indices;
      if (axis < std::ssize(indices)) of_buffer_[buffer] = axis;
    }
    return node.op == Op::transpose ? 1 - axis : axis;
  }

  int read(const Node& node, int source_axis) {
    if (source_axis == none) return none;
    const IndexId index = graph_.accesses[node.access].indices[source_axis];
    for (const Atom leaf : graph_.indices.leaves(index)) {
      if (leaf.kind != AtomKind::axis) continue;
      if (!graph_.indices.as_atom(index)) use_ = RowUse::shifted;
      return leaf.a;
    }
    return none;
  }

  const Graph& graph_;
  std::vector<int> of_node_;  ///< The axis that the rows have become, or `none`.
  std::vector<int> of_buffer_;
  RowUse use_ = RowUse::apart;
};

/// The loop that moves a tile's rows along, and by how many for each unit of its index.
struct Mover {
  const Loop* loop = nullptr;
  std::int64_t rows = 1;
};

Mover mover_of(const Graph& graph, const Node& node) {
  if (node.access != none) {
    for (const IndexId index : graph.accesses[node.access].indices) {
      if (graph.indices.coefficient(index, {AtomKind::axis, 0}) != 1) continue;
      for (const Atom leaf : graph.indices.leaves(index)) {
        const std::int64_t rows = graph.indices.coefficient(index, leaf).value_or(0);
        if (leaf.kind == AtomKind::loop_start && rows > 0) return {&graph.loops[leaf.a], rows};
      }
    }
  }
  const Dims& dims = node.op == Op::declare ? graph.buffers[node.declared()].dims : node.dims;
  for (const Atom leaf : graph.indices.leaves(dims[0].length)) {
    if (leaf.kind == AtomKind::loop_length) return {&graph.loops[leaf.a]};
  }
  return {};
}

}  // namespace

std::string partition_remedy(const Graph& graph, NodeId id, std::int64_t partitions,
                             std::int64_t limit) {
  const auto [loop, rows] = mover_of(graph, graph.nodes[id]);
  if (loop != nullptr && rows <= partitions / loop->step) {
    const int line = graph.nodes[loop->node].where.line;
    const std::int64_t halo = partitions - (rows * loop->step);
    const std::int64_t room = (limit - halo) / (loop->tiled ? rows : 1);
    if (room > 0 && halo == 0) {
      return fmt::format("Make the loop at line {} take at most {} at a time", line, room);
    }
    if (room > 0) {
      return fmt::format(
          "They include a halo of {}: make the loop at line {} take at most {} at a time, or load "
          "each shifted slice on its own, as in x(rows + 1, tw::all)",
          halo, line, room);
    }
  }
  switch (RowFollower(graph).run(id)) {
    case RowUse::combined:
      return fmt::format(
          "Dimension 0 is later summed or otherwise combined, so cut it with "
          "tw::serial_for(tw::tiles({}, {}), ...), and accumulate in a tile made before that loop",
          partitions, limit);
    case RowUse::shifted:
      return fmt::format(
          "Its rows are later read at an offset, as a halo is: cut the result's rows into tiles of "
          "{}, and load each shifted slice on its own, as in x(rows + 1, tw::all)",
          limit);
    default:
      return fmt::format(
          "Cut dimension 0 into tiles, as in tw::parallel_for(tw::tiles({}, {}), ...)", partitions,
          limit);
  }
}

}  // namespace tilewright::detail::planner
