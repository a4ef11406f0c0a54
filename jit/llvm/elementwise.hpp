// Elementwise functions and conversions as inline LLVM IR.
//
// A value is a scalar, or a fixed vector whose lane count is any power of two up to four registers'
// worth. A bool is i1, a narrow float is an integer holding its bits, and the rest are LLVM's own.
// Nothing here can trap, whatever the lanes hold, and a lane's result does not depend on the lane
// count or on its neighbours. A function may branch round its code for rare operands, which leaves
// the builder in a new basic block.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "dsl/graph/graph.hpp"
#include "jit/machine/machine.hpp"

namespace tilewright::detail {

/// The type of one element in a register.
llvm::Type* register_type(llvm::LLVMContext& context, DType type);

/// `fn` of operands of type `from` (for `select`, that of the last two), giving type `to`.
llvm::Value* emit_elementwise(llvm::IRBuilderBase& builder, const Machine& machine, Fn fn,
                              DType from, DType to, llvm::ArrayRef<llvm::Value*> operands);

/// Fn::max of any number of operands, which have one width.
llvm::Value* emit_maximum(llvm::IRBuilderBase& builder, const Machine& machine, DType type,
                          llvm::ArrayRef<llvm::Value*> operands);

/// Fn::exp or Fn::exp2, for an operand that is never positive.
llvm::Value* emit_exp_of_nonpositive(llvm::IRBuilderBase& builder, const Machine& machine, Fn fn,
                                     DType type, llvm::Value* operand);

}  // namespace tilewright::detail
