// Padded views. An edge that repeats elements is only a function of the index, which is the index
// itself in the interior. A constant one becomes the mask and the fill of the load.
#pragma once

#include "dsl/trace/view.hpp"

namespace tilewright::detail::lang {

/// `read_view` for a view of shape `dims` that has constant edges.
DataTile read_padded(Trace& trace, View view, Dims dims, const DataTile& mask,
                     const DataTile& fill);

}  // namespace tilewright::detail::lang
