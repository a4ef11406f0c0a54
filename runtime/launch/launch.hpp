// Running compiled code.
#pragma once

#include <cstdint>

#include <tilewright/tensor.hpp>
#include <tilewright/translation.hpp>

#include "runtime/launch/abi.hpp"
#include "runtime/memory/device.hpp"
#include "runtime/tensor/overlap.hpp"
#include "runtime/tensor/storage.hpp"

namespace tilewright::detail {

/// What each worker's window table holds when a launch starts.
enum class Windows : std::uint8_t {
  kept,  ///< What its last launch left, unless some memory has been unmapped since.
  /// The same, where every tensor is borrowed. Those count as one piece on any device.
  borrowed,
  counted,  ///< Nothing, so that the counts do not depend on what ran before.
};

struct LaunchResult {
  Fault fault;  ///< Its kind is `none` if the kernel ran to its end.
  WindowCounts
      windows;  ///< Over all workers, if counted. Only code compiled to count adds its hits.
};

/// How many workers a `threads` option means here: 0 is all that the caller's oneTBB arena, any
/// `global_control` and the CPU quota allow, and a larger number is cut down to that.
int worker_count(int threads) noexcept;

/// Runs `entry` on this thread, and its grids on up to `worker_count(threads)` workers. Once warm
/// it allocates nothing. Throws only "out-of-memory", before anything has run.
LaunchResult launch(Entry entry, const Footprint& footprint, const std::int64_t* arguments,
                    int threads, Windows windows = Windows::kept,
                    Location where = std::source_location::current());

/// Writes the `tensor_slots(rank)` argument slots of `tensor`, and returns the slot after them.
inline std::int64_t* write_slots(const Tensor& tensor, std::int64_t* slots) noexcept {
  const int rank = tensor.rank();
  slots[address_slot] = static_cast<std::int64_t>(TensorInternals::address(tensor));
  slots[panels_slot] = static_cast<std::int64_t>(TensorInternals::panels(tensor));
  for (int dim = 0; dim < rank; ++dim) {
    slots[size_slot(dim)] = tensor.shape()[static_cast<std::size_t>(dim)];
    slots[stride_slot(rank, dim)] = tensor.strides()[static_cast<std::size_t>(dim)];
  }
  return slots + tensor_slots(rank);
}

}  // namespace tilewright::detail
