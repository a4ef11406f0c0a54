// Kernels in pairs: one written with a general construct, and one with what it must keep up with.
#pragma once

#include <optional>
#include <string>

#include <tilewright/tilewright.hpp>

namespace bench {

/// The kernel for an operation and one of the variants that suite/rows.py names, if there is one.
std::optional<tilewright::AnyKernel> language_kernel(const std::string& operation,
                                                     const std::string& variant);

}  // namespace bench
