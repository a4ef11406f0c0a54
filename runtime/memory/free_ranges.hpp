// The unused parts of an address space.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace tilewright::detail {

struct AddressRange {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
};

/// Hands out the best fit, and merges neighbours that come back.
class FreeRanges {
 public:
  /// No range is merged across a multiple of `barrier`, if there is one.
  explicit FreeRanges(std::uint64_t barrier = 0) : barrier_(barrier) {}

  /// `alignment` is a power of two.
  std::optional<std::uint64_t> take(std::uint64_t bytes, std::uint64_t alignment);
  /// Returns the free range that `range` has become a part of.
  AddressRange give(AddressRange range);
  /// Forgets a whole free range.
  void remove(AddressRange range);

 private:
  void add(AddressRange range);
  [[nodiscard]] bool may_merge_at(std::uint64_t address) const;

  std::uint64_t barrier_;
  std::map<std::uint64_t, std::uint64_t> by_address_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> by_size_;
};

}  // namespace tilewright::detail
