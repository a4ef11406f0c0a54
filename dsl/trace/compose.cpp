// The steps that compose views, but for subscripts and reshape.
#include <fmt/core.h>

#include <algorithm>

#include "dsl/trace/slips.hpp"
#include "dsl/trace/view.hpp"

namespace tilewright::detail::lang {
namespace {

std::vector<IndexId> same_axes(Trace& trace, const View& view) {
  std::vector<IndexId> values(view.axes.size());
  for (int d = 0; d < view.rank(); ++d) values[d] = trace.axis(d);
  return values;
}

[[noreturn]] void refuse_partitions(const Trace& trace, const View& view, std::string_view step) {
  trace.fail("partition-access",
             fmt::format("{} would move data between the partitions of {}, which {} does not "
                         "allow. Use tw::transpose, or apply it to the tensor in HBM",
                         step, describe(trace, view), trace.target.name));
}

/// How many windows fit in `length`.
IndexId count_windows(Trace& trace, IndexId length, std::int64_t size, std::int64_t step) {
  Indices& indices = trace.indices();
  const IndexId spare = indices.sub(specialised(trace, length), trace.constant(size));
  const IndexId moves = indices.binary(AtomKind::floor_div, spare, trace.constant(step));
  const IndexId count = indices.add(moves, trace.constant(1));
  return indices.binary(AtomKind::max, count, trace.constant(0));
}

/// Whether axis `dim` runs along a dimension of the root from its start, in steps of 1.
bool is_dense_from_start(Trace& trace, const View& view, int dim) {
  return std::ranges::find(view.indices, trace.axis(dim)) != view.indices.end();
}

}  // namespace

ViewHandle permute(const ViewHandle& handle, const std::vector<int>& order, Location where) {
  Trace& trace = enter(where);
  View view = composable(trace, handle, "permute");
  if (std::ssize(order) != view.rank()) {
    trace.fail("rank-mismatch", fmt::format("{} has {} dimension(s), but the permutation has {}. "
                                            "Name each dimension once",
                                            describe(trace, view), view.rank(), order.size()));
  }
  std::vector<Axis> axes;
  std::vector<IndexId> values(order.size(), none);
  for (const int given : order) {
    const int old = checked_axis(trace, given, view.rank());
    if (values[old] != none) {
      trace.fail("bad-argument", fmt::format("the permutation of {} names dimension {} twice. Name "
                                             "each dimension once",
                                             describe(trace, view), old));
    }
    if (keeps_partitions(trace, view) && axes.empty() && old != 0)
      refuse_partitions(trace, view, "permute");
    values[old] = trace.axis(static_cast<int>(axes.size()));
    axes.push_back(view.axes[old]);
  }
  remap(trace, view, std::move(axes), values);
  return share(std::move(view));
}

ViewHandle expand_dims(const ViewHandle& handle, int axis, Location where) {
  Trace& trace = enter(where);
  View view = composable(trace, handle, "expand_dims");
  const int at = checked_axis(trace, axis, view.rank() + 1);
  if (keeps_partitions(trace, view) && at == 0) {
    trace.fail("expand-before-partition",
               fmt::format("expand_dims puts a dimension before the partition dimension of {}, "
                           "which must stay dimension 0. Use axis 1 or later",
                           describe(trace, view)));
  }
  insert_unit_axis(trace, view, at);
  return share(std::move(view));
}

ViewHandle broadcast_to(const ViewHandle& handle, const TileShape& shape, Location where) {
  Trace& trace = enter(where);
  View view = composable(trace, handle, "broadcast_to");
  std::vector<Axis> axes =
      view.on_chip() ? axes_of(Sizes::dims(trace, shape)) : Sizes::axes(trace, shape);
  if (std::ssize(axes) != view.rank()) {
    trace.fail("not-a-broadcast", fmt::format("{} has rank {}, and the shape to broadcast to has "
                                              "rank {}. Make them equal with expand_dims",
                                              describe(trace, view), view.rank(), axes.size()));
  }
  std::vector<IndexId> values = same_axes(trace, view);
  for (int d = 0; d < view.rank(); ++d) {
    if (!view.axes[d].capacity && view.axes[d].length == axes[d].length) continue;
    const Dim old = fix(trace, view.axes[d]);
    if (old.capacity == 1) {
      if (axes[d].capacity) fix(trace, axes[d]);
      values[d] = trace.constant(0);
      axes[d].length = gated(trace, axes[d].length, old.length);
      continue;
    }
    if (const Dim wanted = fix(trace, axes[d]); wanted.capacity != old.capacity) {
      trace.fail("not-a-broadcast",
                 fmt::format("dimension {} of {} has size {}, and cannot become {}. Only a "
                             "dimension of size 1 repeats",
                             d, describe(trace, view), old.capacity, wanted.capacity));
    }
    note_join(trace, {old}, {{old.capacity, axes[d].length}});
    axes[d].length = shorter(trace, axes[d].length, old.length);
  }
  view.index_scope = std::max(view.index_scope, Sizes::scope(shape));
  remap(trace, view, std::move(axes), values);
  return share(std::move(view));
}

ViewHandle windows(const ViewHandle& handle, int dim, std::int64_t size, std::int64_t step,
                   Location where) {
  Trace& trace = enter(where);
  View view = composable(trace, handle, "windows");
  const int at = checked_axis(trace, dim, view.rank());
  if (size < 1 || step < 1) {
    trace.fail("bad-argument", fmt::format("the windows on {} have size {} and step {}. Both must "
                                           "be 1 or more",
                                           describe(trace, view), size, step));
  }
  if (keeps_partitions(trace, view) && at == 0) refuse_partitions(trace, view, "windows");
  std::vector<Axis> axes = view.axes;
  axes[at] = axis_of_size(trace, count_windows(trace, axes[at].length, size, step));
  if (const auto capacity = view.axes[at].capacity) {
    axes[at].capacity =
        trace.indices().as_constant(count_windows(trace, trace.constant(*capacity), size, step));
    const bool is_ragged = view.axes[at].length != trace.constant(*capacity);
    if (is_ragged && size > step) note_halo(trace, axes[at].length, axes[at].length);
  }
  axes.push_back({size, trace.constant(size)});
  std::vector<IndexId> values = same_axes(trace, view);
  const IndexId start = trace.indices().scale(values[at], step);
  values[at] = trace.indices().add(start, trace.axis(view.rank()));
  remap(trace, view, std::move(axes), values);
  return share(std::move(view));
}

ViewHandle subtensor(const ViewHandle& handle, const TileShape& shape, Location where) {
  Trace& trace = enter(where);
  View view = composable(trace, handle, "subtensor");
  const Dims corner = Sizes::dims(trace, shape);
  if (std::ssize(corner) != view.rank()) {
    trace.fail("rank-mismatch",
               fmt::format("{} has {} dimension(s), but the subtensor {} has {}. Give every size",
                           describe(trace, view), view.rank(), describe(corner), corner.size()));
  }
  for (int d = 0; d < view.rank(); ++d) {
    const Dim old = fix(trace, view.axes[d]);
    if (corner[d].capacity > old.capacity) {
      trace.fail("out-of-bounds",
                 fmt::format("the subtensor takes {} of dimension {} of {}, whose size is {}. Ask "
                             "for no more than that",
                             corner[d].capacity, d, describe(trace, view), old.capacity));
    }
    if (corner[d].capacity < old.capacity && old.capacity > 1 &&
        !is_dense_from_start(trace, view, d)) {
      trace.fail("subtensor-stride",
                 fmt::format("the subtensor takes {} of the {} in dimension {} of {}, where the "
                             "view has a step or an offset. Subscript it with tw::slice instead",
                             corner[d].capacity, old.capacity, d, describe(trace, view)));
    }
    view.axes[d] = {corner[d].capacity, shorter(trace, corner[d].length, old.length)};
  }
  view.index_scope = std::max(view.index_scope, Sizes::scope(shape));
  return share(std::move(view));
}

ViewHandle in_order(const ViewHandle& handle, Location where) {
  View view = checked(enter(where), handle);
  view.ordered = true;
  return share(std::move(view));
}

ViewHandle skip_out_of_range(const ViewHandle& handle, Location where) {
  View view = checked(enter(where), handle);
  view.skip_out_of_range = view.indirect.has_value();
  return share(std::move(view));
}

}  // namespace tilewright::detail::lang
