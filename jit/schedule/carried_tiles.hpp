// A tile that an inner loop carries is gone over again and again. So the parallel loops around it
// take tiles that fit the registers or, failing that, the first-level cache.
#pragma once

#include "jit/schedule/schedule.hpp"

namespace tilewright::detail {

/// `nest` is parallel loops, outermost first. It gains one if the columns need a loop to be cut.
void fit_carried_tiles(Schedule& schedule, const std::vector<std::vector<NodeId>>& users,
                       std::vector<LoopId>& nest);

}  // namespace tilewright::detail
