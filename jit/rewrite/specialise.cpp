#include <algorithm>
#include <map>

#include "dsl/graph/query.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/rewrites.hpp"

namespace tilewright::detail {
namespace {

bool runs_once(Graph& graph, LoopId id) {
  const Loop loop = graph.loops[id];
  const Interval count = range_of(graph, graph.indices.sub(loop.end, loop.begin));
  // The difference wraps round if the bounds are far enough apart.
  return count.low > 0 && count.high <= loop.step &&
         range_of(graph, loop.begin).high < std::int64_t{1} << 62;
}

/// A constant's elements are laid out by its capacities, which were those of `before`.
void drop_spare_elements(Node& constant, const Dims& before) {
  const int size = size_of(constant.type);
  std::string kept;
  for (std::int64_t at = 0; at < element_count(before); ++at) {
    bool is_inside = true;
    std::int64_t rest = at;
    for (auto axis = std::ssize(before); axis-- > 0; rest /= before[axis].capacity)
      is_inside = is_inside && rest % before[axis].capacity < constant.dims[axis].capacity;
    if (is_inside) kept.append(constant.bytes(), at * size, size);
  }
  constant.payload = payload::Bytes{std::move(kept)};
}

class Folder {
 public:
  Folder(Graph& graph, const std::vector<bool>& once) : graph_(graph), once_(once) {}

  void run() {
    for (Loop& loop : graph_.loops) {
      fold(loop.begin);
      fold(loop.end);
    }
    for (Node& node : graph_.nodes) {
      node.op == Op::constant && !is_look_up(node) ? tighten_constant(node) : tighten(node.dims);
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
        if (once_[leaf.a]) {
          Loop loop = graph_.loops[leaf.a];
          fold(loop.begin);
          fold(loop.end);
          return leaf.kind == AtomKind::loop_start ? loop.begin
                                                   : graph_.indices.sub(loop.end, loop.begin);
        }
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
      const auto [least, most] = range_of(graph_, dim.length);
      if (least == most) dim.length = graph_.indices.constant(most);
      dim.capacity = std::max<std::int64_t>(std::min(dim.capacity, most), 1);
    }
  }

  void tighten_constant(Node& node) {
    const Dims before = node.dims;
    tighten(node.dims);
    if (element_count(node.dims) < element_count(before)) drop_spare_elements(node, before);
  }

  Graph& graph_;
  const std::vector<bool>& once_;
  std::map<IndexId, IndexId> folded_;
};

void append_dissolved(Graph& graph, const std::vector<bool>& once, BlockId from, BlockId to,
                      std::vector<NodeId>& nodes) {
  for (const NodeId id : graph.blocks[from].nodes) {
    Node& node = graph.nodes[id];
    if (node.op == Op::loop && once[node.loop()]) {
      append_dissolved(graph, once, node.body, to, nodes);
      continue;
    }
    node.block = to;
    if (node.op == Op::declare) graph.buffers[node.declared()].scope = to;
    nodes.push_back(id);
  }
}

void dissolve_single_trips(Graph& graph, const std::vector<bool>& once, BlockId block) {
  std::vector<NodeId> nodes;
  append_dissolved(graph, once, block, block, nodes);
  graph.blocks[block].nodes = nodes;
  for (const NodeId id : nodes) {
    if (graph.nodes[id].body != none) dissolve_single_trips(graph, once, graph.nodes[id].body);
  }
}

}  // namespace

void specialise(Graph& graph) {
  std::vector<bool> once(graph.loops.size());
  for (LoopId id = 0; id < std::ssize(once); ++id) once[id] = runs_once(graph, id);
  Folder(graph, once).run();
  dissolve_single_trips(graph, once, 0);
  forward_carried_tiles(graph);
}

}  // namespace tilewright::detail
