#include "runtime/files/descriptor.hpp"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <array>
#include <charconv>
#include <climits>

namespace tilewright::detail {
namespace {

bool is_in_proc(const std::string& path) {
  struct statfs system = {};
  return statfs((folder_of(path) + ".").c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

int own_descriptor(const std::string& link) {
  int number = -1;
  std::from_chars(link.data() + folder_of(link).size(), link.data() + link.size(), number);
  struct stat named = {};
  struct stat own = {};
  const bool same = stat(link.c_str(), &named) == 0 && fstat(number, &own) == 0 &&
                    named.st_dev == own.st_dev && named.st_ino == own.st_ino;
  return same ? number : -1;
}

}  // namespace

LinkEnd follow_links(std::string path) {
  std::array<char, PATH_MAX> buffer{};
  for (int links = 0; links < 40; ++links) {
    const ssize_t length = readlink(path.c_str(), buffer.data(), buffer.size());
    if (length <= 0) break;
    if (is_in_proc(path)) return {path, true, own_descriptor(path)};
    const std::string next(buffer.data(), static_cast<std::size_t>(length));
    path = next.front() == '/' ? next : folder_of(path).append(next);
  }
  return {path};
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

}  // namespace tilewright::detail
