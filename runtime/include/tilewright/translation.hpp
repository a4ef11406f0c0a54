// The table of address windows.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tilewright {

/// Bytes in a page of HBM, and in a dynamic window.
inline constexpr std::uint64_t hbm_page_bytes = std::uint64_t{16} << 20;
/// Bytes in a pinned window.
inline constexpr std::uint64_t pinned_window_bytes = std::uint64_t{64} << 20;
/// The address at which each core of a launch sees its own SBUF, through record 3.
inline constexpr std::uint64_t sbuf_address = std::uint64_t{1} << 60;
/// The address at which all cores of a launch see its HBM scratch, through record 4.
inline constexpr std::uint64_t scratch_address = std::uint64_t{1} << 61;

/// One window. It shows the addresses for which `(address & mask) == tag`.
struct TranslationRecord {
  /// No masked address has its lowest bit set.
  static constexpr std::uint64_t empty_tag = ~std::uint64_t{0};

  std::uint64_t tag = empty_tag;      ///< The first HBM address shown.
  std::uint32_t window = 0;           ///< The first local address.
  std::uint64_t mask = 0;             ///< Clears the offset within the window.
  std::byte* reg_location = nullptr;  ///< The host memory shown, if there is any.

  friend bool operator==(const TranslationRecord&, const TranslationRecord&) = default;
};

/// Three dynamic windows, replaced first in, first out, and two pinned ones.
struct TranslationContext {
  static constexpr int dynamic_records = 3;  ///< Records 0 to 2.
  static constexpr int sbuf_record = 3;      ///< Pinned at `sbuf_address`.
  static constexpr int scratch_record = 4;   ///< Pinned at `scratch_address`.

  /// Searched in order.
  std::array<TranslationRecord, 5> records = {{
      {TranslationRecord::empty_tag, 0x07000000, ~(hbm_page_bytes - 1), nullptr},
      {TranslationRecord::empty_tag, 0x09000000, ~(hbm_page_bytes - 1), nullptr},
      {TranslationRecord::empty_tag, 0x0A000000, ~(hbm_page_bytes - 1), nullptr},
      {sbuf_address, 0x80000000, ~(pinned_window_bytes - 1), nullptr},
      {scratch_address, 0x84000000, ~(pinned_window_bytes - 1), nullptr},
  }};
  std::uint8_t cursor = 0;  ///< The record that the next miss replaces.

  /// The first record that shows `address`, or -1.
  [[nodiscard]] constexpr int find(std::uint64_t address) const noexcept {
    for (std::size_t index = 0; index < records.size(); ++index) {
      if ((address & records[index].mask) == records[index].tag) return static_cast<int>(index);
    }
    return -1;
  }
  /// The 32-bit local address of `address`. A miss maps its page, live or not, under the cursor.
  std::uint32_t translate(std::uint64_t address) noexcept;

  friend bool operator==(const TranslationContext&, const TranslationContext&) = default;
};

/// How many translations found their page in a window, and how many had to map it.
struct WindowCounts {
  std::uint64_t hits = 0;    ///< Translations that a window covered.
  std::uint64_t misses = 0;  ///< Those that had to map a page.
};

static_assert(sizeof(TranslationRecord) == 32 && offsetof(TranslationRecord, tag) == 0 &&
              offsetof(TranslationRecord, window) == 8 && offsetof(TranslationRecord, mask) == 16 &&
              offsetof(TranslationRecord, reg_location) == 24);
static_assert(sizeof(TranslationContext) == 168 && offsetof(TranslationContext, cursor) == 160);

}  // namespace tilewright
