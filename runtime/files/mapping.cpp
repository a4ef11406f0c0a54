#include "runtime/files/mapping.hpp"

#include <sys/mman.h>

#include <cstring>
#include <map>

#include "runtime/core/fork.hpp"
#include "runtime/core/immortal.hpp"

namespace tilewright::detail {
namespace {

struct Mapping {
  dev_t device;
  ino_t inode;
  std::size_t size;
};

/// By address.
using Mappings = std::map<void*, Mapping, std::less<>>;

}  // namespace

std::shared_ptr<const void> map_whole(int descriptor, const struct stat& file) {
  auto& mappings = immortal<Mappings>();
  const auto size = static_cast<std::size_t>(file.st_size);
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (start == MAP_FAILED) return nullptr;
  std::shared_ptr<const void> owner(start, [&mappings, size](void* memory) {
    const std::scoped_lock lock(mutex_for(ProcessLock::mapped_files));
    mappings.erase(memory);
    munmap(memory, size);
  });
  const std::scoped_lock lock(mutex_for(ProcessLock::mapped_files));
  mappings.emplace(start, Mapping{file.st_dev, file.st_ino, size});
  return owner;
}

void release_mapped_pages(const void* start) {
  const auto& mappings = immortal<Mappings>();
  const std::scoped_lock lock(mutex_for(ProcessLock::mapped_files));
  const auto found = mappings.find(start);
  if (found != mappings.end()) madvise(found->first, found->second.size, MADV_DONTNEED);
}

bool detach_mappings(const struct stat& file) {
  auto& mappings = immortal<Mappings>();
  const std::scoped_lock lock(mutex_for(ProcessLock::mapped_files));
  for (auto at = mappings.begin(); at != mappings.end();) {
    const auto [start, mapping] = *at++;
    if (mapping.device != file.st_dev || mapping.inode != file.st_ino) continue;
    void* copy =
        mmap(nullptr, mapping.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED) return false;
    // Another program may have shortened the file, and what is past its end cannot be read.
    std::memcpy(copy, start, std::min(mapping.size, static_cast<std::size_t>(file.st_size)));
    mprotect(copy, mapping.size, PROT_READ);
    // The move is one step, so a thread that is reading the tensor sees no gap.
    if (mremap(copy, mapping.size, mapping.size, MREMAP_MAYMOVE | MREMAP_FIXED, start) ==
        MAP_FAILED) {
      munmap(copy, mapping.size);
      return false;
    }
    mappings.erase(start);
  }
  return true;
}

}  // namespace tilewright::detail
