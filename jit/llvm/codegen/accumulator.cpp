#include "jit/llvm/codegen/accumulator.hpp"

#include <array>

#include "jit/llvm/elementwise.hpp"

namespace tilewright::detail {
namespace {

constexpr std::array<llvm::Intrinsic::ID, 3> bit_orders = {
    llvm::Intrinsic::smax, llvm::Intrinsic::umax, llvm::Intrinsic::umin};

}  // namespace

Value* identity_of(llvm::LLVMContext& context, Fn fn, DType type) {
  llvm::Type* element = register_type(context, type);
  if (fn == Fn::add) return llvm::Constant::getNullValue(element);
  if (is_float(type)) {
    return fn == Fn::mul ? llvm::ConstantFP::get(element, 1.0)
                         : llvm::ConstantFP::getInfinity(element, fn == Fn::max);
  }
  if (fn == Fn::mul) return llvm::ConstantInt::get(element, 1);
  const unsigned bits = element->getIntegerBitWidth();
  const llvm::APInt least =
      is_signed_integer(type) ? llvm::APInt::getSignedMinValue(bits) : llvm::APInt::getZero(bits);
  return llvm::ConstantInt::get(element, fn == Fn::max ? least : ~least);
}

Accumulator::Accumulator(Frame& frame, const Node& node, int lanes)
    : frame_(frame),
      fn_(node.fn),
      type_(node.type),
      lanes_(lanes),
      identity_(identity_of(frame.b.getContext(), fn_, type_)),
      by_bits_(type_ == DType::f32 && (fn_ == Fn::max || fn_ == Fn::min) && frame.machine.x86 &&
               frame.machine.vector_bytes > 16 && lanes > 1) {
  Value* start = frame.splat(
      by_bits_ ? frame.b.CreateBitCast(identity_, frame.b.getInt32Ty()) : identity_, lanes);
  // Among magnitudes, NaN included, the first order alone finds the largest.
  const auto is_magnitude = [&](NodeId id) {
    return frame.graph.nodes[id].op == Op::map && frame.graph.nodes[id].fn == Fn::abs;
  };
  const bool needs_all = by_bits_ && (fn_ != Fn::max || !is_magnitude(node.operands[0]));
  for (std::size_t part = 0; part < (needs_all ? bit_orders.size() : 1); ++part)
    parts_.push_back(frame.variable(start));
}

Value* Accumulator::combine(Value* x, Value* y) {
  return emit_elementwise(frame_.b, frame_.machine, fn_, type_, type_, {x, y});
}

Value* Accumulator::combine_part(std::size_t part, Value* x, Value* y) {
  return by_bits_ ? frame_.b.CreateBinaryIntrinsic(bit_orders.at(part), x, y) : combine(x, y);
}

void Accumulator::add(Value* value, Lanes lanes) {
  llvm::IRBuilder<>& b = frame_.b;
  value = frame_.splat(value, lanes.count);
  if (lanes.mask != nullptr)
    value = b.CreateSelect(lanes.mask, value, frame_.splat(identity_, lanes.count));
  if (lanes.count < lanes_)
    value = b.CreateInsertElement(frame_.splat(identity_, lanes_), value, std::uint64_t{0});
  if (by_bits_) value = b.CreateBitCast(value, with_lanes(b.getInt32Ty(), lanes_of(value)));
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    // Folding first keeps all but one step off the chain that runs from trip to trip.
    Value* folded = value;
    for (int half = lanes_of(value) / 2; half >= lanes_; half /= 2) {
      folded = combine_part(part, some_lanes(frame_, folded, 0, half),
                            some_lanes(frame_, folded, half, half));
    }
    frame_.set(parts_[part], combine_part(part, frame_.get(parts_[part]), folded));
  }
}

Value* Accumulator::by_lane() {
  if (!by_bits_) return frame_.get(parts_[0]);
  llvm::IRBuilder<>& b = frame_.b;
  if (parts_.size() == 1)
    return b.CreateBitCast(frame_.get(parts_[0]), with_lanes(b.getFloatTy(), lanes_));
  Value* most_positive = frame_.get(parts_[0]);
  Value* most_negative = frame_.get(parts_[1]);
  Value* nearest_zero = frame_.get(parts_[2]);
  const auto bits = [&](std::uint32_t pattern) {
    return frame_.splat(b.getInt32(pattern), lanes_);
  };
  Value* result = nullptr;
  if (fn_ == Fn::max) {
    result = b.CreateSelect(b.CreateICmpSLT(most_positive, bits(0)), nearest_zero, most_positive);
    result =
        b.CreateSelect(b.CreateICmpUGT(most_negative, bits(0xff800000)), most_negative, result);
  } else {
    result = b.CreateSelect(b.CreateICmpSLT(most_negative, bits(0)), most_negative, nearest_zero);
    result =
        b.CreateSelect(b.CreateICmpSGT(most_positive, bits(0x7f800000)), most_positive, result);
  }
  return b.CreateBitCast(result, with_lanes(b.getFloatTy(), lanes_));
}

Value* Accumulator::total() {
  if (by_bits_) {
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      Value* value = frame_.get(parts_[part]);
      Value* folded = part == 2 ? frame_.b.CreateIntMinReduce(value)
                                : frame_.b.CreateIntMaxReduce(value, part == 0);
      parts_[part] = frame_.variable(folded);
    }
    lanes_ = 1;
  }
  Value* value = by_lane();
  for (int half = lanes_ / 2; half >= 1; half /= 2) {
    value = combine(some_lanes(frame_, value, 0, half), some_lanes(frame_, value, half, half));
  }
  return value;
}

}  // namespace tilewright::detail
