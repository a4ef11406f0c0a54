// Sums along an axis that is too long for one step.
#pragma once

#include "jit/schedule/schedule.hpp"

namespace tilewright::detail {

/// Gives a serial loop to each matmul whose B would not fit the caches, and to each sum down very
/// many rows, whose error would otherwise grow with their number.
void cut_long_sums(Schedule& schedule);

}  // namespace tilewright::detail
