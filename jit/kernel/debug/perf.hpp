// Shows JIT code to Linux's perf.
#pragma once

#include <memory>

#include "jit/kernel/code.hpp"

namespace tilewright::detail {

/// Writes names to /tmp/perf-PID.map, and names, code and lines to jit-PID.dump in the temporary
/// folder. Keeps `code` for good, since the map cannot say that an address has been used again.
void register_with_perf(const Object& object, const std::shared_ptr<const Code>& code);

}  // namespace tilewright::detail
