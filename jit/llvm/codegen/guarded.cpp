#include "jit/llvm/codegen/guarded.hpp"

#include <algorithm>

#include "jit/llvm/codegen/places.hpp"
#include "jit/lower/access.hpp"

namespace tilewright::detail {

std::optional<std::int64_t> lane_step(const Graph& graph, IndexId id, const Coordinates& at) {
  std::uint64_t step = 0;
  for (int axis = 0; axis < std::ssize(at); ++axis) {
    if (at[axis].step == 0) continue;
    const auto scale = graph.indices.coefficient(id, {AtomKind::axis, axis});
    if (!scale) return std::nullopt;
    step += static_cast<std::uint64_t>(*scale) * static_cast<std::uint64_t>(at[axis].step);
  }
  return static_cast<std::int64_t>(step);
}

Point point_of(Frame& frame, const Coordinates& at, int lanes) {
  Point point;
  for (const auto& [first, step] : at) {
    const bool varies = step != 0 && lanes > 1;
    point.axes.push_back(varies ? frame.add(frame.ramp(frame.b.getInt64Ty(), lanes, step), first)
                                : first);
  }
  return point;
}

GuardedAccess::GuardedAccess(Frame& frame, NodeId id, const Coordinates& at, Lanes lanes,
                             Value* mask, Value* address)
    : frame_(frame),
      id_(id),
      node_(frame.graph.nodes[id]),
      at_(at),
      address_(address),
      lanes_(lanes.count),
      mask_(frame.both(lanes.mask, mask)) {
  const MemrefTileND& access = frame.graph.accesses[node_.access];
  const auto skips = [&](const Bound& bound) {
    return access.skip_out_of_range && frame.graph.indices.mentions(bound.index, AtomKind::address);
  };
  // Skipped lanes cannot fail another bound, so they are taken out first.
  for (const Bound& bound : access.bounds) {
    if (!bound.proven && skips(bound))
      mask_ = frame.both(mask_, is_inside(bound, frame.index(bound.index, point(lanes_))));
  }
  for (int i = 0; i < std::ssize(access.bounds); ++i) {
    if (!access.bounds[i].proven && !skips(access.bounds[i])) check(i);
  }
  mask_ = as_vector(mask_ == nullptr ? frame.b.getTrue() : mask_);

  if (has_one_address() && is_strided(frame.graph, node_)) {
    stride_ = frame.i64(0);
    for (int axis = 0; axis < std::ssize(at); ++axis) {
      stride_ = frame.add(stride_, frame.mul(byte_step(frame, node_, axis), at[axis].step));
    }
  }
  if (lanes_ == 1) stride_ = frame.i64(size_of(node_.type));
  offsets_ = stride_ != nullptr ? byte_offset(frame, node_, point(1))
                                : as_vector(byte_offset(frame, node_, point(lanes_)));
}

Point GuardedAccess::point(int lanes) const {
  Point point = point_of(frame_, at_, lanes);
  point.address = address_;
  return point;
}

Value* GuardedAccess::is_inside(const Bound& bound, Value* index) const {
  Value* size = frame_.max(frame_.index(bound.size), frame_.i64(0));
  return frame_.b.CreateICmpULT(index, frame_.splat(size, lanes_of(index)));
}

void GuardedAccess::check(int number) {
  llvm::IRBuilder<>& b = frame_.b;
  const Bound& bound = frame_.graph.accesses[node_.access].bounds[number];
  // Away from the tensor's edges, the first and last lanes vouch for the rest.
  Value* suspect = b.getTrue();
  const auto step = lane_step(frame_.graph, bound.index, at_);
  if (has_one_address() && lanes_ > 1 && step > -(1 << 24) && step < 1 << 24) {
    Value* first = frame_.index(bound.index, point(1));
    suspect = b.CreateNot(b.CreateAnd(is_inside(bound, first),
                                      is_inside(bound, frame_.add(first, *step * (lanes_ - 1)))));
  }
  frame_.when(suspect, [&] {
    Value* index = frame_.index(bound.index, point(lanes_));
    Value* outside = frame_.both(mask_, b.CreateNot(is_inside(bound, index)));
    frame_.rarely(frame_.any(outside), [&] {
      if (lanes_of(index) > 1) {
        Value* bits = b.CreateBitCast(outside, b.getIntNTy(lanes_));
        index = b.CreateExtractElement(
            index, b.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, bits, b.getTrue()));
      }
      frame_.fail(id_, number, index, frame_.index(bound.size));
    });
  });
}

Value* GuardedAccess::as_vector(Value* value) const {
  return value->getType()->isVectorTy() ? value : frame_.b.CreateVectorSplat(lanes_, value);
}

Value* GuardedAccess::base() {
  if (in_hbm(frame_.graph, node_)) return frame_.resolved.at(id_).place.base;
  return frame_.address_of(frame_.program.buffers.at(buffer_of(frame_.graph, node_)));
}

void GuardedAccess::copy_lanes(Value* lanes, bool to_hbm) {
  llvm::IRBuilder<>& b = frame_.b;
  const std::int64_t size = size_of(node_.type);
  Value* bits = b.CreateZExt(b.CreateBitCast(mask_, b.getIntNTy(lanes_)), b.getInt64Ty());
  frame_.loop(frame_.i64(lanes_), [&](Value* lane) {
    frame_.when(b.CreateTrunc(b.CreateLShr(bits, lane), b.getInt1Ty()), [&] {
      Value* along = frame_.mul(lane, size);
      Value* offset = stride_ == nullptr ? b.CreateExtractElement(offsets_, lane)
                                         : frame_.add(offsets_, frame_.mul(lane, stride_));
      frame_.propagate(frame_.call(
          "tw_rt_copy", b.getInt32Ty(),
          {frame_.worker(), b.getInt32(id_), b.getInt32(to_hbm ? 1 : 0),
           frame_.add(frame_.resolved.at(id_).address, offset), frame_.offset(lanes, along),
           frame_.i64(size), frame_.i64(0), llvm::ConstantPointerNull::get(b.getPtrTy())}));
    });
  });
}

Value* GuardedAccess::load_in_place(Value* fill) {
  llvm::IRBuilder<>& b = frame_.b;
  Value* pointer = frame_.offset(base(), offsets_);
  if (stride_ == nullptr || constant_of(stride_) == 0)
    return b.CreateMaskedGather(fill->getType(), as_vector(pointer), llvm::Align(1), mask_, fill);
  if (constant_of(stride_) == size_of(node_.type)) {
    return b.CreateMaskedLoad(fill->getType(), pointer, llvm::Align(1), mask_, fill);
  }
  Value* loaded =
      detail::load(frame_, {pointer, {stride_}, node_.type}, {{frame_.i64(0), 1}}, {lanes_, mask_});
  return b.CreateSelect(mask_, to_memory(frame_, loaded, node_.type), fill);
}

Value* GuardedAccess::load(Value* fill) {
  fill = to_memory(frame_, as_vector(fill), node_.type);
  llvm::AllocaInst* result = frame_.variable(fill->getType());
  frame_.rarely(
      is_staged(),
      [&] {
        llvm::AllocaInst* lanes = frame_.variable(fill);
        copy_lanes(lanes, false);
        frame_.set(result, frame_.get(lanes));
      },
      [&] { frame_.set(result, load_in_place(fill)); });
  return from_memory(frame_,
                     lanes_ == 1
                         ? frame_.b.CreateExtractElement(frame_.get(result), std::uint64_t{0})
                         : frame_.get(result),
                     node_.type);
}

void GuardedAccess::store(Value* value) {
  llvm::IRBuilder<>& b = frame_.b;
  value = to_memory(frame_, as_vector(value), node_.type);
  frame_.rarely(
      is_staged(), [&] { copy_lanes(frame_.variable(value), true); },
      [&] {
        if (stride_ != nullptr && constant_of(stride_) == size_of(node_.type)) {
          b.CreateMaskedStore(value, frame_.offset(base(), offsets_), llvm::Align(1), mask_);
        } else {
          b.CreateMaskedScatter(value, as_vector(frame_.offset(base(), lane_offsets())),
                                llvm::Align(1), mask_);
        }
      });
}

Value* GuardedAccess::is_staged() const {
  return in_hbm(frame_.graph, node_) ? frame_.resolved.at(id_).is_staged : frame_.b.getFalse();
}

Value* GuardedAccess::lane_offsets() const {
  if (stride_ == nullptr) return offsets_;
  return as_vector(
      frame_.add(frame_.mul(frame_.ramp(frame_.b.getInt64Ty(), lanes_, 1), stride_), offsets_));
}

}  // namespace tilewright::detail
