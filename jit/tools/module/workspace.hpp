// A folder for one run of the compiler.
#pragma once

#include <optional>
#include <string>

#include <tilewright/error.hpp>

#include "jit/kernel/cache/folder.hpp"

namespace tilewright::detail {

/// Removed with the object. It is in the cache if it can be, so that what is made in it can be
/// renamed into place, and a later build can clear away one whose process was killed.
class Workspace {
 public:
  /// Throws "bad-file" if there is nowhere to write.
  Workspace(const std::optional<CacheFolder>& cache, Location where);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool is_in_cache() const { return is_in_cache_; }

 private:
  std::string path_;
  bool is_in_cache_ = false;
};

/// Makes the folder if need be. False unless it is this user's, and nobody else can write in it.
bool make_private_folder(const std::string& path);

}  // namespace tilewright::detail
