// Writing a file whole or not at all.
#pragma once

#include <string>
#include <string_view>

#include <tilewright/error.hpp>

namespace tilewright::detail {

/// Gathers bytes in a temporary file beside `path`, which only `commit` replaces. It follows a
/// symbolic link and keeps the old file's permissions. Failures throw "bad-file".
class AtomicFile {
 public:
  AtomicFile(std::string path, Location where);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::string target_;
  std::string temporary_;  ///< Empty for a pipe or device, which cannot be replaced.
  Location where_;
  int descriptor_ = -1;
};

/// Replaces the file at `path` with `contents`.
void write_file(const std::string& path, std::string_view contents,
                Location where = std::source_location::current());

}  // namespace tilewright::detail
