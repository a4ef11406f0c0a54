#include "jit/loops/lower/memory.hpp"

#include <algorithm>

#include "dsl/graph/print.hpp"
#include "dsl/graph/query.hpp"
#include "jit/loops/lower/panels.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/schedule/layout.hpp"

namespace tilewright::detail::loops {
namespace {

/// The least and the greatest of some offsets.
struct Span {
  Integer low;
  Integer high;

  /// Takes in `count` elements that lie `step` apart.
  void stretch(Integer count, Integer step) {
    const Integer reach = (count - 1) * step;
    const Interval sign = step.range();
    low = low + (sign.low >= 0 ? step * 0 : sign.high <= 0 ? reach : min(reach, 0));
    high = high + (sign.low >= 0 ? reach : sign.high <= 0 ? step * 0 : max(reach, 0));
  }
};

Integer tensor_address(Context& context, BufferId id, int slot = address_slot) {
  return context.argument(
      first_slot(context.graph, context.graph.buffers[id].parameter) + slot,
      print_buffer(context.graph, id) + (slot == address_slot ? ".address" : ".panels"));
}

/// In elements from element zero.
Span tensor_span(Context& context, BufferId id) {
  const Buffer& buffer = context.graph.buffers[id];
  Span span{context.program.constant(0), context.program.constant(0)};
  for (int d = 0; d < std::ssize(buffer.dims); ++d) {
    span.stretch(max(context.index(buffer.dims[d].length), 1),
                 context.index(context.graph.indices.leaf(AtomKind::stride, buffer.parameter, d)));
  }
  return span;
}

struct Mapping {
  VarId pointer;    ///< To the element at `address`.
  Integer adjoins;  ///< If not, the pointer is of no use.
};

Mapping map(Context& context, BufferId id, Integer address, Span span) {
  const DType type = context.graph.buffers[id].type;
  const int size = size_of(type);
  const VarId first = context.pointer(print_buffer(context.graph, id), type, id, false);
  context.b.add(Map{first, address + (span.low * size), address + (span.high * size) + (size - 1)});
  const Integer host = context.program.value_of(first);
  return {context.pointer_at(first, host - (span.low * size)), is_false(is_false(host))};
}

/// The same for a whole argument, which must be one piece.
VarId map_whole(Context& context, BufferId id, Integer address, Span span) {
  const auto [pointer, adjoins] = map(context, id, address, span);
  const Integer is_paged =
      both(is_false(adjoins), context.has_elements(context.graph.buffers[id].dims));
  context.b.add(Check{is_paged, is_paged, context.program.constant(1), FaultKind::paged_tensor});
  return pointer;
}

/// Elements from element zero of an access's tensor to its element at `at`.
Integer hbm_offset(Context& context, const Node& node, const Coordinates& at) {
  Graph& graph = context.graph;
  const AccessPattern pattern = graph.accesses[node.access].pattern;
  Integer offset = context.index(at_coordinates(graph, pattern.offset, at));
  if (node.address != none)
    offset = offset + (context.index(pattern.address_step) *
                       context.index(graph.indices.leaf(address_leaf.kind)));
  for (std::size_t d = 0; d < at.size(); ++d)
    offset = offset + (context.index(pattern.steps[d]) * context.index(at[d]));
  return offset;
}

/// What moves a masked load from a row of padding to the nearest real one. It reads nothing there,
/// but the CPU takes hundreds of cycles to see that if the page is not mapped.
Integer back_inside(Context& context, const Use& use) {
  Graph& graph = context.graph;
  const Node& node = graph.nodes[use.node];
  const Buffer& tensor = graph.buffers[buffer_of(graph, node)];
  const bool is_padded = node.op == Op::load && node.mask != none && tensor.parameter != none &&
                         context.schedule.interiors.contains(use.node) &&
                         !context.schedule.options.paged;
  for (int d = 0; is_padded && d + 1 < std::ssize(tensor.dims); ++d) {
    const IndexId index = graph.accesses[node.access].indices[d];
    const IndexId usual = graph.accesses[context.schedule.usually(use.node).access].indices[d];
    if (has_axis(axes_in(graph, usual), inner_axis(node.dims))) break;
    const Integer row = context.index(at_coordinates(graph, index, use.at));
    if (row.constant()) continue;
    const Integer nearest = max(min(row, context.index(tensor.dims[d].length) - 1), 0);
    if (nearest.id != row.id)
      return (nearest - row) *
             context.index(graph.indices.leaf(AtomKind::stride, tensor.parameter, d));
  }
  return context.program.constant(0);
}

Address stored_address(Context& context, Place place, Coordinates at) {
  Indices& indices = context.graph.indices;
  if (const std::int64_t rows = place.storage->rows; rows == 1) {
    at[0] = indices.constant(0);
  } else if (rows > 1) {
    at[0] = context.group->is_skewed()
                ? indices.binary(AtomKind::mod, at[0], indices.constant(rows))
                : indices.sub(at[0], indices.leaf(first_row.kind, first_row.a));
  }
  return {place.pointer, context.index(at_coordinates(context.graph, place.storage->offset, at))};
}

/// The nest's own coordinates, but zero along some axes.
Coordinates corner(Graph& graph, const Dims& dims, std::uint32_t spanned) {
  Coordinates at = own_coordinates(graph, dims);
  for (int d = 0; d < std::ssize(at); ++d) {
    if (has_axis(spanned, d)) at[d] = graph.indices.constant(0);
  }
  return at;
}

/// Elements from one slot of a block tensor to the next.
std::int64_t slot_step(const Buffer& buffer, const Storage& storage) {
  return buffer.space == Space::hbm ? storage.elements
                                    : round_up(storage.elements, cache_line / size_of(buffer.type));
}

Call copy_call(Context& context, NodeId id, bool to_hbm, Integer address, Integer local) {
  Program& program = context.program;
  return {"tw_rt_copy",
          {context.worker(), program.constant(context.schedule.original_of(id)),
           program.constant(to_hbm ? 1 : 0), address, local,
           program.constant(size_of(context.graph.nodes[id].type)), program.constant(0)},
          std::vector<IndexId>(),
          true};
}

}  // namespace

void map_arguments(Context& context) {
  const Graph& graph = context.graph;
  for (const NodeId id : nodes_in(graph)) {
    const Node& node = graph.nodes[id];
    if (!is_access(node) || context.schedule.options.paged) continue;
    const BufferId buffer = buffer_of(graph, node);
    const Buffer& tensor = graph.buffers[buffer];
    if (tensor.parameter == none) continue;
    if (context.schedule.reads_panels.contains(id)) {
      if (context.panels.contains(buffer)) continue;
      const Panels panels(context, tensor);
      const Integer elements = panels.length * round_up(panels.count, panels.layout.lines);
      context.panels[buffer] =
          map_whole(context, buffer, tensor_address(context, buffer, panels_slot),
                    {context.program.constant(0), max(elements - 1, 0)});
    } else if (!context.buffers.contains(buffer)) {
      context.buffers[buffer] = {map_whole(context, buffer, tensor_address(context, buffer),
                                           tensor_span(context, buffer))};
    }
  }
}

void allocate_buffer(Context& context, BufferId id, const Storage& storage) {
  const Buffer& buffer = context.graph.buffers[id];
  const std::int64_t elements = slot_step(buffer, storage) * buffer.slots;
  if (buffer.space != Space::hbm) {
    context.buffers[id] = {
        context.allocate(print_buffer(context.graph, id), buffer.type, id, elements), &storage};
    context.b.body().back().as<Allocate>()->is_carried = buffer.carried;
    return;
  }
  // A launch's scratch is always one piece.
  const auto is_parallel = [&](LoopId loop) { return context.graph.loops[loop].parallel; };
  const bool is_private =
      !buffer.shared && std::ranges::any_of(loops_around(context.graph, buffer.scope), is_parallel);
  Footprint& footprint = context.program.footprint;
  std::int64_t& used = is_private ? footprint.private_scratch : footprint.shared_scratch;
  const std::int64_t offset = round_up(used, std::max(buffer.alignment, cache_line));
  used = offset + (elements * size_of(buffer.type));
  const Integer scratch = context.worker(is_private ? offsetof(Worker, private_scratch)
                                                    : offsetof(Worker, shared_scratch));
  const Span span{context.program.constant(0), context.program.constant(elements - 1)};
  context.buffers[id] = {map(context, id, scratch + offset, span).pointer, &storage};
}

void allocate_value(Context& context, NodeId id, const Storage& storage) {
  const DType type = context.graph.nodes[id].type;
  context.values[id] = {context.allocate(context.name_of(id) + ".tile", type,
                                         context.memory_of_value(id), storage.elements),
                        &storage};
}

Address value_address(Context& context, const Use& use) {
  return stored_address(context, context.values.at(use.node), use.at);
}

Address buffer_address(Context& context, const Use& use) {
  Graph& graph = context.graph;
  const Node& node = graph.nodes[use.node];
  const MemrefTileND access = graph.accesses[node.access];
  const Buffer& buffer = graph.buffers[access.buffer];
  if (const auto box = context.boxes.find(use.node);
      box != context.boxes.end() && !box->second.steps.empty()) {
    Integer offset = context.program.constant(0);
    for (std::size_t d = 0; d < use.at.size(); ++d)
      offset = offset + (context.program.integer(box->second.steps[d]) * context.index(use.at[d]));
    return {box->second.pointer, offset};
  }
  const bool in_panels = context.schedule.reads_panels.contains(use.node);
  if (buffer.space == Space::hbm && !in_panels) {
    const VarId tensor = is_paged(context, node) ? context.boxes.at(use.node).pointer
                                                 : context.buffers.at(access.buffer).pointer;
    return {tensor, hbm_offset(context, node, use.at) + back_inside(context, use)};
  }
  Coordinates at = access.indices;
  for (IndexId& index : at) index = at_coordinates(graph, index, use.at);
  if (in_panels) {
    const Panels panels(context, buffer);
    const int axis = panels.packing.axis;
    return {context.panels.at(access.buffer),
            panels.offset(context.index(at[1 - axis]), context.index(at[axis]))};
  }
  const Place place = context.buffers.at(access.buffer);
  Address address = stored_address(context, place, at);
  if (access.block != none)
    address.offset =
        context.program.integer(address.offset) +
        (mod(context.index(access.block), buffer.slots) * slot_step(buffer, *place.storage));
  return address;
}

Address prefetch_address(Context& context, const Use& use) {
  const Node node = context.schedule.usually(use.node);
  if (!context.schedule.interiors.contains(use.node) || context.schedule.options.paged ||
      !in_hbm(context.graph, node) || context.schedule.reads_panels.contains(use.node))
    return buffer_address(context, use);
  return {context.buffers.at(buffer_of(context.graph, node)).pointer,
          hbm_offset(context, node, use.at)};
}

Address read_address(Context& context, const Use& use) {
  return context.schedule.is_output[use.node] ? value_address(context, use)
                                              : buffer_address(context, use);
}

VarId check_bounds(Context& context, NodeId id, std::uint32_t spanned, VarId mask) {
  Graph& graph = context.graph;
  const Node& node = graph.nodes[id];
  const MemrefTileND access = graph.accesses[node.access];
  const Coordinates at = corner(graph, node.dims, spanned);
  context.at(id);
  // Skipped elements cannot fail another bound, so they are taken out first.
  for (const bool skipping : {true, false}) {
    for (int number = 0; number < std::ssize(access.bounds); ++number) {
      const Bound& bound = access.bounds[number];
      if (bound.proven || skipping != (access.skip_out_of_range &&
                                       graph.indices.mentions(bound.index, AtomKind::address)))
        continue;
      const Integer start = context.index(at_coordinates(graph, bound.index, at));
      const Integer size = context.index(bound.size);
      if (skipping) {
        const VarId inside = context.b.apply(Fn::less, DType::boolean,
                                             {context.b.from_index("", DType::u64, start),
                                              context.b.from_index("", DType::u64, max(size, 0))});
        mask = context.b.both_masks(mask, inside);
        continue;
      }
      Span span{start, start};
      for (int axis = 0; axis < std::ssize(node.dims); ++axis) {
        const std::int64_t scale =
            graph.indices.coefficient(bound.index, {AtomKind::axis, axis}).value_or(0);
        if (has_axis(spanned, axis))
          span.stretch(context.index(node.dims[axis].length), context.program.constant(scale));
      }
      const FaultKind kind =
          comes_from_data(graph, bound) || context.schedule.data_bounds.contains({id, number})
              ? FaultKind::index_out_of_range
              : FaultKind::out_of_bounds;
      context.b.add(
          Check{span.low, span.high, size, kind, context.schedule.original_of(id), number, mask});
    }
  }
  return mask;
}

bool is_paged(const Context& context, const Node& node) {
  return context.schedule.options.paged && is_access(node) &&
         context.graph.buffers[buffer_of(context.graph, node)].parameter != none;
}

void open_box(Context& context, NodeId id, std::uint32_t spanned) {
  Graph& graph = context.graph;
  Program& program = context.program;
  const Node& node = graph.nodes[id];
  const BufferId buffer = buffer_of(graph, node);
  const Layout layout = staging_layout(graph, node);
  const int size = size_of(node.type);
  context.at(id);
  const VarId staging = context.allocate("staging", node.type, buffer, layout.elements);
  const Integer local = program.value_of(staging) + (layout.origin * size);
  const Integer address = tensor_address(context, buffer) +
                          (hbm_offset(context, node, corner(graph, node.dims, spanned)) * size);
  Box& box =
      context.boxes[id] = {.steps = std::vector<IndexId>(node.dims.size(), program.constant(0)),
                           .copy = copy_call(context, id, false, address, local)};
  Span span{program.constant(0), program.constant(0)};
  for (int axis = 0; axis < std::ssize(node.dims); ++axis) {
    if (!has_axis(spanned, axis) || node.dims[axis].capacity == 1) continue;
    const Integer count = context.index(node.dims[axis].length);
    const Integer step = context.index(graph.accesses[node.access].pattern.steps[axis]);
    span.stretch(count, step);
    box.steps[axis] = step;
    box.copy.table->insert(box.copy.table->end(),
                           {count, step * size, program.constant(layout.steps[axis] * size)});
  }
  box.copy.arguments.back() = program.constant(std::ssize(*box.copy.table) / 3);
  const auto [pointer, adjoins] = map(context, buffer, address, span);
  const Integer is_copied =
      program.value_of(context.b.from_index("is_copied", DType::u8, is_false(adjoins)));
  const auto either = [&](Integer in_place, Integer copied) {
    return in_place + (is_copied * (copied - in_place));
  };
  box.pointer = context.pointer_at(pointer, either(program.value_of(pointer), local));
  for (int axis = 0; axis < std::ssize(node.dims); ++axis) {
    const Integer step =
        either(program.integer(box.steps[axis]), program.constant(layout.steps[axis]));
    box.steps[axis] =
        step.constant() ? step : program.value_of(context.b.from_index("step", DType::i64, step));
  }
  box.is_copied = both(is_copied, context.has_elements(node.dims, spanned));
  if (node.op == Op::load || node.atomic)
    context.b.when({box.is_copied, true}, [&] { context.b.add(box.copy); });
}

void close_box(Context& context, NodeId id) {
  Box box = std::move(context.boxes.extract(id).mapped());
  if (context.graph.nodes[id].op != Op::store) return;
  context.at(id);
  box.copy.arguments[2] = context.program.constant(1);
  context.b.when({box.is_copied, true}, [&] { context.b.add(box.copy); });
}

Integer map_guarded(Context& context, NodeId id) {
  Graph& graph = context.graph;
  const Node& node = graph.nodes[id];
  const BufferId buffer = buffer_of(graph, node);
  context.at(id);
  Span span = tensor_span(context, buffer);
  // Only the part of the tensor that the tile covers has to lie together.
  if (node.address == none && is_strided(graph, node)) {
    const Integer start = hbm_offset(context, node, corner(graph, node.dims, ~0U));
    Span tile{start, start};
    for (std::size_t axis = 0; axis < node.dims.size(); ++axis)
      tile.stretch(context.index(node.dims[axis].length),
                   context.index(graph.accesses[node.access].pattern.steps[axis]));
    span = {max(span.low, tile.low), min(span.high, tile.high)};
  }
  const auto [pointer, adjoins] = map(context, buffer, tensor_address(context, buffer), span);
  context.boxes[id] = {.pointer = pointer, .steps = {}, .copy = {}};
  return both(adjoins, less(span.low, span.high + 1));
}

bool walks_windows(const Context& context, const Node& node) {
  return context.walks_windows && is_paged(context, node) &&
         reach_of(context.graph, node) == Reach::guarded;
}

void copy_element(Context& context, const Use& use, VarId cell, bool to_hbm) {
  const Node& node = context.graph.nodes[use.node];
  const Integer address = tensor_address(context, buffer_of(context.graph, node)) +
                          (hbm_offset(context, node, use.at) * size_of(node.type));
  context.b.add(copy_call(context, use.node, to_hbm, address, context.program.value_of(cell)));
}

}  // namespace tilewright::detail::loops
