// A parallel loop whose iterations each have a number or two, such as a point's coordinates, can
// fill no vector. Its iterations are independent, so each operation can do a slice of them at once.
#include <algorithm>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/coordinates.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/rewrites.hpp"

namespace tilewright::detail {
namespace {

class Batcher {
 public:
  Batcher(Graph& graph, LoopId loop)
      : graph_(graph),
        indices_(graph.indices),
        loop_(loop),
        body_(graph.nodes[graph.loops[loop].node].body),
        slice_{tuning::cut_rows, indices_.leaf(AtomKind::loop_length, loop)},
        unit_{1, indices_.constant(1)} {}

  bool is_possible() {
    const Loop loop = graph_.loops[loop_];
    const Interval count = range_of(graph_, indices_.sub(loop.end, loop.begin));
    return loop.parallel && !loop.tiled && loop.step == 1 && count.high >= tuning::least_batch &&
           std::ranges::all_of(nodes_in(graph_, body_), [&](NodeId id) { return fits(id); });
  }

  void run() {
    graph_.loops[loop_].tiled = true;
    graph_.loops[loop_].step = slice_.capacity;
    for (const NodeId id : nodes_in(graph_, body_)) batch(id);
    std::vector<NodeId>& nodes = graph_.blocks[body_].nodes;
    for (const auto& [outer, view] : views_) nodes.insert(nodes.begin(), view);
  }

 private:
  [[nodiscard]] bool varies(IndexId id) const { return mentions_loop(graph_, id, loop_); }

  [[nodiscard]] bool is_tiny(const Dims& dims) const {
    return dims.size() < max_axes && element_count(dims) <= tuning::tiny_tile &&
           std::ranges::none_of(dims, [&](const Dim& dim) { return varies(dim.length); });
  }

  [[nodiscard]] bool fits(NodeId id) const {
    const Node& node = graph_.nodes[id];
    const auto is_tiny_input = [&](NodeId input) {
      return node.op == Op::view ? graph_.nodes[input].dims.size() < max_axes
                                 : is_tiny(graph_.nodes[input].dims);
    };
    if (!is_tiny(node.dims) || !std::ranges::all_of(inputs_of(node), is_tiny_input) ||
        is_volatile(graph_, node))
      return false;
    if (node.access != none) {
      const MemrefTileND& access = graph_.accesses[node.access];
      return !varies(access.block) &&
             std::ranges::none_of(access.bounds, [&](const Bound& b) { return varies(b.size); });
    }
    switch (node.op) {
      case Op::sort:
      case Op::to_index:
      case Op::print: return false;
      case Op::matmul:
        return node.dims.size() == 2 && !node.is_scaled() &&
               element_count(node.dims) * graph_.nodes[node.operands[0]].dims[1].capacity <=
                   tuning::tiny_product;
      case Op::declare: {
        const Buffer& buffer = graph_.buffers[node.declared()];
        return buffer.space != Space::hbm && buffer.blocks.empty() && is_tiny(buffer.dims);
      }
      case Op::loop:
        if (graph_.loops[node.loop()].parallel) return false;
        [[fallthrough]];
      case Op::when:
        return std::ranges::none_of(expressions_of(graph_, node),
                                    [&](IndexId one) { return varies(one); });
      default: return true;
    }
  }

  /// Has the node read its operand, or its buffer, with the new axis in front.
  void prepend_index(Node& node, bool is_batched) {
    MemrefTileND access = graph_.accesses[node.access];
    access.indices.insert(access.indices.begin(),
                          is_batched ? indices_.leaf(AtomKind::axis, 0) : indices_.constant(0));
    access.dims = node.dims;
    node.access = static_cast<AccessId>(graph_.accesses.size());
    graph_.accesses.push_back(std::move(access));
  }

  void make_view(Node& node, Coordinates at) {
    node.op = Op::view;
    node.access = static_cast<AccessId>(graph_.accesses.size());
    graph_.accesses.emplace_back().indices = std::move(at);
    graph_.accesses.back().dims = node.dims;
  }

  /// A value from outside the loop, with the new axis.
  NodeId view_of(NodeId outer) {
    const auto [entry, is_new] = views_.try_emplace(outer, graph_.nodes.size());
    if (!is_new) return entry->second;
    Node view;
    view.type = graph_.nodes[outer].type;
    view.dims = graph_.nodes[outer].dims;
    view.dims.insert(view.dims.begin(), unit_);
    view.operands = {outer};
    view.block = body_;
    view.where = graph_.nodes[outer].where;
    const Coordinates at = own_coordinates(graph_, view.dims);
    make_view(view, {at.begin() + 1, at.end()});
    graph_.nodes.push_back(std::move(view));
    return entry->second;
  }

  void batch(NodeId id) {
    Node node = graph_.nodes[id];
    if (node.op == Op::declare) {
      Dims& dims = graph_.buffers[node.declared()].dims;
      dims.insert(dims.begin(), slice_);
      own_.insert(node.declared());
    }
    if (node.op == Op::declare || node.body != none) return;
    const bool is_own = is_access(node) && own_.contains(buffer_of(graph_, node));
    bool has_batched_input = false;
    for_each_input(node, [&](NodeId& input) {
      if (!encloses(graph_, body_, graph_.nodes[input].block)) input = view_of(input);
      has_batched_input = has_batched_input || graph_.nodes[input].dims[0] == slice_;
    });
    const bool is_batched =
        is_own || has_batched_input || node.op == Op::store ||
        std::ranges::any_of(expressions_of(graph_, node), [&](IndexId e) { return varies(e); });
    node.dims.insert(node.dims.begin(), is_batched ? slice_ : unit_);
    node.axes <<= 1;
    substitute_leaves(graph_, node, [&](Atom leaf) -> std::optional<IndexId> {
      if (leaf.kind == AtomKind::axis) return indices_.leaf(AtomKind::axis, leaf.a + 1);
      if (leaf != Atom{AtomKind::loop_start, loop_}) return {};
      return indices_.add(indices_.leaf(leaf.kind, loop_), indices_.leaf(AtomKind::axis, 0));
    });
    if (node.op == Op::transpose) {
      const Coordinates at = own_coordinates(graph_, node.dims);
      make_view(node, {at[0], at[2], at[1]});
    } else if (node.op == Op::view || is_own) {
      prepend_index(node, is_own || has_batched_input);
    }
    graph_.nodes[id] = std::move(node);
  }

  Graph& graph_;
  Indices& indices_;
  LoopId loop_;
  BlockId body_;
  Dim slice_;
  Dim unit_;
  std::map<NodeId, NodeId> views_;
  std::set<BufferId> own_;
};

}  // namespace

void batch_iterations(Graph& graph) {
  for (LoopId loop = 0; loop < std::ssize(graph.loops); ++loop) {
    if (Batcher batcher(graph, loop); batcher.is_possible()) batcher.run();
  }
}

}  // namespace tilewright::detail
