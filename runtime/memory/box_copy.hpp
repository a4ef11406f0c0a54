// Strided copies between HBM and local memory.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/launch/abi.hpp"
#include "runtime/memory/page_table.hpp"

namespace tilewright::detail {

class Translator;

enum class Direction : std::uint8_t { from_hbm, to_hbm };

/// Copies in index order, translating once for each run and splitting runs at window edges. Each
/// copy returns false at the first byte with no live storage.
class BoxCopy {
 public:
  /// With no `translator` it reads the page table itself, as the host does.
  BoxCopy(Translator* translator, Direction direction)
      : translator_(translator), direction_(direction) {}

  bool bytes(std::uint64_t address, std::byte* local, std::uint64_t count) noexcept;
  bool box(std::uint64_t address, std::byte* local, std::int64_t element_bytes,
           std::span<const CopyDim> dims) noexcept;

  /// The address at which a copy stopped.
  [[nodiscard]] std::uint64_t unmapped() const { return unmapped_; }

 private:
  const HbmPage& page_of(std::uint64_t address);
  bool row(std::uint64_t address, std::byte* local, std::int64_t element_bytes, const CopyDim& dim);

  Translator* translator_;
  Direction direction_;
  HbmPage page_;
  std::uint64_t unmapped_ = 0;
};

}  // namespace tilewright::detail
