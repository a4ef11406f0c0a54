// From accesses to host memory: bounds checks, window translation and staging.
//
// A box of HBM whose pages adjoin in host memory is used in place. Any other is copied to or from
// the worker's arena, split at window edges. Either way the loops that follow see a plain pointer
// and steps, so they are emitted once.
#pragma once

#include "jit/llvm/codegen/frame.hpp"

namespace tilewright::detail {

/// Where an access is taken: a whole tile, or one row at its address.
struct Box {
  NodeId node = none;
  Value* row = nullptr;
  llvm::function_ref<Value*()> address;  ///< Called only if the row has elements.
};

/// Fails unless every element of the box is within the bounds that are not proven.
void check_bounds(Frame& frame, NodeId id, const Point& origin = {});

/// Checks the box if it is a row, and enters it in `frame.resolved`. `staging` is null on chip.
void resolve(Frame& frame, const Box& box, const Storage* staging);
/// The same for the panels of a packed argument, under the matmul's id.
void resolve_panels(Frame& frame, const Matmul& matmul, const Storage& staging);
/// The same for a guarded access to HBM, which is never staged: its place is its tensor's.
void resolve_guarded(Frame& frame, NodeId id);
/// Writes a resolved store back if it was staged.
void commit(Frame& frame, NodeId id, const Storage& staging);

/// The storage of a sink.
Place storage_place(Frame& frame, NodeId id);
/// The elements of a load or store that is not guarded.
Place access_place(Frame& frame, NodeId id);
/// The storage of a sink, or the elements of a load or store.
Place place_of(Frame& frame, NodeId id);
/// Bytes from element zero of an access's buffer to its element at `point`.
Value* byte_offset(Frame& frame, const Node& node, const Point& point);
/// The bytes between an access's neighbours along an axis.
Value* byte_step(Frame& frame, const Node& node, int axis);

/// An array of CopyDim.
Value* copy_dims(Frame& frame, llvm::ArrayRef<Value*> counts, llvm::ArrayRef<Value*> hbm_steps,
                 llvm::ArrayRef<Value*> local_steps);

}  // namespace tilewright::detail
