// The files that this process has mapped as tensors.
#pragma once

#include <sys/stat.h>

#include <memory>

namespace tilewright::detail {

/// Maps the whole of an open file, read-only. Null, with `errno` set, if that fails.
std::shared_ptr<const void> map_whole(int descriptor, const struct stat& file);

/// Drops the resident pages of the mapping at `start`, which come back from the file when they are
/// next read. Does nothing for memory that is no longer, or never was, a file's.
void release_mapped_pages(const void* start);

/// Puts a copy in the place of each mapping of `file`, so that its tensors keep their values when
/// it is overwritten. False, with `errno` set, if there is no memory for one.
bool detach_mappings(const struct stat& file);

}  // namespace tilewright::detail
