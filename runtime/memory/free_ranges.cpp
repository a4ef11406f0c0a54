#include "runtime/memory/free_ranges.hpp"

#include <iterator>

#include "runtime/memory/page_table.hpp"

namespace tilewright::detail {

std::optional<std::uint64_t> FreeRanges::take(std::uint64_t bytes, std::uint64_t alignment) {
  auto fit = by_size_.lower_bound({bytes, 0});
  if (fit != by_size_.end() &&
      round_up(fit->second, alignment) + bytes > fit->second + fit->first) {
    // Any range this large will do, which saves a search through every small one.
    fit = by_size_.lower_bound({bytes + alignment, 0});
  }
  if (fit == by_size_.end()) return std::nullopt;
  const AddressRange found = {fit->second, fit->first};
  const std::uint64_t address = round_up(found.address, alignment);
  remove(found);
  add({found.address, address - found.address});
  add({address + bytes, found.address + found.bytes - address - bytes});
  return address;
}

AddressRange FreeRanges::give(AddressRange range) {
  const std::uint64_t end = range.address + range.bytes;
  if (const auto next = by_address_.find(end); next != by_address_.end() && may_merge_at(end)) {
    range.bytes += next->second;
    remove({next->first, next->second});
  }
  const auto after = by_address_.lower_bound(range.address);
  if (after != by_address_.begin() && may_merge_at(range.address)) {
    const auto [address, bytes] = *std::prev(after);
    if (address + bytes == range.address) {
      remove({address, bytes});
      range = {address, bytes + range.bytes};
    }
  }
  add(range);
  return range;
}

void FreeRanges::remove(AddressRange range) {
  by_address_.erase(range.address);
  by_size_.erase({range.bytes, range.address});
}

void FreeRanges::add(AddressRange range) {
  if (range.bytes == 0) return;
  by_address_.emplace(range.address, range.bytes);
  by_size_.emplace(range.bytes, range.address);
}

bool FreeRanges::may_merge_at(std::uint64_t address) const {
  return barrier_ == 0 || address % barrier_ != 0;
}

}  // namespace tilewright::detail
