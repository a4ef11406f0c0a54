// concat and flip.
#include <fmt/core.h>

#include <algorithm>

#include <tilewright/language/shape.hpp>

#include "dsl/trace/access.hpp"
#include "dsl/trace/assemble.hpp"
#include "dsl/trace/lazy.hpp"
#include "dsl/trace/slips.hpp"
#include "dsl/trace/tiles.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {
namespace {

/// Adds a part of shape `own` to the end of `whole`, along `axis`.
void append_shape(Trace& trace, Dims& whole, const Dims& first, const Dims& own, int axis) {
  if (own.size() != whole.size()) {
    trace.fail("rank-mismatch", fmt::format("concat has parts of shapes {} and {}. Give them one "
                                            "rank with expand_dims",
                                            describe(first), describe(own)));
  }
  for (int d = 0; d < std::ssize(own); ++d) {
    if (d == axis) continue;
    if (own[d].capacity != whole[d].capacity) {
      trace.fail("shape-mismatch",
                 fmt::format("concat along axis {} has parts of shapes {} and {}, which differ in "
                             "axis {}. Use the same slices for both, or broadcast_to",
                             axis, describe(first), describe(own), d));
    }
    note_join(trace, {whole[d]}, {own[d]});
    whole[d].length = shorter(trace, whole[d].length, own[d].length);
  }
  whole[axis] = {whole[axis].capacity + own[axis].capacity,
                 trace.indices().add(whole[axis].length, own[axis].length)};
  check_size(trace, whole);
}

}  // namespace

TileHandle concat(const std::vector<Operand>& parts, int axis, DType type, Location where) {
  Trace& trace = enter(where);
  if (parts.empty()) trace.fail("bad-argument", "concat has no parts. Give it at least one");
  std::vector<DataTile> tiles;
  tiles.reserve(parts.size());
  for (const Operand& part : parts) tiles.push_back(evaluate_as(trace, part, type));
  const Dims first = trace.dims_of(tiles[0].value);
  const auto rank = static_cast<int>(first.size());
  const int along = checked_free_axis(trace, axis, rank);
  Dims dims = first;
  dims[along] = {0, trace.constant(0)};
  for (const DataTile& tile : tiles) {
    append_shape(trace, dims, first, trace.dims_of(tile.value), along);
  }

  std::vector<Piece> pieces;
  IndexId start = trace.constant(0);
  for (const DataTile& tile : tiles) {
    Dims own = dims;
    own[along] = trace.dims_of(tile.value)[along];
    IndexId& index = pieces.emplace_back(in_place(trace, tile.value, own)).indices[along];
    index = trace.indices().add(start, index);
    start = trace.indices().add(start, own[along].length);
  }
  DataTile result{assemble(trace, dims, pieces)};
  result.ordered = std::ranges::any_of(tiles, &DataTile::ordered);
  if (std::ranges::count(tiles, none, &DataTile::predicate) < std::ssize(tiles)) {
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      const InstTile live = tiles[i].predicate;
      pieces[i].value =
          live == none ? literal(trace, DType::boolean, 1, rank) : raise_rank(trace, live, rank);
    }
    result.predicate = assemble(trace, dims, pieces);
  }
  return hold_in(trace, result, Space::sbuf);
}

Operand flip(const Operand& value, int axis, Location where) {
  Trace& trace = enter(where);
  View view = root_of(trace, hold(trace, evaluate(trace, value)));
  const int along = checked_free_axis(trace, axis, view.rank(),
                                      "Load the rows in reverse, through a slice of step -1");
  std::vector<IndexId> values = coordinates(trace, view.tile_dims);
  const IndexId last = trace.indices().sub(view.axes[along].length, trace.constant(1));
  values[along] = trace.indices().sub(last, values[along]);
  remap(trace, view, view.axes, values);
  const DataTile result = read_view(trace, view);
  return snapshot(trace, result, trace.next_node());
}

}  // namespace tilewright::detail::lang
