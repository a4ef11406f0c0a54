// One core's way into HBM.
#pragma once

#include <array>
#include <span>

#include <tilewright/error.hpp>
#include <tilewright/translation.hpp>

#include "runtime/memory/page_table.hpp"

namespace tilewright::detail {

/// Keeps a table of windows in step with the page table. Compiled code trusts every record that
/// hits, so here a page with no live storage never takes one.
class Translator {
 public:
  /// Starts `table` afresh, with these behind its pinned windows.
  void reset(TranslationContext& table, std::span<std::byte> sbuf, std::span<std::byte> scratch);

  /// Goes on with the table as it is, but for the pinned windows. False if it needs a `reset`.
  [[nodiscard]] bool resume(std::span<std::byte> sbuf, std::span<std::byte> scratch) noexcept;

  /// The page that holds `address`, as a hit or a miss.
  HbmPage translate(std::uint64_t address) noexcept;
  /// See tw_rt_map.
  std::byte* map(std::uint64_t first, std::uint64_t last) noexcept;
  /// Drops what has been freed since the last call. A launch has no need: its tensors are alive.
  void refresh() noexcept;

  [[nodiscard]] const WindowCounts& counts() const { return counts_; }

 private:
  void pin(std::span<std::byte> sbuf, std::span<std::byte> scratch) noexcept;
  [[nodiscard]] std::span<std::byte> pinned_from(std::uint64_t address) const;
  [[nodiscard]] HbmPage look_up(std::uint64_t address) const;

  TranslationContext* table_ = nullptr;
  std::array<std::uint64_t, 5> live_{};  ///< HbmPage::live for each record.
  std::span<std::byte> sbuf_;
  std::span<std::byte> scratch_;
  std::uint64_t epoch_ = 0;
  WindowCounts counts_;
};

/// What `context` means on this thread, refreshed. Throws "bad-argument" for an unknown handle.
Translator& thread_translator(std::uint32_t context, Location where);
/// Makes `translator` this thread's, or with null the thread's own again. Returns the one before.
Translator* exchange_thread_translator(Translator* translator) noexcept;

[[noreturn]] void throw_unmapped(std::uint64_t address, Location where);
[[noreturn]] void throw_null_access(Location where);

}  // namespace tilewright::detail
