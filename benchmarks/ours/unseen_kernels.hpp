// Kernels as a user would write them. They are not in the library, and apart from
// standardise_columns the compiler was not tuned on them.
#pragma once

#include <optional>
#include <string>

#include <tilewright/tilewright.hpp>

namespace bench {

/// The kernel for one of suite/problems.py's operations, if `operation` is one.
std::optional<tilewright::AnyKernel> unseen_kernel(const std::string& operation);

}  // namespace bench
