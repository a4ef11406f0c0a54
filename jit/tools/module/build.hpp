// From C++ to the bytes of a module, by way of the cache.
#pragma once

#include <string>

#include <tilewright/error.hpp>

namespace tilewright::detail {

/// A whole module is held in memory, and no source or module may be larger than this.
constexpr std::size_t max_module_bytes = 256 << 20;

/// `text` is what was read from `path`.
std::string build_file(const std::string& path, const std::string& text, Location where);
/// Builds source that has no file. Its `#include "..."` starts from the current folder.
std::string build_text(const std::string& text, Location where);

}  // namespace tilewright::detail
