// KernelTensors and their attributes.
#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include <tilewright/language/control.hpp>
#include <tilewright/language/kernel_tensor.hpp>

#include "dsl/trace/access.hpp"
#include "dsl/trace/lazy.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {
namespace {

constexpr std::int64_t largest_alignment = 4096;

void check_options(const Trace& trace, const Buffer& buffer, const TensorOptions& options) {
  const auto require = [&](bool holds, const std::string& problem) {
    if (!holds) trace.fail("bad-argument", fmt::format("tensor '{}' {}", buffer.name, problem));
  };
  const bool in_hbm = buffer.space == Space::hbm;
  require(!in_hbm || !options.initial.tree(),
          "is in HBM, and so cannot have an initial value. Store to it instead");
  require(in_hbm || !options.shared, "is not in HBM, and so cannot set `shared`. Leave it out");
  require(options.alignment > 0 && options.alignment <= largest_alignment &&
              std::has_single_bit(static_cast<std::uint64_t>(options.alignment)),
          fmt::format("has alignment {}. Use a power of two up to {}", options.alignment,
                      largest_alignment));
  if (const auto address = options.address) {
    require(buffer.space == Space::sbuf || buffer.space == Space::psum,
            "is not in SBUF or PSUM, and so cannot have a fixed address. Leave it out");
    const std::int64_t unit = std::max<std::int64_t>(options.alignment, size_of(buffer.type));
    require(*address >= 0 && *address <= most_elements && *address % unit == 0,
            fmt::format("has address {}. Use a multiple of {}, from 0", *address, unit));
  }
  if (const auto factor = options.multi_buffer) {
    require(!buffer.blocks.empty(),
            "has a multi-buffer factor but no blocks. Put their count before par_dim");
    require(*factor >= 1, fmt::format("has multi-buffer factor {}. Use 1 or more", *factor));
  }
}

void set_shape(Trace& trace, Buffer& buffer, const TileShape& shape) {
  buffer.dims = Sizes::dims(trace, shape);
  const int block_axes = Sizes::blocks(trace, shape);
  for (int d = 0; d < block_axes; ++d) {
    buffer.blocks.push_back(buffer.dims[d].capacity);
    buffer.slots *= std::max<std::int64_t>(buffer.dims[d].capacity, 1);
  }
  buffer.dims.erase(buffer.dims.begin(), buffer.dims.begin() + block_axes);
  // A lone size makes a row, unless it is marked as the partitions.
  while (buffer.dims.size() < 2) {
    buffer.dims.insert(block_axes > 0 ? buffer.dims.end() : buffer.dims.begin(),
                       {1, trace.constant(1)});
  }
}

/// Writes the initial value to every slot.
void initialise(Trace& trace, const View& tensor, const Operand& initial) {
  const DataTile value = evaluate_as(trace, initial, tensor.type);
  const Buffer buffer = trace.graph.buffers[tensor.buffer];
  if (buffer.blocks.empty()) {
    write_view(trace, tensor, value, none, std::nullopt);
    return;
  }
  if (std::ranges::count(buffer.blocks, 0) > 0) return;
  Scope scope(trace.where);
  Index rest = scope.loop(buffer.slots, false);
  std::vector<Subscript> block(buffer.blocks.size(), 0);
  for (std::size_t d = block.size(); d-- > 1;) {
    block[d] = mod(rest, buffer.blocks[d]);
    rest = floor_div(rest, buffer.blocks[d]);
  }
  block[0] = rest;
  write_view(trace, cut(trace, tensor, block, true), value, none, std::nullopt);
}

}  // namespace

BufferId buffer_here(Trace& trace, BufferId buffer) {
  const auto entry = trace.unshared.find(buffer);
  if (entry == trace.unshared.end()) return buffer;
  BufferId& last = entry->second;
  if (last != buffer && trace.is_open(trace.graph.buffers[last].scope)) return last;
  Buffer copy = trace.graph.buffers[buffer];
  while (const Node* loop = trace.parallel_loop_inside(copy.scope)) copy.scope = loop->body;
  if (copy.scope == trace.graph.buffers[buffer].scope) return buffer;
  last = trace.add(std::move(copy));
  trace.own_copies.emplace(trace.graph.buffers[last].scope, last);
  return last;
}

ViewHandle allocate(const TileShape& shape, DType type, Space space, const TensorOptions& options,
                    Location where) {
  Trace& trace = enter(where);
  Buffer buffer;
  buffer.name =
      options.name.empty() ? fmt::format("tensor{}", trace.graph.buffers.size()) : options.name;
  buffer.type = type;
  buffer.space = space;
  set_shape(trace, buffer, shape);
  check_options(trace, buffer, options);
  buffer.slots = std::min(buffer.slots, options.multi_buffer.value_or(buffer.slots));
  buffer.scope = trace.block();
  buffer.address = options.address;
  buffer.alignment = options.alignment;
  buffer.is_volatile = options.is_volatile;
  buffer.shared =
      space == Space::hbm && options.shared.value_or(trace.parallel_loop_inside(0) == nullptr);
  buffer.where = trace.where;

  const BufferId id = trace.add(std::move(buffer));
  if (options.shared == false) trace.unshared[id] = id;
  Node declare = make_node(Op::declare, type, {});
  declare.payload = payload::Buffer{id};
  trace.add(std::move(declare));
  View view = root_of(trace, id);
  if (options.initial.tree()) initialise(trace, view, options.initial);
  // In HBM a tensor keeps the rank that it was given.
  if (space == Space::hbm && shape.sizes().size() < 2) {
    view = cut(trace, view, std::vector<Subscript>(2 - shape.sizes().size(), 0), false);
  }
  return share(std::move(view));
}

}  // namespace tilewright::detail::lang
