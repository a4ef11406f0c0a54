#include "jit/kernel/cache/file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace tilewright::detail {

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

bool make_folders(const std::string& path, unsigned mode) {
  const auto make = [&] { return mkdir(path.c_str(), mode) == 0 || errno == EEXIST; };
  if (make()) return true;
  const std::size_t slash = path.rfind('/');
  return errno == ENOENT && slash != std::string::npos &&
         make_folders(path.substr(0, slash), mode) && make();
}

}  // namespace tilewright::detail
