// <tilewright/tilewright.hpp>, parsed once for each toolchain and kept in the cache.
#pragma once

#include <string>

#include "jit/kernel/cache/folder.hpp"
#include "jit/tools/module/toolchain.hpp"
#include "jit/tools/module/workspace.hpp"

namespace tilewright::detail {

/// The header to give to `-include`, which is made if need be. Empty if it cannot be kept.
std::string precompiled_header(const Toolchain& toolchain, const CacheFolder& cache,
                               const Workspace& workspace, Location where);
/// Drops one that the compiler could not use, so that the next build makes it again.
void drop_precompiled_header(const std::string& header, const Workspace& workspace);

}  // namespace tilewright::detail
