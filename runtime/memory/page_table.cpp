#include "runtime/memory/page_table.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>

#include "runtime/memory/device.hpp"

namespace tilewright::detail {
namespace {

struct Frame {
  std::atomic<std::byte*> host;        ///< Null unless live; written last.
  std::atomic<std::uint64_t> run_end;  ///< The HBM address at which this host block ends.
  std::atomic<std::uint64_t> shuffle;
};

constexpr std::uint64_t frames_in_leaf = 4096;
constexpr std::uint64_t leaf_bytes = frames_in_leaf * frame_bytes;
using Leaf = std::array<Frame, frames_in_leaf>;

// The system commits only the few pages of this that are touched. Leaves are never freed.
std::array<Leaf*, mappable_end / leaf_bytes> leaves;
constinit std::atomic<std::uint64_t> epoch{0};

std::atomic_ref<Leaf*> leaf_at(std::uint64_t address) {
  return std::atomic_ref(leaves[address / leaf_bytes]);
}

Frame* find_frame(std::uint64_t address) {
  if (address >= mappable_end) return nullptr;
  Leaf* leaf = leaf_at(address).load(std::memory_order_acquire);
  return leaf != nullptr ? &(*leaf)[(address / frame_bytes) % frames_in_leaf] : nullptr;
}

void add_leaf(std::uint64_t address) {
  Leaf* fresh = std::make_unique<Leaf>().release();
  Leaf* absent = nullptr;
  if (!leaf_at(address).compare_exchange_strong(absent, fresh)) delete fresh;
}

/// A frame's entry, read once.
struct Run {
  std::byte* host = nullptr;
  std::uint64_t base = 0;
  std::uint64_t end = 0;
  std::uint64_t shuffle = 0;
};

Run find_run(std::uint64_t address) {
  const Frame* frame = find_frame(address);
  if (frame == nullptr) return {};
  return {frame->host.load(std::memory_order_acquire), address & ~(frame_bytes - 1),
          frame->run_end.load(std::memory_order_relaxed),
          frame->shuffle.load(std::memory_order_relaxed)};
}

/// An odd multiplier permutes the pages of a frame and parts all neighbours.
std::uint64_t shuffled(std::uint64_t offset, std::uint64_t page) {
  const std::uint64_t within = offset & (page - 1);
  return ((((offset - within) * 2731) + (11 * page)) & (frame_bytes - 1)) + within;
}

}  // namespace

HbmPage find_page(std::uint64_t address) noexcept {
  const Run run = find_run(address);
  std::uint64_t bytes = device().page_bytes;
  if (run.shuffle != 0) bytes = std::min(bytes, run.shuffle);
  const std::uint64_t base = address & ~(bytes - 1);
  if (run.host == nullptr || base >= run.end) return {nullptr, base, bytes, 0};
  const std::uint64_t offset = base - run.base;
  return {run.host + (run.shuffle != 0 ? shuffled(offset, run.shuffle) : offset), base, bytes,
          std::min(bytes, run.end - base)};
}

std::byte* find_adjoining(std::uint64_t first, std::uint64_t last) noexcept {
  const HbmPage page = find_page(first);
  if (page.host == nullptr || last < first) return nullptr;
  std::byte* const host = page.host + (first - page.base);
  if (last - page.base < page.bytes) return host;
  if (device().scatter) return nullptr;

  // One step for storage in one host block, however large.
  const std::uint64_t last_page = last & ~(page.bytes - 1);
  for (Run run = find_run(first); run.shuffle == 0;) {
    if (last_page < run.end) return host;
    const Run next = find_run(run.end);
    if (next.base != run.end || next.host != run.host + (run.end - run.base)) break;
    run = next;
  }
  return nullptr;
}

void map_frames(std::uint64_t address, std::uint64_t bytes, std::byte* host,
                std::uint64_t shuffle) {
  // Leaves come first, so that running out of memory maps nothing.
  for (std::uint64_t at = address & ~(leaf_bytes - 1); at < address + bytes; at += leaf_bytes) {
    if (find_frame(at) == nullptr) add_leaf(at);
  }
  for (std::uint64_t offset = 0; offset < bytes; offset += frame_bytes) {
    Frame& frame = *find_frame(address + offset);
    frame.run_end.store(address + bytes, std::memory_order_relaxed);
    frame.shuffle.store(shuffle, std::memory_order_relaxed);
    frame.host.store(host + offset, std::memory_order_release);
  }
}

void unmap_frames(std::uint64_t address, std::uint64_t bytes) noexcept {
  for (std::uint64_t offset = 0; offset < bytes; offset += frame_bytes) {
    Frame* frame = find_frame(address + offset);
    if (frame != nullptr) frame->host.store(nullptr, std::memory_order_release);
  }
  advance_mapping_epoch();
}

std::uint64_t mapping_epoch() noexcept { return epoch.load(std::memory_order_acquire); }

void advance_mapping_epoch() noexcept { epoch.fetch_add(1, std::memory_order_release); }

}  // namespace tilewright::detail
