// Users clamp and compare positions as tiles of integers, which hides from the compiler that an
// access is a plain box but for its borders. As index expressions, they show it.
#include <algorithm>

#include "dsl/graph/query.hpp"
#include "dsl/planner/mask.hpp"
#include "dsl/trace/pattern.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/interior.hpp"
#include "jit/rewrite/rewrites.hpp"

namespace tilewright::detail {
namespace {

void index_comparison(Graph& graph, NodeId id) {
  Node& node = graph.nodes[id];
  if (!is_map(node, Fn::less) && !is_map(node, Fn::less_equal)) return;
  Indices& indices = graph.indices;
  const std::optional<IndexId> value = planner::as_index(graph, id);
  if (!value) return;
  const auto is_less = [](std::optional<Atom> atom) {
    return atom && atom->kind == AtomKind::less;
  };
  const auto opposite = indices.as_atom(indices.sub(indices.constant(1), *value));
  if (is_less(opposite) && range_of(graph, opposite->b, node.dims).low > INT64_MIN) {
    node.index =
        indices.binary(AtomKind::less, indices.sub(opposite->b, indices.constant(1)), opposite->a);
  } else if (is_less(indices.as_atom(*value)) || *value == indices.constant(1)) {
    node.index = *value;
  } else {
    return;
  }
  node.op = Op::index;
  node.operands.clear();
}

/// `id` without the clamps and divisions that its range shows to have no effect.
IndexId tightened(Graph& graph, IndexId id, const Dims& dims) {
  Indices& indices = graph.indices;
  const auto tighten = [&](AtomKind kind, IndexId a, IndexId b) {
    const Interval x = range_of(graph, a, dims);
    const Interval y = range_of(graph, b, dims);
    if (kind == AtomKind::mod && x.low >= 0 && x.high < y.low) return a;
    if ((kind == AtomKind::min || kind == AtomKind::max) && (x.high <= y.low || y.high <= x.low))
      return (x.high <= y.low) == (kind == AtomKind::min) ? a : b;
    const Interval result = fold(kind, x, y);
    return result.low == result.high ? indices.constant(result.low) : indices.binary(kind, a, b);
  };
  const Affine sum = indices[id];
  std::vector<std::pair<IndexId, std::int64_t>> parts;
  for (const Term& term : sum.terms) {
    const Atom atom = indices.atom(term.atom);
    parts.emplace_back(is_leaf(atom.kind) ? indices.of_atom(term.atom)
                                          : tighten(atom.kind, tightened(graph, atom.a, dims),
                                                    tightened(graph, atom.b, dims)),
                       term.scale);
  }
  return indices.combination(sum.constant, parts);
}

/// Gives the load its addresses as indices, if that makes it a box with or without borders.
void index_addresses(Graph& graph, NodeId id, DataBounds& from_data) {
  Node node = graph.nodes[id];
  MemrefTileND access = graph.accesses[node.access];
  const std::optional<IndexId> address = planner::as_index(graph, node.address);
  if (!address || access.skip_out_of_range) return;
  Indices& indices = graph.indices;
  const auto substitute = [&](IndexId& index) {
    index = indices.substitute(
        index, [&](Atom leaf) { return leaf.kind == AtomKind::address ? address : std::nullopt; });
    index = tightened(graph, index, node.dims);
  };
  DataBounds own;
  for (int number = 0; Bound& bound : access.bounds) {
    if (comes_from_data(graph, bound)) own.emplace(id, number);
    ++number;
    substitute(bound.index);
    const Interval range = range_of(graph, bound.index, node.dims);
    bound.proven = bound.proven || (range.low >= 0 && range.high < range_of(graph, bound.size).low);
  }
  for (IndexId& index : access.indices) substitute(index);
  AccessPattern& pattern = access.pattern;
  substitute(pattern.offset);
  const IndexId offset =
      indices.add(pattern.offset, indices.binary(AtomKind::mul, pattern.address_step, *address));
  const std::vector<IndexId> steps = pattern.steps;
  pattern = lang::split_offset(indices, offset, static_cast<int>(steps.size()));
  for (std::size_t d = 0; d < steps.size(); ++d)
    pattern.steps[d] = indices.add(pattern.steps[d], steps[d]);
  node.address = none;
  node.access = static_cast<AccessId>(graph.accesses.size());
  graph.accesses.push_back(std::move(access));
  if (reach_of(graph, node) != Reach::tile && !interior_of(graph, node)) return;
  graph.nodes[id] = std::move(node);
  from_data.merge(own);
}

}  // namespace

DataBounds index_positions(Graph& graph) {
  DataBounds from_data;
  const std::vector<NodeId> nodes = nodes_in(graph);
  // All of them, so that a choice on the same condition as a mask is settled with it.
  const bool has_masks =
      std::ranges::any_of(nodes, [&](NodeId id) { return graph.nodes[id].mask != none; });
  for (const NodeId id : nodes) {
    const Node& node = graph.nodes[id];
    if (has_masks) index_comparison(graph, id);
    if (node.op == Op::load && node.address != none) index_addresses(graph, id, from_data);
  }
  remove_dead_values(graph);
  return from_data;
}

}  // namespace tilewright::detail
