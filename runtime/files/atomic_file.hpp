// Writing a file whole or not at all.
#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

#include <tilewright/error.hpp>

#include "runtime/files/descriptor.hpp"

namespace tilewright::detail {

/// Gathers bytes in a temporary file, and only `commit` changes `path`. It follows a symbolic link
/// and keeps the old file's owner, permissions and extended attributes. Failures throw "bad-file".
///
/// The temporary file is renamed over the old one. Where that would lose the owner, or leave behind
/// a descriptor that `path` names, it is copied into the old one, once there is room. A pipe, a
/// device or an output stream of the process gets each byte at once.
class AtomicFile {
 public:
  AtomicFile(std::string path, Location where);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::string_view bytes);
  void commit();

 private:
  void write_through(const LinkEnd& end, const struct stat& old);
  void replace(const std::string& target, const struct stat* old);
  void copy_in_place();
  /// Takes the result of a call that gives a descriptor.
  [[nodiscard]] FileDescriptor opened(int number) const;
  [[noreturn]] void fail() const;

  /// A file that is removed with the object, unless the name has been cleared.
  struct Temporary {
    std::string name;
    ~Temporary();
  };

  std::string path_;
  Location where_;
  FileDescriptor output_;  ///< What `write` writes to.
  Temporary temporary_;    ///< The name of `output_`, if `commit` renames it to `target_`.
  std::string target_;
  FileDescriptor in_place_;  ///< Open if `commit` copies `output_` into it.
};

/// Replaces the file at `path` with `contents`.
void write_file(const std::string& path, std::string_view contents,
                Location where = std::source_location::current());

}  // namespace tilewright::detail
