// Open files, and the paths such as /dev/fd/3 that stand for them.
#pragma once

#include <unistd.h>

#include <string>
#include <utility>

namespace tilewright::detail {

/// Owns a file descriptor, or none if its number is negative.
class FileDescriptor {
 public:
  explicit FileDescriptor(int number = -1) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor() { close(); }

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] bool is_open() const { return number_ >= 0; }
  /// False if it fails, which is how some file systems report a failed write.
  bool close() { return !is_open() || ::close(std::exchange(number_, -1)) == 0; }

 private:
  int number_;
};

/// Where a chain of symbolic links ends, whether or not a file is there yet.
struct LinkEnd {
  std::string path;
  /// `path` is a link in /proc. Its text only describes an open file, and may name another or none.
  bool is_descriptor = false;
  int own = -1;  ///< The descriptor's number, if this process has the file open under it.
};

LinkEnd follow_links(std::string path);

/// With its final slash, or empty.
std::string folder_of(const std::string& path);

}  // namespace tilewright::detail
