#include "runtime/memory/device.hpp"

#include <fmt/core.h>

#include <atomic>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <tilewright/error.hpp>

#include "runtime/memory/box_copy.hpp"
#include "runtime/memory/page_table.hpp"

namespace tilewright::detail {
namespace {

// The page size, plus one if scattered; zero until the environment has been read.
constinit std::atomic<std::uint64_t> packed_settings{0};

bool is_page_size(std::uint64_t bytes) {
  return std::has_single_bit(bytes) && bytes >= 64 && bytes <= hbm_page_bytes;
}

std::uint64_t packed(const Device& settings) {
  return settings.page_bytes + (settings.scatter ? 1 : 0);
}

[[gnu::cold]] std::uint64_t read_environment() {
  Device settings;
  const char* page = std::getenv("TILEWRIGHT_PAGE_BYTES");
  if (page != nullptr && *page != '\0') {
    char* end = nullptr;
    const std::uint64_t bytes = std::strtoull(page, &end, 10);
    if (*end == '\0' && is_page_size(bytes)) {
      settings.page_bytes = bytes;
    } else {
      std::fputs("tilewright: ignoring TILEWRIGHT_PAGE_BYTES: not a power of two in 64..16777216\n",
                 stderr);
    }
  }
  const char* scatter = std::getenv("TILEWRIGHT_SCATTER");
  settings.scatter = scatter != nullptr && *scatter != '\0' && std::string_view(scatter) != "0";
  packed_settings.store(packed(settings), std::memory_order_relaxed);
  return packed(settings);
}

void apply(const Device& settings) {
  packed_settings.store(packed(settings), std::memory_order_relaxed);
  advance_mapping_epoch();
}

}  // namespace

Device device() noexcept {
  std::uint64_t value = packed_settings.load(std::memory_order_relaxed);
  if (value == 0) value = read_environment();
  return {value & ~std::uint64_t{1}, (value & 1) != 0};
}

void set_device(const Device& settings) {
  if (!is_page_size(settings.page_bytes)) {
    throw Error("bad-argument", fmt::format("a page is a power of two from 64 to {} bytes, not {}",
                                            hbm_page_bytes, settings.page_bytes));
  }
  apply(settings);
}

ScopedDevice::~ScopedDevice() { apply(before_); }

bool hbm_read(std::uint64_t address, void* to, std::size_t bytes) noexcept {
  return BoxCopy(nullptr, Direction::from_hbm).bytes(address, static_cast<std::byte*>(to), bytes);
}

bool hbm_write(std::uint64_t address, const void* from, std::size_t bytes) noexcept {
  auto* local = static_cast<std::byte*>(const_cast<void*>(from));
  return BoxCopy(nullptr, Direction::to_hbm).bytes(address, local, bytes);
}

}  // namespace tilewright::detail
