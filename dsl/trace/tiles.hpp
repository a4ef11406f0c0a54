// Tiles as variables. Whether one needs a buffer shows only once a later statement writes to it, so
// a read in an inner block is a placeholder: a load with no access, whose payload is the variable.
#pragma once

#include <string_view>
#include <vector>

#include "dsl/trace/state.hpp"

namespace tilewright::detail::lang {

inline bool is_placeholder(const Node& node) { return node.op == Op::load && node.access == none; }

/// A new Tile that holds `value` and counts against no limit of its own.
TileHandle hold(Trace& trace, const DataTile& value);
/// A new Tile of a node made for it, which counts against the limit of `space`.
TileHandle hold_in(Trace& trace, DataTile value, Space space);

/// The variable that a Tile stands for now. Throws unless the Tile is set and in scope.
Variable& variable_of(Trace& trace, TileHandle tile);
DataTile read_variable(Trace& trace, TileHandle tile);
/// Gives the variable a buffer, if it has none.
BufferId buffer_of(Trace& trace, Variable& variable);
/// The same, for a write. Throws parallel-dependence from inside a `parallel_for`.
BufferId buffer_to_write(Trace& trace, Variable& variable);

/// The tile, as messages name it.
std::string describe(const Variable& variable);
[[noreturn]] void refuse_tile(Trace& trace, TileHandle tile);
/// Throws out-of-scope for something of another kernel.
[[noreturn]] void refuse_foreign(const Trace& trace, std::string_view what);
/// Throws out-of-scope for something made in the closed block `scope`.
[[noreturn]] void refuse_late(const Trace& trace, std::string_view what, BlockId scope);

}  // namespace tilewright::detail::lang
