#include "runtime/memory/translator.hpp"

#include <algorithm>

#include "runtime/memory/device.hpp"

namespace tilewright {
namespace {

/// Takes the record under the cursor.
std::size_t replace_oldest(TranslationContext& table) {
  const std::size_t index = table.cursor;
  table.cursor = static_cast<std::uint8_t>((index + 1) % TranslationContext::dynamic_records);
  return index;
}

}  // namespace

std::uint32_t TranslationContext::translate(std::uint64_t address) noexcept {
  const int hit = find(address);
  TranslationRecord& record =
      records[hit >= 0 ? static_cast<std::size_t>(hit) : replace_oldest(*this)];
  if (hit < 0) {
    record.tag = address & record.mask;
    record.reg_location = detail::find_adjoining(record.tag, address);
  }
  return record.window + static_cast<std::uint32_t>(address & ~record.mask);
}

namespace detail {

void Translator::reset(TranslationContext& table, std::span<std::byte> sbuf,
                       std::span<std::byte> scratch) {
  epoch_ = mapping_epoch();
  table = {};
  const std::uint64_t mask = ~(device().page_bytes - 1);
  for (std::size_t index = 0; index < TranslationContext::dynamic_records; ++index) {
    table.records[index].mask = mask;
  }
  table_ = &table;
  counts_ = {};
  pin(sbuf, scratch);
}

bool Translator::resume(std::span<std::byte> sbuf, std::span<std::byte> scratch) noexcept {
  // Pinned memory that overflows its window is paged, and those pages change with each launch.
  const bool overflowed = std::max(sbuf_.size(), scratch_.size()) > pinned_window_bytes;
  if (table_ == nullptr || overflowed || epoch_ != mapping_epoch()) return false;
  pin(sbuf, scratch);
  return true;
}

void Translator::pin(std::span<std::byte> sbuf, std::span<std::byte> scratch) noexcept {
  const auto show = [&](std::size_t index, std::span<std::byte> memory) {
    table_->records[index].reg_location = memory.data();
    live_[index] = std::min<std::uint64_t>(memory.size(), pinned_window_bytes);
  };
  show(TranslationContext::sbuf_record, sbuf_ = sbuf);
  show(TranslationContext::scratch_record, scratch_ = scratch);
}

std::span<std::byte> Translator::pinned_from(std::uint64_t address) const {
  const bool in_scratch = address >= scratch_address;
  const std::span<std::byte> region = in_scratch ? scratch_ : sbuf_;
  const std::uint64_t offset = address - (in_scratch ? scratch_address : sbuf_address);
  return offset < region.size() ? region.subspan(offset) : std::span<std::byte>();
}

HbmPage Translator::look_up(std::uint64_t address) const {
  if (address < sbuf_address) return find_page(address);
  // What does not fit in a pinned window is paged like the rest of HBM.
  const std::uint64_t bytes = device().page_bytes;
  const std::uint64_t base = address & ~(bytes - 1);
  const std::span<std::byte> rest = pinned_from(base);
  return {rest.data(), base, bytes, std::min<std::uint64_t>(rest.size(), bytes)};
}

HbmPage Translator::translate(std::uint64_t address) noexcept {
  if (const int hit = table_->find(address); hit >= 0) {
    ++counts_.hits;
    const auto index = static_cast<std::size_t>(hit);
    const TranslationRecord& record = table_->records[index];
    return {record.reg_location, record.tag, ~record.mask + 1, live_[index]};
  }
  ++counts_.misses;
  const HbmPage page = look_up(address);
  if (page.host != nullptr) {
    const std::size_t index = replace_oldest(*table_);
    TranslationRecord& record = table_->records[index];
    record = {page.base, record.window, ~(page.bytes - 1), page.host};
    live_[index] = page.live;
  }
  return page;
}

std::byte* Translator::map(std::uint64_t first, std::uint64_t last) noexcept {
  const HbmPage page = translate(first);
  const bool one_page = last - page.base < page.bytes;
  if (!one_page) translate(last);
  if (page.host == nullptr) return nullptr;
  if (one_page) return page.host + (first - page.base);
  if (first < sbuf_address) return find_adjoining(first, last);
  const std::span<std::byte> rest = pinned_from(first);
  return last - first < rest.size() ? rest.data() : nullptr;
}

void Translator::refresh() noexcept {
  const std::uint64_t now = mapping_epoch();
  if (now == epoch_) return;
  epoch_ = now;
  // Windows on live pages stay, so that a free elsewhere does not change this core's misses.
  for (std::size_t index = 0; index < TranslationContext::dynamic_records; ++index) {
    TranslationRecord& record = table_->records[index];
    if (record.tag == TranslationRecord::empty_tag) continue;
    const HbmPage page = look_up(record.tag);
    if (page.host == nullptr || page.bytes != ~record.mask + 1) {
      record.tag = TranslationRecord::empty_tag;
    }
    record.reg_location = page.host;
    live_[index] = page.live;
  }
}

}  // namespace detail
}  // namespace tilewright
