#include "runtime/memory/host_block.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <new>
#include <vector>

#include "runtime/core/fork.hpp"
#include "runtime/core/immortal.hpp"
#include "runtime/memory/page_table.hpp"

namespace tilewright::detail {
namespace {

using Memory = std::span<std::byte>;

constexpr std::uint64_t smallest_block = 64 << 10;  // The largest system page.
constexpr std::uint64_t huge_page = 2 << 20;

std::uint64_t block_size(std::uint64_t bytes) {
  if (bytes > huge_page / 4) return round_up(bytes, huge_page);
  return std::bit_ceil(std::max(bytes, smallest_block));
}

void unmap(Memory memory) {
  if (!memory.empty()) munmap(memory.data(), memory.size());
}

/// Empty if the system refuses.
Memory map_fresh(std::uint64_t bytes) {
  const std::uint64_t spare = bytes >= huge_page ? huge_page : 0;
  void* start =
      mmap(nullptr, bytes + spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return {};
  const Memory all(static_cast<std::byte*>(start), bytes + spare);
  if (spare == 0) return all;
  const std::uint64_t lead = (0 - reinterpret_cast<std::uintptr_t>(start)) % huge_page;
  unmap(all.first(lead));
  unmap(all.subspan(lead + bytes));
  madvise(all.data() + lead, bytes, MADV_HUGEPAGE);
  return all.subspan(lead, bytes);
}

class SpareBlocks {
 public:
  SpareBlocks() { blocks_.reserve(max_blocks + 1); }

  /// The newest block of just this size, if any.
  Memory take(std::uint64_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(blocks_, bytes, &Memory::size);
    if (found == blocks_.end()) return {};
    const Memory memory = *found;
    blocks_.erase(found);
    bytes_ -= bytes;
    return memory;
  }

  void give(Memory memory) {
    if (memory.size() > max_bytes) {
      unmap(memory);
      return;
    }
    const std::scoped_lock lock(mutex_);
    blocks_.insert(blocks_.begin(), memory);
    bytes_ += memory.size();
    while (bytes_ > max_bytes || blocks_.size() > max_blocks) drop_oldest();
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    while (!blocks_.empty()) drop_oldest();
  }

 private:
  static constexpr std::uint64_t max_bytes = 256 << 20;
  static constexpr std::size_t max_blocks = 32;

  void drop_oldest() {
    bytes_ -= blocks_.back().size();
    unmap(blocks_.back());
    blocks_.pop_back();
  }

  std::mutex& mutex_ = mutex_for(ProcessLock::spare_blocks);
  std::vector<Memory> blocks_;
  std::uint64_t bytes_ = 0;
};

}  // namespace

HostBlock::HostBlock(std::uint64_t bytes, Contents contents) {
  if (bytes > heap_end) throw std::bad_alloc();
  auto& spares = immortal<SpareBlocks>();
  bytes = block_size(bytes);
  if (contents == Contents::any) memory_ = spares.take(bytes);
  if (memory_.empty()) memory_ = map_fresh(bytes);
  if (memory_.empty()) {
    spares.clear();
    memory_ = map_fresh(bytes);
  }
  if (memory_.empty()) throw std::bad_alloc();
}

HostBlock::~HostBlock() {
  if (!memory_.empty()) immortal<SpareBlocks>().give(memory_);
}

void throw_out_of_memory(std::uint64_t bytes, Location where) {
  throw Error("out-of-memory",
              fmt::format("cannot allocate {} bytes; free other tensors, or keep the data in a "
                          "file and map it",
                          bytes),
              where);
}

}  // namespace tilewright::detail
