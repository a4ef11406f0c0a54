#include "jit/llvm/codegen/guarded.hpp"

#include <algorithm>

#include "jit/llvm/codegen/places.hpp"
#include "jit/lower/access.hpp"

namespace tilewright::detail {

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
      lanes_(lanes.count),
      mask_(frame.both(lanes.mask, mask)) {
  Point point = point_of(frame, at, lanes_);
  point.address = address;
  check(point);
  mask_ = as_vector(mask_ == nullptr ? frame.b.getTrue() : mask_);

  const auto axis = static_cast<int>(std::ranges::find(at, 1, &Coordinate::step) - at.begin());
  const bool adjacent =
      lanes_ == 1 ||
      ((address == nullptr || lanes_of(address) == 1) && is_strided(frame.graph, node_) &&
       axis < std::ssize(at) && constant_of(byte_step(frame, node_, axis)) == size_of(node_.type));
  if (adjacent) point.axes = point_of(frame, at, 1).axes;
  offsets_ = byte_offset(frame, node_, point);
  if (!adjacent) offsets_ = as_vector(offsets_);
}

void GuardedAccess::check(const Point& point) {
  llvm::IRBuilder<>& b = frame_.b;
  const MemrefTileND& access = frame_.graph.accesses[node_.access];
  // Skipped lanes cannot fail another bound, so they are taken out first.
  for (const bool skipping : {true, false}) {
    for (int i = 0; i < std::ssize(access.bounds); ++i) {
      const Bound& bound = access.bounds[i];
      const bool skips =
          access.skip_out_of_range && frame_.graph.indices.mentions(bound.index, AtomKind::address);
      if (bound.proven || skips != skipping) continue;
      Value* index = frame_.index(bound.index, point);
      Value* size = frame_.max(frame_.index(bound.size), frame_.i64(0));
      Value* inside = b.CreateICmpULT(index, frame_.splat(size, lanes_of(index)));
      if (skips) {
        mask_ = frame_.both(mask_, inside);
        continue;
      }
      Value* outside = frame_.both(mask_, b.CreateNot(inside));
      frame_.rarely(frame_.any(outside), [&] {
        Value* value = index;
        if (lanes_of(index) > 1) {
          Value* bits = b.CreateBitCast(outside, b.getIntNTy(lanes_));
          value = b.CreateExtractElement(
              index, b.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, bits, b.getTrue()));
        }
        frame_.fail(id_, i, value, size);
      });
    }
  }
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
      Value* offset = offsets_->getType()->isVectorTy() ? b.CreateExtractElement(offsets_, lane)
                                                        : frame_.add(offsets_, along);
      frame_.propagate(frame_.call(
          "tw_rt_copy", b.getInt32Ty(),
          {frame_.worker(), b.getInt32(id_), b.getInt32(to_hbm ? 1 : 0),
           frame_.add(frame_.resolved.at(id_).address, offset), frame_.offset(lanes, along),
           frame_.i64(size), frame_.i64(0), llvm::ConstantPointerNull::get(b.getPtrTy())}));
    });
  });
}

Value* GuardedAccess::load(Value* fill) {
  llvm::IRBuilder<>& b = frame_.b;
  fill = to_memory(frame_, as_vector(fill), node_.type);
  llvm::AllocaInst* result = frame_.variable(fill->getType());
  frame_.rarely(
      in_hbm(frame_.graph, node_) ? frame_.resolved.at(id_).is_staged : b.getFalse(),
      [&] {
        llvm::AllocaInst* lanes = frame_.variable(fill);
        copy_lanes(lanes, false);
        frame_.set(result, frame_.get(lanes));
      },
      [&] {
        Value* pointer = frame_.offset(base(), offsets_);
        frame_.set(result,
                   offsets_->getType()->isVectorTy()
                       ? b.CreateMaskedGather(fill->getType(), as_vector(pointer), llvm::Align(1),
                                              mask_, fill)
                       : b.CreateMaskedLoad(fill->getType(), pointer, llvm::Align(1), mask_, fill));
      });
  Value* value = frame_.get(result);
  return from_memory(frame_, lanes_ == 1 ? b.CreateExtractElement(value, std::uint64_t{0}) : value,
                     node_.type);
}

void GuardedAccess::store(Value* value) {
  llvm::IRBuilder<>& b = frame_.b;
  value = to_memory(frame_, as_vector(value), node_.type);
  frame_.rarely(
      in_hbm(frame_.graph, node_) ? frame_.resolved.at(id_).is_staged : b.getFalse(),
      [&] { copy_lanes(frame_.variable(value), true); },
      [&] {
        Value* pointer = frame_.offset(base(), offsets_);
        if (offsets_->getType()->isVectorTy()) {
          b.CreateMaskedScatter(value, as_vector(pointer), llvm::Align(1), mask_);
        } else {
          b.CreateMaskedStore(value, pointer, llvm::Align(1), mask_);
        }
      });
}

}  // namespace tilewright::detail
