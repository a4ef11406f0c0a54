// top_k: the graph's node gives positions, and the values are gathered by them.
#include <fmt/core.h>

#include "dsl/trace/access.hpp"
#include "dsl/trace/lazy.hpp"
#include "dsl/trace/tiles.hpp"
#include "dsl/trace/true_value.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {
namespace {

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

/// Integers that sort as the floats do, NaN last, and leave the lowest integer free.
InstTile sort_keys(Trace& trace, InstTile value) {
  const auto with = [&](Fn fn, DType type, InstTile a, std::uint64_t bits) {
    return map(trace, fn, type, {a, literal(trace, trace.type_of(a), bits, 2)});
  };
  const InstTile wide = convert(trace, value, DType::f64);
  const InstTile bits = map(trace, Fn::bitcast, DType::i64, {wide});
  const InstTile magnitude = with(Fn::bit_and, DType::i64, bits, sign_bit - 1);
  const InstTile negative = with(Fn::less, DType::boolean, wide, 0);
  const InstTile key = map(trace, Fn::select, DType::i64,
                           {negative, map(trace, Fn::neg, DType::i64, {magnitude}), magnitude});
  return or_else(trace, {key, map(trace, Fn::equal, DType::boolean, {wide, wide})}, sign_bit - 1);
}

/// What the positions are ranked by. A dead element must lose even to minus infinity.
InstTile ranked(Trace& trace, DataTile tile) {
  const DType type = trace.type_of(tile.value);
  if (tile.predicate == none) {
    if (type == DType::boolean) return convert(trace, tile.value, DType::i32);
    return is_narrow_float(type) ? convert(trace, tile.value, DType::f32) : tile.value;
  }
  if (type == DType::u64) return or_else(trace, tile, 0);
  tile.value =
      is_float(type) ? sort_keys(trace, tile.value) : convert(trace, tile.value, DType::i64);
  return or_else(trace, tile, sign_bit);
}

/// The view of `tile` whose last index is the address.
View gathered_by(Trace& trace, const DataTile& tile, InstTile positions) {
  View view = root_of(trace, hold(trace, tile));
  const std::vector<Axis> axes = axes_of(trace.dims_of(positions));
  IndirectMemrefTileND indirect{{positions}, {}};
  std::vector<IndexId> values;
  for (int d = 0; d < view.rank(); ++d) {
    indirect.axes.push_back(d);
    values.push_back(coordinate(trace, axes[d], d));
  }
  values.back() = trace.indices().leaf(AtomKind::address);
  view.bounds = {{values.back(), view.axes.back().length, view.rank() - 1}};
  view.indirect = std::move(indirect);
  view.inside = false;
  remap(trace, view, axes, values);
  return view;
}

InstTile positions_of_largest(Trace& trace, InstTile keys, std::int64_t k) {
  Node node = make_node(Op::top_k, DType::i32, trace.dims_of(keys), {keys});
  node.dims.back() = {k, shorter(trace, node.dims.back().length, trace.constant(k))};
  return trace.add(std::move(node));
}

/// A 64-bit integer leaves no key free, so dead elements tie with live ones of the lowest value.
/// Those ranks are taken from a second ranking: keys above the lowest, then live ones, then dead.
InstTile put_dead_last(Trace& trace, InstTile positions, InstTile keys, InstTile live,
                       std::int64_t k) {
  const DType type = trace.type_of(keys);
  const InstTile lowest = literal(trace, type, type == DType::u64 ? 0 : sign_bit, 2);
  const auto above_lowest = [&](InstTile key) {
    return map(trace, Fn::less, DType::boolean, {lowest, key});
  };
  const InstTile tiers =
      map(trace, Fn::add, DType::i32,
          {convert(trace, above_lowest(keys), DType::i32), convert(trace, live, DType::i32)});
  const InstTile chosen = read_view(trace, gathered_by(trace, {keys}, positions)).value;
  return map(trace, Fn::select, DType::i32,
             {above_lowest(chosen), positions, positions_of_largest(trace, tiers, k)});
}

}  // namespace

Ranking top_k(const Operand& value, std::int64_t k, Location where) {
  Trace& trace = enter(where);
  if (k < 0 || k > most_elements) {
    trace.fail("bad-argument", fmt::format("top_k was asked for {} elements. Use 0 to 2^48", k));
  }
  const DataTile tile = evaluate(trace, value);
  const InstTile keys = ranked(trace, tile);
  const Dims dims = trace.dims_of(keys);
  require_fit(trace, trace.axis(trace.rank_of(keys) - 1), dims, DType::i32);
  InstTile positions = positions_of_largest(trace, keys, k);
  const DType type = trace.type_of(tile.value);
  if (tile.predicate != none && (type == DType::i64 || type == DType::u64)) {
    positions = put_dead_last(trace, positions, keys, tile.predicate, k);
  }
  const DataTile values = read_view(trace, gathered_by(trace, tile, positions));
  return {hold_in(trace, values, Space::sbuf),
          hold_in(trace, {positions, values.predicate}, Space::sbuf)};
}

}  // namespace tilewright::detail::lang
