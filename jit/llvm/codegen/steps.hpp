// The emitters of the steps that do work. Accesses that a step reaches as whole tiles have been
// resolved before any of these is called, and are committed after.
#pragma once

#include "jit/llvm/codegen/frame.hpp"

namespace tilewright::detail {

void emit_band(Frame& frame, const Step& step, const Band& band);

/// One row of a sweep, or all of them if `row` is null. A row may be given a `length` that runs on
/// into those after it.
void emit_sweep(Frame& frame, const Step& step, const Sweep& sweep, Value* row,
                Value* length = nullptr);

/// A sweep at one row, with the Frame's `band_start` for that row.
struct RowSweep {
  const Sweep* sweep;
  Value* row;
  Value* band_start;
};

/// Sweeps of one shape and width, which do not depend on each other at these rows. The rows must
/// have elements.
void emit_in_one_loop(Frame& frame, const Step& step, llvm::ArrayRef<RowSweep> stages);

/// The rows of a matmul from `first_row`, as many as its band takes at a time.
void emit_matmul(Frame& frame, const Matmul& matmul, Value* first_row);

/// Fills the panels at `panels`.
void emit_pack(Frame& frame, const Matmul& matmul, Value* panels);

void emit_transposition(Frame& frame, const Transposition& transposition);

void emit_top_k(Frame& frame, NodeId id);

/// The address of the element in a row and a column.
using Addressing = llvm::function_ref<Value*(Value* row, Value* column)>;

/// Transposes as many whole blocks as fit in `rows` by `columns`, and returns the rows and columns
/// that they cover. Both functions take the source's coordinates.
std::pair<Value*, Value*> transpose_blocks(Frame& frame, DType type, Value* rows, Value* columns,
                                           Addressing source, Addressing target);

/// Calls `visit` for each element of `rows` by `columns` that is outside the corner `done`.
void for_each_outside(Frame& frame, std::pair<Value*, Value*> done, Value* rows, Value* columns,
                      llvm::function_ref<void(Value* row, Value* column)> visit);

/// Loops over axes [first, last) of `dims`, with both places advanced to each position in turn.
void for_each_offset(Frame& frame, const Dims& dims, std::size_t first, std::size_t last,
                     const Place& source, const Place& target,
                     llvm::function_ref<void(Value* source, Value* target)> visit);

/// One step along K of a blocked matmul: `sum` plus the lanes of `a` times those of `b`.
Value* multiply_add(Frame& frame, const Matmul& matmul, Value* sum, Value* a, Value* b);

}  // namespace tilewright::detail
