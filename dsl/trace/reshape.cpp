// Reshaping. In HBM sizes are compared as products, so that extents can stay run-time values. On
// chip elements are counted at full capacity, so that where one goes depends on no live length.
#include <fmt/core.h>

#include <algorithm>

#include <tilewright/language/shape.hpp>

#include "dsl/graph/print.hpp"
#include "dsl/trace/access.hpp"
#include "dsl/trace/assemble.hpp"
#include "dsl/trace/lazy.hpp"
#include "dsl/trace/pattern.hpp"
#include "dsl/trace/tiles.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {
namespace {

/// Old axes, and the new ones that hold the same elements. Neither list has an axis of size 1.
struct Group {
  std::vector<int> old_axes;
  std::vector<int> new_axes;
};

Product size_of(Trace& trace, const Axis& axis) {
  return factorise(trace, specialised(trace, axis.length));
}

Product count_of(Trace& trace, const std::vector<Axis>& axes) {
  Product count;
  for (const Axis& axis : axes) count = times(trace, count, size_of(trace, axis));
  return count;
}

/// Counts that do not plainly agree are compared as constants, which only extents can become.
std::int64_t need_count(Trace& trace, const View& view, IndexId size) {
  const auto is_extent = [](Atom leaf) { return leaf.kind == AtomKind::extent; };
  if (!std::ranges::all_of(trace.indices().leaves(size), is_extent)) {
    trace.fail(
        "variable-size-slice",
        fmt::format("this reshape of {} has the size {}, which is known only at run time, so "
                    "the number of elements cannot be checked. Use constants and extents, "
                    "or reshape the Tensor before the call",
                    describe(trace, view), describe_index(trace.graph, size)));
  }
  return need_constant(trace, size);
}

/// Specialises on the factors that `a` and `b` do not have in common.
void specialise_difference(Trace& trace, const View& view, const Product& a, const Product& b) {
  std::vector<IndexId> unmatched;
  std::ranges::set_symmetric_difference(a.factors, b.factors, std::back_inserter(unmatched));
  for (const IndexId factor : unmatched) need_count(trace, view, factor);
}

/// Checks the element count, and works out a size given as -1.
void settle_sizes(Trace& trace, const View& view, std::vector<Axis>& axes) {
  const auto inferred = std::ranges::find(axes, -1, &Axis::capacity);
  if (inferred != axes.end()) *inferred = {1, trace.constant(1)};
  for (Axis& axis : axes) {
    if (axis.capacity) fix(trace, axis);
  }
  const auto agree = [&] {
    const Product have = count_of(trace, view.axes);
    const Product want = count_of(trace, axes);
    if (inferred == axes.end()) return have == want;
    const auto rest = quotient(have, want);
    if (rest) *inferred = axis_of_size(trace, multiplied_out(trace, *rest));
    return rest.has_value();
  };
  if (agree()) return;
  // The sizes asked for go first: once they are constants, -1 may need nothing more.
  const Product have = count_of(trace, view.axes);
  for (const IndexId factor : count_of(trace, axes).factors) {
    if (!std::ranges::binary_search(have.factors, factor)) need_count(trace, view, factor);
  }
  if (agree()) return;
  specialise_difference(trace, view, count_of(trace, view.axes), count_of(trace, axes));
  if (agree()) return;
  const std::int64_t from =
      need_count(trace, view, multiplied_out(trace, count_of(trace, view.axes)));
  const std::int64_t to = need_count(trace, view, multiplied_out(trace, count_of(trace, axes)));
  if (agree()) return;
  trace.fail(
      "reshape-size",
      fmt::format("{} has {} elements, and cannot be reshaped to {}{}. Keep the count, or "
                  "slice it first",
                  describe(trace, view), from, inferred == axes.end() ? "" : "a multiple of ", to));
}

std::vector<int> without_units(Trace& trace, const std::vector<Axis>& axes) {
  std::vector<int> kept;
  for (int d = 0; d < std::ssize(axes); ++d) {
    if (size_of(trace, axes[d]) != Product{}) kept.push_back(d);
  }
  return kept;
}

/// The smallest groups, so that an axis which only splits or stays needs no division.
std::vector<Group> groups_of(Trace& trace, const std::vector<Axis>& from,
                             const std::vector<Axis>& to) {
  const std::vector<int> olds = without_units(trace, from);
  const std::vector<int> news = without_units(trace, to);
  std::vector<Group> groups;
  Product have;
  Product want;
  for (std::size_t i = 0, j = 0; i < olds.size() || j < news.size();) {
    if (have == want) {
      groups.emplace_back();
      have = want = {};
    }
    if (j == news.size() || (i < olds.size() && quotient(want, have))) {
      have = times(trace, have, size_of(trace, from[olds[i]]));
      groups.back().old_axes.push_back(olds[i++]);
    } else {
      want = times(trace, want, size_of(trace, to[news[j]]));
      groups.back().new_axes.push_back(news[j++]);
    }
  }
  return groups;
}

/// Whether each of the axes steps over exactly the next one, so that together they are one axis.
bool adjoin(Trace& trace, const View& view, IndexId offset, const std::vector<int>& axes) {
  const AccessPattern pattern =
      split_offset(trace.indices(), specialised(trace, offset), view.rank());
  const std::vector<Atom> irregular = trace.indices().leaves(pattern.offset);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (std::ranges::count(irregular, Atom{AtomKind::axis, axes[i]}) > 0) return false;
    if (i == 0) continue;
    const Product span =
        times(trace, factorise(trace, pattern.steps[axes[i]]), size_of(trace, view.axes[axes[i]]));
    if (factorise(trace, pattern.steps[axes[i - 1]]) != span) return false;
  }
  return true;
}

/// The offset with the strides that a dense argument has.
IndexId as_if_dense(Trace& trace, IndexId offset) {
  return trace.indices().substitute(offset, [&](Atom leaf) -> std::optional<IndexId> {
    if (leaf.kind != AtomKind::stride) return std::nullopt;
    IndexId stride = trace.constant(1);
    for (int dim = static_cast<int>(trace.arguments[leaf.a].sizes.size()) - 1; dim > leaf.b;
         --dim) {
      const IndexId extent = trace.indices().leaf(AtomKind::extent, leaf.a, dim);
      stride = trace.indices().binary(AtomKind::mul, stride, extent);
    }
    return stride;
  });
}

/// Whether the axes can merge with no division. Specialises on density only where that decides it.
bool merge_evenly(Trace& trace, View& view, const std::vector<int>& axes) {
  if (adjoin(trace, view, view.offset, axes)) return true;
  const std::int32_t parameter = trace.graph.buffers[view.buffer].parameter;
  if (parameter == none) return false;
  const IndexId dense_offset = as_if_dense(trace, view.offset);
  if (!adjoin(trace, view, dense_offset, axes)) return false;
  const ArgumentFacts& facts = trace.arguments[parameter];
  const bool dense = is_dense(facts.sizes.data(), facts.strides.data(), facts.sizes.size());
  trace.graph.parameters[parameter].dense = dense;
  if (dense) view.offset = dense_offset;
  return dense;
}

IndexId row_major(Trace& trace, const std::vector<Axis>& axes, const std::vector<int>& numbers) {
  Indices& indices = trace.indices();
  IndexId position = trace.constant(0);
  for (const int d : numbers) {
    position = indices.binary(AtomKind::mul, position, specialised(trace, axes[d].length));
    position = indices.add(position, trace.axis(d));
  }
  return position;
}

/// Sets the `values` of the axes `numbers` from a row-major position in them.
void unflatten(Trace& trace, IndexId position, const std::vector<Axis>& axes,
               const std::vector<int>& numbers, std::vector<IndexId>& values) {
  for (std::size_t i = numbers.size(); i-- > 1;) {
    const IndexId size = specialised(trace, axes[numbers[i]].length);
    values[numbers[i]] = trace.indices().binary(AtomKind::mod, position, size);
    position = trace.indices().binary(AtomKind::floor_div, position, size);
  }
  values[numbers[0]] = position;
}

std::vector<Axis> at_capacity(Trace& trace, std::vector<Axis> axes) {
  for (Axis& axis : axes) axis.length = trace.constant(axis.capacity.value_or(0));
  return axes;
}

/// The groups of a reshape on chip. With no elements there are none.
std::vector<Group> groups_on_chip(Trace& trace, const View& view, const std::vector<Axis>& axes) {
  if (std::ranges::count(axes, 0, &Axis::capacity) > 0) return {};
  return groups_of(trace, at_capacity(trace, view.axes), at_capacity(trace, axes));
}

/// The elements of a group for each position of its first axis.
std::int64_t inner_count(const std::vector<Axis>& axes, const std::vector<int>& numbers) {
  std::int64_t count = 1;
  for (std::size_t i = 1; i < numbers.size(); ++i) count *= axes[numbers[i]].capacity.value_or(1);
  return count;
}

bool is_full(Trace& trace, const Axis& axis) {
  return at_most(trace, trace.constant(axis.capacity.value_or(0)), axis.length);
}

/// The checked axes of `shape`, for a reshape on chip.
std::vector<Axis> axes_on_chip(Trace& trace, View view, const TileShape& shape) {
  std::vector<Axis> axes = Sizes::axes(trace, shape);
  while (axes.size() < 2) axes.insert(axes.begin(), {1, trace.constant(1)});
  for (Axis& axis : axes) {
    if (axis.capacity != -1) fix(trace, axis);
  }
  view.axes = at_capacity(trace, view.axes);
  std::vector<Axis> full = at_capacity(trace, axes);
  settle_sizes(trace, view, full);
  for (std::size_t d = 0; d < axes.size(); ++d) {
    if (axes[d].capacity == -1) axes[d] = full[d];
  }
  if (keeps_partitions(trace, view) && axes[0].capacity != view.axes[0].capacity) {
    trace.fail("partition-access",
               fmt::format("reshape makes {} partitions of {}, but on {} elements keep their "
                           "partitions. Keep dimension 0, or reshape the tensor in HBM",
                           axes[0].capacity.value_or(0), view.axes[0].capacity.value_or(0),
                           trace.target.name));
  }
  return axes;
}

/// Live elements that no length can describe are told from dead ones by guards.
void reshape_on_chip(Trace& trace, View& view, std::vector<Axis> axes) {
  Indices& indices = trace.indices();
  for (int d = 0; d < view.rank(); ++d) {
    if (view.axes[d].capacity != 1) continue;
    IndexId& length = d == 0 && axes[0].capacity == 1 ? axes[0].length : view.live;
    length = gated(trace, length, view.axes[d].length);
  }
  std::vector<IndexId> values(view.axes.size(), trace.constant(0));
  std::vector<Bound> guards;
  for (const auto& [olds, news] : groups_on_chip(trace, view, axes)) {
    const IndexId position = row_major(trace, at_capacity(trace, axes), news);
    unflatten(trace, position, at_capacity(trace, view.axes), olds, values);
    const IndexId count = indices.scale(view.axes[olds[0]].length, inner_count(view.axes, olds));
    const std::int64_t block = inner_count(axes, news);
    const IndexId blocks = indices.binary(
        AtomKind::floor_div, indices.add(count, trace.constant(block - 1)), trace.constant(block));
    IndexId& length = axes[news[0]].length;
    length = shorter(trace, length, blocks);
    if (!at_most(trace, indices.scale(length, block), count)) guards.push_back({position, count});
    for (std::size_t i = 1; i < olds.size(); ++i) {
      const Axis& old = view.axes[olds[i]];
      if (!is_full(trace, old)) guards.push_back({values[olds[i]], old.length});
    }
  }
  remap(trace, view, std::move(axes), values);
  view.guards.insert(view.guards.end(), guards.begin(), guards.end());
  view.inside = view.inside && guards.empty();
}

/// The tile with each group that has no gaps merged into its last axis. What is left to do then
/// needs no division.
DataTile merged(Trace& trace, DataTile tile, const View& view, const std::vector<Axis>& axes) {
  Piece piece = in_place(trace, tile.value, view.tile_dims);
  Dims dims = view.tile_dims;
  for (const auto& [olds, news] : groups_on_chip(trace, view, axes)) {
    const auto has_gaps = [&](int d) { return !is_full(trace, view.axes[d]); };
    if (olds.size() == 1 || std::any_of(olds.begin() + 1, olds.end(), has_gaps)) continue;
    const Dim outer = dims[olds[0]];
    const std::int64_t inner = inner_count(view.axes, olds);
    for (const int d : olds) {
      dims[d] = {1, trace.constant(1)};
      piece.indices[d] = trace.constant(0);
    }
    dims[olds.back()] = {outer.capacity * inner, trace.indices().scale(outer.length, inner)};
    piece.indices[olds.back()] = row_major(trace, at_capacity(trace, view.axes), olds);
  }
  if (dims == view.tile_dims) return tile;
  tile.value = assemble(trace, dims, {piece});
  if (tile.predicate == none) return tile;
  piece.value = fit(trace, tile.predicate, view.tile_dims);
  tile.predicate = assemble(trace, dims, {piece});
  return tile;
}

}  // namespace

Operand reshape_tile(const Operand& value, const TileShape& shape, Location where) {
  Trace& trace = enter(where);
  const DataTile tile = evaluate(trace, value);
  View view = root_of(trace, hold(trace, tile));
  std::vector<Axis> axes = axes_on_chip(trace, view, shape);
  view = root_of(trace, hold(trace, merged(trace, tile, view, axes)));
  reshape_on_chip(trace, view, std::move(axes));
  const DataTile result = read_view(trace, view);
  return snapshot(trace, result, trace.next_node());
}

ViewHandle reshape(const ViewHandle& handle, const TileShape& shape, Location where) {
  Trace& trace = enter(where);
  if (const View whole = checked(trace, handle); keeps_partitions(trace, whole)) {
    trace.fail("reshape-on-chip",
               fmt::format("{} is on chip, where elements keep their partitions. Reshape the "
                           "tensor in HBM before loading, or a tile's free axes with tw::reshape",
                           describe(trace, whole)));
  }
  View view = composable(trace, handle, "reshape");
  view.index_scope = std::max(view.index_scope, Sizes::scope(shape));
  if (view.on_chip()) {
    reshape_on_chip(trace, view, axes_on_chip(trace, view, shape));
    return share(std::move(view));
  }
  std::vector<Axis> axes = Sizes::axes(trace, shape);
  settle_sizes(trace, view, axes);
  std::vector<IndexId> values(view.axes.size(), trace.constant(0));
  std::vector<IndexId> offset_values = values;
  for (const auto& [olds, news] : groups_of(trace, view.axes, axes)) {
    if (olds.empty()) continue;
    if (olds.size() == 1 && news.size() == 1 && !axes[news[0]].capacity) {
      axes[news[0]] = view.axes[olds[0]];
    }
    const IndexId position = row_major(trace, axes, news);
    unflatten(trace, position, view.axes, olds, values);
    if (olds.size() > 1 && merge_evenly(trace, view, olds)) {
      offset_values[olds.back()] = position;
    } else {
      for (const int d : olds) offset_values[d] = values[d];
    }
  }
  const IndexId offset = with_axes(trace, view.offset, offset_values);
  remap(trace, view, std::move(axes), values);
  view.offset = offset;
  return share(std::move(view));
}

}  // namespace tilewright::detail::lang
