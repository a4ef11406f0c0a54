// Running one plain C++ operator on several cores.
#pragma once

#include <functional>
#include <source_location>

#include <tilewright/translation.hpp>

namespace tilewright {

/// How many cores the device has.
inline constexpr int device_cores = 8;

/// One core of a launch.
struct Core {
  int id = 0;     ///< From 0 to `count` - 1.
  int count = 1;  ///< The cores in the launch.
  /// The core's own table, which every Q7Ptr uses while the operator runs.
  const TranslationContext* context = nullptr;
};

/// Calls `op` once for each of `cores` cores (1 to 1024), and waits. Each has its own windows, SBUF
/// and TCM; they share the HBM scratch. Cores take turns on the caller's oneTBB arena, so none may
/// wait for another. The first exception is rethrown. Returns the cores' window counts together.
WindowCounts launch_spmd(int cores, const std::function<void(const Core&)>& op,
                         std::source_location where = std::source_location::current());

}  // namespace tilewright
