#include "jit/rewrite/edit.hpp"

#include <algorithm>
#include <utility>

#include "dsl/graph/query.hpp"
#include "dsl/trace/pattern.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/coordinates.hpp"
#include "jit/rewrite/rewrites.hpp"

namespace tilewright::detail {
namespace {

void collect(const Graph& graph, BlockId block, std::vector<NodeId>& order) {
  for (const NodeId id : graph.blocks[block].nodes) {
    order.push_back(id);
    if (graph.nodes[id].body != none) collect(graph, graph.nodes[id].body, order);
  }
}

}  // namespace

std::vector<NodeId> nodes_in(const Graph& graph, BlockId block) {
  std::vector<NodeId> order;
  collect(graph, block, order);
  return order;
}

std::vector<std::vector<NodeId>> users_of(const Graph& graph) {
  std::vector<std::vector<NodeId>> users(graph.nodes.size());
  for (const NodeId id : nodes_in(graph)) {
    for (const NodeId input : inputs_of(graph.nodes[id])) {
      if (users[input].empty() || users[input].back() != id) users[input].push_back(id);
    }
  }
  return users;
}

std::map<BufferId, std::vector<NodeId>> accesses_by_buffer(const Graph& graph) {
  std::map<BufferId, std::vector<NodeId>> accesses;
  for (const NodeId id : nodes_in(graph)) {
    if (is_access(graph.nodes[id])) accesses[buffer_of(graph, graph.nodes[id])].push_back(id);
  }
  return accesses;
}

std::set<BufferId> written_buffers(const Graph& graph, BlockId block) {
  std::set<BufferId> written;
  for (const NodeId id : nodes_in(graph, block)) {
    if (graph.nodes[id].op == Op::store) written.insert(buffer_of(graph, graph.nodes[id]));
  }
  return written;
}

bool mentions_loop(const Graph& graph, IndexId id, LoopId loop) {
  return id != none && std::ranges::any_of(graph.indices.leaves(id), [&](Atom leaf) {
           return (leaf.kind == AtomKind::loop_start || leaf.kind == AtomKind::loop_length) &&
                  leaf.a == loop;
         });
}

void substitute_leaves(Graph& graph, Node& node,
                       const std::function<std::optional<IndexId>(Atom)>& replace) {
  Indices& indices = graph.indices;
  const auto change = [&](IndexId& id) { id = id == none ? id : indices.substitute(id, replace); };
  change(node.index);
  if (node.access == none) return;
  MemrefTileND access = graph.accesses[node.access];
  std::ranges::for_each(access.indices, change);
  change(access.block);
  for (Bound& bound : access.bounds) change(bound.index), change(bound.size);
  if (AccessPattern& pattern = access.pattern; pattern.offset != none) {
    IndexId offset = indices.add(pattern.offset, indices.binary(AtomKind::mul, pattern.address_step,
                                                                indices.leaf(AtomKind::address)));
    Coordinates axes(pattern.steps.size());
    for (int d = 0; d < std::ssize(axes); ++d) axes[d] = indices.leaf(AtomKind::axis, d);
    offset = stepped(graph, offset, pattern.steps, axes);
    pattern =
        lang::emit_pattern(indices, indices.substitute(offset, replace), node.dims, pattern.kind);
  }
  if (access == graph.accesses[node.access]) return;
  access.dims = node.dims;
  node.access = static_cast<AccessId>(graph.accesses.size());
  graph.accesses.push_back(std::move(access));
}

void for_each_input(Node& node, const std::function<void(NodeId&)>& visit) {
  std::ranges::for_each(node.operands, visit);
  if (node.mask != none) visit(node.mask);
  if (node.address != none) visit(node.address);
}

void remove_dead_values(Graph& graph) {
  std::vector<bool> live(graph.nodes.size());
  const std::vector<NodeId> order = nodes_in(graph);
  for (std::size_t i = order.size(); i-- > 0;) {
    const NodeId id = order[i];
    const Node& node = graph.nodes[id];
    if (!is_value(node.op) || may_fault(graph, node) || is_volatile(graph, node)) live[id] = true;
    if (!live[id]) continue;
    for (const NodeId input : inputs_of(node)) live[input] = true;
  }
  for (Block& block : graph.blocks)
    std::erase_if(block.nodes, [&](NodeId id) { return !live[id]; });
}

void Editor::run(const std::function<void(NodeId)>& rule) {
  visit(0, rule);
  remove_dead_values(graph);
}

void Editor::visit(BlockId block, const std::function<void(NodeId)>& rule) {
  const auto follow = [&](NodeId& input) {
    if (const auto found = replaced_.find(input); found != replaced_.end()) input = found->second;
  };
  std::vector<NodeId> rebuilt;
  for (const NodeId id : graph.blocks[block].nodes) {
    for_each_input(graph.nodes[id], follow);
    current_ = id;
    added_.clear();
    rule(id);
    rebuilt.insert(rebuilt.end(), added_.begin(), added_.end());
    if (std::ranges::find(added_, id) == added_.end()) rebuilt.push_back(id);
    if (graph.nodes[id].body != none) visit(graph.nodes[id].body, rule);
  }
  graph.blocks[block].nodes = std::move(rebuilt);
}

NodeId Editor::add(Node node) {
  node.block = graph.nodes[current_].block;
  node.where = graph.nodes[current_].where;
  graph.nodes.push_back(std::move(node));
  added_.push_back(static_cast<NodeId>(graph.nodes.size() - 1));
  return added_.back();
}

NodeId Editor::add_map(Fn fn, DType type, const Dims& dims, std::vector<NodeId> operands) {
  Node node;
  node.op = Op::map;
  node.fn = fn;
  node.type = type;
  node.dims = dims;
  node.operands = std::move(operands);
  return add(std::move(node));
}

NodeId Editor::add_view(NodeId value, const Dims& dims, std::vector<IndexId> indices) {
  Node node;
  node.op = Op::view;
  node.type = graph.nodes[value].type;
  node.dims = dims;
  node.operands = {value};
  node.access = static_cast<AccessId>(graph.accesses.size());
  MemrefTileND& access = graph.accesses.emplace_back();
  access.dims = dims;
  access.indices = std::move(indices);
  return add(std::move(node));
}

NodeId Editor::add_condition(const Dims& dims, IndexId index) {
  Node node;
  node.op = Op::index;
  node.type = DType::boolean;
  node.dims = dims;
  node.index = index;
  for (int axis = 0; axis < std::ssize(dims); ++axis) {
    if (!has_axis(axes_in(graph, index), axis)) node.dims[axis] = {1, graph.indices.constant(1)};
  }
  return add(std::move(node));
}

NodeId Editor::add_literal(DType type, std::size_t rank, std::uint64_t bits) {
  Node node;
  node.type = type;
  node.dims.assign(rank, {1, graph.indices.constant(1)});
  node.payload = payload::Bits{bits};
  return add(std::move(node));
}

}  // namespace tilewright::detail
