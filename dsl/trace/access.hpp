// Reading and writing through views.
#pragma once

#include <optional>

#include "dsl/trace/view.hpp"

namespace tilewright::detail::lang {

/// The access to a view of a buffer. Until `finish`, its pattern has the whole offset and no steps.
MemrefTileND access_of(const View& view, const Dims& dims);

/// An indirect view's address tile, with its axes where the access has them.
InstTile address_of(Trace& trace, const View& view);

/// The buffer that an access here reaches: inside a `parallel_for`, that is the iteration's own
/// copy of an outer tensor which is marked as not shared.
BufferId buffer_here(Trace& trace, BufferId buffer);

/// `mask` and `fill` may be absent: their value is then `none`.
DataTile read_view(Trace& trace, View view, const DataTile& mask = {}, const DataTile& fill = {});
/// Reads a view that stands as an operand, which must be direct and on chip.
DataTile read_operand(Trace& trace, const ViewHandle& view);
void write_view(Trace& trace, View view, const DataTile& value, InstTile mask,
                std::optional<Fn> atomic);

}  // namespace tilewright::detail::lang
