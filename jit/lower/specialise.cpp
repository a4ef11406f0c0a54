#include <algorithm>
#include <map>

#include "dsl/graph/query.hpp"
#include "jit/lower/access.hpp"
#include "jit/lower/edit.hpp"
#include "jit/lower/passes.hpp"

namespace tilewright::detail {
namespace {

class Folder {
 public:
  explicit Folder(Graph& graph) : graph_(graph) {}

  void run() {
    for (Loop& loop : graph_.loops) {
      fold(loop.begin);
      fold(loop.end);
    }
    for (Node& node : graph_.nodes) {
      tighten(node.dims);
      fold(node.index);
    }
    for (Buffer& buffer : graph_.buffers) {
      if (buffer.carried) tighten(buffer.dims);
    }
    for (MemrefTileND& access : graph_.accesses) {
      for (IndexId& index : access.indices) fold(index);
      for (Bound& bound : access.bounds) {
        fold(bound.index);
        fold(bound.size);
      }
      fold(access.block);
      fold(access.pattern.offset);
      fold(access.pattern.address_step);
      for (IndexId& step : access.pattern.steps) fold(step);
    }
  }

 private:
  void fold(IndexId& id) {
    if (id == none) return;
    auto [entry, is_new] = folded_.try_emplace(id);
    if (is_new) {
      entry->second = graph_.indices.substitute(id, [&](Atom leaf) -> std::optional<IndexId> {
        if (leaf.kind != AtomKind::loop_start && leaf.kind != AtomKind::loop_length) return {};
        const Interval range = range_of(graph_, graph_.indices.leaf(leaf.kind, leaf.a));
        if (range.low != range.high) return {};
        return graph_.indices.constant(range.low);
      });
    }
    id = entry->second;
  }

  void tighten(Dims& dims) {
    for (Dim& dim : dims) {
      fold(dim.length);
      const std::int64_t most = range_of(graph_, dim.length).high;
      dim.capacity = std::max<std::int64_t>(std::min(dim.capacity, most), 1);
    }
  }

  Graph& graph_;
  std::map<IndexId, IndexId> folded_;
};

bool runs_once(const Graph& graph, const Node& node) {
  if (node.op != Op::loop) return false;
  const Loop& loop = graph.loops[node.bits];
  const auto begin = graph.indices.as_constant(loop.begin);
  const auto end = graph.indices.as_constant(loop.end);
  std::int64_t count = 0;
  return begin && end && !__builtin_sub_overflow(*end, *begin, &count) && count > 0 &&
         count <= loop.step;
}

void append_dissolved(Graph& graph, BlockId from, BlockId to, std::vector<NodeId>& nodes) {
  for (const NodeId id : graph.blocks[from].nodes) {
    Node& node = graph.nodes[id];
    if (runs_once(graph, node)) {
      append_dissolved(graph, node.body, to, nodes);
      continue;
    }
    node.block = to;
    if (node.op == Op::declare) graph.buffers[node.bits].scope = to;
    nodes.push_back(id);
  }
}

void dissolve_single_trips(Graph& graph, BlockId block) {
  std::vector<NodeId> nodes;
  append_dissolved(graph, block, block, nodes);
  graph.blocks[block].nodes = nodes;
  for (const NodeId id : nodes) {
    if (graph.nodes[id].body != none) dissolve_single_trips(graph, graph.nodes[id].body);
  }
}

/// The carried buffers that are only ever read and written whole, in their own block.
std::vector<bool> forwardable_buffers(const Graph& graph) {
  std::vector<bool> forwardable(graph.buffers.size());
  std::vector<bool> written(graph.buffers.size());
  for (std::size_t i = 0; i < forwardable.size(); ++i) forwardable[i] = graph.buffers[i].carried;
  for (const NodeId id : nodes_in(graph)) {
    const Node& node = graph.nodes[id];
    if (!is_access(node)) continue;
    const BufferId buffer = buffer_of(graph, node);
    const bool stores = node.op == Op::store;
    const bool whole = stores ? graph.nodes[node.operands[0]].dims == node.dims : written[buffer];
    if (!whole || node.block != graph.buffers[buffer].scope || !covers_buffer(graph, node)) {
      forwardable[buffer] = false;
    }
    written[buffer] = true;
  }
  return forwardable;
}

void forward_carried_tiles(Graph& graph) {
  const std::vector<bool> forwardable = forwardable_buffers(graph);
  const auto is_forwarded = [&](NodeId id) {
    return is_access(graph.nodes[id]) && forwardable[buffer_of(graph, graph.nodes[id])];
  };
  std::map<BufferId, NodeId> contents;
  Editor editor(graph);
  editor.run([&](NodeId id) {
    if (!is_forwarded(id)) return;
    const Node& node = graph.nodes[id];
    if (node.op == Op::store) {
      contents[buffer_of(graph, node)] = node.operands[0];
    } else {
      editor.replace(contents.at(buffer_of(graph, node)));
    }
  });
  for (Block& block : graph.blocks) std::erase_if(block.nodes, is_forwarded);
}

}  // namespace

void specialise(Graph& graph) {
  Folder(graph).run();
  dissolve_single_trips(graph, 0);
  forward_carried_tiles(graph);
}

}  // namespace tilewright::detail
