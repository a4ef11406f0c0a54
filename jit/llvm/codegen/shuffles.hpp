// Moving lanes between the halves of an AVX register is slow. So a strided load leaves that move
// as a step of its own, and elementwise work goes ahead of it: several loads then share one move.
#pragma once

#include "jit/llvm/codegen/frame.hpp"

namespace tilewright::detail {

/// The even lanes of `low`, and then those of `high`, whose lanes are counted from `first_of_high`.
Value* even_lanes(Frame& frame, Value* low, Value* high, int first_of_high);

/// Lane 0 of each vector, then lane 1 of each, and so on.
Value* interleaved(Frame& frame, llvm::ArrayRef<Value*> vectors);

using Lanewise = llvm::function_ref<Value*(llvm::ArrayRef<Value*>)>;
/// `function` of the operands, with its scalars given as many lanes as its vectors have.
Value* lane_by_lane(Frame& frame, std::vector<Value*> operands, Lanewise function);

}  // namespace tilewright::detail
