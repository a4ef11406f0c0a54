// A folder of files with a cap on its size, which any number of processes may use at once.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace tilewright::detail {

/// Nothing here waits for a lock or reports a failure.
class CacheFolder {
 public:
  CacheFolder(std::string path, std::int64_t cap_bytes)
      : path_(std::move(path)), cap_bytes_(cap_bytes) {}

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::int64_t cap_bytes() const { return cap_bytes_; }

  /// Empty if there is no such entry, or if another user could have written it.
  [[nodiscard]] std::string read(const std::string& name) const;
  /// Replaces an entry in one step, and drops those least recently used to stay under the cap.
  void write(const std::string& name, std::string_view contents) const;

 private:
  [[nodiscard]] bool reserve(std::int64_t blocks) const;
  /// Returns the blocks that are left.
  [[nodiscard]] std::int64_t trim_to(std::int64_t blocks) const;

  std::string path_;
  std::int64_t cap_bytes_;
};

}  // namespace tilewright::detail
