// One function being emitted: its builder, structured control flow, and index arithmetic.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <map>
#include <vector>

#include "jit/lower/program.hpp"

namespace tilewright::detail {

using llvm::Value;
using Action = llvm::function_ref<void()>;
using LoopBody = llvm::function_ref<void(Value*)>;

/// A strided box in host memory.
struct Place {
  Value* base = nullptr;
  std::vector<Value*> steps;  ///< In bytes.
  DType type = DType::f32;
  bool in_arena = false;   ///< Then a few bytes past its end may be read.
  std::int64_t width = 0;  ///< The length of its last axis, if that is known.
};

/// A box in HBM, and the place that stands for it until its step or row ends.
struct Resolved {
  Place place;
  Value* address = nullptr;
  std::vector<Value*> counts;
  std::vector<Value*> hbm_steps;
  Value* is_staged = nullptr;  ///< For a guarded access: that `place` is not usable.
};

/// What the axis and address atoms of an expression stand for: scalars or vectors, null for zero.
struct Point {
  std::vector<Value*> axes;
  Value* address = nullptr;
};

class Frame {
 public:
  /// `function` is an Entry or a Task.
  Frame(const Program& lowered, llvm::Function* function);
  /// Returns success, and turns variables into SSA values.
  void finish();

  /// Instructions from here on stem from this node's statement.
  void at(NodeId id);

  // Arithmetic on i64, scalar or vector, folding what is known.
  Value* i64(std::int64_t value) { return b.getInt64(static_cast<std::uint64_t>(value)); }
  Value* add(Value* x, Value* y);
  Value* add(Value* x, std::int64_t y) { return add(x, i64(y)); }
  Value* sub(Value* x, Value* y);
  Value* mul(Value* x, Value* y);
  Value* mul(Value* x, std::int64_t y) { return mul(x, i64(y)); }
  Value* min(Value* x, Value* y);
  Value* max(Value* x, Value* y);
  /// `x` is not negative, and `multiple` is a power of two.
  Value* round_down(Value* x, std::int64_t multiple) { return b.CreateAnd(x, i64(-multiple)); }
  Value* both(Value* x, Value* y);
  Value* offset(Value* pointer, Value* bytes);
  Value* offset(Value* pointer, std::int64_t bytes) { return offset(pointer, i64(bytes)); }
  /// `value` with this many lanes; it is a scalar or has them already.
  Value* splat(Value* value, int lanes);
  /// The vector 0, step, 2 * step, ...
  llvm::Constant* ramp(llvm::Type* element, int lanes, std::int64_t step);
  /// Whether any lane of a vector of bools is set.
  Value* any(Value* mask);

  Value* index(IndexId id, const Point& point = {});
  /// Whether no axis from `first` on has length zero.
  Value* has_elements(const Dims& dims, std::size_t first = 0);

  Value* worker() { return function_->getArg(0); }
  Value* argument(int slot);
  Value* root_arena() { return function_->getArg(2); }
  /// A pointer to the storage; for HBM scratch, its address.
  Value* address_of(const Storage& storage);

  /// Runs `body` for begin, begin + step, ... while below end. Nothing may overflow.
  void loop(Value* begin, Value* end, std::int64_t step, LoopBody body);
  void loop(Value* end, LoopBody body) { loop(i64(0), end, 1, body); }
  void loop_while(llvm::function_ref<Value*()> condition, Action body);
  void when(Value* condition, Action then, Action otherwise = {});
  /// `when`, for a condition that is almost never true.
  void rarely(Value* condition, Action then, Action otherwise = {});
  llvm::BasicBlock* block(const char* name);
  /// LLVM moves no access to memory past this point. It is no instruction.
  void barrier() {
    b.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent, llvm::SyncScope::SingleThread);
  }

  llvm::AllocaInst* variable(llvm::Type* type);
  llvm::AllocaInst* variable(Value* initial);
  Value* get(llvm::AllocaInst* variable) {
    return b.CreateLoad(variable->getAllocatedType(), variable);
  }
  void set(llvm::AllocaInst* variable, Value* value) { b.CreateStore(value, variable); }

  /// Calls one of the functions of runtime/launch/abi.hpp.
  Value* call(const char* name, llvm::Type* result, llvm::ArrayRef<Value*> arguments);
  /// Leaves the function with a failure if `status` is not zero.
  void propagate(Value* status);
  /// Records that a bound of the node's access failed, and leaves the function.
  void fail(NodeId id, int bound, Value* value, Value* limit);

  const Program& program;
  const Graph& graph;
  const Machine& machine;
  llvm::IRBuilder<> b;
  std::map<Atom, Value*> leaves;        ///< The loop indices and `to_index` results in scope.
  std::map<NodeId, Resolved> resolved;  ///< The HBM accesses of the step at hand.
  std::map<NodeId, Value*> slots;       ///< Where each value in the packing space is on this trip.
  Value* band_start = nullptr;
  bool streamed = false;  ///< Whether a streaming store needs a fence before returning.

 private:
  Value* atom(AtomId id, const Point& point, std::map<AtomId, Value*>& known);
  Value* sum(IndexId id, const Point& point, std::map<AtomId, Value*>& known);
  void branch(Value* condition, Action then, Action otherwise, llvm::MDNode* weights);
  Value* load_once(Value* base, int bytes, llvm::Type* type);
  void match_lanes(Value*& x, Value*& y);
  llvm::BasicBlock* failure();

  llvm::Function* function_;
  llvm::BasicBlock* prologue_;
  llvm::BasicBlock* failure_ = nullptr;
  std::vector<llvm::AllocaInst*> variables_;
  std::map<std::pair<Value*, int>, Value*> loaded_;
};

/// The value of a constant scalar.
std::optional<std::int64_t> constant_of(Value* value);
/// 1 for a scalar.
int lanes_of(Value* value);
/// `element` itself for one lane.
llvm::Type* with_lanes(llvm::Type* element, int lanes);

}  // namespace tilewright::detail
