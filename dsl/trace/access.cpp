#include "dsl/trace/access.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dsl/trace/lazy.hpp"
#include "dsl/trace/padding.hpp"
#include "dsl/trace/slips.hpp"
#include "dsl/trace/tiles.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {
namespace {

/// The address tile, or its predicate, with its axes where the access has them.
InstTile aligned(Trace& trace, const View& view, const IndirectMemrefTileND& indirect,
                 InstTile tile) {
  if (tile == none) return none;
  const Dims own = trace.dims_of(tile);
  Dims dims = unit_dims(trace, view.rank());
  std::vector<IndexId> indices(own.size(), trace.constant(0));
  for (std::size_t d = 0; d < own.size(); ++d) {
    const int axis = indirect.axes[d];
    if (axis == none) {
      dims.back().length = gated(trace, dims.back().length, own[d].length);
      continue;
    }
    dims[axis] = meet(trace, own[d], dims[axis]).value_or(own[d]);
    indices[d] = coordinate(trace, {own[d].capacity}, axis);
  }
  return view_value(trace, tile, dims, std::move(indices));
}

/// Where the view's own elements are live, or `none` for everywhere.
InstTile predicate_of(Trace& trace, const View& view, const Dims& dims) {
  InstTile predicate = none;
  if (view.indirect)
    predicate = aligned(trace, view, *view.indirect, view.indirect->address.predicate);
  for (const Bound& guard : view.guards) {
    const InstTile position = materialise(trace, {guard.index}, dims);
    const InstTile length = materialise(trace, {guard.size}, unit_dims(trace, view.rank()));
    predicate = both(trace, predicate, map(trace, Fn::less, DType::boolean, {position, length}));
  }
  return predicate;
}

Node access_node(Trace& trace, Op op, const View& view, const Dims& dims, InstTile mask) {
  if (mask == none && !view.overrun.empty()) {
    trace.fail("out-of-bounds", view.overrun + ". Shorten the slice, or mask the access");
  }
  Node node = make_node(op, view.type, dims);
  node.mask = mask;
  node.address = address_of(trace, view);
  MemrefTileND access = access_of(view, dims);
  access.buffer = buffer_here(trace, view.buffer);
  node.access = trace.add(std::move(access));
  return node;
}

/// The variable under a view of a Tile, which may have been assigned since.
Variable& variable_under(Trace& trace, const View& view) {
  Variable& variable = variable_of(trace, view.tile);
  if (const Dims dims = trace.dims_of(variable.initial.value); dims != view.tile_dims) {
    trace.fail("shape-mismatch",
               fmt::format("a view of a tile of shape {} is used after the tile was given another "
                           "shape or region, {}. Keep the part in a tw::Tile, not in auto",
                           describe(view.tile_dims), describe(dims)));
  }
  return variable;
}

DataTile read_buffer(Trace& trace, const View& view, Dims dims, const DataTile& mask,
                     const DataTile& fill) {
  const auto fitted = [&](InstTile operand, std::string_view role) {
    return operand == none ? none : cut_to(trace, dims, operand, role, describe(trace, view));
  };
  const InstTile wanted = fitted(mask.value, "mask");
  const InstTile filler = fitted(fill.value, "fill");
  InstTile predicate = predicate_of(trace, view, dims);
  predicate = both(trace, predicate, fitted(mask.predicate, "mask"));
  predicate = both(trace, predicate, fitted(fill.predicate, "fill"));
  Node node = access_node(trace, Op::load, view, dims, both(trace, wanted, predicate));
  if (filler != none) node.operands = {filler};
  return {trace.add(std::move(node)), predicate, view.ordered, view.space};
}

DataTile read_tile_view(Trace& trace, View view, const Dims& dims, const DataTile& mask,
                        const DataTile& fill) {
  Variable& variable = variable_under(trace, view);
  const bool as_value =
      view.inside && view.overrun.empty() && mask.value == none && !variable.written;
  DataTile result;
  if (as_value) {
    result.value = view_value(trace, read_variable(trace, view.tile).value, dims, view.indices);
  } else {
    View stored = view;
    stored.buffer = buffer_of(trace, variable);
    result = read_buffer(trace, stored, dims, mask, fill);
  }
  result.ordered = view.ordered || variable.initial.ordered;
  result.space = view.space;
  if (variable.initial.predicate == none) return result;
  // The tile's predicate is read the same way. Where the load gives its fill, that is live.
  view.tile = hold(trace, {fit(trace, variable.initial.predicate, view.tile_dims)});
  view.type = DType::boolean;
  const DataTile live{as_value ? none : literal(trace, DType::boolean, 1, 2)};
  const DataTile predicate = read_tile_view(trace, view, trace.dims_of(result.value), mask, live);
  result.predicate = both(trace, result.predicate, predicate.value);
  return result;
}

/// HBM has no partitions, so leading dimensions of size 1 can come and go to suit the value.
void match_rank(Trace& trace, View& view, const Dims& value) {
  if (view.on_chip()) return;
  if (view.indirect && !is_single(trace.dims_of(view.indirect->address.value))) return;
  while (view.rank() > std::ssize(value) && view.axes[0].capacity == 1 && value[0].capacity != 1) {
    view.live = gated(trace, view.live, view.axes[0].length);
    std::vector<IndexId> values = {trace.constant(0)};
    for (int d = 1; d < view.rank(); ++d) values.push_back(trace.axis(d - 1));
    remap(trace, view, {view.axes.begin() + 1, view.axes.end()}, values);
  }
  while (view.rank() < std::ssize(value) && value[value.size() - view.rank() - 1].capacity == 1) {
    insert_unit_axis(trace, view, 0);
  }
}

/// Whether moving along an axis can reach another element of the root.
bool moves_along(Trace& trace, const View& view, int axis) {
  const bool is_own_partition =
      view.on_chip() && axis == 0 && !trace.indices().mentions(view.indices[0], AtomKind::address);
  if (view.indirect && !is_own_partition) {
    const Dims address = trace.dims_of(view.indirect->address.value);
    for (std::size_t d = 0; d < address.size(); ++d) {
      if (view.indirect->axes[d] == axis && address[d].capacity > 1) return true;
    }
  }
  const auto moves = [&](IndexId index) {
    return std::ranges::count(trace.indices().leaves(index), Atom{AtomKind::axis, axis}) > 0;
  };
  // A view drops the step of a dimension of size 1, but its bound lets only one position through.
  const auto admits_one = [&](const Bound& bound) {
    return trace.indices().as_constant(bound.size) == 1 && moves(bound.index);
  };
  return std::ranges::any_of(view.indices, moves) || std::ranges::any_of(view.bounds, admits_one);
}

void check_destination(Trace& trace, const View& view, const Dims& dims) {
  if (view.is_padded) {
    trace.fail("bad-destination", fmt::format("this view of {} is padded, and padding can only be "
                                              "read. Store through a view that is not padded",
                                              describe(trace, view)));
  }
  if (view.read_only) {
    trace.fail("bad-destination", fmt::format("{} is read-only here. Write to a tw::Tile that is "
                                              "not const, or to an output",
                                              describe(trace, view)));
  }
  if (std::ranges::count(dims, 0, &Dim::capacity) > 0) return;
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (dims[axis].capacity == 1 || moves_along(trace, view, axis)) continue;
    trace.fail("bad-destination",
               fmt::format("the destination in {} is a broadcast view: all {} positions of "
                           "dimension {} are one element. Reduce along it first",
                           describe(trace, view), dims[axis].capacity, axis));
  }
}

void refuse_indirect(const Trace& trace, const View& view) {
  if (!view.indirect) return;
  trace.fail("indirect-copy",
             fmt::format("this view of {} has an address tile, so it cannot be copied, assigned or "
                         "computed on. Use load, store, gather, scatter or an atomic",
                         describe(trace, view)));
}

DataTile optional_value(Trace& trace, const Operand& operand, DType type) {
  return operand.tree() ? evaluate_as(trace, operand, type) : DataTile{};
}

/// A Tile of a view's elements. The whole of a Tile is that tile's own node, so it is copied.
TileHandle hold_read(Trace& trace, const View& view, const DataTile& mask, const DataTile& fill,
                     Space space) {
  const NodeId first_new = trace.next_node();
  DataTile result = read_view(trace, view, mask, fill);
  if (result.value < first_new) result.value = map(trace, Fn::cast, view.type, {result.value});
  return hold_in(trace, result, space);
}

}  // namespace

InstTile address_of(Trace& trace, const View& view) {
  return view.indirect ? aligned(trace, view, *view.indirect, view.indirect->address.value) : none;
}

MemrefTileND access_of(const View& view, const Dims& dims) {
  MemrefTileND access;
  access.buffer = view.buffer;
  access.dims = dims;
  access.indices = view.indices;
  access.block = view.block;
  access.bounds = view.bounds;
  access.bounds.insert(access.bounds.end(), view.read_bounds.begin(), view.read_bounds.end());
  access.skip_out_of_range = view.skip_out_of_range;
  access.pattern.offset = view.offset;
  if (view.ordered) access.pattern.kind = PatternKind::ordered;
  if (view.indirect) access.pattern.kind = PatternKind::indirect;
  return access;
}

DataTile read_view(Trace& trace, View view, const DataTile& mask, const DataTile& fill) {
  const Dims dims = as_tile(trace, view);
  if (!view.constant_edges.empty()) return read_padded(trace, std::move(view), dims, mask, fill);
  if (view.buffer == none) return read_tile_view(trace, std::move(view), dims, mask, fill);
  return read_buffer(trace, view, dims, mask, fill);
}

void write_view(Trace& trace, View view, const DataTile& value, InstTile mask,
                std::optional<Fn> atomic) {
  check_destination(trace, view, as_tile(trace, view));
  match_rank(trace, view, trace.dims_of(value.value));
  const Dims wanted = as_tile(trace, view);
  Dims dims = wanted;
  const std::string name = describe(trace, view);
  const InstTile stored = cut_to(trace, dims, value.value, "value", name);
  mask = cut_to(trace, dims, mask, "mask", name);
  mask = both(trace, mask, cut_to(trace, dims, value.predicate, "value", name));
  mask = both(trace, mask, predicate_of(trace, view, dims));
  if (view.buffer == none) view.buffer = buffer_to_write(trace, variable_under(trace, view));
  Node node = access_node(trace, Op::store, view, dims, mask);
  node.operands = {stored};
  node.atomic = atomic.has_value();
  node.fn = atomic.value_or(Fn::add);
  if (atomic && view.indirect)
    trace.graph.accesses[node.access].pattern.kind = PatternKind::indirect_rmw;
  note_store(trace, trace.add(std::move(node)), wanted);
}

DataTile read_operand(Trace& trace, const ViewHandle& handle) {
  const View view = checked(trace, handle);
  refuse_indirect(trace, view);
  if (!view.on_chip()) {
    trace.fail("bad-argument", fmt::format("{} is in HBM, where nothing can be computed on. "
                                           "tw::load it first",
                                           describe(trace, view)));
  }
  return read_view(trace, view);
}

Operand read(const ViewHandle& handle) {
  Trace* trace = current_trace();
  if (trace == nullptr) return unreadable(handle);
  const NodeId first_read = trace->next_node();
  try {
    return snapshot(*trace, read_operand(*trace, handle), first_read);
  } catch (const Error&) {
    return unreadable(handle);
  }
}

void assign(const ViewHandle& handle, const Operand& value, Location where) {
  Trace& trace = enter(where);
  refuse_indirect(trace, checked(trace, handle));
  // std::swap's temporary is only a second view, so it would lose one side's elements.
  if (const std::string_view file = where.file;
      file.ends_with("/bits/move.h") || file.ends_with("/__utility/swap.h")) {
    trace.fail("bad-destination",
               "a view holds no values, so std::swap and std::exchange cannot keep the old ones. "
               "Copy one side to a tw::Tile, and then assign both");
  }
  store(handle, value, {}, std::nullopt, where);
}

TileHandle copy_view(const ViewHandle& handle, Space space, Location where) {
  Trace& trace = enter(where);
  const View view = checked(trace, handle);
  refuse_indirect(trace, view);
  return hold_read(trace, view, {}, {}, space);
}

TileHandle load(const ViewHandle& handle, const Operand& mask, const Operand& fill,
                Location where) {
  Trace& trace = enter(where);
  const View view = checked(trace, handle);
  const DataTile wanted = optional_value(trace, mask, DType::boolean);
  return hold_read(trace, view, wanted, optional_value(trace, fill, view.type), Space::sbuf);
}

void store(const ViewHandle& handle, const Operand& value, const Operand& mask,
           std::optional<Fn> atomic, Location where) {
  Trace& trace = enter(where);
  const View view = checked(trace, handle);
  if (atomic == Fn::add && view.type == DType::boolean) {
    trace.fail("dtype-mismatch", fmt::format("{} holds bools, which cannot be added to. Use "
                                             "atomic_max, or an integer tensor",
                                             describe(trace, view)));
  }
  const DataTile stored = evaluate_as(trace, value, view.type);
  write_view(trace, view, stored, holds(trace, optional_value(trace, mask, DType::boolean)),
             atomic);
}

TileHandle fetch_add(const ViewHandle& view, const Operand& value, const Operand& mask,
                     Location where) {
  store(view, value, mask, Fn::add, where);
  Trace& trace = enter(where);
  const NodeId update = trace.next_node() - 1;  // A store comes after all that it uses.
  trace.graph.nodes[update].fetches = true;
  return hold_in(trace, {update, trace.graph.nodes[update].mask}, Space::sbuf);
}

}  // namespace tilewright::detail::lang
