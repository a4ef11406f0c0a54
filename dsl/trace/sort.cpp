// sort and top_k: the graph's node gives positions, and the values are gathered by them.
#include <fmt/core.h>

#include <tilewright/language/sort.hpp>

#include "dsl/trace/access.hpp"
#include "dsl/trace/lazy.hpp"
#include "dsl/trace/tiles.hpp"
#include "dsl/trace/true_value.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {
namespace {

/// The view of `tile` whose index along `axis` is the address.
View gathered_by(Trace& trace, const DataTile& tile, InstTile positions, int axis) {
  View view = root_of(trace, hold(trace, tile));
  const std::vector<Axis> axes = axes_of(trace.dims_of(positions));
  IndirectMemrefTileND indirect{{positions}, {}};
  std::vector<IndexId> values;
  for (int d = 0; d < view.rank(); ++d) {
    indirect.axes.push_back(d);
    values.push_back(coordinate(trace, axes[d], d));
  }
  values[axis] = trace.indices().leaf(AtomKind::address);
  view.bounds = {{values[axis], view.axes[axis].length, axis}};
  view.indirect = std::move(indirect);
  view.inside = false;
  remap(trace, view, axes, values);
  return view;
}

/// The first elements in order along `axis`, as many as `kept` has room for.
Ranking first_in_order(Trace& trace, const DataTile& tile, int axis, Dim kept, Fn first) {
  const Dims dims = trace.dims_of(tile.value);
  const DType type = trace.type_of(tile.value);
  require_fit(trace, trace.axis(axis), dims, DType::i32);
  Node node = make_node(Op::sort, DType::i32, dims,
                        {convert(trace, tile.value, is_narrow_float(type) ? DType::f32 : type)});
  if (tile.predicate != none) node.operands.push_back(fit(trace, tile.predicate, dims));
  node.fn = first;
  node.axes = 1U << axis;
  node.dims[axis] = kept;
  const InstTile positions = trace.add(std::move(node));
  const DataTile values = read_view(trace, gathered_by(trace, tile, positions, axis));
  return {hold_in(trace, values, Space::sbuf),
          hold_in(trace, {positions, values.predicate}, Space::sbuf)};
}

}  // namespace

Ranking sort(const Operand& value, int axis, bool descending, Location where) {
  Trace& trace = enter(where);
  const DataTile tile = evaluate(trace, value);
  const Dims dims = trace.dims_of(tile.value);
  axis = checked_free_axis(trace, axis, trace.rank_of(tile.value));
  return first_in_order(trace, tile, axis, dims[axis], descending ? Fn::max : Fn::min);
}

Ranking top_k(const Operand& value, std::int64_t k, int axis, Location where) {
  Trace& trace = enter(where);
  if (k < 0 || k > most_elements) {
    trace.fail("bad-argument", fmt::format("top_k was asked for {} elements. Use 0 to 2^48", k));
  }
  const DataTile tile = evaluate(trace, value);
  axis = checked_free_axis(trace, axis, trace.rank_of(tile.value));
  const Dim kept{k, shorter(trace, trace.dims_of(tile.value)[axis].length, trace.constant(k))};
  return first_in_order(trace, tile, axis, kept, Fn::max);
}

}  // namespace tilewright::detail::lang
