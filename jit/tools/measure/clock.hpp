// Wall-clock time in seconds.
#pragma once

#include <chrono>

namespace tilewright::detail {

/// Seconds since some fixed moment.
inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace tilewright::detail
