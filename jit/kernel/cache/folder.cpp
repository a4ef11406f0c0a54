#include "jit/kernel/cache/folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "jit/kernel/cache/file.hpp"

namespace tilewright::detail {
namespace {

constexpr std::int64_t block_bytes = 4096;
constexpr const char* suffix = ".twcode";

std::int64_t blocks_in(std::int64_t bytes) { return (bytes + block_bytes - 1) / block_bytes; }

/// Going past this limit is not an error but a signal, which ends the process.
bool within_file_limit(std::int64_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && static_cast<rlim_t>(bytes) <= limit.rlim_cur;
}

struct Listed {
  std::int64_t seconds;
  std::int64_t nanoseconds;
  std::int64_t blocks;
  std::string path;
  auto operator<=>(const Listed&) const = default;
};

/// Entries, and the temporary files of writers that are at work or were killed.
std::vector<Listed> list_entries(const std::string& folder) {
  std::vector<Listed> entries;
  DIR* listing = opendir(folder.c_str());
  if (listing == nullptr) return entries;
  while (const dirent* item = readdir(listing)) {
    if (std::string_view(item->d_name).find(suffix) == std::string_view::npos) continue;
    const std::string path = folder + "/" + item->d_name;
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0) continue;
    entries.push_back(
        {status.st_mtim.tv_sec, status.st_mtim.tv_nsec, blocks_in(status.st_size), path});
  }
  closedir(listing);
  return entries;
}

}  // namespace

std::string CacheFolder::read(const std::string& name) const {
  const File file(open((path_ + "/" + name + suffix).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0) return {};
  const bool trusted = (status.st_uid == geteuid() || status.st_uid == 0) &&
                       (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  if (!trusted || !S_ISREG(status.st_mode) || status.st_size > cap_bytes_) return {};
  std::string contents(status.st_size, '\0');
  if (::read(file.descriptor(), contents.data(), contents.size()) != status.st_size) return {};
  futimens(file.descriptor(), nullptr);
  return contents;
}

// No fsync: an entry that a power cut spoils fails its checksum, and is made again.
void CacheFolder::write(const std::string& name, std::string_view contents) const {
  if (!within_file_limit(std::ssize(contents) + (cap_bytes_ / block_bytes))) return;
  if (!make_folders(path_, S_IRWXU) || !reserve(blocks_in(std::ssize(contents)))) return;
  const std::string path = path_ + "/" + name + suffix;
  std::string temporary = path + ".XXXXXX";
  const File file(mkostemp(temporary.data(), O_CLOEXEC));
  if (file.descriptor() < 0) return;
  if (!file.write(contents) || std::rename(temporary.c_str(), path.c_str()) != 0)
    unlink(temporary.c_str());
}

// Listing the folder at every write would cost more than compiling. So each writer first appends
// one byte to a ledger for each block that it will use, and the folder is listed only when the
// ledger's length passes the cap, or the ledger is new.
bool CacheFolder::reserve(std::int64_t blocks) const {
  const std::int64_t cap = cap_bytes_ / block_bytes;
  if (blocks > cap / 2) return false;
  const File ledger(open((path_ + "/ledger-1").c_str(),
                         O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW,
                         S_IRUSR | S_IWUSR));
  if (!ledger.write(std::string(blocks, '\0'))) return false;
  const std::int64_t used = lseek(ledger.descriptor(), 0, SEEK_CUR);
  if (used > blocks && used < cap) return true;
  return ftruncate(ledger.descriptor(), trim_to((cap * 3 / 4) - blocks) + blocks) == 0;
}

std::int64_t CacheFolder::trim_to(std::int64_t blocks) const {
  std::vector<Listed> entries = list_entries(path_);
  std::sort(entries.begin(), entries.end());
  std::int64_t used = 0;
  for (const Listed& entry : entries) used += entry.blocks;
  for (const Listed& entry : entries) {
    if (used <= blocks) break;
    unlink(entry.path.c_str());
    used -= entry.blocks;
  }
  return used;
}

}  // namespace tilewright::detail
