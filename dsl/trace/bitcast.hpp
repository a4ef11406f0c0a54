// bitcast between types of different sizes, spelled as shifts.
#pragma once

#include "dsl/trace/state.hpp"

namespace tilewright::detail::lang {

/// The bytes along the last axis, read as little-endian elements of `type`. An element is live if
/// all of its bytes are.
DataTile regroup_bytes(Trace& trace, DataTile tile, DType type);

}  // namespace tilewright::detail::lang
