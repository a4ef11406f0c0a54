#include "jit/tools/module/workspace.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <filesystem>

#include "jit/kernel/cache/file.hpp"
#include "jit/kernel/environment.hpp"

namespace tilewright::detail {
namespace {

namespace fs = std::filesystem;

void remove_abandoned(const std::string& parent) {
  const auto too_old = fs::file_time_type::clock::now() - std::chrono::hours(1);
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(parent, error)) {
    if (entry.last_write_time(error) < too_old && !error) fs::remove_all(entry, error);
  }
}

}  // namespace

bool make_private_folder(const std::string& path) {
  struct stat status{};
  return make_folders(path, S_IRWXU) && stat(path.c_str(), &status) == 0 &&
         status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

Workspace::Workspace(const std::optional<CacheFolder>& cache, Location where) {
  if (cache && make_private_folder(cache->path() + "/builds")) {
    remove_abandoned(cache->path() + "/builds");
    path_ = cache->path() + "/builds/XXXXXX";
    is_in_cache_ = mkdtemp(path_.data()) != nullptr;
    if (is_in_cache_) return;
  }
  const fs::path parent = environment("TMPDIR").empty() ? "/tmp" : environment("TMPDIR");
  path_ = fs::absolute(parent / "tilewright-XXXXXX");
  if (mkdtemp(path_.data()) == nullptr) {
    throw Error("bad-file",
                fmt::format("cannot make a folder to build in under '{}': {}. Set TMPDIR",
                            parent.string(), std::generic_category().message(errno)),
                where);
  }
}

Workspace::~Workspace() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace tilewright::detail
