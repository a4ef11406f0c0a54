// Reductions and scans. A dead element becomes the identity before an engine sees it.
#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "dsl/trace/lazy.hpp"
#include "dsl/trace/lengths.hpp"
#include "dsl/trace/tiles.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {
namespace {

using AxisSet = std::uint32_t;

bool has(AxisSet axes, std::size_t axis) { return ((axes >> axis) & 1U) != 0; }

std::uint64_t identity_of(Fn fn, DType type) {
  if (fn == Fn::add || fn == Fn::mul) return bits_of(type, fn == Fn::add ? 0 : 1);
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (is_float(type)) return bits_of(type, fn == Fn::max ? -infinity : infinity);
  const std::uint64_t ones = type == DType::boolean ? 1 : ~0ULL >> (64 - (8 * size_of(type)));
  if (!is_signed_integer(type)) return fn == Fn::max ? 0 : ones;
  return fn == Fn::max ? (ones / 2) + 1 : ones / 2;
}

AxisSet free_axes(const Trace& trace, const std::vector<int>& axes, int rank) {
  if (axes.empty()) trace.fail("bad-argument", "the list of axes is empty. Name at least one");
  AxisSet set = 0;
  for (const int given : axes) {
    const int axis = checked_axis(trace, given, rank);
    if (axis == 0) {
      trace.fail("partition-access",
                 "axis 0 is the partition dimension, and this operation runs along free axes. Use "
                 "tw::partition_sum or tw::partition_max, or transpose first");
    }
    if (has(set, axis)) {
      trace.fail("bad-argument", fmt::format("axis {} is listed twice. Name it once", axis));
    }
    set |= 1U << axis;
  }
  return set;
}

DataTile converted(Trace& trace, DataTile tile, DType type) {
  tile.value = convert(trace, tile.value, type);
  return tile;
}

InstTile fold_axes(Trace& trace, Fn fn, const DataTile& tile, AxisSet axes) {
  const DType type = trace.type_of(tile.value);
  Node node = make_node(Op::reduce, type, trace.dims_of(tile.value),
                        {or_else(trace, tile, identity_of(fn, type))});
  for (std::size_t d = 0; d < node.dims.size(); ++d) {
    if (has(axes, d)) node.dims[d] = {1, trace.constant(1)};
  }
  node.fn = fn;
  node.axes = axes;
  node.ordered = tile.ordered && (fn == Fn::add || fn == Fn::mul);
  return trace.add(std::move(node));
}

/// How many elements are live, in the tile's type.
InstTile count_live(Trace& trace, const DataTile& tile, AxisSet axes) {
  const Dims dims = trace.dims_of(tile.value);
  const DType type = trace.type_of(tile.value);
  if (tile.predicate != none) {
    const InstTile ones = fit(trace, convert(trace, tile.predicate, DType::i32), dims);
    return convert(trace, fold_axes(trace, Fn::add, {ones}, axes), type);
  }
  IndexId count = trace.constant(1);
  for (std::size_t d = 0; d < dims.size(); ++d) {
    if (has(axes, d)) count = trace.indices().binary(AtomKind::mul, count, dims[d].length);
  }
  return materialise(trace, {count, type}, unit_dims(trace, static_cast<int>(dims.size())));
}

InstTile average(Trace& trace, const DataTile& tile, AxisSet axes, InstTile count) {
  return map(trace, Fn::div, trace.type_of(count), {fold_axes(trace, Fn::add, tile, axes), count});
}

InstTile variance(Trace& trace, DataTile tile, AxisSet axes) {
  const DType type = trace.type_of(tile.value);
  const InstTile count = count_live(trace, tile, axes);
  const InstTile centred =
      map(trace, Fn::sub, type, {tile.value, average(trace, tile, axes, count)});
  tile.value = map(trace, Fn::mul, type, {centred, centred});
  return average(trace, tile, axes, count);
}

/// Each element's row-major position among the live elements of `axes`.
InstTile places(Trace& trace, const Dims& dims, AxisSet axes) {
  const auto rank = static_cast<int>(dims.size());
  InstTile result = none;
  for (int d = 0; d < rank; ++d) {
    if (!has(axes, d)) continue;
    Dims along = unit_dims(trace, rank);
    along[d] = dims[d];
    const InstTile own = materialise(trace, {trace.axis(d), DType::u32}, along);
    if (result == none) {
      result = own;
      continue;
    }
    const InstTile length =
        materialise(trace, {dims[d].length, DType::u32}, unit_dims(trace, rank));
    result =
        map(trace, Fn::add, DType::u32, {map(trace, Fn::mul, DType::u32, {result, length}), own});
  }
  return result;
}

/// The least place that holds the extreme. Places are unsigned, so that none at all gives -1.
InstTile find_extreme(Trace& trace, Fn fn, DataTile tile, AxisSet axes) {
  if (is_narrow_float(trace.type_of(tile.value))) tile = converted(trace, tile, DType::f32);
  InstTile found =
      map(trace, Fn::equal, DType::boolean, {tile.value, fold_axes(trace, fn, tile, axes)});
  if (is_float(trace.type_of(tile.value))) {
    const InstTile is_nan = map(trace, Fn::not_equal, DType::boolean, {tile.value, tile.value});
    found = map(trace, Fn::bit_or, DType::boolean, {found, is_nan});
  }
  found = both(trace, found, tile.predicate);
  const InstTile place = places(trace, trace.dims_of(tile.value), axes);
  const InstTile nowhere =
      literal(trace, DType::u32, identity_of(Fn::min, DType::u32), trace.rank_of(place));
  const InstTile candidates = map(trace, Fn::select, DType::u32, {found, place, nowhere});
  return convert(trace, fold_axes(trace, Fn::min, {candidates}, axes), DType::i32);
}

InstTile reduce_as(Trace& trace, Reduction kind, const DataTile& given, AxisSet axes, DType type) {
  if (kind == Reduction::argmax) return find_extreme(trace, Fn::max, given, axes);
  if (kind == Reduction::argmin) return find_extreme(trace, Fn::min, given, axes);
  const DataTile tile = converted(trace, given, type);
  switch (kind) {
    case Reduction::sum:
    case Reduction::partition_sum: return fold_axes(trace, Fn::add, tile, axes);
    case Reduction::prod: return fold_axes(trace, Fn::mul, tile, axes);
    case Reduction::min:
    case Reduction::all_of: return fold_axes(trace, Fn::min, tile, axes);
    case Reduction::mean: return average(trace, tile, axes, count_live(trace, tile, axes));
    case Reduction::variance: return variance(trace, tile, axes);
    default: return fold_axes(trace, Fn::max, tile, axes);
  }
}

}  // namespace

TileHandle reduce(Reduction kind, const Operand& value, const std::vector<int>& axes, DType type,
                  Location where) {
  Trace& trace = enter(where);
  const DataTile tile = evaluate(trace, value);
  const AxisSet set =
      kind >= Reduction::partition_sum ? 1 : free_axes(trace, axes, trace.rank_of(tile.value));
  return hold_in(trace, {reduce_as(trace, kind, tile, set, type)}, Space::sbuf);
}

TileHandle cumsum(const Operand& value, int axis, DType type, Location where) {
  Trace& trace = enter(where);
  DataTile tile = converted(trace, evaluate(trace, value), type);
  Node node = make_node(Op::scan, type, trace.dims_of(tile.value), {or_else(trace, tile, 0)});
  node.axes = free_axes(trace, {axis}, trace.rank_of(tile.value));
  tile.value = trace.add(std::move(node));
  return hold_in(trace, tile, Space::sbuf);
}

TileHandle linear_scan(const Operand& a, const Operand& b, const Operand& initial, int axis,
                       DType type, Location where) {
  Trace& trace = enter(where);
  // One step has the shape and the predicate of the whole scan; `finish` drops it as unused.
  const DataTile step = evaluate(
      trace, lang::apply(Fn::add, type, type, {lang::apply(Fn::mul, type, type, {a, initial}), b}));
  const Dims dims = trace.dims_of(step.value);
  const auto rank = static_cast<int>(dims.size());
  const auto operand = [&](const Operand& given) {
    return raise_rank(trace, evaluate_as(trace, given, type).value, rank);
  };
  // Skipping a dead step outright, by a = 1 and b = 0, leaves the state as it was.
  const auto or_skip = [&](const Operand& given, double identity) {
    if (step.predicate == none) return operand(given);
    return or_else(trace, {fit(trace, operand(given), dims), step.predicate},
                   bits_of(type, identity));
  };
  Node node = make_node(Op::scan, type, dims, {or_skip(a, 1), or_skip(b, 0), operand(initial)});
  node.axes = free_axes(trace, {axis}, rank);
  const Dims start = trace.dims_of(node.operands[2]);
  if (start[checked_axis(trace, axis, rank)].capacity != 1) {
    trace.fail("shape-mismatch", fmt::format("the scan's initial state has shape {}, but needs "
                                             "size 1 along axis {}. Slice one column of it",
                                             describe(start), axis));
  }
  return hold_in(trace, {trace.add(std::move(node)), step.predicate}, Space::sbuf);
}

}  // namespace tilewright::detail::lang
