// An Index that meets an integer tile whose type may not hold it, and positions that must fit one.
#pragma once

#include <optional>

#include "dsl/trace/state.hpp"

namespace tilewright::detail::lang {

/// `fn` of a tile and an Index, by the Index's true value. `index` is the Index in the tile's type.
/// Nothing if the plain operation is right: the Index fits, or `fn` wraps anyway.
std::optional<InstTile> by_true_value(Trace& trace, Fn fn, InstTile tile, InstTile index,
                                      bool index_first);

/// A buffer of one element that nothing writes, for loads that are there only for their bounds.
/// Messages name `checked` instead, if it is not `none`.
BufferId probe_for(Trace& trace, BufferId checked);

/// Makes it an error for `position`, at any live element of `dims`, not to fit `type`.
void require_fit(Trace& trace, IndexId position, const Dims& dims, DType type);

}  // namespace tilewright::detail::lang
