// Getting a file's bytes into memory.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "runtime/files/file_bytes.hpp"

namespace tilewright::detail {

/// Maps a regular file, or reads a pipe or socket to its end.
FileBytes read_file(const std::string& path, Location where);

/// Fills `file` from `source`, which returns how many bytes it gave, and 0 at the end. Memory grows
/// with what arrives, not with what a header claims. A stream that does not begin as a file of
/// tensors does may never end, so only its beginning is read.
void read_stream(FileBytes& file, const std::function<std::size_t(std::span<char>)>& source);

}  // namespace tilewright::detail
