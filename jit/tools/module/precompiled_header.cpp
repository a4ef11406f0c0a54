#include "jit/tools/module/precompiled_header.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <functional>
#include <utility>
#include <vector>

#include "jit/tools/module/process.hpp"

namespace tilewright::detail {
namespace {

namespace fs = std::filesystem;

// Each takes tens of megabytes, so they are counted apart from the cache's small entries.
constexpr std::size_t most_kept = 4;
constexpr std::int64_t least_cap_bytes = 128 << 20;
constexpr const char* name = "precompiled.hpp";

/// It is renamed first, so that no other process sees a part of it.
void remove_whole(const fs::path& folder, const Workspace& workspace) {
  std::error_code ignored;
  const fs::path aside = workspace.path() + "/dropped";
  fs::rename(folder, aside, ignored);
  fs::remove_all(aside, ignored);
}

void keep_most_recent(const fs::path& parent, const Workspace& workspace) {
  std::vector<std::pair<fs::file_time_type, fs::path>> folders;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(parent, ignored))
    folders.emplace_back(entry.last_write_time(ignored), entry.path());
  std::ranges::sort(folders, std::greater());
  for (std::size_t i = most_kept; i < folders.size(); ++i)
    remove_whole(folders[i].second, workspace);
}

void make(const Toolchain& toolchain, const fs::path& folder, const Workspace& workspace,
          Location where) {
  const auto source = std::ranges::find_if(toolchain.headers, [](const std::string& header) {
    return header.ends_with("/tilewright/detail/precompiled.hpp");
  });
  const fs::path made = workspace.path() + "/header";
  if (source == toolchain.headers.end() || !make_private_folder(made)) return;
  // The compiler reads this text only if it passes over the .gch beside it. That is made from the
  // installed header, because Clang looks for its source again, and this folder is about to move.
  if (!(std::ofstream(made / name) << "#include <tilewright/tilewright.hpp>\n" << std::flush))
    return;
  std::vector<std::string> words = toolchain.compile;
  words.insert(words.end(), {"-x", "c++-header", *source, "-o", (made / name).string() + ".gch"});
  if (!run_program(std::move(words), workspace.path(), where).succeeded) return;
  // If another process was first, this fails and theirs is used.
  std::error_code ignored;
  fs::rename(made, folder, ignored);
}

}  // namespace

std::string precompiled_header(const Toolchain& toolchain, const CacheFolder& cache,
                               const Workspace& workspace, Location where) {
  const fs::path parent = cache.path() + "/headers-1";
  if (!workspace.is_in_cache() || cache.cap_bytes() < least_cap_bytes ||
      !make_private_folder(parent)) {
    return "";
  }
  const fs::path folder = parent / toolchain.identity;
  std::error_code error;
  const bool is_new = !fs::exists(folder, error);
  if (is_new) make(toolchain, folder, workspace, where);
  fs::last_write_time(folder, fs::file_time_type::clock::now(), error);
  if (error) return "";
  if (is_new) keep_most_recent(parent, workspace);
  return folder / name;
}

void drop_precompiled_header(const std::string& header, const Workspace& workspace) {
  remove_whole(fs::path(header).parent_path(), workspace);
}

}  // namespace tilewright::detail
