#include "runtime/files/file_bytes.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <climits>
#include <cstring>
#include <system_error>

#include "runtime/tensor/layout.hpp"

namespace tilewright::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Closer {
  void operator()(const int* descriptor) const { close(*descriptor); }
};

[[noreturn]] void reject_with_errno(const FileBytes& file, std::string_view action) {
  file.reject(fmt::format("cannot {} it: {}", action, std::generic_category().message(errno)));
}

}  // namespace

void FileBytes::reject(std::string_view cause) const {
  throw Error("bad-file", fmt::format("{}: {}", in_quotes(path, PATH_MAX), cause), where);
}

std::uint64_t FileBytes::integer(std::size_t offset, std::size_t size) const {
  if (bytes.size() < offset + size) {
    reject(fmt::format("truncated: it ends after {} bytes, before its header", bytes.size()));
  }
  std::uint64_t value = 0;
  std::memcpy(&value, &bytes[offset], size);
  return value;
}

std::string_view FileBytes::header(std::size_t offset, std::uint64_t size) const {
  if (size > max_header_bytes) {
    reject(fmt::format("the header claims {} bytes, over the limit of 100 MB", size));
  }
  if (size > bytes.size() - offset) {
    reject(fmt::format("truncated: the header claims {} bytes, but only {} follow", size,
                       bytes.size() - offset));
  }
  return bytes.substr(offset, size);
}

std::uint64_t FileBytes::tensor_bytes(std::string_view name, DType type,
                                      const IntList& shape) const {
  if (entries_given(shape) > IntList::capacity) {
    reject(fmt::format("{} has {} dimensions, over the limit of {}", name, entries_given(shape),
                       IntList::capacity));
  }
  const auto size = dense_bytes(type, shape);
  if (!size)
    reject(fmt::format("the size of {} overflows: its shape is {}", name, to_string(shape)));
  return *size;
}

Tensor FileBytes::tensor(std::uint64_t offset, DType type, const IntList& shape) const {
  return borrow_memory({bytes.data() + offset, type, true, owner}, shape, nullptr, where);
}

FileBytes map_file(const std::string& path, Location where) {
  FileBytes file = {{}, nullptr, path, where};
  if (path.find('\0') != std::string::npos) file.reject("a path cannot hold a zero byte");
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) reject_with_errno(file, "open");
  const std::unique_ptr<const int, Closer> closer(&descriptor);

  struct stat status = {};
  if (fstat(descriptor, &status) != 0) reject_with_errno(file, "read");
  if (S_ISDIR(status.st_mode)) file.reject("it is a directory");
  if (!S_ISREG(status.st_mode)) file.reject("it is not a regular file, so it cannot be mapped");
  if (status.st_size == 0) file.reject("it is empty");

  const auto size = static_cast<std::size_t>(status.st_size);
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (start == MAP_FAILED) reject_with_errno(file, "map");
  file.owner = std::shared_ptr<void>(start, [size](void* memory) { munmap(memory, size); });
  file.bytes = {static_cast<const char*>(start), size};
  return file;
}

std::string in_quotes(std::string_view text, std::size_t most) {
  std::string result = "'";
  for (const char letter : text.substr(0, most)) {
    const auto code = static_cast<unsigned char>(letter);
    result += code < 0x20 || code == 0x7F ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return result + (text.size() > most ? "...'" : "'");
}

}  // namespace tilewright::detail
