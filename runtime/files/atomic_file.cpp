#include "runtime/files/atomic_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdio>
#include <system_error>
#include <utility>

#include "runtime/files/file_bytes.hpp"

namespace tilewright::detail {
namespace {

/// With its final slash, or empty.
std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

/// Where a chain of symbolic links ends, whether or not a file is there yet.
std::string follow_links(std::string path) {
  std::array<char, PATH_MAX> buffer{};
  for (int links = 0; links < 40; ++links) {
    const ssize_t length = readlink(path.c_str(), buffer.data(), buffer.size());
    if (length <= 0) break;
    const std::string next(buffer.data(), static_cast<std::size_t>(length));
    path = next.front() == '/' ? next : folder_of(path).append(next);
  }
  return path;
}

/// Short whatever the target's name, which may already be as long as a name can be.
std::string temporary_beside(const std::string& path) {
  return fmt::format("{}.tilewright-{}-{:x}.tmp", folder_of(path), gettid(),
                     std::chrono::steady_clock::now().time_since_epoch().count());
}

}  // namespace

AtomicFile::AtomicFile(std::string path, Location where) : path_(std::move(path)), where_(where) {
  errno = path_.empty() ? ENOENT : EINVAL;
  if (path_.empty() || path_.find('\0') != std::string::npos) fail();
  struct stat old = {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) fail();
  if (exists && !S_ISREG(old.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    // Renaming would get round a file's being read-only, which is not what its owner meant.
    if (exists && faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) != 0) fail();
    target_ = follow_links(path_);
    temporary_ = temporary_beside(target_);
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                       exists ? old.st_mode & 0777 : 0666);
    if (exists && descriptor_ >= 0) fchmod(descriptor_, old.st_mode & 0777);
  }
  if (descriptor_ < 0) fail();
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void AtomicFile::commit() {
  // Without the sync, a crash could leave the new name on a file whose data never arrived.
  if (!temporary_.empty() && fdatasync(descriptor_) != 0 && errno != EINVAL) fail();
  if (close(std::exchange(descriptor_, -1)) != 0) fail();
  if (!temporary_.empty() && std::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

void AtomicFile::fail() const {
  const std::string cause = std::generic_category().message(errno);
  throw Error("bad-file", fmt::format("{}: cannot write it: {}", in_quotes(path_, PATH_MAX), cause),
              where_);
}

void write_file(const std::string& path, std::string_view contents, Location where) {
  AtomicFile file(path, where);
  file.write(contents);
  file.commit();
}

}  // namespace tilewright::detail
