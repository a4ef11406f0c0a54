// Running compiled code.
#pragma once

#include <cstdint>

#include <tilewright/tensor.hpp>
#include <tilewright/translation.hpp>

#include "runtime/launch/abi.hpp"
#include "runtime/memory/device.hpp"
#include "runtime/tensor/overlap.hpp"

namespace tilewright::detail {

struct LaunchResult {
  Fault fault;           ///< Its kind is `none` if the kernel ran to its end.
  WindowCounts windows;  ///< Over all workers. Hits are complete only for code compiled to count.
};

/// How many workers a `threads` option means here: 0 is all that the caller's oneTBB arena has,
/// and a larger number than that is cut down to it.
int worker_count(int threads) noexcept;

/// Runs `entry` on this thread, and its grids on up to `worker_count(threads)` workers. Once warm
/// it allocates nothing. Throws only "out-of-memory", before anything has run.
LaunchResult launch(Entry entry, const Footprint& footprint, const std::int64_t* arguments,
                    int threads, Location where = std::source_location::current());

/// Writes the `tensor_slots(rank)` argument slots of `tensor`, and returns the slot after them.
std::int64_t* write_slots(const Tensor& tensor, std::int64_t* slots) noexcept;

}  // namespace tilewright::detail
