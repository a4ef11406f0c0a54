#include "jit/llvm/codegen/places.hpp"

#include "dsl/graph/query.hpp"
#include "jit/lower/access.hpp"

namespace tilewright::detail {
namespace {

struct Span {
  Value* low;
  Value* high;
};

/// Widens `span` by `count` elements that lie `step` apart.
void stretch(Frame& frame, Span& span, Value* count, Value* step) {
  Value* reach = frame.mul(frame.add(count, -1), step);
  if (const auto known = constant_of(step)) {
    Value*& end = *known < 0 ? span.low : span.high;
    end = frame.add(end, reach);
    return;
  }
  span.low = frame.add(span.low, frame.min(reach, frame.i64(0)));
  span.high = frame.add(span.high, frame.max(reach, frame.i64(0)));
}

/// The host address of byte `first`, or null if the bytes up to `last` do not follow it there.
Value* translate(Frame& frame, Value* first, Value* last) {
  llvm::IRBuilder<>& b = frame.b;
  llvm::BasicBlock* before = b.GetInsertBlock();
  llvm::BasicBlock* test = frame.block("window.test");
  llvm::BasicBlock* next = frame.block("window.next");
  llvm::BasicBlock* miss = frame.block("window.miss");
  llvm::BasicBlock* hit = frame.block("window.hit");
  llvm::BasicBlock* done = frame.block("window.done");
  b.CreateBr(test);

  b.SetInsertPoint(test);
  llvm::PHINode* record = b.CreatePHI(b.getPtrTy(), 2, "record");
  record->addIncoming(frame.worker(), before);
  Value* tag = b.CreateLoad(b.getInt64Ty(), frame.offset(record, window_tag_offset), "tag");
  Value* mask = b.CreateLoad(b.getInt64Ty(), frame.offset(record, window_mask_offset), "mask");
  b.CreateCondBr(b.CreateICmpEQ(b.CreateAnd(first, mask), tag), hit, next);

  b.SetInsertPoint(next);
  Value* following = frame.offset(record, window_bytes);
  record->addIncoming(following, next);
  Value* end = frame.offset(frame.worker(), std::int64_t{window_count} * window_bytes);
  b.CreateCondBr(b.CreateICmpEQ(following, end), miss, test);

  b.SetInsertPoint(hit);
  llvm::BasicBlock* inside = frame.block("window.inside");
  Value* window = b.CreateLoad(b.getPtrTy(), frame.offset(record, window_host_offset), "window");
  b.CreateCondBr(
      b.CreateAnd(b.CreateICmpEQ(b.CreateAnd(last, mask), tag), b.CreateIsNotNull(window)), inside,
      miss);

  b.SetInsertPoint(inside);
  Value* shown = frame.offset(window, b.CreateSub(first, tag));
  if (frame.program.options.count_windows) {
    Value* hits = frame.offset(frame.worker(), offsetof(Worker, hits));
    b.CreateStore(frame.add(b.CreateLoad(b.getInt64Ty(), hits), 1), hits);
  }
  b.CreateBr(done);

  b.SetInsertPoint(miss);
  Value* mapped = frame.call("tw_rt_map", b.getPtrTy(), {frame.worker(), first, last});
  b.CreateBr(done);

  done->moveAfter(inside);
  b.SetInsertPoint(done);
  llvm::PHINode* host = b.CreatePHI(b.getPtrTy(), 2, "host");
  host->addIncoming(shown, inside);
  host->addIncoming(mapped, miss);
  return host;
}

Value* buffer_address(Frame& frame, BufferId id) {
  const std::int32_t parameter = frame.graph.buffers[id].parameter;
  if (parameter == none) return frame.address_of(frame.program.buffers.at(id));
  return frame.argument(first_slot(frame.graph, parameter) + address_slot);
}

std::vector<Value*> constants(Frame& frame, const std::vector<std::int64_t>& numbers) {
  std::vector<Value*> values;
  values.reserve(numbers.size());
  for (const std::int64_t number : numbers) values.push_back(frame.i64(number));
  return values;
}

void copy(Frame& frame, NodeId id, bool to_hbm, const Resolved& box, const Storage& staging) {
  llvm::IRBuilder<>& b = frame.b;
  std::vector<Value*> counts;
  std::vector<Value*> hbm_steps;
  std::vector<Value*> local_steps;
  for (std::size_t d = 0; d < box.counts.size(); ++d) {
    if (constant_of(box.counts[d]) == 1) continue;
    counts.push_back(box.counts[d]);
    hbm_steps.push_back(box.hbm_steps[d]);
    local_steps.push_back(frame.i64(staging.steps[d]));
  }
  frame.propagate(frame.call(
      "tw_rt_copy", b.getInt32Ty(),
      {frame.worker(), b.getInt32(id), b.getInt32(to_hbm ? 1 : 0), box.address,
       frame.address_of(staging), frame.i64(size_of(box.place.type)), frame.i64(std::ssize(counts)),
       copy_dims(frame, counts, hbm_steps, local_steps)}));
}

/// Fills in the place of a box whose address, counts and steps are set.
void locate(Frame& frame, NodeId id, Resolved& box, Value* has_elements, const Storage& staging) {
  const Node& node = frame.graph.nodes[id];
  llvm::AllocaInst* base = frame.variable(frame.address_of(staging));
  llvm::AllocaInst* in_place = frame.variable(frame.b.getFalse());
  frame.when(has_elements, [&] {
    Span span{frame.i64(0), frame.i64(size_of(node.type) - 1)};
    for (std::size_t d = 0; d < box.counts.size(); ++d)
      stretch(frame, span, box.counts[d], box.hbm_steps[d]);
    Value* host =
        translate(frame, frame.add(box.address, span.low), frame.add(box.address, span.high));
    frame.rarely(
        frame.b.CreateIsNull(host),
        [&] {
          if (node.op == Op::load || node.atomic) copy(frame, id, false, box, staging);
        },
        [&] {
          frame.set(base, frame.offset(host, frame.sub(frame.i64(0), span.low)));
          frame.set(in_place, frame.b.getTrue());
        });
  });
  Value* direct = frame.get(in_place);
  box.is_staged = frame.both(has_elements, frame.b.CreateNot(direct));
  box.place.base = frame.get(base);
  for (std::size_t d = 0; d < box.counts.size(); ++d) {
    Value* staged = frame.i64(staging.steps[d]);
    Value* own = box.hbm_steps[d];
    box.place.steps.push_back(own == staged ? own : frame.b.CreateSelect(direct, own, staged));
  }
}

Place on_chip_place(Frame& frame, const Node& node, const Point& origin) {
  Place place{frame.offset(buffer_address(frame, buffer_of(frame.graph, node)),
                           byte_offset(frame, node, origin)),
              {},
              node.type,
              true};
  for (int axis = 0; axis < std::ssize(node.dims); ++axis) {
    const bool is_fixed = axis == 0 && !origin.axes.empty();
    place.steps.push_back(is_fixed ? frame.i64(0) : byte_step(frame, node, axis));
  }
  return place;
}

}  // namespace

Value* byte_offset(Frame& frame, const Node& node, const Point& point) {
  const MemrefTileND& access = frame.graph.accesses[node.access];
  if (in_hbm(frame.graph, node)) {
    Value* elements = frame.index(access.pattern.offset, point);
    if (point.address != nullptr) {
      elements =
          frame.add(elements, frame.mul(frame.index(access.pattern.address_step), point.address));
    }
    for (std::size_t d = 0; d < point.axes.size(); ++d) {
      elements =
          frame.add(elements, frame.mul(frame.index(access.pattern.steps[d]), point.axes[d]));
    }
    return frame.mul(elements, size_of(node.type));
  }
  const Storage& storage = frame.program.buffers.at(access.buffer);
  Value* bytes = frame.i64(0);
  if (access.block != none) {
    Value* slots = frame.i64(frame.graph.buffers[access.buffer].slots);
    bytes = frame.mul(frame.b.CreateURem(frame.index(access.block), slots), storage.slot_bytes);
  }
  for (std::size_t d = 0; d < access.indices.size(); ++d) {
    bytes = frame.add(bytes, frame.mul(frame.index(access.indices[d], point), storage.steps[d]));
  }
  return bytes;
}

Value* byte_step(Frame& frame, const Node& node, int axis) {
  const MemrefTileND& access = frame.graph.accesses[node.access];
  if (node.dims[axis].capacity == 1) return frame.i64(0);
  if (in_hbm(frame.graph, node))
    return frame.mul(frame.index(access.pattern.steps[axis]), size_of(node.type));
  const Storage& storage = frame.program.buffers.at(access.buffer);
  std::int64_t bytes = 0;
  for (std::size_t d = 0; d < access.indices.size(); ++d) {
    bytes += storage.steps[d] *
             frame.graph.indices.coefficient(access.indices[d], {AtomKind::axis, axis}).value_or(0);
  }
  return frame.i64(bytes);
}

void check_bounds(Frame& frame, NodeId id, const Point& origin) {
  const Node& node = frame.graph.nodes[id];
  const std::vector<Bound>& bounds = frame.graph.accesses[node.access].bounds;
  llvm::IRBuilder<>& b = frame.b;
  for (int i = 0; i < std::ssize(bounds); ++i) {
    if (bounds[i].proven) continue;
    Value* start = frame.index(bounds[i].index, origin);
    Span span{start, start};
    for (auto axis = static_cast<int>(origin.axes.size()); axis < std::ssize(node.dims); ++axis) {
      const std::int64_t scale =
          frame.graph.indices.coefficient(bounds[i].index, {AtomKind::axis, axis}).value_or(0);
      if (scale != 0) stretch(frame, span, frame.index(node.dims[axis].length), frame.i64(scale));
    }
    Value* size = frame.max(frame.index(bounds[i].size), frame.i64(0));
    Value* worst = b.CreateSelect(b.CreateICmpULT(span.low, size), span.high, span.low);
    frame.rarely(b.CreateICmpUGE(worst, size), [&] { frame.fail(id, i, worst, size); });
  }
}

void resolve(Frame& frame, const Box& box, const Storage* staging) {
  const Node& node = frame.graph.nodes[box.node];
  frame.at(box.node);
  Point origin;
  Value* has_elements = frame.has_elements(node.dims, box.row == nullptr ? 0 : 1);
  if (box.row != nullptr) {
    origin.axes = {box.row};
    llvm::AllocaInst* address = frame.variable(frame.i64(0));
    frame.when(has_elements, [&] {
      if (node.address != none) frame.set(address, box.address());
      frame.at(box.node);
      check_bounds(frame, box.node, {origin.axes, frame.get(address)});
    });
    origin.address = frame.get(address);
  }
  Resolved& resolved = frame.resolved[box.node] = {};
  if (staging == nullptr) {
    resolved.place = on_chip_place(frame, node, origin);
    return;
  }
  resolved.place.type = node.type;
  resolved.address = frame.add(buffer_address(frame, buffer_of(frame.graph, node)),
                               byte_offset(frame, node, origin));
  for (int axis = 0; axis < std::ssize(node.dims); ++axis) {
    const bool is_single = (axis == 0 && box.row != nullptr) || node.dims[axis].capacity == 1;
    resolved.counts.push_back(is_single ? frame.i64(1) : frame.index(node.dims[axis].length));
    resolved.hbm_steps.push_back(is_single ? frame.i64(0) : byte_step(frame, node, axis));
  }
  resolved.place.width = constant_of(resolved.counts.back()).value_or(0);
  locate(frame, box.node, resolved, has_elements, *staging);
}

void resolve_panels(Frame& frame, const Matmul& matmul, const Storage& staging) {
  const Graph& graph = frame.graph;
  const Node& load = graph.nodes[matmul.b];
  const MemrefTileND& access = graph.accesses[load.access];
  const Buffer& buffer = graph.buffers[access.buffer];
  const std::int64_t size = size_of(load.type);
  const std::int64_t columns = panel_bytes / size;
  frame.at(matmul.b);

  Value* panel_step = frame.mul(frame.index(buffer.dims[0].length), panel_bytes);
  Value* first_panel = frame.b.CreateUDiv(frame.index(access.indices[1]), frame.i64(columns));
  Value* start = frame.add(frame.mul(first_panel, panel_step),
                           frame.mul(frame.index(access.indices[0]), panel_bytes));
  const Dims dims = {matmul.depth, graph.nodes[matmul.node].dims[1]};
  Resolved& resolved = frame.resolved[matmul.node] = {};
  resolved.place.type = load.type;
  resolved.address =
      frame.add(frame.argument(first_slot(graph, buffer.parameter) + panels_slot), start);
  resolved.counts = {
      frame.b.CreateUDiv(frame.add(frame.index(dims[1].length), columns - 1), frame.i64(columns)),
      frame.index(dims[0].length), frame.i64(columns)};
  resolved.hbm_steps = {panel_step, frame.i64(panel_bytes), frame.i64(size)};
  Storage with_columns = staging;
  with_columns.steps.push_back(size);
  locate(frame, matmul.b, resolved, frame.has_elements(dims), with_columns);
}

void resolve_guarded(Frame& frame, NodeId id) {
  const Graph& graph = frame.graph;
  const Node& node = graph.nodes[id];
  const Buffer& buffer = graph.buffers[buffer_of(graph, node)];
  const std::int64_t size = size_of(node.type);
  frame.at(id);

  Span span{frame.i64(0), frame.i64(size - 1)};
  if (buffer.parameter == none) {
    span.high = frame.i64(frame.program.buffers.at(buffer_of(graph, node)).bytes - 1);
  } else {
    const int slot = first_slot(graph, buffer.parameter);
    const auto rank = static_cast<int>(buffer.dims.size());
    for (int d = 0; d < rank; ++d) {
      stretch(frame, span, frame.argument(slot + size_slot(d)),
              frame.mul(frame.argument(slot + stride_slot(rank, d)), size));
    }
  }
  // Only the part of the tensor that the tile covers has to lie together.
  if (node.address == none && is_uniform(graph, graph.accesses[node.access].pattern.offset)) {
    Value* start = byte_offset(frame, node, {});
    Span tile{start, frame.add(start, size - 1)};
    for (int axis = 0; axis < std::ssize(node.dims); ++axis) {
      stretch(frame, tile, frame.index(node.dims[axis].length), byte_step(frame, node, axis));
    }
    span = {frame.max(span.low, tile.low), frame.min(span.high, tile.high)};
  }

  Resolved& resolved = frame.resolved[id] = {};
  resolved.address = buffer_address(frame, buffer_of(graph, node));
  llvm::AllocaInst* host = frame.variable(llvm::ConstantPointerNull::get(frame.b.getPtrTy()));
  frame.when(
      frame.both(frame.has_elements(buffer.dims), frame.b.CreateICmpSLE(span.low, span.high)), [&] {
        frame.set(host, translate(frame, frame.add(resolved.address, span.low),
                                  frame.add(resolved.address, span.high)));
      });
  resolved.is_staged = frame.b.CreateIsNull(frame.get(host));
  resolved.place.base = frame.offset(frame.get(host), frame.sub(frame.i64(0), span.low));
}

void commit(Frame& frame, NodeId id, const Storage& staging) {
  const Resolved& box = frame.resolved.at(id);
  frame.at(id);
  frame.rarely(box.is_staged, [&] { copy(frame, id, true, box, staging); });
}

Place storage_place(Frame& frame, NodeId id) {
  const Storage& storage = frame.program.values.at(id);
  Value* base = storage.arena == Arena::packing ? frame.slots.at(id) : frame.address_of(storage);
  Place place{base, constants(frame, storage.steps), frame.graph.nodes[id].type, true};
  if (storage.banded && frame.band_start == nullptr) {
    place.steps[0] = frame.i64(0);
  } else if (storage.banded) {
    place.base = frame.offset(place.base, frame.mul(frame.band_start, -storage.steps[0]));
  }
  return place;
}

Place access_place(Frame& frame, NodeId id) {
  const Node& node = frame.graph.nodes[id];
  if (in_hbm(frame.graph, node) || reach_of(frame.graph, node) == Reach::row)
    return frame.resolved.at(id).place;
  return on_chip_place(frame, node, {});
}

Place place_of(Frame& frame, NodeId id) {
  const bool has_storage = frame.program.is_sink[id] && frame.graph.nodes[id].op != Op::store;
  return has_storage ? storage_place(frame, id) : access_place(frame, id);
}

Value* copy_dims(Frame& frame, llvm::ArrayRef<Value*> counts, llvm::ArrayRef<Value*> hbm_steps,
                 llvm::ArrayRef<Value*> local_steps) {
  Value* dims = frame.variable(
      llvm::ArrayType::get(frame.b.getInt64Ty(), 3 * std::max<std::size_t>(counts.size(), 1)));
  const auto put = [&](std::size_t d, std::size_t field, Value* value) {
    frame.b.CreateStore(
        value, frame.offset(dims, static_cast<std::int64_t>((d * sizeof(CopyDim)) + field)));
  };
  for (std::size_t d = 0; d < counts.size(); ++d) {
    put(d, offsetof(CopyDim, count), counts[d]);
    put(d, offsetof(CopyDim, hbm_step), hbm_steps[d]);
    put(d, offsetof(CopyDim, local_step), local_steps[d]);
  }
  return dims;
}

}  // namespace tilewright::detail
