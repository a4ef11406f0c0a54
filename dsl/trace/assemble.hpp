// Values that are put together from pieces, in a temporary buffer.
//
// A view could do the same with a division or a choice for each element. But a piece's place in the
// whole is affine, so writing the pieces and reading the whole moves full vectors both times.
#pragma once

#include <vector>

#include "dsl/trace/state.hpp"

namespace tilewright::detail::lang {

struct Piece {
  InstTile value = none;  ///< It broadcasts to `dims`.
  Dims dims;
  std::vector<IndexId> indices;  ///< Where each element goes in the whole.
};

/// A piece whose elements all stay where they are.
Piece in_place(Trace& trace, InstTile value, const Dims& dims);
/// The value of shape `dims`. The pieces have one type, and give each live element exactly once.
InstTile assemble(Trace& trace, const Dims& dims, const std::vector<Piece>& pieces);

}  // namespace tilewright::detail::lang
