// Tiles made from nothing, predicates, and print.
#include <fmt/core.h>

#include <algorithm>

#include "dsl/trace/lazy.hpp"
#include "dsl/trace/lengths.hpp"
#include "dsl/trace/tiles.hpp"
#include "dsl/trace/true_value.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {
namespace {

TileHandle hold_positions(Trace& trace, IndexId position, const Dims& dims, DType type) {
  const InstTile value = materialise(trace, {position, type}, dims);
  require_fit(trace, position, dims, type);
  return hold_in(trace, {value}, Space::sbuf);
}

}  // namespace

TileHandle fill(const TileShape& shape, const Operand& value, DType type, Space space,
                Location where) {
  Trace& trace = enter(where);
  Dims dims = Sizes::tile(trace, shape);
  const NodeId first_new = trace.next_node();
  DataTile result = evaluate_as(trace, value, type);
  result.value = cut_to(trace, dims, result.value, "value", "the new tile");
  result.predicate = cut_to(trace, dims, result.predicate, "value", "the new tile");
  result.value = fit(trace, result.value, dims);
  if (result.value < first_new) result.value = map(trace, Fn::cast, type, {result.value});
  return hold_in(trace, result, space);
}

TileHandle iota(const TileShape& shape, int axis, DType type, Location where) {
  Trace& trace = enter(where);
  const Dims dims = Sizes::tile(trace, shape);
  const auto given = static_cast<int>(shape.sizes().size());
  const int along = checked_axis(trace, axis, given) + static_cast<int>(dims.size()) - given;
  return hold_positions(trace, trace.axis(along), dims, type);
}

TileHandle positions(const Slice& slice, int axis, DType type, Location where) {
  Trace& trace = enter(where);
  const int along = axis < 0 ? checked_axis(trace, axis, 2) : axis;
  check_rank(trace, static_cast<std::size_t>(along) + 1);
  Dims dims = unit_dims(trace, std::max(along + 1, 2));
  dims[along] = {slice.capacity(), use(trace, slice.length().traced())};
  const IndexId steps = trace.indices().scale(trace.axis(along), slice.step());
  const IndexId position = trace.indices().add(use(trace, slice.start().traced()), steps);
  return hold_positions(trace, position, dims, type);
}

TileHandle constant(const TileShape& shape, std::string bytes, DType type, Location where) {
  Trace& trace = enter(where);
  Node node = make_node(Op::constant, type, Sizes::tile(trace, shape));
  std::int64_t count = 1;
  for (const Dim& dim : node.dims) count *= dim.capacity;
  if (std::ssize(bytes) != count * size_of(type)) {
    trace.fail("shape-mismatch",
               fmt::format("a constant of shape {} needs {} values, and has {}. Give one for each "
                           "element, in row-major order",
                           describe(node.dims), count, std::ssize(bytes) / size_of(type)));
  }
  node.payload = payload::Bytes{std::move(bytes)};
  if (count == 0) node.op = Op::literal;
  return hold_in(trace, {trace.add(std::move(node))}, Space::sbuf);
}

Operand masked(const Operand& value, const Operand& mask, Location where) {
  Trace& trace = enter(where);
  DataTile result = evaluate(trace, value);
  const InstTile live = holds(trace, evaluate_as(trace, mask, DType::boolean));
  // A select has the shape in which the two meet; `finish` drops it as unused.
  const Dims dims = trace.dims_of(
      map(trace, Fn::select, trace.type_of(result.value), {live, result.value, result.value}));
  result.value = fit(trace, result.value, dims);
  result.predicate =
      raise_rank(trace, both(trace, result.predicate, live), static_cast<int>(dims.size()));
  return snapshot(trace, result, trace.next_node());
}

Operand in_order(const Operand& value, Location where) {
  Trace& trace = enter(where);
  DataTile result = evaluate(trace, value);
  result.ordered = true;
  return snapshot(trace, result, trace.next_node());
}

void print(std::string_view label, const Operand& value, Location where) {
  Trace& trace = enter(where);
  const InstTile shown = or_else(trace, evaluate(trace, value), 0);
  Node node = make_node(Op::print, trace.type_of(shown), trace.dims_of(shown), {shown});
  node.payload = payload::Label{std::string(label)};
  trace.add(std::move(node));
}

}  // namespace tilewright::detail::lang
