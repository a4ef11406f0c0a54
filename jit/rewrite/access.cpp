#include "jit/rewrite/access.hpp"

#include <algorithm>
#include <numeric>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"

namespace tilewright::detail {
namespace {

/// Whether `id` is a uniform part plus constant multiples of the axes and the address.
bool is_linear(const Graph& graph, IndexId id) {
  return std::ranges::all_of(graph.indices.leaves(id), [&](Atom leaf) {
    const bool varies = leaf.kind == AtomKind::axis || leaf.kind == AtomKind::address;
    // Checking a box by its corners needs a span that cannot wrap round.
    constexpr std::int64_t largest = std::int64_t{1} << 24;
    const std::int64_t scale = varies ? graph.indices.coefficient(id, leaf).value_or(largest) : 0;
    return -largest < scale && scale < largest;
  });
}

bool is_box(const Graph& graph, const Node& node) {
  const MemrefTileND& access = graph.accesses[node.access];
  const auto checkable = [&](const Bound& bound) {
    return bound.proven || is_linear(graph, bound.index);
  };
  return std::ranges::all_of(access.bounds, checkable) && is_strided(graph, node);
}

/// Whether an index of both accesses tells the coordinates along `axis` apart: its axes are the
/// digits of one number, of which that is one.
bool separates(const Graph& graph, const Node& a, const Node& b, IndexId index, int axis) {
  std::vector<std::pair<std::int64_t, std::int64_t>> digits;
  for (const Atom leaf : graph.indices.leaves(index)) {
    if (leaf.kind == AtomKind::address) return false;
    if (leaf.kind != AtomKind::axis) continue;
    const auto capacity = [&](const Node& node) {
      return leaf.a < std::ssize(node.dims) ? node.dims[leaf.a].capacity : 1;
    };
    const std::int64_t scale = graph.indices.coefficient(index, leaf).value_or(0);
    if (const std::int64_t count = std::max(capacity(a), capacity(b)); count > 1)
      digits.emplace_back(scale < 0 && scale > INT64_MIN ? -scale : scale, count);
  }
  std::ranges::sort(digits);
  std::int64_t span = 1;
  for (const auto& [scale, count] : digits) {
    if (scale < span) return false;
    if (__builtin_mul_overflow(scale, count, &span)) span = INT64_MAX;
  }
  return graph.indices.coefficient(index, {AtomKind::axis, axis}).value_or(0) != 0;
}

bool meet_along(const Graph& graph, const Node& a, const Node& b, int axis) {
  if (a.dims[axis].capacity <= 1 && b.dims[axis].capacity <= 1) return true;
  const std::vector<IndexId>& first = graph.accesses[a.access].indices;
  const std::vector<IndexId>& second = graph.accesses[b.access].indices;
  for (std::size_t d = 0; d < first.size(); ++d) {
    if (first[d] == second[d] && separates(graph, a, b, first[d], axis)) return true;
  }
  return false;
}

/// Whether two indices step over each other, as 2 * i and 2 * i + 1 do.
bool interleave(const Graph& graph, IndexId a, IndexId b) {
  if (!is_linear(graph, a) || !is_linear(graph, b)) return false;
  std::int64_t period = 0;
  const auto uniform_terms = [&](IndexId id) {
    std::vector<Term> terms;
    for (const Term& term : graph.indices[id].terms) {
      const AtomKind kind = graph.indices.atom(term.atom).kind;
      if (kind == AtomKind::axis || kind == AtomKind::address) {
        period = std::gcd(period, term.scale);
      } else {
        terms.push_back(term);
      }
    }
    return terms;
  };
  // Indices wrap round, and so does the gap between them.
  const auto gap = static_cast<std::int64_t>(static_cast<std::uint64_t>(graph.indices[a].constant) -
                                             static_cast<std::uint64_t>(graph.indices[b].constant));
  return uniform_terms(a) == uniform_terms(b) && period > 1 && gap % period != 0;
}

}  // namespace

Reach reach_of(const Graph& graph, const Node& node) {
  const bool skips = graph.accesses[node.access].skip_out_of_range;
  if (node.mask != none || skips || !is_box(graph, node)) return Reach::guarded;
  if (node.address == none && !node.atomic) return Reach::tile;
  const bool whole_rows = node.address == none || inner_axis(graph.nodes[node.address].dims) == 0;
  // Staging a row of several axes would lose updates where an atomic's elements overlap.
  const bool may_overlap = node.atomic && node.dims.size() > 2;
  return whole_rows && inner_axis(node.dims) > 0 && !may_overlap ? Reach::row : Reach::guarded;
}

bool is_strided(const Graph& graph, const Node& node) {
  const MemrefTileND& access = graph.accesses[node.access];
  if (in_hbm(graph, node)) return is_uniform(graph, access.pattern.offset);
  return std::ranges::all_of(access.indices, [&](IndexId id) { return is_linear(graph, id); });
}

bool may_fault(const Graph& graph, const Node& node) {
  return node.access != none && !std::ranges::all_of(graph.accesses[node.access].bounds,
                                                     [](const Bound& b) { return b.proven; });
}

bool is_leaf(const Graph& graph, IndexId id, Atom leaf) {
  const Affine& sum = graph.indices[id];
  return sum.constant == 0 && sum.terms.size() == 1 && sum.terms[0].scale == 1 &&
         graph.indices.atom(sum.terms[0].atom) == leaf;
}

bool is_uniform(const Graph& graph, IndexId id) {
  return !graph.indices.mentions(id, AtomKind::axis) &&
         !graph.indices.mentions(id, AtomKind::address);
}

int inner_axis(const Dims& dims) {
  int axis = static_cast<int>(dims.size()) - 1;
  while (axis > 0 && dims[axis].capacity <= 1) --axis;
  return axis;
}

std::int64_t element_count(const Dims& dims) {
  std::int64_t count = 1;
  for (const Dim& dim : dims) count *= dim.capacity;
  return count;
}

IndexId bytes_of(Graph& graph, const Buffer& buffer) {
  IndexId bytes = graph.indices.constant(size_of(buffer.type));
  for (const Dim& dim : buffer.dims) bytes = graph.indices.binary(AtomKind::mul, bytes, dim.length);
  return bytes;
}

IndexId argument_bytes(Graph& graph) {
  IndexId total = graph.indices.constant(0);
  for (const Buffer& buffer : graph.buffers) {
    if (buffer.parameter != none) total = graph.indices.add(total, bytes_of(graph, buffer));
  }
  return total;
}

std::optional<std::int64_t> fixed_step(const Graph& graph, const Node& node, int axis) {
  const MemrefTileND& access = graph.accesses[node.access];
  if (in_hbm(graph, node)) return graph.indices.as_constant(access.pattern.steps[axis]);
  // On chip only the inner axis has a known layout: the others are padded later.
  const int inner = inner_axis(graph.buffers[access.buffer].dims);
  std::optional<std::int64_t> step;
  for (int d = 0; d < std::ssize(access.indices); ++d) {
    const auto scale = graph.indices.coefficient(access.indices[d], {AtomKind::axis, axis});
    if (d == inner) {
      step = scale;
    } else if (scale != 0) {
      return std::nullopt;
    }
  }
  return step;
}

bool locks_whole_tile(const Node& node) {
  return node.atomic && node.dims[0].capacity > 1 &&
         element_count(node.dims) / node.dims[0].capacity <= tuning::longest_unlocked_row;
}

bool is_dense_load(const Graph& graph, const Node& node) {
  if (node.op != Op::load || reach_of(graph, node) != Reach::tile) return false;
  return element_count(node.dims) <= 1 || fixed_step(graph, node, inner_axis(node.dims)) == 1;
}

bool covers_buffer(const Graph& graph, const Node& node) {
  const MemrefTileND& access = graph.accesses[node.access];
  const Buffer& buffer = graph.buffers[access.buffer];
  if (buffer.space == Space::hbm || buffer.is_volatile || !buffer.blocks.empty() ||
      reach_of(graph, node) != Reach::tile || node.dims != buffer.dims) {
    return false;
  }
  return is_identity(graph, node) && !may_fault(graph, node);
}

bool keeps_rows(const Graph& graph, const Node& node) {
  const std::vector<IndexId>& indices = graph.accesses[node.access].indices;
  return !indices.empty() && is_leaf(graph, indices[0], {AtomKind::axis, 0});
}

bool is_identity(const Graph& graph, const Node& node) {
  const std::vector<IndexId>& indices = graph.accesses[node.access].indices;
  if (indices.size() != node.dims.size()) return false;
  for (int d = 0; d < std::ssize(indices); ++d) {
    const bool unit = node.dims[d].capacity == 1 && graph.indices.as_constant(indices[d]) == 0;
    if (!unit && !is_leaf(graph, indices[d], {AtomKind::axis, d})) return false;
  }
  return true;
}

bool are_disjoint(const Graph& graph, const Node& a, const Node& b) {
  const std::vector<IndexId>& first = graph.accesses[a.access].indices;
  const std::vector<IndexId>& second = graph.accesses[b.access].indices;
  for (std::size_t d = 0; d < first.size(); ++d) {
    if (first[d] == second[d]) continue;
    if (is_uniform(graph, first[d]) &&
        graph.indices[first[d]].terms == graph.indices[second[d]].terms)
      return true;
    const Interval x = range_of(graph, first[d], a.dims);
    const Interval y = range_of(graph, second[d], b.dims);
    if (x.high < y.low || y.high < x.low || interleave(graph, first[d], second[d])) return true;
  }
  return false;
}

bool meet_elementwise(const Graph& graph, const Node& a, const Node& b) {
  if (a.dims.size() != b.dims.size()) return false;
  for (int axis = 0; axis < std::ssize(a.dims); ++axis) {
    if (!meet_along(graph, a, b, axis)) return false;
  }
  return true;
}

bool meet_rowwise(const Graph& graph, const Node& a, const Node& b) {
  return meet_along(graph, a, b, 0);
}

}  // namespace tilewright::detail
