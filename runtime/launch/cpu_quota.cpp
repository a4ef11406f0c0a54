#include "runtime/launch/cpu_quota.hpp"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <locale>
#include <new>
#include <sstream>
#include <vector>

namespace tilewright::detail {
namespace {

namespace fs = std::filesystem;

enum class Version : std::uint8_t { one, two };

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

bool lists_cpu(const std::string& controllers) {
  return std::ranges::count(split(controllers, ','), "cpu") != 0;
}

/// mountinfo writes a space, tab, newline or backslash in a path as `\` and three octal digits.
fs::path unescaped(const std::string& text) {
  std::string path;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\' && at + 3 < text.size()) {
      path += static_cast<char>(std::strtol(text.substr(at + 1, 3).c_str(), nullptr, 8));
      at += 3;
    } else {
      path += text[at];
    }
  }
  return path;
}

/// The process's group in the hierarchy that may hold a quota. Lines are "id:controllers:path".
fs::path group_of(const std::string& process, Version version) {
  std::ifstream file(process + "/cgroup");
  for (std::string id, controllers, path; std::getline(file, id, ':') &&
                                          std::getline(file, controllers, ':') &&
                                          std::getline(file, path);) {
    if (version == Version::two ? id == "0" : lists_cpu(controllers)) return path;
  }
  return {};
}

/// The number that is word `index` of a file, or 0 if there is none, as in "max".
std::int64_t number_in(const fs::path& path, int index) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  std::int64_t number = 0;
  for (int word = 0; word <= index; ++word) file >> number;
  return file ? number : 0;
}

int quota_in(const fs::path& folder, Version version) {
  const bool two = version == Version::two;
  const std::int64_t time = number_in(folder / (two ? "cpu.max" : "cpu.cfs_quota_us"), 0);
  const std::int64_t period =
      two ? number_in(folder / "cpu.max", 1) : number_in(folder / "cpu.cfs_period_us", 0);
  if (time <= 0 || period <= 0) return INT_MAX;
  return static_cast<int>(std::min<std::int64_t>(((time - 1) / period) + 1, INT_MAX));
}

/// The tightest quota that one line of mountinfo leads to.
int quota_under(const std::string& process, const std::string& mount) {
  // The fourth field is the group that is mounted, and the fifth is where. The last three are the
  // file system's type, its source and its options.
  const std::vector<std::string> fields = split(mount, ' ');
  if (fields.size() < 10) return INT_MAX;
  const std::string& type = fields[fields.size() - 3];
  if (type != "cgroup2" && !(type == "cgroup" && lists_cpu(fields.back()))) return INT_MAX;
  const Version version = type == "cgroup2" ? Version::two : Version::one;

  const fs::path below = group_of(process, version).lexically_relative(unescaped(fields[3]));
  if (below.empty() || *below.begin() == "..") return INT_MAX;
  fs::path folder = unescaped(fields[4]);
  int quota = quota_in(folder, version);
  for (const fs::path& name : below) quota = std::min(quota, quota_in(folder /= name, version));
  return quota;
}

}  // namespace

std::optional<int> read_cpu_quota(const std::string& process) {
  int quota = INT_MAX;
  std::ifstream mounts(process + "/mountinfo");
  for (std::string mount; std::getline(mounts, mount);) {
    quota = std::min(quota, quota_under(process, mount));
  }
  return quota == INT_MAX ? std::nullopt : std::optional(quota);
}

int cpu_quota() noexcept {
  try {
    static const int quota = read_cpu_quota("/proc/self").value_or(INT_MAX);
    return quota;
  } catch (const std::bad_alloc&) {
    return 1;  // The next call reads it again.
  }
}

}  // namespace tilewright::detail
