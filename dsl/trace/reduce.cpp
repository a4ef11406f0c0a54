// Reductions and scans. A dead element becomes the identity before an engine sees it.
#include "dsl/trace/reduce.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "dsl/graph/functions.hpp"
#include "dsl/trace/lazy.hpp"
#include "dsl/trace/lengths.hpp"
#include "dsl/trace/tiles.hpp"
#include "dsl/trace/true_value.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {
namespace {

using AxisSet = std::uint32_t;

bool has(AxisSet axes, std::size_t axis) { return ((axes >> axis) & 1U) != 0; }

AxisSet free_axes(const Trace& trace, const std::vector<int>& axes, int rank) {
  if (axes.empty()) trace.fail("bad-argument", "the list of axes is empty. Name at least one");
  AxisSet set = 0;
  for (const int given : axes) {
    const int axis = checked_free_axis(
        trace, given, rank,
        "Use tw::partition_sum, tw::partition_max or tw::partition_min, or transpose first");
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

/// The product of the live lengths along `axes`.
IndexId count_along(Trace& trace, const Dims& dims, AxisSet axes) {
  IndexId count = trace.constant(1);
  for (std::size_t d = 0; d < dims.size(); ++d) {
    if (has(axes, d)) count = trace.indices().binary(AtomKind::mul, count, dims[d].length);
  }
  return count;
}

/// How many elements are live.
InstTile count_live(Trace& trace, const DataTile& tile, AxisSet axes, DType type) {
  const Dims dims = trace.dims_of(tile.value);
  const IndexId count = count_along(trace, dims, axes);
  if (tile.predicate == none) {
    return materialise(trace, {count, type}, unit_dims(trace, trace.rank_of(tile.value)));
  }
  std::int64_t most = 1;
  for (std::size_t d = 0; d < dims.size(); ++d) most *= has(axes, d) ? dims[d].capacity : 1;
  const DType counter = std::in_range<std::int32_t>(most) ? DType::i32 : DType::i64;
  const InstTile ones = fit(trace, convert(trace, tile.predicate, counter), dims);
  return convert(trace, fold_axes(trace, Fn::add, {ones}, axes), type);
}

/// The sum, which is +0 where a mask leaves nothing live.
InstTile add_up(Trace& trace, const DataTile& tile, AxisSet axes) {
  const DType type = trace.type_of(tile.value);
  const InstTile total = fold_axes(trace, Fn::add, tile, axes);
  if (tile.predicate == none || !is_float(type)) return total;
  const InstTile any = count_live(trace, tile, axes, DType::boolean);
  return or_else(trace, {total, any}, 0);
}

/// The mean and the variance, in `float` or `double`.
class Moments {
 public:
  /// Integers that a float cannot hold are worked on as doubles.
  Moments(Trace& trace, const DataTile& tile, AxisSet axes, DType result)
      : trace_(trace),
        tile_(tile),
        axes_(axes),
        given_(trace.type_of(tile.value)),
        type_(is_integer(given_) && size_of(given_) >= 4 ? DType::f64 : result),
        count_(count_live(trace, tile, axes, type_)) {}

  InstTile mean() {
    if (!is_long_integer()) return centre(convert(trace_, tile_.value, type_));
    // Each half of an integer is exact as a double, so large ones of both signs can cancel.
    const InstTile high = with_number(Fn::shift_right, tile_.value, 32);
    const InstTile low = with_number(Fn::bit_and, tile_.value, 0xFFFF'FFFF);
    const InstTile scaled = with_number(Fn::mul, total(high), bits_of(type_, 0x1p32));
    return apply(Fn::div, apply(Fn::add, scaled, total(low)), count_);
  }

  InstTile variance() {
    InstTile values = tile_.value;
    if (is_long_integer()) {
      const InstTile spread = map(trace_, Fn::sub, given_, {values, fold(Fn::min, values)});
      values = convert(trace_, spread, DType::u64);
    }
    values = convert(trace_, values, type_);
    const InstTile centred = apply(Fn::sub, values, centre(values));
    const InstTile square = average(apply(Fn::mul, centred, centred));
    // The mean was rounded, and the centred values' own mean tells by how much.
    const InstTile drift = average(centred);
    const InstTile excess = apply(Fn::mul, drift, drift);
    const InstTile is_sound = map(trace_, Fn::less, DType::boolean, {excess, square});
    return map(trace_, Fn::select, type_, {is_sound, apply(Fn::sub, square, excess), square});
  }

 private:
  [[nodiscard]] bool is_long_integer() const { return is_integer(given_) && size_of(given_) == 8; }

  InstTile apply(Fn fn, InstTile a, InstTile b) { return map(trace_, fn, type_, {a, b}); }
  InstTile with_number(Fn fn, InstTile a, std::uint64_t bits) {
    const DType type = trace_.type_of(a);
    return map(trace_, fn, type, {a, literal(trace_, type, bits, trace_.rank_of(a))});
  }
  InstTile fold(Fn fn, InstTile values) {
    return fold_axes(trace_, fn, {values, tile_.predicate, tile_.ordered}, axes_);
  }
  InstTile total(InstTile values) { return fold(Fn::add, convert(trace_, values, type_)); }
  InstTile average(InstTile values) { return apply(Fn::div, total(values), count_); }

  /// The sum of equal numbers is rounded, so their average can miss them, and a norm would blow the
  /// difference up. Comparing their bits is the cheapest way to notice. A mean of squares is a
  /// scale and not a centre, and can do without.
  InstTile centre(InstTile values) {
    const Node& node = trace_.graph.nodes[values];
    if (node.op == Op::map && node.fn == Fn::mul && node.operands[0] == node.operands[1]) {
      return average(values);
    }
    const DType integer = type_ == DType::f64 ? DType::i64 : DType::i32;
    const InstTile bits = map(trace_, Fn::bitcast, integer, {values});
    const InstTile highest = fold(Fn::max, bits);
    const InstTile lowest = fold(Fn::min, bits);
    trace_.graph.nodes[highest].seeks_equals = trace_.graph.nodes[lowest].seeks_equals = true;
    const InstTile rounded = average(values);
    const InstTile all_equal = map(trace_, Fn::equal, DType::boolean, {lowest, highest});
    return map(trace_, Fn::select, type_,
               {all_equal, map(trace_, Fn::bitcast, type_, {highest}), rounded});
  }

  Trace& trace_;
  DataTile tile_;
  AxisSet axes_;
  DType given_;
  DType type_;
  InstTile count_;
};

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
  const Dims dims = trace.dims_of(tile.value);
  require_fit(trace, trace.indices().sub(count_along(trace, dims, axes), trace.constant(1)),
              unit_dims(trace, 2), DType::i32);
  const InstTile place = places(trace, dims, axes);
  const InstTile nowhere =
      literal(trace, DType::u32, identity_of(Fn::min, DType::u32), trace.rank_of(place));
  const InstTile candidates = map(trace, Fn::select, DType::u32, {found, place, nowhere});
  return convert(trace, fold_axes(trace, Fn::min, {candidates}, axes), DType::i32);
}

InstTile reduce_as(Trace& trace, Reduction kind, const DataTile& given, AxisSet axes, DType type) {
  if (kind == Reduction::argmax) return find_extreme(trace, Fn::max, given, axes);
  if (kind == Reduction::argmin) return find_extreme(trace, Fn::min, given, axes);
  if (kind == Reduction::mean || kind == Reduction::variance) {
    Moments moments(trace, given, axes, type);
    return convert(trace, kind == Reduction::mean ? moments.mean() : moments.variance(), type);
  }
  const DataTile tile = converted(trace, given, type);
  switch (kind) {
    case Reduction::sum:
    case Reduction::partition_sum: return add_up(trace, tile, axes);
    case Reduction::prod: return fold_axes(trace, Fn::mul, tile, axes);
    case Reduction::min:
    case Reduction::partition_min:
    case Reduction::all_of: return fold_axes(trace, Fn::min, tile, axes);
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

int reducible_axis(const Trace& trace, int axis, int rank) {
  return std::countr_zero(free_axes(trace, {axis}, rank));
}

InstTile fold_along(Trace& trace, Fn fn, const DataTile& tile, int axis) {
  return fold_axes(trace, fn, tile, 1U << axis);
}

DataTile scan_along(Trace& trace, Fn fn, DataTile tile, InstTile initial, int axis) {
  const DType type = trace.type_of(tile.value);
  Node node = make_node(Op::scan, type, trace.dims_of(tile.value),
                        {or_else(trace, tile, identity_of(fn, type))});
  if (initial != none) node.operands.push_back(initial);
  node.fn = fn;
  node.axes = 1U << axis;
  tile.value = trace.add(std::move(node));
  return tile;
}

TileHandle cumsum(const Operand& value, int axis, DType type, Location where) {
  Trace& trace = enter(where);
  const DataTile tile = converted(trace, evaluate(trace, value), type);
  const int along = reducible_axis(trace, axis, trace.rank_of(tile.value));
  return hold_in(trace, scan_along(trace, Fn::add, tile, none, along), Space::sbuf);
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
  const auto or_skip = [&](const Operand& given, Fn fn) {
    if (step.predicate == none) return operand(given);
    return or_else(trace, {fit(trace, operand(given), dims), step.predicate},
                   identity_of(fn, type));
  };
  Node node =
      make_node(Op::scan, type, dims, {or_skip(a, Fn::mul), or_skip(b, Fn::add), operand(initial)});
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
