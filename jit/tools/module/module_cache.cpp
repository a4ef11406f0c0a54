// An entry is a line with the checksum of the rest, a line "HASH PATH" for each included file, an
// empty line, and the module.
#include "jit/tools/module/module_cache.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <utility>

#include "jit/kernel/debug/source.hpp"
#include "jit/tools/tune/text_file.hpp"

namespace tilewright::detail {
namespace {

std::string entry_name(const Key& key) { return "module-1-" + hex_of(key); }

/// Empty if the file cannot be read.
std::string line_for(const std::string& path) {
  const TextFile file = read_text_file(path);
  return file.error ? "" : fmt::format("{} {}", hex_of(hash(file.text)), path);
}

bool is_older(const std::string& path, const timespec& time) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 &&
         std::pair(status.st_ctim.tv_sec, status.st_ctim.tv_nsec) <
             std::pair(time.tv_sec, time.tv_nsec);
}

}  // namespace

std::vector<std::string> parse_dependencies(std::string_view rule) {
  std::vector<std::string> paths(1);
  rule.remove_prefix(rule.find(':') + 1);
  while (!rule.empty()) {
    const bool is_escape = rule.starts_with("\\ ") || rule.starts_with("\\\t") ||
                           rule.starts_with("\\#") || rule.starts_with("$$");
    if (is_escape || rule.starts_with("\\\n")) rule.remove_prefix(1);
    if (is_escape || (rule[0] != ' ' && rule[0] != '\n')) {
      paths.back() += rule[0];
    } else {
      paths.emplace_back();
    }
    rule.remove_prefix(1);
  }
  std::erase(paths, "");
  return paths;
}

std::optional<std::string> find_module(const CacheFolder& cache, const Key& key) {
  const std::string entry = cache.read(entry_name(key));
  std::string_view rest = entry;
  const std::string_view checksum = take_line(rest);
  if (checksum != hex_of(hash(rest))) return std::nullopt;
  for (std::string_view line = take_line(rest); !line.empty(); line = take_line(rest)) {
    if (line != line_for(std::string(line.substr(line.find(' ') + 1)))) return std::nullopt;
  }
  return std::string(rest);
}

void save_module(const CacheFolder& cache, const Key& key, std::string_view image,
                 const std::vector<std::string>& included, const timespec& started) {
  std::string contents;
  for (const std::string& path : included) {
    const std::string line = line_for(path);
    if (line.empty() || !is_older(path, started)) return;
    contents += line + '\n';
  }
  contents.append("\n").append(image);
  cache.write(entry_name(key), fmt::format("{}\n{}", hex_of(hash(contents)), contents));
}

}  // namespace tilewright::detail
