// The device's parameters, and plain access to its memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include <tilewright/translation.hpp>

namespace tilewright::detail {

/// How HBM is paged. TILEWRIGHT_PAGE_BYTES and TILEWRIGHT_SCATTER=1 give the initial values.
struct Device {
  std::uint64_t page_bytes = hbm_page_bytes;  ///< A power of two from 64 bytes to 16 MiB.
  /// No two pages count as adjoining, and the pages of new owned storage really are shuffled.
  bool scatter = false;
};

Device device() noexcept;
/// For tests; no launch may be running. Existing tensors stay valid.
void set_device(const Device& settings);

/// Sets the device until the end of the scope.
class ScopedDevice {
 public:
  explicit ScopedDevice(const Device& settings) { set_device(settings); }
  ScopedDevice(const ScopedDevice&) = delete;
  ScopedDevice& operator=(const ScopedDevice&) = delete;
  ~ScopedDevice();

 private:
  Device before_ = device();
};

/// Copy through the page table, with no window. False if any byte has no live storage.
[[nodiscard]] bool hbm_read(std::uint64_t address, void* to, std::size_t bytes) noexcept;
[[nodiscard]] bool hbm_write(std::uint64_t address, const void* from, std::size_t bytes) noexcept;

}  // namespace tilewright::detail
