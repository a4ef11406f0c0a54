#include "jit/rewrite/pieces.hpp"

#include <algorithm>

#include "dsl/graph/query.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/coordinates.hpp"
#include "jit/rewrite/edit.hpp"

namespace tilewright::detail {
namespace {

/// Longer chains are not followed, which bounds the recursion.
constexpr int deepest_chain = 256;

int source_axis(const Graph& graph, const Node& view, int axis) {
  const std::vector<IndexId>& indices = graph.accesses[view.access].indices;
  const auto follows = [&](IndexId id) { return has_axis(axes_in(graph, id), axis); };
  const auto found = std::ranges::find_if(indices, follows);
  if (std::ranges::count_if(indices, follows) != 1 ||
      !is_leaf(graph, *found, {AtomKind::axis, axis}) || may_fault(graph, view))
    return none;
  return static_cast<int>(found - indices.begin());
}

}  // namespace

int input_axis(const Graph& graph, const Node& node, std::size_t input, int axis) {
  if (node.op == Op::view) return source_axis(graph, node, axis);
  if (node.op == Op::matmul && std::cmp_not_equal(input % 2, axis)) return none;
  const int own = node.op == Op::transpose ? 1 - axis : axis;
  return graph.nodes[inputs_of(node)[input]].dims[own].capacity > 1 ? own : none;
}

bool has_pieces(const Node& node, int axis) {
  return (node.op != Op::constant || is_look_up(node)) && !node.fetches &&
         !has_axis(node.axes, axis);
}

void shift_axis(Graph& graph, Node& node, int axis, IndexId start) {
  const IndexId position = graph.indices.add(graph.indices.leaf(AtomKind::axis, axis), start);
  substitute_leaves(graph, node, [&](Atom leaf) {
    return leaf == Atom{AtomKind::axis, axis} ? std::optional(position) : std::nullopt;
  });
}

NodeId add_loop(Graph& graph, NodeId at, Loop loop) {
  Node node;
  node.op = Op::loop;
  node.payload = payload::Loop{static_cast<LoopId>(graph.loops.size())};
  node.body = static_cast<BlockId>(graph.blocks.size());
  node.block = graph.nodes[at].block;
  node.where = graph.nodes[at].where;
  loop.node = static_cast<NodeId>(graph.nodes.size());
  graph.nodes.push_back(std::move(node));
  graph.blocks.push_back({loop.node, {}});
  graph.loops.push_back(loop);
  return loop.node;
}

Pieces::Pieces(Graph& graph, NodeId at, Dim along, std::int64_t size, bool parallel,
               MayMove may_move)
    : loop(add_loop(graph, at, {parallel, true, graph.indices.constant(0), along.length, size})),
      body(graph.nodes[loop].body),
      graph_(graph),
      may_move_(std::move(may_move)),
      along_(along),
      piece_{size, graph.indices.leaf(AtomKind::loop_length, graph.nodes[loop].loop())},
      start_(graph.indices.leaf(AtomKind::loop_start, graph.nodes[loop].loop())) {}

NodeId Pieces::add(Node node, NodeId original) {
  const auto id = static_cast<NodeId>(graph_.nodes.size());
  if (original != none && node.access != none) originals[id] = original;
  node.block = body;
  graph_.nodes.push_back(std::move(node));
  graph_.blocks[body].nodes.push_back(id);
  return id;
}

Node Pieces::slice_of(NodeId id, int axis) {
  Node view;
  view.op = Op::view;
  view.type = graph_.nodes[id].type;
  view.dims = graph_.nodes[id].dims;
  view.where = graph_.nodes[id].where;
  view.operands = {id};
  view.access = static_cast<AccessId>(graph_.accesses.size());
  Coordinates at = own_coordinates(graph_, view.dims);
  if (view.dims[axis].capacity > 1) at[axis] = graph_.indices.add(at[axis], start_);
  view.dims[axis] = piece_;
  graph_.accesses.emplace_back().indices = std::move(at);
  graph_.accesses.back().dims = view.dims;
  return view;
}

NodeId Pieces::of(NodeId id, int axis, int depth) {
  if (const auto found = made_.find({id, axis}); found != made_.end()) return found->second;
  const Node& node = graph_.nodes[id];
  // The pieces must make all of the checks that the whole would.
  const bool moves = depth < deepest_chain && has_pieces(node, axis) &&
                     (!may_fault(graph_, node) || node.dims[axis].length == along_.length) &&
                     may_move_(id, axis);
  return made_[{id, axis}] = moves ? add(cut(id, axis, depth), id) : add(slice_of(id, axis));
}

Node Pieces::cut(NodeId id, int axis, int depth) {
  Node node = graph_.nodes[id];
  bool follows = false;
  std::size_t number = 0;
  for_each_input(node, [&](NodeId& input) {
    const int own = input_axis(graph_, graph_.nodes[id], number++, axis);
    if (own != none) input = of(input, own, depth + 1);
    follows = follows || own != none;
  });
  node.dims[axis] = piece_;
  if (node.op != Op::view || !follows) shift_axis(graph_, node, axis, start_);
  return node;
}

}  // namespace tilewright::detail
