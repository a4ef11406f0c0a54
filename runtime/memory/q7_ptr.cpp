#include <fmt/core.h>

#include <utility>

#include <tilewright/q7_ptr.hpp>

#include "runtime/memory/translator.hpp"

namespace tilewright {
namespace {

constexpr std::uint32_t device_context = 0;

/// Has no destructor, so it still works while the thread's other objects are being destroyed.
struct ThreadState {
  TranslationContext table;
  detail::Translator own;
  detail::Translator* current = nullptr;
};

constinit thread_local ThreadState thread_state;

}  // namespace

std::uint32_t current_context() noexcept { return device_context; }

void* translate(std::uint32_t context, std::uint64_t address, std::source_location where) {
  return detail::translate_object({address, context}, 0, 1, where);
}

void delete_nothing(Q7Ptr /*pointer*/) noexcept {}

namespace detail {

Translator& thread_translator(std::uint32_t context, Location where) {
  if (context != device_context) {
    throw Error("bad-argument",
                fmt::format("{} is not a translation context; use current_context()", context),
                where);
  }
  ThreadState& state = thread_state;
  if (state.current == nullptr) {
    state.own.reset(state.table, {}, {});
    state.current = &state.own;
  }
  state.current->refresh();
  return *state.current;
}

Translator* exchange_thread_translator(Translator* translator) noexcept {
  return std::exchange(thread_state.current, translator);
}

void throw_unmapped(std::uint64_t address, Location where) {
  throw Error("unmapped-address",
              fmt::format("no live storage is at HBM address {:#x}; stay inside the tensor or "
                          "allocation, and keep it alive while pointers into it are in use",
                          address),
              where);
}

void throw_null_access(Location where) {
  throw Error("unmapped-address", "the Q7Ptr is null; test it before reading or writing", where);
}

void* translate_object(Q7Ptr pointer, std::uint64_t offset, std::size_t bytes, Location where) {
  if (!pointer) throw_null_access(where);
  const std::uint64_t address = pointer.hbm_addr + offset;
  Translator& translator = thread_translator(pointer.ctx, where);
  const HbmPage page = translator.translate(address);
  const std::uint64_t within = address - page.base;
  if (within + bytes <= page.live) return page.host + within;
  if (within >= page.live || page.live < page.bytes) throw_unmapped(address, where);

  const std::uint64_t last = address + bytes - 1;
  const HbmPage last_page = translator.translate(last);
  if (last - last_page.base >= last_page.live) throw_unmapped(last, where);
  if (std::byte* host = translator.map(address, last)) return host;
  throw Error("bad-argument",
              fmt::format("the {} bytes at HBM address {:#x} straddle two pages that lie apart, so "
                          "no reference can cover them; copy them with q7_memcpy",
                          bytes, address),
              where);
}

}  // namespace detail
}  // namespace tilewright
