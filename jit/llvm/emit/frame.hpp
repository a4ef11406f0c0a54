// One function being emitted: its builder, its variables and its control flow.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/IRBuilder.h>

#include "jit/loops/program.hpp"

namespace tilewright::detail::loops {

using llvm::Value;

class Frame {
 public:
  /// `made` is an Entry or a Task.
  Frame(const Program& emitted, llvm::Function* made);
  /// Returns success, puts the cold blocks last, and turns accumulators into SSA values.
  void finish();

  /// Instructions from here on stem from this line, and unless they have a name get this one.
  void at(Location where, std::string_view name);

  /// An element in a register, or so many of them.
  llvm::Type* type_of(DType type, int lanes = 1);
  Value* i64(std::int64_t value) { return b.getInt64(static_cast<std::uint64_t>(value)); }
  /// `value` with this many lanes; it is a scalar or has them already.
  Value* splat(Value* value, int lanes);
  Value* worker() { return function->getArg(0); }
  Value* root_arena() { return function->getArg(2); }
  Value* offset(Value* pointer, std::int64_t bytes);
  /// Loads, once for the function, what lies so far into the Worker.
  Value* worker_field(int bytes, llvm::Type* type, std::string_view name);
  /// Memory on the stack, which becomes a register if it is only loaded and stored.
  llvm::AllocaInst* local(llvm::Type* type);

  void define(VarId id, Value* value);
  Value* get(VarId id);

  // Index expressions, in indices.cpp.
  /// In integers of so many bits, which wrap.
  Value* index(IndexId id, unsigned bits = 64);
  /// Whether it is not zero.
  Value* holds(IndexId id);
  /// A vector of pointers if the address is one. With `first_lane`, only that of lane 0.
  Value* pointer_to(Address address, bool first_lane);

  /// A block that is not yet in the function.
  llvm::BasicBlock* block(std::string_view name);
  /// Puts it there, and goes on in it.
  void start(llvm::BasicBlock* next);
  /// Emits a body that may not run, or whose values later code may not see.
  void scoped(llvm::function_ref<void()> emit, bool is_loop, bool is_cold = false);
  void branch(Value* condition, llvm::BasicBlock* yes, llvm::BasicBlock* no, bool is_rare);
  /// Calls one of the functions of runtime/launch/abi.hpp.
  Value* call(std::string_view name, llvm::Type* result, llvm::ArrayRef<Value*> arguments);
  /// Where the function returns a failure.
  llvm::BasicBlock* failure();

  const Program& program;
  const Machine& machine;
  /// Whether the code may use all of these.
  [[nodiscard]] bool has(CpuFeatures features) const { return (features & ~features_) == 0; }
  llvm::Function* function;
  llvm::IRBuilder<llvm::ConstantFolder, llvm::IRBuilderCallbackInserter> b;

 private:
  /// What an earlier statement of this scope made for the key, or else what `make` does now.
  Value* shared(std::tuple<Value*, std::int64_t, std::int64_t> key,
                llvm::function_ref<Value*()> make);
  std::string next_name();
  Value* load_once(Value* base, int bytes, llvm::Type* type, std::string_view name);
  Value* atom(AtomId id);
  Value* operation(Atom atom);
  Value* term(Term term, unsigned bits);
  /// Those that change least often come first, so that their sum leaves the inner loops.
  std::vector<Term> outermost_first(IndexId id);
  int depth_of(AtomId id);

  struct Definition {
    Value* value;
    int depth;  ///< Of loops.
  };
  CpuFeatures features_;
  llvm::BasicBlock* prologue_;
  llvm::BasicBlock* failure_ = nullptr;
  std::string name_;
  std::map<std::string, int> name_counts_;
  int depth_ = 0;
  bool is_cold_ = false;
  std::vector<llvm::BasicBlock*> cold_;
  std::vector<llvm::AllocaInst*> locals_;
  llvm::DenseMap<VarId, Definition> variables_;
  std::map<std::pair<Value*, int>, Value*> loaded_;
  using Shared = std::map<std::tuple<Value*, std::int64_t, std::int64_t>, Value*>;
  Shared shared_;
  std::vector<Shared::iterator> scope_;
};

/// 1 for a scalar.
int lanes_of(Value* value);

/// What a Let computes.
Value* emit_value(Frame& frame, const Let& let);
void emit_store(Frame& frame, const Store& store);
/// The instruction on a sum and two operands, each of which has 32 bits in a lane.
Value* emit_dot(Frame& frame, const Instruction& instruction, std::vector<Value*> values);
Value* emit_look_up(Frame& frame, const std::string& entries, Value* positions);
/// Moves of adjacent elements where the mask holds. A load gives zero elsewhere.
Value* emit_masked_load(Frame& frame, llvm::Type* element, Value* pointer, Value* mask);
void emit_masked_store(Frame& frame, Value* value, Value* pointer, Value* mask);
/// Stores the live lanes one after another, and perhaps more after them. Returns their count.
Value* emit_append(Frame& frame, Value* value, Value* pointer, Value* mask);
/// The window test, inlined.
Value* emit_translation(Frame& frame, const Map& map);

}  // namespace tilewright::detail::loops
