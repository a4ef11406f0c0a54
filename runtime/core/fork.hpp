// The runtime's process-wide locks. A child has only the thread that forked, so a lock that another
// thread held would stay locked for ever. `fork` therefore waits for each of these.
#pragma once

#include <cstdint>
#include <mutex>

namespace tilewright::detail {

/// A thread that holds one may take only those after it.
enum class ProcessLock : std::uint8_t {
  heap,
  mapped_files,
  idle_launches,
  addresses,
  spare_blocks
};

std::mutex& mutex_for(ProcessLock lock) noexcept;

}  // namespace tilewright::detail
