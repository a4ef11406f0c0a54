#include "jit/rewrite/coordinates.hpp"

#include "dsl/graph/query.hpp"

namespace tilewright::detail {

Coordinates own_coordinates(Graph& graph, const Dims& dims) {
  Coordinates at;
  for (int d = 0; d < std::ssize(dims); ++d) {
    at.push_back(dims[d].capacity > 1 ? graph.indices.leaf(AtomKind::axis, d)
                                      : graph.indices.constant(0));
  }
  return at;
}

IndexId at_coordinates(Graph& graph, IndexId id, const Coordinates& at) {
  if (!graph.indices.mentions(id, AtomKind::axis)) return id;
  return graph.indices.substitute(id, [&](Atom leaf) {
    return leaf.kind == AtomKind::axis ? std::optional(at.at(leaf.a)) : std::nullopt;
  });
}

IndexId stepped(Graph& graph, IndexId offset, const std::vector<IndexId>& steps,
                const Coordinates& at) {
  for (std::size_t d = 0; d < at.size(); ++d)
    offset = graph.indices.add(offset, graph.indices.binary(AtomKind::mul, steps[d], at[d]));
  return offset;
}

std::uint32_t axes_in(const Graph& graph, IndexId id) {
  std::uint32_t axes = 0;
  if (!graph.indices.mentions(id, AtomKind::axis)) return axes;
  for (const Atom leaf : graph.indices.leaves(id)) {
    if (leaf.kind == AtomKind::axis) axes |= 1U << leaf.a;
  }
  return axes;
}

std::vector<Use> inputs_at(Graph& graph, const Use& use) {
  const Node& node = graph.nodes[use.node];
  std::vector<Use> inputs;
  for (const NodeId input : inputs_of(node)) {
    Coordinates at = use.at;
    if (node.op == Op::transpose) {
      std::swap(at.front(), at.back());
    } else if (node.op == Op::matmul) {
      // A and B, their scales, and what each of the smaller blocks starts from.
      if (inputs.size() >= 2) {
        const auto [of_a, of_b] = node.scaling();
        const std::array<std::int64_t, 3> blocks = {of_a, of_b, std::min(of_a, of_b)};
        at[2] = graph.indices.binary(AtomKind::floor_div, at[2],
                                     graph.indices.constant(blocks.at(inputs.size() - 2)));
      }
      at = inputs.size() % 2 == 0 ? Coordinates{at[0], at[2]} : Coordinates{at[2], at[1]};
    } else if (node.op == Op::view) {
      at = graph.accesses[node.access].indices;
      for (IndexId& index : at) index = at_coordinates(graph, index, use.at);
    }
    for (std::size_t d = 0; d < at.size(); ++d) {
      if (graph.nodes[input].dims[d].capacity <= 1) at[d] = graph.indices.constant(0);
    }
    inputs.push_back({input, std::move(at)});
  }
  return inputs;
}

}  // namespace tilewright::detail
