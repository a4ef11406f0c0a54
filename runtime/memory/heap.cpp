// The HBM allocator. Allocations of up to a frame share frames; a larger one has frames and a host
// block of its own. A frame with nothing left in it is unmapped.
#include "runtime/memory/heap.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <unordered_map>

#include "runtime/core/fork.hpp"
#include "runtime/core/immortal.hpp"
#include "runtime/memory/device.hpp"
#include "runtime/memory/free_ranges.hpp"
#include "runtime/memory/page_table.hpp"

namespace tilewright {
namespace detail {
namespace {

constexpr std::uint64_t granule = 64;

class Heap {
 public:
  Heap() { frames_.give({0, heap_end}); }

  /// Throws std::bad_alloc.
  std::uint64_t allocate(std::uint64_t bytes, std::uint64_t alignment,
                         HostBlock::Contents contents) {
    const std::scoped_lock lock(mutex_);
    Allocation allocation = {round_up(std::max(bytes, granule), granule), nullptr};
    std::uint64_t address = 0;
    if (allocation.bytes > frame_bytes || alignment >= frame_bytes) {
      address = add_block(allocation.bytes, alignment, contents);
    } else {
      // Frames that are shuffled in different ways are kept apart.
      allocation.pool = &pools_.try_emplace(owned_shuffle(), frame_bytes).first->second;
      address = share_frame(*allocation.pool, allocation.bytes, alignment);
    }
    try {
      live_.emplace(address, allocation);
    } catch (...) {
      release(address, allocation);
      throw;
    }
    in_use_ += allocation.bytes;
    return address;
  }

  /// False if no allocation starts at `address`.
  bool deallocate(std::uint64_t address) {
    const std::scoped_lock lock(mutex_);
    const auto found = live_.find(address);
    if (found == live_.end()) return false;
    const Allocation allocation = found->second;
    live_.erase(found);
    in_use_ -= allocation.bytes;
    release(address, allocation);
    return true;
  }

  std::uint64_t bytes_in_use() {
    const std::scoped_lock lock(mutex_);
    return in_use_;
  }

 private:
  struct Allocation {
    std::uint64_t bytes;
    FreeRanges* pool;  ///< Null if it has frames of its own.
  };

  std::uint64_t share_frame(FreeRanges& pool, std::uint64_t bytes, std::uint64_t alignment) {
    if (const auto address = pool.take(bytes, alignment)) return *address;
    const std::uint64_t address = add_block(frame_bytes, frame_bytes, HostBlock::Contents::any);
    pool.give({address + bytes, frame_bytes - bytes});
    return address;
  }

  std::uint64_t add_block(std::uint64_t bytes, std::uint64_t alignment,
                          HostBlock::Contents contents) {
    const std::uint64_t shuffle = owned_shuffle();
    const std::uint64_t span = round_up(bytes, frame_bytes);
    HostBlock block(shuffle != 0 ? span : bytes, contents);
    const auto address = frames_.take(span, std::max(alignment, frame_bytes));
    if (!address) throw std::bad_alloc();
    try {
      map_frames(*address, bytes, block.data(), shuffle);
      blocks_.emplace(*address, std::move(block));
    } catch (...) {
      remove_block(*address, bytes);
      throw;
    }
    return *address;
  }

  void remove_block(std::uint64_t address, std::uint64_t bytes) {
    unmap_frames(address, bytes);
    blocks_.erase(address);
    frames_.give({address, round_up(bytes, frame_bytes)});
  }

  void release(std::uint64_t address, const Allocation& allocation) {
    if (allocation.pool == nullptr) {
      remove_block(address, allocation.bytes);
    } else if (const AddressRange merged = allocation.pool->give({address, allocation.bytes});
               merged.bytes == frame_bytes) {
      allocation.pool->remove(merged);
      remove_block(merged.address, frame_bytes);
    }
  }

  std::mutex& mutex_ = mutex_for(ProcessLock::heap);
  FreeRanges frames_;
  std::map<std::uint64_t, FreeRanges> pools_;
  std::unordered_map<std::uint64_t, HostBlock> blocks_;
  std::unordered_map<std::uint64_t, Allocation> live_;
  std::uint64_t in_use_ = 0;
};

std::uint64_t allocate(std::uint64_t bytes, std::uint64_t alignment, HostBlock::Contents contents,
                       Location where) {
  if (!std::has_single_bit(alignment)) {
    throw Error("bad-argument",
                fmt::format("an alignment is a power of two, and {} is not", alignment), where);
  }
  if (bytes > heap_end || alignment > heap_end) throw_out_of_memory(bytes, where);
  try {
    return immortal<Heap>().allocate(bytes, std::max(alignment, granule), contents);
  } catch (const std::bad_alloc&) {
    throw_out_of_memory(bytes, where);
  }
}

void fill_with_zeros(std::uint64_t address, std::uint64_t bytes) {
  for (const std::uint64_t end = address + bytes; address < end;) {
    const HbmPage page = find_page(address);
    const std::uint64_t stop = std::min(end, page.base + page.live);
    std::memset(page.host + (address - page.base), 0, stop - address);
    address = stop;
  }
}

}  // namespace

std::uint64_t owned_shuffle() noexcept {
  const Device settings = device();
  return settings.scatter ? settings.page_bytes : 0;
}

UniqueQ7Ptr allocate_hbm(std::uint64_t bytes, HostBlock::Contents contents, Location where) {
  const std::uint64_t address = allocate(bytes, granule, contents, where);
  if (contents == HostBlock::Contents::zeros && bytes <= frame_bytes) {
    fill_with_zeros(address, bytes);
  }
  return {Q7Ptr(address), delete_allocation};
}

}  // namespace detail

std::uint64_t hbm_allocate(std::size_t bytes, std::size_t alignment, std::source_location where) {
  return detail::allocate(bytes, alignment, detail::HostBlock::Contents::any, where);
}

void hbm_deallocate(std::uint64_t address, std::source_location where) {
  if (detail::immortal<detail::Heap>().deallocate(address)) return;
  throw Error("bad-argument",
              fmt::format("double free: no live allocation starts at HBM address {:#x}; free each "
                          "result of hbm_allocate once",
                          address),
              where);
}

void delete_allocation(Q7Ptr pointer) noexcept {
  try {
    if (pointer) hbm_deallocate(pointer.hbm_addr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tilewright: %s\n", error.what());
  }
}

UniqueQ7Ptr HbmAllocator::allocate(std::size_t bytes, std::size_t alignment,
                                   std::source_location where) const {
  return {Q7Ptr(hbm_allocate(bytes, alignment, where)), delete_allocation};
}

std::size_t HbmAllocator::bytes_in_use() const {
  return detail::immortal<detail::Heap>().bytes_in_use();
}

HbmAllocator& hbm_allocator() noexcept {
  static HbmAllocator allocator;
  return allocator;
}

}  // namespace tilewright
