// Expressions that are not in the graph yet, and the type rules applied as they join it.
#pragma once

#include <optional>

#include "dsl/trace/state.hpp"

namespace tilewright::detail::lang {

/// A value that is in the graph already. An operator reads its operands before any line is known,
/// so the nodes from `first_read` on take the line of the statement that consumes the value.
Operand snapshot(const Trace& trace, const DataTile& tile, NodeId first_read);
/// A Tile or view that cannot be read. The statement that consumes it reports why.
Operand unreadable(TileHandle tile);
Operand unreadable(ViewHandle view);

/// Whether the operand takes the type of what it meets: a number, a Scalar or an Index.
bool is_weak(const Operand& operand);
/// The operand's value, if it is an Index or a whole number.
std::optional<IndexValue> as_index(const Operand& operand);

/// Adds the operand to the graph, in its own type.
DataTile evaluate(Trace& trace, const Operand& operand);
/// The same in `type`. Throws dtype-mismatch where that needs a `cast`.
DataTile evaluate_as(Trace& trace, const Operand& operand, DType type);

}  // namespace tilewright::detail::lang
