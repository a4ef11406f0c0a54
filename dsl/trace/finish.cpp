// The one pass that turns a trace into a Graph. Only now is it known which tiles need buffers, and
// which sizes and strides are constants.
#include <algorithm>

#include "dsl/graph/query.hpp"
#include "dsl/trace/pattern.hpp"
#include "dsl/trace/state.hpp"
#include "dsl/trace/tiles.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {
namespace {

const Variable& variable_read(const Trace& trace, const Node& placeholder) {
  return trace.variables[std::get<payload::Variable>(placeholder.payload).value];
}

/// Marks statements, loads and tiles that count against a limit, and all that they use.
std::vector<bool> find_needed(const Trace& trace) {
  const std::vector<Node>& nodes = trace.graph.nodes;
  std::vector<bool> needed(nodes.size());
  for (const Variable& variable : trace.variables) {
    if (variable.buffer != none) needed[variable.initial.value] = true;
  }
  for (std::size_t id = nodes.size(); id-- > 0;) {
    const Node& node = nodes[id];
    if (is_placeholder(node)) {
      if (needed[id]) needed[variable_read(trace, node).initial.value] = true;
      continue;
    }
    if (!needed[id] && is_value(node.op) && node.op != Op::load && !node.space) continue;
    needed[id] = true;
    for (const NodeId input : inputs_of(node)) needed[input] = true;
  }
  return needed;
}

class Finisher {
 public:
  explicit Finisher(Trace& trace)
      : trace_(trace),
        graph_(trace.graph),
        needed_(find_needed(trace)),
        old_nodes_(std::exchange(graph_.nodes, {})),
        old_accesses_(std::exchange(graph_.accesses, {})),
        new_ids_(old_nodes_.size(), none),
        new_expressions_(graph_.indices.size(), none) {}

  void run() {
    graph_.nodes.reserve(old_nodes_.size());
    for (Buffer& buffer : graph_.buffers) {
      if (buffer.parameter == none) continue;
      for (Dim& dim : buffer.dims) resolve(dim.length);
    }
    for (const auto& [checked, probe] : trace_.probes) declare(probe);
    auto variable = trace_.variables.begin();
    for (NodeId id = 0; id < std::ssize(old_nodes_); ++id) {
      for (; variable != trace_.variables.end() && variable->position <= id; ++variable) {
        if (variable->buffer != none) declare(*variable);
      }
      const auto [first_copy, end_of_copies] = trace_.own_copies.equal_range(old_nodes_[id].body);
      if (needed_[id]) new_ids_[id] = move_over(std::move(old_nodes_[id]));
      for (auto copy = first_copy; copy != end_of_copies; ++copy) declare(copy->second);
    }
    for (ShortStore& doubt : graph_.short_stores) {
      doubt.store = new_ids_[doubt.store];
      resolve(doubt.wanted);
      resolve(doubt.limit);
    }
  }

 private:
  void declare(BufferId id) {
    const Buffer& buffer = graph_.buffers[id];
    Node declaration = make_node(Op::declare, buffer.type, {});
    declaration.payload = payload::Buffer{id};
    declaration.block = buffer.scope;
    declaration.where = buffer.where;
    move_over(std::move(declaration));
  }

  void declare(const Variable& variable) {
    const Buffer& buffer = graph_.buffers[variable.buffer];
    Node store = make_node(Op::store, buffer.type, buffer.dims, {variable.initial.value});
    store.access = variable.whole;
    store.block = variable.scope;
    store.where = variable.where;
    declare(variable.buffer);
    move_over(std::move(store));
  }

  NodeId move_over(Node node) {
    if (is_placeholder(node)) {
      const Variable& variable = variable_read(trace_, node);
      node.payload = {};
      if (!variable.written) return new_ids_[variable.initial.value];
      node.access = variable.whole;
    }
    for (NodeId& operand : node.operands) operand = new_ids_[operand];
    if (node.mask != none) node.mask = new_ids_[node.mask];
    if (node.address != none) node.address = new_ids_[node.address];
    resolve(node.index);
    resolve(node.dims);
    if (node.access != none) node.access = intern(old_accesses_[node.access]);
    const auto id = static_cast<NodeId>(graph_.nodes.size());
    if (node.op == Op::declare) resolve(graph_.buffers[node.declared()].dims);
    if (node.op == Op::loop) {
      Loop& loop = graph_.loops[node.loop()];
      resolve(loop.begin);
      resolve(loop.end);
      if (loop.planned) {
        resolve(loop.planned->begin);
        resolve(loop.planned->end);
      }
      loop.node = id;
    }
    if (node.body != none) graph_.blocks[node.body].owner = id;
    graph_.blocks[node.block].nodes.push_back(id);
    graph_.nodes.push_back(std::move(node));
    return id;
  }

  AccessId intern(MemrefTileND access) {
    resolve(access.dims);
    for (IndexId& index : access.indices) resolve(index);
    resolve(access.block);
    for (Bound& bound : access.bounds) {
      resolve(bound.index);
      resolve(bound.size);
    }
    if (access.buffer != none) {
      resolve(access.pattern.offset);
      access.pattern =
          emit_pattern(graph_.indices, access.pattern.offset, access.dims, access.pattern.kind);
    }
    const auto [entry, is_new] =
        interned_.try_emplace(access, static_cast<AccessId>(graph_.accesses.size()));
    if (is_new) graph_.accesses.push_back(std::move(access));
    return entry->second;
  }

  /// An empty axis gets capacity 1 and length 0, so that no engine meets storage of no size.
  void resolve(Dims& dims) {
    for (Dim& dim : dims) {
      resolve(dim.length);
      if (dim.capacity == 0) dim = {1, trace_.constant(0)};
    }
  }

  void resolve(IndexId& id) {
    if (id == none) return;
    if (new_expressions_[id] == none) {
      new_expressions_[id] =
          graph_.indices.substitute(id, [&](Atom leaf) { return replace(leaf); });
    }
    id = new_expressions_[id];
  }

  std::optional<IndexId> replace(Atom leaf) {
    if (leaf.kind == AtomKind::from_tile) return graph_.indices.leaf(leaf.kind, new_ids_[leaf.a]);
    if (leaf.kind == AtomKind::extent) {
      if (const auto size = graph_.parameters[leaf.a].sizes[leaf.b]) return trace_.constant(*size);
    }
    if (leaf.kind == AtomKind::stride && graph_.parameters[leaf.a].unit_stride[leaf.b]) {
      return trace_.constant(1);
    }
    return std::nullopt;
  }

  Trace& trace_;
  Graph& graph_;
  std::vector<bool> needed_;
  std::vector<Node> old_nodes_;
  std::vector<MemrefTileND> old_accesses_;
  std::vector<NodeId> new_ids_;
  std::vector<IndexId> new_expressions_;
  std::map<MemrefTileND, AccessId> interned_;
};

}  // namespace

Graph finish(Trace& trace) {
  Finisher(trace).run();
  return std::move(trace.graph);
}

}  // namespace tilewright::detail::lang
