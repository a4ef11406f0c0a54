// Where each page of HBM is in host memory.
//
// The table has one entry for each 16 MiB frame, whatever the device's page size, so mapping costs
// the same with tiny pages. Reading it takes no lock.
#pragma once

#include <cstddef>
#include <cstdint>

#include <tilewright/translation.hpp>

namespace tilewright::detail {

constexpr std::uint64_t frame_bytes = hbm_page_bytes;
/// The allocator has the addresses below this; borrowed and growing storage has those above.
constexpr std::uint64_t heap_end = std::uint64_t{1} << 46;
constexpr std::uint64_t mappable_end = std::uint64_t{1} << 56;

/// `step` is a power of two.
constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t step) {
  return (value + step - 1) & ~(step - 1);
}

/// What one window can show.
struct HbmPage {
  std::byte* host = nullptr;  ///< Of `base`; null if the page has no live storage.
  std::uint64_t base = 0;
  std::uint64_t bytes = 0;
  std::uint64_t live = 0;  ///< How many bytes from `base` belong to the storage.
};

/// The page that holds `address`.
HbmPage find_page(std::uint64_t address) noexcept;
/// The host address of `first`, if all pages up to that of `last` are live and adjoin; else null.
std::byte* find_adjoining(std::uint64_t first, std::uint64_t last) noexcept;

/// Backs `bytes` bytes from `address`, the start of a frame. A `shuffle` other than zero is the
/// size of the pages to shuffle within each frame, and `host` must then cover whole frames.
void map_frames(std::uint64_t address, std::uint64_t bytes, std::byte* host,
                std::uint64_t shuffle = 0);
void unmap_frames(std::uint64_t address, std::uint64_t bytes) noexcept;

/// Changes whenever a page found earlier may have become wrong.
std::uint64_t mapping_epoch() noexcept;
void advance_mapping_epoch() noexcept;

}  // namespace tilewright::detail
