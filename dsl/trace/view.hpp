// Views while they are being composed. A view maps its own axes to its root's elements; each step
// substitutes expressions in new axes for the old ones.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dsl/trace/lengths.hpp"
#include "dsl/trace/state.hpp"

namespace tilewright::detail::lang {

/// A position known only at run time, with its constant part kept apart. An Index is that already,
/// being an Affine; this is the same for an address tile, so `id + 4` reads `id` alone.
struct DynamicIndexTile {
  DataTile varying;
  std::int64_t constant = 0;
};

/// What makes a view indirect: the tile behind the `address` leaf of its expressions.
struct IndirectMemrefTileND {
  DataTile address;
  std::vector<int> axes;  ///< The view's axis for each of the tile's; `none` for a dropped one.
};

/// A constant edge: elements that fail one of the conditions are not read, and have `value`.
struct Padding {
  std::vector<IndexId> conditions;
  Operand value;
};

struct View {
  std::uint64_t trace = 0;
  BlockId scope = 0;        ///< The root's.
  BlockId index_scope = 0;  ///< The innermost block that an Index in it belongs to.
  BlockId assigned_in = 0;  ///< Where the variable that it came from was last assigned.

  // The root is a buffer or a Tile.
  BufferId buffer = none;
  TileHandle tile;
  Dims tile_dims;  ///< The Tile's shape when the view was made.
  DType type = DType::f32;
  Space space = Space::hbm;
  bool read_only = false;

  std::vector<Axis> axes;
  int block_axes = 0;  ///< The leading axes that count blocks, until a subscript chooses one.
  std::vector<IndexId> indices;  ///< One for each dimension of the root.
  IndexId block = none;
  IndexId offset = none;  ///< In elements, from the root's first.
  std::optional<IndirectMemrefTileND> indirect;

  std::vector<Bound> bounds;  ///< An element that fails one is an error.
  std::vector<Bound> guards;  ///< An element that fails one is dead.
  IndexId live = none;        ///< Zero when a dropped dimension's position is dead.
  bool inside = true;         ///< Of a Tile: every bound is known to hold.
  std::string overrun;        ///< Why an access with no mask is certain to leave the root.
  std::vector<Padding> constant_edges;  ///< In the order that they were added.
  std::vector<Bound> read_bounds;  ///< More bounds, which do not concern those edges' elements.
  bool is_padded = false;
  bool ordered = false;
  bool skip_out_of_range = false;

  [[nodiscard]] bool on_chip() const { return space != Space::hbm; }
  [[nodiscard]] int rank() const { return static_cast<int>(axes.size()); }
};

/// Whether the target holds the view's elements to their partitions.
inline bool keeps_partitions(const Trace& trace, const View& view) {
  return view.on_chip() && !trace.target.any_axis;
}

/// All of a buffer, or of a Tile.
View root_of(Trace& trace, BufferId buffer);
View root_of(Trace& trace, TileHandle tile);
/// A copy of the view for the statement at hand. Throws unless all that it uses is in scope.
View checked(Trace& trace, const ViewHandle& view);
/// The same for a step that needs a direct view of one block.
View composable(Trace& trace, const ViewHandle& view, std::string_view step);
ViewHandle share(View view);
/// The root, as messages name it.
std::string describe(const Trace& trace, const View& view);

std::vector<Axis> axes_of(const Dims& dims);
/// The coordinate along an axis that will be number `number`: 0 if its capacity is 1.
IndexId coordinate(Trace& trace, const Axis& axis, int number);
/// The same for each axis of a shape.
std::vector<IndexId> coordinates(Trace& trace, const Dims& dims);
/// Gives the view new axes; `values` has each old axis in terms of them.
void remap(Trace& trace, View& view, std::vector<Axis> axes, const std::vector<IndexId>& values);
IndexId with_axes(Trace& trace, IndexId id, const std::vector<IndexId>& values);
void insert_unit_axis(Trace& trace, View& view, int at);
/// Fixes every capacity and brings the rank to 2 or more. Returns the shape of an access.
Dims as_tile(Trace& trace, View& view);

/// The one factory: checks a subscript and applies it. Only with `to_access` may it be indirect,
/// and does `all` specialise.
View cut(Trace& trace, View view, const std::vector<Subscript>& entries, bool to_access);

}  // namespace tilewright::detail::lang
