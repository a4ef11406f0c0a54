#include "dsl/planner/lifetime.hpp"

#include <algorithm>

#include "dsl/graph/query.hpp"
#include "dsl/planner/passes.hpp"

namespace tilewright::detail::planner {
namespace {

/// How long something made at `origin` must live, to be there whenever `use` runs.
NodeId needed_until(const Graph& graph, NodeId origin, NodeId use) {
  NodeId outermost = use;
  for (NodeId owner = graph.blocks[graph.nodes[use].block].owner; owner > origin;
       owner = graph.blocks[graph.nodes[owner].block].owner) {
    if (graph.nodes[owner].op == Op::loop) outermost = owner;
  }
  return outermost == use ? use : last_inside(graph, outermost);
}

/// Whether `user` adds the matmul `id` to something in PSUM, which the device does in place.
bool accumulates(const Graph& graph, NodeId id, const Node& user) {
  if (graph.nodes[id].op != Op::matmul || user.op != Op::map || user.fn != Fn::add) return false;
  const Node& other = graph.nodes[user.operands[user.operands[0] == id ? 1 : 0]];
  const BufferId buffer = buffer_of(graph, other);
  return buffer != none ? graph.buffers[buffer].space == Space::psum : other.space == Space::psum;
}

/// Whether `id` gives a carried tile its first value, whose room then becomes the buffer's.
bool starts_carried_tile(const Graph& graph, NodeId id) {
  const Node& before = graph.nodes[id - 1];
  return graph.nodes[id].op == Op::store && before.op == Op::declare &&
         graph.buffers[before.declared()].carried;
}

}  // namespace

std::vector<Placement> live_ranges(const Graph& graph) {
  const auto count = static_cast<NodeId>(graph.nodes.size());
  std::vector<NodeId> origins(graph.buffers.size(), none);
  for (NodeId id = 0; id < count; ++id) {
    const Node& node = graph.nodes[id];
    if (node.op != Op::declare) continue;
    if (!mirrors_tile(graph.buffers[node.declared()])) {
      origins[node.declared()] = id;
    } else if (const Node& next = graph.nodes[id + 1]; next.op == Op::store) {
      origins[node.declared()] = next.operands[0];
    }
  }
  std::vector<NodeId> last(count, none);
  std::vector<int> uses(count);
  std::vector<bool> in_place(count);
  const auto keep = [&](NodeId origin, NodeId use) {
    last[origin] = std::max(last[origin], needed_until(graph, origin, use));
  };
  for (NodeId id = count - 1; id >= 0; --id) {
    const Node& node = graph.nodes[id];
    last[id] = std::max(last[id], id);
    // The inside of an expression has no storage, so its inputs live until it is consumed.
    const bool is_fused = is_value(node.op) && !node.space;
    for (const NodeId input : inputs_of(node)) {
      keep(input, is_fused ? last[id] : id);
      in_place[input] =
          ++uses[input] == 1 && (accumulates(graph, input, node) || starts_carried_tile(graph, id));
    }
    const BufferId buffer = buffer_of(graph, node);
    if (buffer != none && origins[buffer] != none) keep(origins[buffer], id);
  }
  std::vector<Placement> ranges;
  for (NodeId id = 0; id < count; ++id) {
    const Node& node = graph.nodes[id];
    if (node.op == Op::declare && origins[node.declared()] == id) {
      ranges.push_back({.buffer = node.declared(), .first = id, .last = last[id]});
    } else if (node.space && !in_place[id]) {
      ranges.push_back({.first = id, .last = last[id]});
    }
  }
  return ranges;
}

}  // namespace tilewright::detail::planner
