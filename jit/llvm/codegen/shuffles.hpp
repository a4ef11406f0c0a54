// Moving lanes about. That is quick only within a *piece* of a register, so each shuffle here
// treats the pieces of its vectors separately, and loads and stores put the pieces in their places.
#pragma once

#include "jit/llvm/codegen/frame.hpp"

namespace tilewright::detail {

constexpr int piece_bytes = 16;

Value* concatenated(Frame& frame, llvm::ArrayRef<Value*> pieces);

/// Lane 0 of each vector's piece, then lane 1 of each, and so on, as that piece of each result in
/// turn. A piece has `piece` lanes.
std::vector<Value*> interleave_pieces(Frame& frame, std::vector<Value*> vectors, int piece);
/// Vector number `which` of those that `interleave_pieces` would turn into these.
Value* deinterleave_pieces(Frame& frame, std::vector<Value*> vectors, int piece, int which);

// A load of every second element is cheaper from whole registers, though lanes must then cross
// between pieces. It leaves that as a step of its own, and elementwise work goes ahead of it, so
// that several loads share one crossing.

/// The even lanes of `low`, and then those of `high`, whose lanes are counted from `first_of_high`.
Value* even_lanes(Frame& frame, Value* low, Value* high, int first_of_high);

using Lanewise = llvm::function_ref<Value*(llvm::ArrayRef<Value*>)>;
/// `function` of the operands, with its scalars given as many lanes as its vectors have.
Value* lane_by_lane(Frame& frame, std::vector<Value*> operands, Lanewise function);

}  // namespace tilewright::detail
