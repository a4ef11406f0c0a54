// Kernels as a user would write them. They are not in the library, and the compiler was not tuned
// on those in the suite's `unseen` group. One that it is tuned on moves to `other`.
#pragma once

#include <optional>
#include <string>

#include <tilewright/tilewright.hpp>

namespace bench {

/// The kernel for one of suite/problems.py's operations, if `operation` is one.
std::optional<tilewright::AnyKernel> unseen_kernel(const std::string& operation);

}  // namespace bench
