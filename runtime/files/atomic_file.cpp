#include "runtime/files/atomic_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/limits.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdio>
#include <cstring>
#include <system_error>
#include <utility>

#include "runtime/files/file_bytes.hpp"
#include "runtime/files/mapping.hpp"

namespace tilewright::detail {
namespace {

/// Short whatever the target's name, which may already be as long as a name can be.
std::string temporary_beside(const std::string& path) {
  return fmt::format("{}.tilewright-{}-{:x}.tmp", folder_of(path), gettid(),
                     std::chrono::steady_clock::now().time_since_epoch().count());
}

/// Access control lists are among these. One that the writer may not set is left out.
void copy_attributes(const std::string& from, int to) {
  std::string names(XATTR_LIST_MAX, '\0');
  std::string value(XATTR_SIZE_MAX, '\0');
  const ssize_t length = listxattr(from.c_str(), names.data(), names.size());
  for (const char* name = names.data(); name - names.data() < length;
       name += std::strlen(name) + 1) {
    const ssize_t size = getxattr(from.c_str(), name, value.data(), value.size());
    if (size >= 0) fsetxattr(to, name, value.data(), static_cast<std::size_t>(size), 0);
  }
}

bool give_owner(int descriptor, const struct stat& old) {
  struct stat now = {};
  // Some file systems refuse every change of owner, even one that changes nothing.
  return (fstat(descriptor, &now) == 0 && now.st_uid == old.st_uid && now.st_gid == old.st_gid) ||
         fchown(descriptor, old.st_uid, old.st_gid) == 0;
}

}  // namespace

AtomicFile::AtomicFile(std::string path, Location where) : path_(std::move(path)), where_(where) {
  errno = path_.empty() ? ENOENT : EINVAL;
  if (path_.empty() || path_.find('\0') != std::string::npos) fail();
  struct stat old = {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) fail();
  const LinkEnd end = follow_links(path_);
  if (exists && (end.is_descriptor || !S_ISREG(old.st_mode))) {
    write_through(end, old);
  } else {
    replace(end.path, exists ? &old : nullptr);
  }
}

AtomicFile::Temporary::~Temporary() {
  if (!name.empty()) unlink(name.c_str());
}

void AtomicFile::write_through(const LinkEnd& end, const struct stat& old) {
  // Opening a file again would start at its beginning, over what the stream has had or will have.
  const bool is_stream = end.own == STDOUT_FILENO || end.own == STDERR_FILENO ||
                         (end.own >= 0 && (fcntl(end.own, F_GETFL) & O_APPEND) != 0);
  if (S_ISREG(old.st_mode) ? is_stream : S_ISSOCK(old.st_mode) && end.own >= 0) {
    output_ = opened(fcntl(end.own, F_DUPFD_CLOEXEC, 0));
    if (!detach_mappings(old)) fail();
  } else if (S_ISREG(old.st_mode)) {
    in_place_ = opened(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
    output_ = opened(memfd_create("tilewright", MFD_CLOEXEC));
  } else {
    output_ = opened(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  }
}

void AtomicFile::replace(const std::string& target, const struct stat* old) {
  // Renaming would get round a file's being read-only, which is not what its owner meant.
  if (old != nullptr && faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) != 0) fail();
  target_ = target;
  std::string name = temporary_beside(target);
  output_ = opened(
      open(name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, old != nullptr ? 0600 : 0666));
  temporary_.name = std::move(name);
  if (old == nullptr) return;
  if (give_owner(output_.number(), *old)) {
    copy_attributes(target, output_.number());
    fchmod(output_.number(), old->st_mode & 0777);
  } else {
    in_place_ = opened(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  }
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(output_.number(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void AtomicFile::commit() {
  if (in_place_.is_open()) {
    copy_in_place();
    return;
  }
  const bool renames = !temporary_.name.empty();
  // Without the sync, a crash could leave the new name on a file whose data never arrived.
  if (renames && fdatasync(output_.number()) != 0 && errno != EINVAL) fail();
  if (!output_.close()) fail();
  if (renames && std::rename(temporary_.name.c_str(), target_.c_str()) != 0) fail();
  temporary_.name.clear();
}

void AtomicFile::copy_in_place() {
  const int file = in_place_.number();
  const off_t size = lseek(output_.number(), 0, SEEK_CUR);
  struct stat old = {};
  if (size < 0 || fstat(file, &old) != 0 || !detach_mappings(old)) fail();
  // A full disk is found here, while the old contents are whole.
  if (size > 0 && fallocate(file, FALLOC_FL_KEEP_SIZE, 0, size) != 0 && errno != EOPNOTSUPP) fail();
  for (off_t done = 0; done < size;) {
    errno = EIO;
    const auto left = static_cast<std::size_t>(size - done);
    if (sendfile(file, output_.number(), &done, left) <= 0 && errno != EINTR) fail();
  }
  if (ftruncate(file, size) != 0 || !in_place_.close()) fail();
}

FileDescriptor AtomicFile::opened(int number) const {
  if (number < 0) fail();
  return FileDescriptor(number);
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
