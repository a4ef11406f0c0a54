// Tensors over memory that is someone else's.
#include <fmt/core.h>

#include <algorithm>

#include <tilewright/tensor.hpp>

#include "runtime/memory/page_table.hpp"
#include "runtime/tensor/layout.hpp"
#include "runtime/tensor/storage.hpp"

namespace tilewright::detail {
namespace {

// Storage starts at the start of a frame wherever its host memory does, so no element straddles a
// page even if the host's copy is misaligned, as those in safetensors files can be.
std::shared_ptr<TensorStorage> reserve_storage(std::uint64_t bytes, Location where) {
  auto storage = std::make_shared<TensorStorage>();
  storage->reservation.reserve(bytes, where);
  storage->data.reset(Q7Ptr(storage->reservation.address()));
  storage->borrowed = true;
  return storage;
}

std::byte* writable(const void* data) { return static_cast<std::byte*>(const_cast<void*>(data)); }

/// Also keeps each stride small enough that no view's arithmetic can overflow.
OffsetRange checked_reach(DType type, const IntList& shape, const IntList& strides, bool empty,
                          Location where) {
  const auto limit = static_cast<std::int64_t>(max_borrowed_bytes) / size_of(type);
  const auto reach = empty ? OffsetRange{} : reach_of(shape, strides);
  if (reach && reach->low > -limit && reach->high < limit + reach->low) return *reach;
  throw Error("limit-exceeded",
              fmt::format("shape {} with strides {} spans more than {} bytes; strides count "
                          "elements, not bytes",
                          to_string(shape), to_string(strides), max_borrowed_bytes),
              where);
}

/// A stride that leads to no second element may be anything; a huge one is made harmless.
IntList tamed(IntList strides) {
  constexpr auto limit = static_cast<std::int64_t>(max_borrowed_bytes);
  for (std::size_t dim = 0; dim < strides.size(); ++dim) {
    if (strides[dim] > limit || strides[dim] < -limit) strides[dim] = 0;
  }
  return strides;
}

}  // namespace

Tensor borrow_memory(HostMemory memory, const IntList& shape, const IntList* strides,
                     Location where) {
  const bool empty = checked_bytes(memory.type, shape, where) == 0;
  if (strides != nullptr && entries_given(*strides) != shape.size()) {
    throw Error("rank-mismatch",
                fmt::format("shape {} needs {} strides, not {}", to_string(shape), shape.size(),
                            entries_given(*strides)),
                where);
  }
  if (memory.data == nullptr && !empty) {
    throw Error("bad-argument",
                fmt::format("cannot borrow a null pointer as shape {}", to_string(shape)), where);
  }
  const IntList steps = strides != nullptr ? *strides : dense_strides(shape);
  const OffsetRange reach = checked_reach(memory.type, shape, steps, empty, where);
  const std::int64_t element = size_of(memory.type);
  const auto before = static_cast<std::uint64_t>(-reach.low * element);
  const auto bytes = static_cast<std::uint64_t>(empty ? 0 : (reach.high - reach.low + 1) * element);

  auto storage = reserve_storage(bytes, where);
  storage->owner = std::move(memory.owner);
  storage->host = writable(memory.data) - before;
  storage->host_bytes = bytes;
  storage->reservation.append(storage->host, bytes);
  return TensorInternals::make(std::move(storage), before, memory.type, shape, tamed(steps),
                               memory.read_only);
}

Tensor borrow_counted(HostMemory memory, std::size_t count, const IntList& shape, Location where) {
  const std::uint64_t needed =
      checked_bytes(memory.type, shape, where) / static_cast<std::uint64_t>(size_of(memory.type));
  if (needed != count) {
    throw Error(
        "shape-mismatch",
        fmt::format("shape {} has {} elements, but {} were given", to_string(shape), needed, count),
        where);
  }
  return borrow_memory(std::move(memory), shape, nullptr, where);
}

Tensor borrow_blocks(std::span<const void* const> blocks, DType type, bool read_only,
                     const IntList& shape, Location where) {
  const std::uint64_t bytes = checked_bytes(type, shape, where);
  const std::uint64_t needed = round_up(bytes, frame_bytes) / frame_bytes;
  if (blocks.size() < needed) {
    throw Error("bad-argument",
                fmt::format("{} of shape {} takes {} pages of 16 MiB, but {} were given",
                            name_of(type), to_string(shape), needed, blocks.size()),
                where);
  }
  auto storage = reserve_storage(bytes, where);
  for (std::uint64_t index = 0; index < needed; ++index) {
    if (blocks[index] == nullptr) {
      throw Error("bad-argument", fmt::format("page {} is a null pointer", index), where);
    }
    storage->reservation.append(writable(blocks[index]),
                                std::min(frame_bytes, bytes - (index * frame_bytes)));
  }
  if (needed == 1) {
    storage->host = writable(blocks[0]);
    storage->host_bytes = bytes;
  }
  return TensorInternals::make(std::move(storage), 0, type, shape, dense_strides(shape), read_only);
}

}  // namespace tilewright::detail
