// Reading and writing through views.
#pragma once

#include <optional>

#include "dsl/trace/view.hpp"

namespace tilewright::detail::lang {

/// The access to a view of a buffer. Until `finish`, its pattern has the whole offset and no steps.
MemrefTileND access_of(const View& view, const Dims& dims);

/// `mask` and `fill` may be absent: their value is then `none`.
DataTile read_view(Trace& trace, View view, const DataTile& mask = {}, const DataTile& fill = {});
void write_view(Trace& trace, View view, const DataTile& value, InstTile mask,
                std::optional<Fn> atomic);
/// The view, if it can be an operand.
View readable(Trace& trace, const ViewHandle& handle);

}  // namespace tilewright::detail::lang
