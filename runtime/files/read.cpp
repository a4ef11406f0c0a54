#include "runtime/files/read.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "runtime/files/descriptor.hpp"
#include "runtime/files/formats.hpp"
#include "runtime/files/mapping.hpp"
#include "runtime/memory/host_block.hpp"

namespace tilewright::detail {
namespace {

FileDescriptor open_to_read(const FileBytes& file) {
  struct stat status = {};
  if (stat(file.path.c_str(), &status) != 0) file.reject_with_errno("open");
  if (S_ISDIR(status.st_mode)) file.reject("it is a directory");
  if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
    file.reject("it is a device, not a file or a pipe");
  // A socket cannot be opened again, and opening a named pipe waits for a writer that may be gone.
  const int own = S_ISREG(status.st_mode) ? -1 : follow_links(file.path).own;
  FileDescriptor descriptor(own >= 0 ? fcntl(own, F_DUPFD_CLOEXEC, 0)
                                     : open(file.path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!descriptor.is_open()) file.reject_with_errno("open");
  return descriptor;
}

std::size_t read_some(const FileBytes& file, int descriptor, std::span<char> space) {
  while (true) {
    const ssize_t count = read(descriptor, space.data(), space.size());
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EINTR && errno != EAGAIN) file.reject_with_errno("read");
    pollfd readable = {descriptor, POLLIN, 0};
    poll(&readable, 1, -1);
  }
}

struct Free {
  void operator()(char* memory) const { std::free(memory); }
};

/// `realloc` moves the pages of a large block without copying them.
void resize(std::unique_ptr<char, Free>& memory, std::size_t size, Location where) {
  char* old = memory.release();
  auto* moved = static_cast<char*>(std::realloc(old, size));
  memory.reset(moved != nullptr ? moved : old);
  if (moved == nullptr) throw_out_of_memory(size, where);
}

}  // namespace

FileBytes read_file(const std::string& path, Location where) {
  FileBytes file = {{}, nullptr, path, where};
  if (path.find('\0') != std::string::npos) file.reject("a path cannot hold a zero byte");
  const FileDescriptor descriptor = open_to_read(file);
  struct stat status = {};
  if (fstat(descriptor.number(), &status) != 0) file.reject_with_errno("read");
  if (!S_ISREG(status.st_mode)) {
    read_stream(file,
                [&](std::span<char> space) { return read_some(file, descriptor.number(), space); });
    return file;
  }
  if (status.st_size == 0) file.reject("it is empty");
  file.owner = map_whole(descriptor.number(), status);
  if (file.owner == nullptr) file.reject_with_errno("map");
  file.bytes = {static_cast<const char*>(file.owner.get()),
                static_cast<std::size_t>(status.st_size)};
  return file;
}

void read_stream(FileBytes& file, const std::function<std::size_t(std::span<char>)>& source) {
  std::unique_ptr<char, Free> memory;
  std::size_t size = 0;
  std::size_t capacity = 0;
  while (true) {
    if (size == capacity) {
      if (size > 0 && !may_be_long({memory.get(), size})) break;
      capacity = std::max<std::size_t>(capacity + (capacity / 2), 4096);
      resize(memory, capacity, file.where);
    }
    const std::size_t count = source({memory.get() + size, capacity - size});
    if (count == 0) break;
    size += count;
  }
  if (size == 0) file.reject("it is empty");
  resize(memory, size, file.where);
  file.bytes = {memory.get(), size};
  file.owner = std::move(memory);
}

}  // namespace tilewright::detail
