// Reshaping a view of HBM. Sizes are compared as products, so that extents can stay run-time
// values.
#include <fmt/core.h>

#include <algorithm>

#include "dsl/graph/print.hpp"
#include "dsl/trace/pattern.hpp"
#include "dsl/trace/view.hpp"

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

}  // namespace

ViewHandle reshape(const ViewHandle& handle, const TileShape& shape, Location where) {
  Trace& trace = enter(where);
  if (const View whole = checked(trace, handle); whole.on_chip()) {
    trace.fail("reshape-on-chip",
               fmt::format("{} is on chip, where elements keep their partitions. Reshape the "
                           "tensor in HBM before loading, or use windows and expand_dims",
                           describe(trace, whole)));
  }
  View view = composable(trace, handle, "reshape");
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
  view.index_scope = std::max(view.index_scope, Sizes::scope(shape));
  return share(std::move(view));
}

}  // namespace tilewright::detail::lang
