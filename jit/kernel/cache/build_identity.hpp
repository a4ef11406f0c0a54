// Tells one build of the compiler from another.
#pragma once

#include <optional>

#include "jit/kernel/cache/key.hpp"

namespace tilewright::detail {

/// A hash of the ELF build ids of Tilewright's libraries and of LLVM, which any change of version
/// or of source alters. Nothing if one of them has no id.
std::optional<Key> build_identity();

}  // namespace tilewright::detail
