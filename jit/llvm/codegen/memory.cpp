#include "jit/llvm/codegen/memory.hpp"

#include <algorithm>
#include <numeric>

#include "jit/llvm/codegen/shuffles.hpp"
#include "jit/llvm/elementwise.hpp"
#include "jit/lower/blocking.hpp"

namespace tilewright::detail {
namespace {

/// Borrowed and mapped memory may have any alignment.
const llvm::Align unaligned(1);

Value* lane_stride(Frame& frame, const Place& place, const Coordinates& at) {
  Value* stride = frame.i64(0);
  for (std::size_t d = 0; d < at.size(); ++d)
    stride = frame.add(stride, frame.mul(place.steps[d], at[d].step));
  return stride;
}

Value* lane_pointers(Frame& frame, Value* pointer, Value* stride, int lanes) {
  // A dimension of size 1 has no stride, even in a larger tile.
  return frame.splat(
      frame.offset(pointer, frame.mul(frame.ramp(frame.b.getInt64Ty(), lanes, 1), stride)), lanes);
}

/// Every `step`th element, from whole vectors. In HBM the last one is moved back to end with the
/// span.
Value* load_every(Frame& frame, const Place& place, Value* pointer, Lanes lanes, int step) {
  const DType type = place.type;
  const int count = lanes.count;
  if (step == 2 && lanes.mask == nullptr) {
    const int back = place.in_arena ? 0 : 1;
    Value* high = frame.offset(pointer, std::int64_t{count - back} * size_of(type));
    return even_lanes(frame, load_adjacent(frame, pointer, type, lanes),
                      load_adjacent(frame, high, type, lanes), back);
  }
  Value* result = nullptr;
  for (int piece = 0, taken = 0; piece < step; ++piece) {
    const int start =
        place.in_arena ? piece * count : std::min(piece * count, ((count - 1) * step) + 1 - count);
    std::vector<int> wanted(count, count);  // For each element of the piece, its lane.
    std::vector<int> source(count, -1);
    std::iota(source.begin(), source.begin() + taken, 0);
    for (; taken < count && (taken * step) - start < count; ++taken) {
      wanted[(taken * step) - start] = taken;
      source[taken] = count + (taken * step) - start;
    }
    Value* mask = lanes.mask;
    if (mask != nullptr)
      mask =
          frame.b.CreateShuffleVector(mask, llvm::Constant::getNullValue(mask->getType()), wanted);
    Value* next = load_adjacent(frame, frame.offset(pointer, std::int64_t{start} * size_of(type)),
                                type, {count, mask});
    result = frame.b.CreateShuffleVector(result == nullptr ? next : result, next, source);
  }
  return result;
}

int piece_of(DType type, int lanes) { return std::min(lanes, piece_bytes / size_of(type)); }

/// One column of as many rows as there are lanes. The rows adjoin, and are read whole, so the other
/// columns can share the loads.
Value* load_column(Frame& frame, DType type, Value* rows, int lanes, int width, int column) {
  const int piece = piece_of(type, lanes);
  std::vector<Value*> vectors;
  for (int part = 0; part < width; ++part) {
    std::vector<Value*> pieces;
    for (std::int64_t row = 0; row < lanes; row += piece) {
      const std::int64_t first = (row * width) + (std::int64_t{part} * piece);
      pieces.push_back(
          load_adjacent(frame, frame.offset(rows, first * size_of(type)), type, {piece}));
    }
    vectors.push_back(concatenated(frame, pieces));
  }
  return deinterleave_pieces(frame, vectors, piece, column);
}

/// The column that lanes `step` elements apart are in, if they cross whole rows of that width.
std::optional<std::int64_t> column_of(const Place& place, const Coordinates& at,
                                      std::int64_t step) {
  const auto column = constant_of(at.back().first);
  const bool is_whole = (place.in_arena || place.width == step) && at.back().step == 0 &&
                        constant_of(place.steps.back()) == size_of(place.type);
  return is_whole && column >= 0 && column < step ? column : std::nullopt;
}

/// The address of the element from which the lanes would start at the beginning of their loop.
Value* loop_start(Frame& frame, const Strand& strand) {
  Coordinates at = strand.at;
  for (Coordinate& coordinate : at) {
    if (coordinate.step != 0) coordinate.first = frame.i64(0);
  }
  return pointer_to(frame, strand.place, at);
}

}  // namespace

llvm::Type* memory_type(Frame& frame, DType type) {
  return type == DType::boolean ? frame.b.getInt8Ty() : register_type(frame.b.getContext(), type);
}

Value* to_memory(Frame& frame, Value* value, DType type) {
  if (type != DType::boolean) return value;
  return frame.b.CreateZExt(value, value->getType()->getWithNewBitWidth(8));
}

Value* from_memory(Frame& frame, Value* value, DType type) {
  return type == DType::boolean ? frame.b.CreateIsNotNull(value) : value;
}

Value* first_lanes(Frame& frame, int lanes, Value* live) {
  Value* count = frame.b.CreateTrunc(frame.min(live, frame.i64(lanes)), frame.b.getInt32Ty());
  return frame.b.CreateICmpSLT(frame.ramp(frame.b.getInt32Ty(), lanes, 1),
                               frame.splat(count, lanes));
}

Value* some_lanes(Frame& frame, Value* vector, int first, int count) {
  if (count == lanes_of(vector)) return vector;
  if (count == 1) return frame.b.CreateExtractElement(vector, first);
  std::vector<int> lanes(count);
  std::iota(lanes.begin(), lanes.end(), first);
  return frame.b.CreateShuffleVector(vector, lanes);
}

Value* pointer_to(Frame& frame, const Place& place, const Coordinates& at) {
  Value* pointer = place.base;
  for (std::size_t d = 0; d < at.size(); ++d)
    pointer = frame.offset(pointer, frame.mul(at[d].first, place.steps[d]));
  return pointer;
}

Value* load_adjacent(Frame& frame, Value* pointer, DType type, Lanes lanes) {
  llvm::Type* loaded = with_lanes(memory_type(frame, type), lanes.count);
  if (lanes.mask == nullptr)
    return from_memory(frame, frame.b.CreateAlignedLoad(loaded, pointer, unaligned), type);
  Value* zeros = llvm::Constant::getNullValue(loaded);
  return from_memory(frame, frame.b.CreateMaskedLoad(loaded, pointer, unaligned, lanes.mask, zeros),
                     type);
}

void store_adjacent(Frame& frame, Value* pointer, Value* value, DType type, Lanes lanes) {
  value = to_memory(frame, frame.splat(value, lanes.count), type);
  if (lanes.mask == nullptr) {
    frame.b.CreateAlignedStore(value, pointer, unaligned);
  } else {
    frame.b.CreateMaskedStore(value, pointer, unaligned, lanes.mask);
  }
}

Value* load(Frame& frame, const Place& place, const Coordinates& at, Lanes lanes) {
  Value* pointer = pointer_to(frame, place, at);
  Value* stride = lanes.count == 1 ? frame.i64(0) : lane_stride(frame, place, at);
  const int size = size_of(place.type);
  const std::optional<std::int64_t> bytes = constant_of(stride);
  if (bytes == 0) return load_adjacent(frame, pointer, place.type, {});
  if (bytes == size)
    return load_adjacent(frame, pointer, place.type, place.in_arena ? Lanes{lanes.count} : lanes);
  if (bytes > 0 && *bytes <= std::int64_t{size} * std::min(most_shuffled_step, lanes.count) &&
      *bytes % size == 0 && (lanes.mask == nullptr || has_masked_moves(frame.machine, size))) {
    const auto step = static_cast<int>(*bytes / size);
    const auto column = lanes.mask == nullptr ? column_of(place, at, step) : std::nullopt;
    if (!column) return load_every(frame, place, pointer, lanes, step);
    Coordinates start = at;
    start.back().first = frame.i64(0);
    return load_column(frame, place.type, pointer_to(frame, place, start), lanes.count, step,
                       static_cast<int>(*column));
  }

  llvm::Type* type = with_lanes(memory_type(frame, place.type), lanes.count);
  if (lanes.mask != nullptr) {
    Value* pointers = lane_pointers(frame, pointer, stride, lanes.count);
    Value* zeros = llvm::Constant::getNullValue(type);
    return from_memory(frame,
                       frame.b.CreateMaskedGather(type, pointers, unaligned, lanes.mask, zeros),
                       place.type);
  }
  if (bytes == -size) {
    Value* last = frame.offset(pointer, *bytes * (lanes.count - 1));
    return frame.b.CreateVectorReverse(load_adjacent(frame, last, place.type, lanes));
  }
  Value* result = llvm::PoisonValue::get(type);
  for (int lane = 0; lane < lanes.count; ++lane, pointer = frame.offset(pointer, stride)) {
    Value* element = frame.b.CreateAlignedLoad(type->getScalarType(), pointer, unaligned);
    result = frame.b.CreateInsertElement(result, element, lane);
  }
  return from_memory(frame, result, place.type);
}

void store(Frame& frame, const Place& place, const Coordinates& at, Lanes lanes, Value* value) {
  Value* pointer = pointer_to(frame, place, at);
  Value* stride = lane_stride(frame, place, at);
  if (lanes.count == 1 || constant_of(stride) == size_of(place.type)) {
    store_adjacent(frame, pointer, value, place.type, lanes);
    return;
  }
  value = to_memory(frame, frame.splat(value, lanes.count), place.type);
  if (lanes.mask != nullptr) {
    frame.b.CreateMaskedScatter(value, lane_pointers(frame, pointer, stride, lanes.count),
                                unaligned, lanes.mask);
    return;
  }
  for (int lane = 0; lane < lanes.count; ++lane, pointer = frame.offset(pointer, stride)) {
    frame.b.CreateAlignedStore(frame.b.CreateExtractElement(value, lane), pointer, unaligned);
  }
}

void store_run(Frame& frame, Value* pointer, llvm::ArrayRef<Value*> vectors, DType type,
               Value* streams) {
  llvm::IRBuilder<>& b = frame.b;
  // Allocators promise 16 bytes, and halves of a vector stream as fast as memory takes them.
  constexpr int alignment = 16;
  const std::int64_t bytes = std::int64_t{lanes_of(vectors[0])} * size_of(type);
  const auto store_all = [&](bool past_caches) {
    for (std::int64_t i = 0; i < std::ssize(vectors); ++i) {
      llvm::StoreInst* store =
          b.CreateAlignedStore(to_memory(frame, vectors[i], type), frame.offset(pointer, i * bytes),
                               llvm::Align(past_caches ? alignment : 1));
      if (!past_caches) continue;
      store->setMetadata(
          llvm::LLVMContext::MD_nontemporal,
          llvm::MDNode::get(b.getContext(), llvm::ConstantAsMetadata::get(b.getInt32(1))));
    }
  };
  if (bytes < alignment || constant_of(streams) == 0) return store_all(false);
  frame.streamed = true;
  Value* aligned =
      b.CreateIsNull(b.CreateAnd(b.CreatePtrToInt(pointer, b.getInt64Ty()), alignment - 1));
  frame.when(frame.both(streams, aligned), [&] { store_all(true); }, [&] { store_all(false); });
}

void store_woven(Frame& frame, llvm::ArrayRef<Strand> strands, Lanes lanes, Value* streams) {
  const auto apart = [&] {
    for (const Strand& strand : strands) store(frame, strand.place, strand.at, lanes, strand.value);
  };
  const Strand& first = strands.front();
  if (lanes.count == 1 || lanes.mask != nullptr ||
      !constant_of(lane_stride(frame, first.place, first.at)))
    return apart();
  const std::int64_t size = size_of(first.place.type);
  Value* adjoin = frame.b.getTrue();
  std::vector<Value*> values;
  for (const Strand& strand : strands) {
    Value* expected = frame.offset(loop_start(frame, first), std::ssize(values) * size);
    adjoin = frame.both(adjoin, frame.b.CreateICmpEQ(loop_start(frame, strand), expected));
    adjoin = frame.both(adjoin, frame.b.CreateICmpEQ(lane_stride(frame, strand.place, strand.at),
                                                     frame.i64(std::ssize(strands) * size)));
    values.push_back(frame.splat(strand.value, lanes.count));
  }
  frame.rarely(frame.b.CreateNot(adjoin), apart, [&] {
    const int piece = piece_of(first.place.type, lanes.count);
    const std::vector<Value*> woven = interleave_pieces(frame, values, piece);
    std::vector<Value*> pieces;
    for (int lane = 0; lane < lanes.count; lane += piece) {
      for (Value* vector : woven) pieces.push_back(some_lanes(frame, vector, lane, piece));
    }
    store_run(frame, pointer_to(frame, first.place, first.at), pieces, first.place.type, streams);
  });
}

void prefetch(Frame& frame, Value* pointer, bool for_writing) {
  llvm::IRBuilder<>& b = frame.b;
  b.CreateIntrinsic(llvm::Intrinsic::prefetch, {pointer->getType()},
                    {pointer, b.getInt32(for_writing ? 1 : 0), b.getInt32(3), b.getInt32(1)});
}

}  // namespace tilewright::detail
