#include <algorithm>

#include "jit/rewrite/access.hpp"
#include "jit/rewrite/coordinates.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/rewrites.hpp"

namespace tilewright::detail {
namespace {

bool is_unit(const Graph& graph, const Dim& dim) {
  return dim.capacity == 1 && graph.indices.as_constant(dim.length) == 1;
}

/// The shape of a reduction under `id` that differs from `dims` only in its axes of one element.
std::optional<Dims> reduced_shape(const Graph& graph, NodeId id, const Dims& dims, int& patience) {
  const Node& node = graph.nodes[id];
  if (--patience < 0) return {};
  if (node.op == Op::reduce) {
    const auto others = [&](Dims all) {
      std::erase_if(all, [&](const Dim& dim) { return is_unit(graph, dim); });
      return all;
    };
    const bool matches = node.dims[0] == dims[0] && others(node.dims) == others(dims);
    return matches ? std::optional(node.dims) : std::nullopt;
  }
  if (node.op != Op::map && node.op != Op::view) return {};
  for (const NodeId operand : node.operands) {
    if (auto found = reduced_shape(graph, operand, dims, patience)) return found;
  }
  return {};
}

}  // namespace

void align_ranks(Graph& graph) {
  Editor editor(graph);
  editor.run([&](NodeId id) {
    Node store = graph.nodes[id];
    if (store.op != Op::store || !in_hbm(graph, store) || reach_of(graph, store) != Reach::tile ||
        graph.nodes[store.operands[0]].dims != store.dims)
      return;
    int patience = 32;
    const std::optional<Dims> dims = reduced_shape(graph, store.operands[0], store.dims, patience);
    if (!dims || *dims == store.dims) return;

    MemrefTileND access = graph.accesses[store.access];
    const IndexId zero = graph.indices.constant(0);
    Coordinates at(store.dims.size(), zero);
    std::vector<IndexId> steps(dims->size(), zero);
    for (std::size_t from = 0, to = 0; from < at.size(); ++from) {
      if (is_unit(graph, store.dims[from])) continue;
      while (is_unit(graph, (*dims)[to])) ++to;
      at[from] = graph.indices.leaf(AtomKind::axis, static_cast<int>(to));
      steps[to++] = access.pattern.steps[from];
    }
    for (IndexId& index : access.indices) index = at_coordinates(graph, index, at);
    for (Bound& bound : access.bounds) bound.index = at_coordinates(graph, bound.index, at);
    access.pattern.steps = steps;
    access.dims = store.dims = *dims;
    store.operands = {editor.add_view(store.operands[0], *dims, at)};
    store.access = static_cast<AccessId>(graph.accesses.size());
    graph.accesses.push_back(std::move(access));
    graph.nodes[id] = std::move(store);
  });
}

}  // namespace tilewright::detail
