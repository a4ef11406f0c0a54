// What holds whenever the compiler runs: for a call, a dump or an export.
#pragma once

#include <exception>
#include <new>
#include <string>

#include <tilewright/error.hpp>

#include "runtime/launch/cpu.hpp"

namespace tilewright::detail {

/// Returns `work()`. It runs in the default floating-point mode, since constants that go into
/// shared code must not depend on the caller's, and a failed allocation is blamed on `call`.
template <class Work>
auto compiling(const std::string& kernel, Location call, const Work& work) {
  // Made now, while there is memory for it.
  const std::exception_ptr failure = std::make_exception_ptr(
      Error("out-of-memory",
            "compiling kernel '" + kernel +
                "' needs more memory or mappings than the system gives. Drop kernels and tensors "
                "that are no longer used, or unroll less",
            call));
  try {
    const DefaultFloatMode mode;
    return work();
  } catch (const std::bad_alloc&) {
    std::rethrow_exception(failure);
  }
}

}  // namespace tilewright::detail
