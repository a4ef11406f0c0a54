#include "jit/interpreter/memory.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/launch/abi.hpp"
#include "runtime/memory/device.hpp"

namespace tilewright::detail::interpreter {
namespace {

static_assert(std::endian::native == std::endian::little, "an element is its cell's first bytes");

/// The origin of an element that is still in the memory where it was never written.
constexpr NodeId unwritten = -2;

/// A copy whose size the compiler knows.
void copy_element(void* to, const void* from, int size) {
  switch (size) {
    case 1: std::memcpy(to, from, 1); break;
    case 2: std::memcpy(to, from, 2); break;
    case 4: std::memcpy(to, from, 4); break;
    default: std::memcpy(to, from, 8); break;
  }
}

}  // namespace

std::vector<std::byte> bytes_of(const Value& value) {
  const int size = size_of(value.type);
  std::vector<std::byte> bytes(value.cells.size() * size);
  for (std::size_t at = 0; at < value.cells.size(); ++at) {
    copy_element(&bytes[at * size], &value.cells[at], size);
  }
  return bytes;
}

Cell cell_at(DType type, const void* bytes, std::size_t at) {
  Cell cell = 0;
  copy_element(&cell, static_cast<const std::byte*>(bytes) + (at * size_of(type)), size_of(type));
  return type == DType::boolean && cell != 0 ? 1 : cell;
}

Memory::Memory(const Graph& graph, const Indexing& indexing)
    : graph_(graph), indexing_(indexing), locals_(graph.buffers.size()) {}

void Memory::declare(BufferId buffer) {
  const Buffer& declared = graph_.buffers[buffer];
  Box box = {declared.slots};
  for (const Dim& dim : declared.dims) box.push_back(dim.capacity);
  Local& local = locals_[buffer];
  local = {filled(declared.type, box), Field(declared.slots, none), {}};
  local.contents.origins.assign(local.contents.cells.size(), unwritten);
}

Value& Memory::contents(const Places& places) {
  Value& stored = locals_[places.buffer].contents;
  for (std::size_t at = 0; at < places.offsets.size(); ++at) {
    if (places.active[at] != 0 && static_cast<Cell>(places.offsets[at]) >= stored.cells.size()) {
      internal_error("an access pattern leaves its buffer");
    }
  }
  return stored;
}

void Memory::transfer(const Places& places, std::byte* bytes, bool to_hbm) const {
  const Buffer& buffer = graph_.buffers[places.buffer];
  const auto size = static_cast<std::size_t>(size_of(buffer.type));
  const auto base = static_cast<std::uint64_t>(indexing_.argument(buffer.parameter, address_slot));
  const Field& offsets = places.offsets;
  for (std::size_t at = 0, end = 1; at < offsets.size(); at = end++) {
    if (places.active[at] == 0) continue;
    while (end < offsets.size() && places.active[end] != 0 &&
           offsets[end] == offsets[end - 1] + 1) {
      ++end;
    }
    const std::uint64_t address = base + (static_cast<std::uint64_t>(offsets[at]) * size);
    const bool mapped = to_hbm ? hbm_write(address, bytes + (at * size), (end - at) * size)
                               : hbm_read(address, bytes + (at * size), (end - at) * size);
    if (!mapped) throw Unmapped{at, address};
  }
}

void Memory::read(const Places& places, NodeId load, Value& value) {
  if (graph_.buffers[places.buffer].parameter != none) {
    std::vector<std::byte> bytes(value.cells.size() * size_of(value.type));
    transfer(places, bytes.data(), false);
    for (std::size_t at = 0; at < value.cells.size(); ++at) {
      if (places.active[at] == 0) continue;
      value.cells[at] = cell_at(value.type, bytes.data(), at);
      if (!value.origins.empty()) value.origins[at] = none;
    }
    return;
  }
  const Value& stored = contents(places);
  for (std::size_t at = 0; at < value.cells.size(); ++at) {
    if (places.active[at] == 0) continue;
    const NodeId origin = stored.origins[places.offsets[at]];
    value.cells[at] = stored.cells[places.offsets[at]];
    value.set_origin(at, origin == unwritten ? load : origin);
  }
}

void Memory::write(const Places& places, const Value& value) {
  if (graph_.buffers[places.buffer].parameter != none) {
    return transfer(places, bytes_of(value).data(), true);
  }
  Value& stored = contents(places);
  for (std::size_t at = 0; at < value.cells.size(); ++at) {
    if (places.active[at] == 0) continue;
    stored.cells[places.offsets[at]] = value.cells[at];
    stored.origins[places.offsets[at]] = value.origin(at);
  }
}

void Memory::claim(BufferId buffer, std::int64_t block) {
  Local& local = locals_[buffer];
  const std::int64_t slot = block % std::ssize(local.holders);
  if (local.holders[slot] == block) return;
  const std::int64_t size = std::ssize(local.contents.origins) / std::ssize(local.holders);
  std::fill_n(local.contents.origins.begin() + (slot * size), size, unwritten);
  local.holders[slot] = block;
  local.written.insert(block);
}

std::optional<std::int64_t> Memory::usurper(BufferId buffer, std::int64_t block) const {
  const Field& holders = locals_[buffer].holders;
  const std::int64_t holder = holders[block % std::ssize(holders)];
  if (holder == none || holder == block) return std::nullopt;
  return holder;
}

bool Memory::was_written(BufferId buffer, std::int64_t block) const {
  return locals_[buffer].written.contains(block);
}

}  // namespace tilewright::detail::interpreter
