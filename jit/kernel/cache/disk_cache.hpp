// Keeps objects between runs. Whatever goes wrong here is a miss, never an error.
#pragma once

#include <optional>

#include "jit/kernel/cache/folder.hpp"
#include "jit/kernel/cache/key.hpp"
#include "jit/kernel/code.hpp"

namespace tilewright::detail {

/// The folder that the environment names. Nothing if the cache is off.
std::optional<CacheFolder> chosen_cache_folder();

std::optional<Object> read_from_disk(const Key& key);
/// False if the cache is off.
bool write_to_disk(const Key& key, const Object& object);

}  // namespace tilewright::detail
