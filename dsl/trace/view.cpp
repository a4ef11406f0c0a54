// Roots, and what all views share.
#include "dsl/trace/view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <tuple>

#include "dsl/graph/print.hpp"
#include "dsl/trace/lazy.hpp"
#include "dsl/trace/tiles.hpp"

namespace tilewright::detail::lang {
namespace {

View new_view(Trace& trace, DType type, Space space, BlockId scope) {
  View view;
  view.trace = trace.serial;
  view.type = type;
  view.space = space;
  view.scope = scope;
  view.live = trace.constant(1);
  view.offset = trace.constant(0);
  return view;
}

/// Appends `dims` to the view's axes, as dense row-major dimensions below what it has so far.
void add_dense_axes(Trace& trace, View& view, const Dims& dims) {
  Indices& indices = trace.indices();
  for (const Axis& axis : axes_of(dims)) {
    view.indices.push_back(coordinate(trace, axis, view.rank()));
    view.axes.push_back(axis);
    const std::int64_t size = std::max<std::int64_t>(axis.capacity.value_or(1), 1);
    view.offset = indices.add(indices.scale(view.offset, size), view.indices.back());
  }
}

void add_block_axes(Trace& trace, View& view, const Buffer& buffer) {
  Indices& indices = trace.indices();
  view.block = trace.constant(0);
  std::int64_t count = 1;
  for (const std::int64_t size : buffer.blocks) {
    const IndexId outer = indices.scale(view.block, size);
    view.block = indices.add(outer, trace.axis(view.block_axes++));
    view.axes.push_back({size, trace.constant(size)});
    count *= size;
  }
  view.offset = buffer.slots < count
                    ? indices.binary(AtomKind::mod, view.block, trace.constant(buffer.slots))
                    : view.block;
}

void add_parameter_axes(Trace& trace, View& view, const Buffer& buffer) {
  Indices& indices = trace.indices();
  for (int dim = 0; dim < std::ssize(buffer.dims); ++dim) {
    view.axes.push_back({std::nullopt, buffer.dims[dim].length});
    view.indices.push_back(trace.axis(dim));
    const IndexId stride = indices.leaf(AtomKind::stride, buffer.parameter, dim);
    view.offset =
        indices.add(view.offset, indices.binary(AtomKind::mul, stride, view.indices.back()));
  }
  view.read_only = trace.graph.parameters[buffer.parameter].kind == ParameterKind::in;
}

Axis axis_at(Trace& trace, const View& view, int dim) {
  return view.axes[checked_axis(trace, dim, view.rank())];
}

}  // namespace

ViewVariable::ViewVariable(ViewHandle view) : view_(std::move(view)) {}

ViewVariable& ViewVariable::operator=(const ViewVariable& other) {
  if (this == &other) return *this;
  witness_ = other.witness_;
  view_ = other.view_;
  const Trace* trace = current_trace();
  if (trace != nullptr && view_ && view_->trace == trace->serial &&
      trace->is_open(view_->assigned_in)) {
    View view = *view_;
    view.assigned_in = trace->block();
    view_ = share(std::move(view));
  }
  return *this;
}

ViewVariable::operator const ViewHandle&() const {
  std::ignore = witness_.traced();
  return view_;
}

int Axes::clamped(std::int64_t axis) {
  return static_cast<int>(std::clamp<std::int64_t>(axis, INT_MIN, INT_MAX));
}

View root_of(Trace& trace, BufferId id) {
  const Buffer& buffer = trace.graph.buffers[id];
  View view = new_view(trace, buffer.type, buffer.space, buffer.scope);
  view.buffer = id;
  if (buffer.parameter != none) {
    add_parameter_axes(trace, view, buffer);
    return view;
  }
  if (!buffer.blocks.empty()) add_block_axes(trace, view, buffer);
  add_dense_axes(trace, view, buffer.dims);
  return view;
}

View root_of(Trace& trace, TileHandle tile) {
  const Variable& variable = variable_of(trace, tile);
  const InstTile value = variable.initial.value;
  View view = new_view(trace, trace.type_of(value), variable.initial.space, variable.scope);
  view.tile = tile;
  view.tile_dims = trace.dims_of(value);
  add_dense_axes(trace, view, view.tile_dims);
  return view;
}

View checked(Trace& trace, const ViewHandle& view) {
  if (!view) trace.fail("out-of-scope", "a KernelTensor was never set. Make it with tw::allocate");
  if (view->trace != trace.serial) refuse_foreign(trace, "a tensor");
  if (!trace.is_open(view->scope)) refuse_late(trace, describe(trace, *view), view->scope);
  if (!trace.is_open(view->assigned_in)) {
    const Node& owner = trace.graph.nodes[trace.graph.blocks[view->assigned_in].owner];
    trace.fail("out-of-scope",
               fmt::format("a handle to {} is used after the loop or `when` of line {}, where it "
                           "was assigned, but only tiles are carried. Move this statement inside",
                           describe(trace, *view), owner.where.line));
  }
  if (view->indirect) {
    const DataTile& address = view->indirect->address;
    const BlockId scope = trace.graph.nodes[std::max(address.value, address.predicate)].block;
    if (!trace.is_open(scope)) refuse_late(trace, "an address tile", scope);
  }
  use(trace, traced(trace, view->live, view->index_scope));
  return *view;
}

View composable(Trace& trace, const ViewHandle& view, std::string_view step) {
  View copy = checked(trace, view);
  if (copy.indirect) {
    trace.fail("bad-argument", fmt::format("{} cannot follow an address tile on {}. Do it before "
                                           "the indirect subscript, or on the gathered tile",
                                           step, describe(trace, copy)));
  }
  if (copy.block_axes > 0) {
    trace.fail("bad-argument", fmt::format("{} needs one block of {}. Choose it first, with [i]",
                                           step, describe(trace, copy)));
  }
  return copy;
}

ViewHandle share(View view) { return std::make_shared<View>(std::move(view)); }

std::string describe(const Trace& trace, const View& view) {
  if (view.buffer != none) return quoted(trace.graph, view.buffer);
  return describe(trace.variables[trace.slots[view.tile.slot]]);
}

std::vector<Axis> axes_of(const Dims& dims) {
  std::vector<Axis> axes;
  axes.reserve(dims.size());
  for (const Dim& dim : dims) axes.push_back({dim.capacity, dim.length});
  return axes;
}

IndexId coordinate(Trace& trace, const Axis& axis, int number) {
  return axis.capacity == 1 ? trace.constant(0) : trace.axis(number);
}

std::vector<IndexId> coordinates(Trace& trace, const Dims& dims) {
  std::vector<IndexId> all(dims.size());
  for (int d = 0; d < std::ssize(dims); ++d) all[d] = coordinate(trace, {dims[d].capacity}, d);
  return all;
}

IndexId with_axes(Trace& trace, IndexId id, const std::vector<IndexId>& values) {
  if (id == none || !trace.indices().mentions(id, AtomKind::axis)) return id;
  if (const auto atom = trace.indices().as_atom(id); atom && atom->kind == AtomKind::axis) {
    return values[atom->a];
  }
  return trace.indices().substitute(id, [&](Atom leaf) {
    return leaf.kind == AtomKind::axis ? std::optional(values[leaf.a]) : std::nullopt;
  });
}

void remap(Trace& trace, View& view, std::vector<Axis> axes, const std::vector<IndexId>& values) {
  check_rank(trace, axes.size());
  view.axes = std::move(axes);
  for (IndexId& index : view.indices) index = with_axes(trace, index, values);
  for (Bound& bound : view.bounds) bound.index = with_axes(trace, bound.index, values);
  for (Bound& guard : view.guards) guard.index = with_axes(trace, guard.index, values);
  for (Bound& bound : view.read_bounds) bound.index = with_axes(trace, bound.index, values);
  for (Padding& edge : view.constant_edges) {
    for (IndexId& condition : edge.conditions) condition = with_axes(trace, condition, values);
  }
  view.block = with_axes(trace, view.block, values);
  view.offset = with_axes(trace, view.offset, values);
}

void insert_unit_axis(Trace& trace, View& view, int at) {
  std::vector<IndexId> values(view.axes.size());
  for (int d = 0; d < view.rank(); ++d) values[d] = trace.axis(d < at ? d : d + 1);
  std::vector<Axis> axes = view.axes;
  axes.insert(axes.begin() + at, {1, trace.constant(1)});
  remap(trace, view, std::move(axes), values);
}

Dims as_tile(Trace& trace, View& view) {
  if (view.block_axes > 0) {
    trace.fail("rank-mismatch",
               fmt::format("{} has {} more block dimension(s) to index. Choose a block, with [i]",
                           describe(trace, view), view.block_axes));
  }
  // One dimension of HBM is a row. On chip, and under an address tile, axis 0 is the partitions.
  const bool is_column = view.on_chip() || view.indirect;
  while (view.rank() < 2) insert_unit_axis(trace, view, is_column ? view.rank() : 0);
  Dims dims;
  for (Axis& axis : view.axes) dims.push_back(fix(trace, axis));
  dims.back().length = gated(trace, dims.back().length, view.live);
  view.axes.back().length = dims.back().length;
  view.live = trace.constant(1);
  return dims;
}

ViewHandle tensor_parameter(ParameterNumber number) {
  Trace& trace = *current_trace();
  return share(root_of(trace, trace.graph.parameters[number.value].buffer));
}

ViewHandle view_of(TileHandle tile, bool writable, Location where) {
  View view = root_of(enter(where), tile);
  view.read_only = !writable;
  return share(std::move(view));
}

ViewHandle view_of(const Operand& value, Location where) {
  Trace& trace = enter(where);
  return view_of(hold(trace, evaluate(trace, value)), false, where);
}

void name_tensor(const ViewHandle& view, std::string_view name, Location where) {
  Trace& trace = enter(where);
  const View named = checked(trace, view);
  if (named.buffer == none) {
    name_tile(named.tile, name, where);
  } else {
    trace.graph.buffers[named.buffer].name = name;
  }
}

int rank_of(const ViewHandle& view, Location where) { return checked(enter(where), view).rank(); }

std::int64_t size_at(const ViewHandle& view, int dim, Location where) {
  Trace& trace = enter(where);
  Axis axis = axis_at(trace, checked(trace, view), dim);
  return fix(trace, axis).capacity;
}

Index extent_at(const ViewHandle& view, int dim, Location where) {
  Trace& trace = enter(where);
  const Axis axis = axis_at(trace, checked(trace, view), dim);
  return Index(traced(trace, axis.length, std::max(view->scope, view->index_scope)));
}

TileShape shape_of(const ViewHandle& view, Location where) {
  Trace& trace = enter(where);
  std::vector<TileSize> sizes;
  for (const Axis& axis : checked(trace, view).axes) {
    const IndexValue length = traced(trace, axis.length, std::max(view->scope, view->index_scope));
    if (axis.capacity) {
      sizes.emplace_back(Slice(Index(0).traced(), length, *axis.capacity, 1));
    } else {
      sizes.emplace_back(Index(length));
    }
  }
  return sizes;
}

std::int64_t partitions_of(const ViewHandle& view, Location where) {
  return size_at(view, checked(enter(where), view).block_axes, where);
}

std::int64_t free_elements_of(const ViewHandle& view, Location where) {
  Trace& trace = enter(where);
  View copy = checked(trace, view);
  Product count;
  for (int dim = copy.block_axes + 1; dim < copy.rank(); ++dim) {
    count = times(trace, count, {fix(trace, copy.axes[dim]).capacity, {}});
  }
  return count.constant;
}

}  // namespace tilewright::detail::lang
