#include "jit/rewrite/interior.hpp"

#include <algorithm>

#include "dsl/graph/query.hpp"
#include "dsl/trace/pattern.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/coordinates.hpp"

namespace tilewright::detail {
namespace {

/// Whether dividing `a` by `b` cuts the rows of a tile into runs that are worth a loop each.
bool divides_row(const Graph& graph, IndexId a, IndexId b, const Dims& dims) {
  const int inner = inner_axis(dims);
  return graph.indices.as_constant(b) >= tuning::shortest_run &&
         graph.indices.coefficient(a, {AtomKind::axis, inner}) == 1;
}

/// `id` where no clamp has any effect. Within a run, it is so but for a constant.
IndexId unclamped(Graph& graph, IndexId id, Interior& interior) {
  const Dims& dims = interior.access.dims;
  Indices& indices = graph.indices;
  const Affine sum = indices[id];
  std::vector<std::pair<IndexId, std::int64_t>> parts;
  for (const Term& term : sum.terms) {
    const Atom atom = indices.atom(term.atom);
    IndexId value = indices.of_atom(term.atom);
    if (!is_leaf(atom.kind) && !is_uniform(graph, value)) {
      const IndexId a = unclamped(graph, atom.a, interior);
      const IndexId b = unclamped(graph, atom.b, interior);
      const bool clamps = (atom.kind == AtomKind::min || atom.kind == AtomKind::max) &&
                          is_uniform(graph, a) != is_uniform(graph, b);
      const bool wraps = atom.kind == AtomKind::mod && is_uniform(graph, b) &&
                         wraps_seldom(range_of(graph, a, dims), range_of(graph, b));
      const bool has_runs = (atom.kind == AtomKind::floor_div || atom.kind == AtomKind::mod) &&
                            (is_uniform(graph, a) || divides_row(graph, a, b, dims));
      if (clamps || wraps || has_runs) interior.bordered |= axes_in(graph, value);
      if (clamps || wraps) interior.has_edges = true;
      if (has_runs && !wraps) {
        value = atom.kind == AtomKind::mod ? a : indices.constant(0);
      } else {
        value = clamps || wraps ? (is_uniform(graph, a) ? b : a) : indices.binary(atom.kind, a, b);
      }
    }
    parts.emplace_back(value, term.scale);
  }
  return indices.combination(sum.constant, parts);
}

/// Whether some position in `id` is divided.
bool divides(const Graph& graph, IndexId id) {
  return std::ranges::any_of(graph.indices[id].terms, [&](const Term& term) {
    const Atom atom = graph.indices.atom(term.atom);
    if (is_leaf(atom.kind)) return false;
    return (atom.kind == AtomKind::floor_div && !is_uniform(graph, atom.a)) ||
           divides(graph, atom.a) || divides(graph, atom.b);
  });
}

bool compares_positions(const Graph& graph, NodeId id, int depth) {
  const Node& node = graph.nodes[id];
  if (node.type != DType::boolean || depth == 0) return false;
  if (is_map(node, Fn::bit_and)) {
    return std::ranges::all_of(
        node.operands, [&](NodeId one) { return compares_positions(graph, one, depth - 1); });
  }
  if (node.op != Op::index) return false;
  const auto atom = graph.indices.as_atom(node.index);
  return atom ? atom->kind == AtomKind::less : graph.indices.as_constant(node.index) == 1;
}

}  // namespace

bool wraps_seldom(Interval a, Interval size) {
  if (size.low != size.high) return true;
  return size.low > 0 && a.low >= -size.low / 2 && a.high - size.low <= size.low / 2;
}

bool compares_positions(const Graph& graph, NodeId id) {
  constexpr int deepest = 8;
  return compares_positions(graph, id, deepest);
}

std::optional<Interior> interior_of(Graph& graph, const Node& node) {
  if (!is_access(node) || node.address != none || node.atomic || is_volatile(graph, node) ||
      reach_of(graph, node) != Reach::guarded ||
      (node.mask != none && !compares_positions(graph, node.mask)))
    return {};
  Interior interior{.access = node, .has_edges = node.mask != none};
  for (int axis = 0; node.mask != none && axis < std::ssize(node.dims); ++axis)
    interior.bordered |= graph.nodes[node.mask].dims[axis].capacity > 1 ? 1U << axis : 0;
  MemrefTileND access = graph.accesses[node.access];
  access.bounds.clear();
  for (IndexId& index : access.indices) index = unclamped(graph, index, interior);
  if (in_hbm(graph, node)) {
    const AccessPattern more =
        lang::split_offset(graph.indices, unclamped(graph, access.pattern.offset, interior),
                           static_cast<int>(node.dims.size()));
    access.pattern.offset = more.offset;
    for (std::size_t d = 0; d < more.steps.size(); ++d)
      access.pattern.steps[d] = graph.indices.add(access.pattern.steps[d], more.steps[d]);
  }
  const MemrefTileND& whole = graph.accesses[node.access];
  interior.has_runs =
      in_hbm(graph, node)
          ? divides(graph, whole.pattern.offset)
          : std::ranges::any_of(whole.indices, [&](IndexId id) { return divides(graph, id); });
  interior.access.mask = none;
  interior.access.access = static_cast<AccessId>(graph.accesses.size());
  graph.accesses.push_back(std::move(access));
  if (reach_of(graph, interior.access) == Reach::tile) return interior;
  // Each row may start anywhere.
  const IndexId offset = graph.accesses.back().pattern.offset;
  const int inner = inner_axis(node.dims);
  if (node.op != Op::load || !in_hbm(graph, node) || inner == 0 ||
      has_axis(axes_in(graph, offset), inner))
    return {};
  return interior;
}

}  // namespace tilewright::detail
