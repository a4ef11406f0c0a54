// What the built-in reductions and scans share with those that have a combiner.
#pragma once

#include "dsl/trace/state.hpp"

namespace tilewright::detail::lang {

/// `axis` counted from the front. Throws unless a reduction or a scan may run along it.
int reducible_axis(const Trace& trace, int axis, int rank);
/// The live elements along `axis`, folded by add, mul, max or min.
InstTile fold_along(Trace& trace, Fn fn, const DataTile& tile, int axis);
/// Every state of such a fold, which starts from `initial` unless that is `none`.
DataTile scan_along(Trace& trace, Fn fn, DataTile tile, InstTile initial, int axis);

}  // namespace tilewright::detail::lang
