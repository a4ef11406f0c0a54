#include "dsl/trace/slips.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "dsl/graph/print.hpp"
#include "dsl/graph/query.hpp"
#include "dsl/trace/lengths.hpp"

namespace tilewright::detail::lang {
namespace {

/// Adds the loops that `id` depends on, and those that their bounds do.
void collect_loops(const Graph& graph, IndexId id, std::set<LoopId>& loops) {
  for (const Atom leaf : graph.indices.leaves(id)) {
    const bool of_loop = leaf.kind == AtomKind::loop_start || leaf.kind == AtomKind::loop_length;
    if (!of_loop || !loops.insert(leaf.a).second) continue;
    collect_loops(graph, graph.loops[leaf.a].begin, loops);
    collect_loops(graph, graph.loops[leaf.a].end, loops);
  }
}

/// Whether `length` is that of a loop's slice, and `other` owes nothing to that loop.
bool is_foreign_slice(const Graph& graph, IndexId length, IndexId other) {
  if (!graph.indices.mentions(length, AtomKind::loop_length)) return false;
  std::set<LoopId> loops;
  collect_loops(graph, other, loops);
  return std::ranges::none_of(graph.indices.leaves(length), [&](Atom leaf) {
    return leaf.kind == AtomKind::loop_length && loops.contains(leaf.a);
  });
}

/// Whether `vector` has `dim` where `tile` has something else, and repeats along the axis where
/// `tile` has `dim`: a row that stands for a column, or the other way round.
bool lies_across(const Trace& trace, const Dims& vector, Dim dim, const Dims& tile) {
  if (trace.graph.indices.as_constant(dim.length)) return false;
  for (std::size_t back = 1; back <= tile.size(); ++back) {
    const bool repeats = back > vector.size() || vector[vector.size() - back].capacity == 1;
    if (repeats && tile[tile.size() - back] == dim) return true;
  }
  return false;
}

}  // namespace

void note_join(Trace& trace, const Dims& a, const Dims& b) {
  const Graph& graph = trace.graph;
  for (std::size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    const Dim left = a[a.size() - back];
    const Dim right = b[b.size() - back];
    if (left.capacity != right.capacity || left.capacity <= 1 || left == right) continue;
    const bool unrelated = is_foreign_slice(graph, left.length, right.length) &&
                           is_foreign_slice(graph, right.length, left.length);
    if (!unrelated && !lies_across(trace, a, left, b) && !lies_across(trace, b, right, a)) continue;
    const IndexId joined = shorter(trace, left.length, right.length);
    trace.slips[joined] = {joined, false};
    if (!trace.warned_joins.insert(std::minmax(left.length, right.length)).second) continue;
    trace.graph.warnings.push_back(
        {"unrelated-slices",
         fmt::format("two axes of {} are paired here, but their live lengths, {} and {}, come from "
                     "unrelated slices, and the result has only the shorter. Use one slice for "
                     "both: one slice alone loads as a row, and (rows, tw::new_axis) as a column",
                     left.capacity, describe_index(graph, left.length),
                     describe_index(graph, right.length)),
         trace.where});
  }
}

void note_halo(Trace& trace, IndexId length, IndexId room) {
  trace.slips.try_emplace(length, Slip{room, true});
}

void inherit_slip(Trace& trace, IndexId result, IndexId source) {
  const auto found = trace.slips.find(source);
  if (found == trace.slips.end()) return;
  const auto [entry, is_new] = trace.slips.try_emplace(result, found->second);
  if (is_new) return;
  entry->second = {trace.indices().binary(AtomKind::min, entry->second.limit, found->second.limit),
                   entry->second.halo && found->second.halo};
}

void note_store(Trace& trace, NodeId store, const Dims& wanted) {
  const Dims dims = trace.dims_of(store);
  for (int axis = 0; axis < std::ssize(dims); ++axis) {
    const auto found = trace.slips.find(dims[axis].length);
    if (dims[axis] == wanted[axis] || found == trace.slips.end()) continue;
    const auto [limit, halo] = found->second;
    // A destination of fixed length relies on the value to cut it short at the edge.
    const auto fixed = trace.indices().as_constant(wanted[axis].length);
    if (halo && fixed && range_of(trace.graph, limit).high >= *fixed) continue;
    trace.graph.short_stores.push_back({store, axis, wanted[axis].length, limit, halo});
  }
}

}  // namespace tilewright::detail::lang
