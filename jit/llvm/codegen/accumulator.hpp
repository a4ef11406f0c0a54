// A running sum, product, maximum or minimum, lane by lane.
#pragma once

#include "jit/llvm/codegen/memory.hpp"

namespace tilewright::detail {

/// The scalar that `fn` leaves any other unchanged with.
Value* identity_of(llvm::LLVMContext& context, Fn fn, DType type);

class Accumulator {
 public:
  /// Starts at the identity of the reduction `node`.
  Accumulator(Frame& frame, const Node& node, int lanes);

  /// `value` has one lane, or a multiple of the accumulator's.
  void add(Value* value, Lanes lanes);
  Value* by_lane();
  /// All lanes folded into a scalar.
  Value* total();

 private:
  Value* combine(Value* x, Value* y);
  Value* combine_part(std::size_t part, Value* x, Value* y);

  Frame& frame_;
  Fn fn_;
  DType type_;
  int lanes_;
  Value* identity_;
  /// x86's float maximum drops NaN and the sign of zero, and mending each one is slow. The signed
  /// maximum and the unsigned maximum and minimum of the bits are quick, and tell all at the end.
  bool by_bits_;
  std::vector<llvm::AllocaInst*> parts_;
};

}  // namespace tilewright::detail
