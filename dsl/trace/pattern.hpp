// The one access-pattern emitter.
#pragma once

#include "dsl/graph/graph.hpp"

namespace tilewright::detail::lang {

/// Takes from `offset` a step for each of `rank` axes and for the address. What no step can
/// express stays in the pattern's offset.
AccessPattern split_offset(Indices& indices, IndexId offset, int rank);

/// The pattern of an access of shape `dims`, whose elements are at `offset`. Unit dimensions are
/// dropped: their steps are zero.
AccessPattern emit_pattern(Indices& indices, IndexId offset, const Dims& dims, PatternKind kind);

}  // namespace tilewright::detail::lang
