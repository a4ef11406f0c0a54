// Built modules on disk, each with the files that went into it. Any fault here is a miss.
#pragma once

#include <ctime>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jit/kernel/cache/folder.hpp"
#include "jit/kernel/cache/key.hpp"

namespace tilewright::detail {

/// The files that a rule for make, as `-MD` writes it, depends on.
std::vector<std::string> parse_dependencies(std::string_view rule);

/// The module saved under `key`, if every file that it included still has the same contents.
std::optional<std::string> find_module(const CacheFolder& cache, const Key& key);
/// Saves nothing if one of `included` has changed since the build `started`, since the module may
/// then hold either version.
void save_module(const CacheFolder& cache, const Key& key, std::string_view image,
                 const std::vector<std::string>& included, const timespec& started);

}  // namespace tilewright::detail
