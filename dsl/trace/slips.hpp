// Two slips shorten a value with no error, since a result is live only where all its operands are:
// joining unrelated slices, and reading past the end of a halo. This follows the lengths that they
// make as far as the stores.
#pragma once

#include "dsl/trace/state.hpp"

namespace tilewright::detail::lang {

/// Warns if two shapes, aligned at the last dimension, pair slices that have nothing in common.
void note_join(Trace& trace, const Dims& a, const Dims& b);
/// Notes that `length` is what is left of a ragged axis when it is read at a small offset, which
/// leaves `room` positions.
void note_halo(Trace& trace, IndexId length, IndexId room);
/// Passes on to `result` what is known of `source`, from which it was made.
void inherit_slip(Trace& trace, IndexId result, IndexId source);
/// Records the axes along which a slip has cut the store's destination, whose shape was `wanted`.
void note_store(Trace& trace, NodeId store, const Dims& wanted);

}  // namespace tilewright::detail::lang
