#include "runtime/memory/box_copy.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/memory/translator.hpp"

namespace tilewright::detail {
namespace {

struct Strided {
  std::byte* data;
  std::int64_t step;
};

[[gnu::always_inline]] inline void move_each(Strided to, Strided from, std::int64_t count,
                                             std::size_t bytes) {
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(to.data + (i * to.step), from.data + (i * from.step), bytes);
  }
}

/// A constant size turns each `memcpy` into one move.
void move_elements(Strided to, Strided from, std::int64_t count, std::int64_t bytes) {
  switch (bytes) {
    case 1: move_each(to, from, count, 1); break;
    case 2: move_each(to, from, count, 2); break;
    case 4: move_each(to, from, count, 4); break;
    case 8: move_each(to, from, count, 8); break;
    default: move_each(to, from, count, static_cast<std::size_t>(bytes));
  }
}

std::uint64_t moved(std::uint64_t address, std::int64_t count, std::int64_t step) {
  return address + (static_cast<std::uint64_t>(count) * static_cast<std::uint64_t>(step));
}

/// How many of `count` elements, `step` apart from byte `within`, lie whole in `page`.
std::int64_t run_length(const HbmPage& page, std::uint64_t within, std::int64_t element_bytes,
                        std::int64_t step, std::int64_t count) {
  const std::int64_t ahead = static_cast<std::int64_t>(page.live - within) - element_bytes;
  if (ahead < 0) return 0;
  const std::int64_t room = step < 0 ? static_cast<std::int64_t>(within) : ahead;
  return step == 0 ? count : std::min(count, (room / std::abs(step)) + 1);
}

}  // namespace

const HbmPage& BoxCopy::page_of(std::uint64_t address) {
  if (translator_ != nullptr) {
    page_ = translator_->translate(address);
  } else if (address - page_.base >= page_.live) {
    page_ = find_page(address);
  }
  return page_;
}

bool BoxCopy::bytes(std::uint64_t address, std::byte* local, std::uint64_t count) noexcept {
  while (count > 0) {
    const HbmPage& page = page_of(address);
    const std::uint64_t within = address - page.base;
    if (within >= page.live) {
      unmapped_ = address;
      return false;
    }
    const std::uint64_t run = std::min(count, page.live - within);
    if (direction_ == Direction::to_hbm) {
      std::memmove(page.host + within, local, run);
    } else {
      std::memmove(local, page.host + within, run);
    }
    address += run;
    local += run;
    count -= run;
  }
  return true;
}

bool BoxCopy::row(std::uint64_t address, std::byte* local, std::int64_t element_bytes,
                  const CopyDim& dim) {
  if (dim.hbm_step == element_bytes && dim.local_step == element_bytes && dim.count > 0) {
    return bytes(address, local, static_cast<std::uint64_t>(dim.count * element_bytes));
  }
  for (std::int64_t done = 0; done < dim.count;) {
    const std::uint64_t at = moved(address, done, dim.hbm_step);
    const Strided here = {local + (done * dim.local_step), dim.local_step};
    const HbmPage& page = page_of(at);
    const std::uint64_t within = at - page.base;
    const std::int64_t run =
        run_length(page, within, element_bytes, dim.hbm_step, dim.count - done);
    if (run == 0) {  // The element straddles an edge, or is not there.
      if (!bytes(at, here.data, static_cast<std::uint64_t>(element_bytes))) return false;
    } else if (direction_ == Direction::to_hbm) {
      move_elements({page.host + within, dim.hbm_step}, here, run, element_bytes);
    } else {
      move_elements(here, {page.host + within, dim.hbm_step}, run, element_bytes);
    }
    done += std::max<std::int64_t>(run, 1);
  }
  return true;
}

bool BoxCopy::box(std::uint64_t address, std::byte* local, std::int64_t element_bytes,
                  std::span<const CopyDim> dims) noexcept {
  while (!dims.empty() && dims.back().count == 1) dims = dims.first(dims.size() - 1);
  if (dims.empty()) return bytes(address, local, static_cast<std::uint64_t>(element_bytes));
  const CopyDim& outer = dims.front();
  if (dims.size() == 1) return row(address, local, element_bytes, outer);
  for (std::int64_t i = 0; i < outer.count; ++i) {
    if (!box(moved(address, i, outer.hbm_step), local + (i * outer.local_step), element_bytes,
             dims.subspan(1))) {
      return false;
    }
  }
  return true;
}

}  // namespace tilewright::detail
