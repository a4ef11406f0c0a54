#include "jit/llvm/codegen/frame.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "dsl/graph/query.hpp"
#include "jit/llvm/elementwise.hpp"

namespace tilewright::detail {

std::optional<std::int64_t> constant_of(Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value);
  if (constant == nullptr || value->getType()->isVectorTy()) return std::nullopt;
  return constant->getSExtValue();
}

int lanes_of(Value* value) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return vector == nullptr ? 1 : static_cast<int>(vector->getNumElements());
}

llvm::Type* with_lanes(llvm::Type* element, int lanes) {
  return lanes == 1 ? element : llvm::FixedVectorType::get(element, lanes);
}

Frame::Frame(const Program& lowered, llvm::Function* function)
    : program(lowered),
      graph(lowered.graph),
      machine(lowered.options.machine),
      b(function->getContext()),
      function_(function),
      prologue_(block("prologue")) {
  b.SetInsertPoint(prologue_);
  if (llvm::DISubprogram* scope = function->getSubprogram()) {
    b.SetCurrentDebugLocation(llvm::DILocation::get(b.getContext(), scope->getLine(), 0, scope));
  }
  llvm::BasicBlock* start = block("start");
  b.CreateBr(start);
  b.SetInsertPoint(start);
}

void Frame::finish() {
  if (streamed) call("llvm.x86.sse.sfence", b.getVoidTy(), {});
  b.CreateRet(b.getInt32(0));
  std::erase_if(variables_, [](const llvm::AllocaInst* v) { return !llvm::isAllocaPromotable(v); });
  llvm::DominatorTree tree(*function_);
  llvm::PromoteMemToReg(variables_, tree);
}

void Frame::at(NodeId id) {
  llvm::DISubprogram* function = function_->getSubprogram();
  if (function == nullptr) return;
  const Location where = graph.nodes[id].where;
  llvm::DIScope* scope = function;
  if (function->getFilename() != where.file) {
    llvm::DIFile* file = llvm::DIFile::get(b.getContext(), where.file, "");
    scope = llvm::DILexicalBlockFile::get(b.getContext(), function, file, 0);
  }
  b.SetCurrentDebugLocation(llvm::DILocation::get(b.getContext(), where.line, 0, scope));
}

Value* Frame::splat(Value* value, int lanes) {
  return lanes == 1 || value->getType()->isVectorTy() ? value : b.CreateVectorSplat(lanes, value);
}

void Frame::match_lanes(Value*& x, Value*& y) {
  x = splat(x, lanes_of(y));
  y = splat(y, lanes_of(x));
}

Value* Frame::add(Value* x, Value* y) {
  if (constant_of(x) == 0) return y;
  if (constant_of(y) == 0) return x;
  match_lanes(x, y);
  return b.CreateAdd(x, y);
}

Value* Frame::sub(Value* x, Value* y) {
  if (constant_of(y) == 0) return x;
  match_lanes(x, y);
  return b.CreateSub(x, y);
}

Value* Frame::mul(Value* x, Value* y) {
  if (constant_of(x) == 0 || constant_of(y) == 1) return x;
  if (constant_of(y) == 0 || constant_of(x) == 1) return y;
  match_lanes(x, y);
  return b.CreateMul(x, y);
}

Value* Frame::min(Value* x, Value* y) {
  match_lanes(x, y);
  return b.CreateSelect(b.CreateICmpSLT(x, y), x, y);
}

Value* Frame::max(Value* x, Value* y) {
  match_lanes(x, y);
  return b.CreateSelect(b.CreateICmpSGT(x, y), x, y);
}

Value* Frame::both(Value* x, Value* y) {
  if (x == nullptr || x == b.getTrue()) return y;
  if (y == nullptr || y == b.getTrue()) return x;
  match_lanes(x, y);
  return b.CreateAnd(x, y);
}

Value* Frame::offset(Value* pointer, Value* bytes) {
  return constant_of(bytes) == 0 ? pointer : b.CreateGEP(b.getInt8Ty(), pointer, bytes);
}

llvm::Constant* Frame::ramp(llvm::Type* element, int lanes, std::int64_t step) {
  std::vector<llvm::Constant*> values;
  values.reserve(lanes);
  for (int lane = 0; lane < lanes; ++lane) {
    const llvm::APInt value(64, static_cast<std::uint64_t>(step) * lane);
    values.push_back(llvm::ConstantInt::get(element, value.trunc(element->getIntegerBitWidth())));
  }
  return llvm::ConstantVector::get(values);
}

Value* Frame::any(Value* mask) {
  if (!mask->getType()->isVectorTy()) return mask;
  return b.CreateIsNotNull(b.CreateBitCast(mask, b.getIntNTy(lanes_of(mask))));
}

Value* Frame::index(IndexId id, const Point& point) {
  std::map<AtomId, Value*> known;
  return sum(id, point, known);
}

Value* Frame::sum(IndexId id, const Point& point, std::map<AtomId, Value*>& known) {
  const Affine& affine = graph.indices[id];
  // Scalars are summed apart, so that they join a vector only once.
  Value* scalars = i64(affine.constant);
  Value* vectors = i64(0);
  for (const Term& term : affine.terms) {
    if (!known.contains(term.atom)) known.emplace(term.atom, atom(term.atom, point, known));
    Value* value = mul(known[term.atom], term.scale);
    Value*& total = value->getType()->isVectorTy() ? vectors : scalars;
    total = add(value, total);
  }
  return add(vectors, scalars);
}

Value* Frame::atom(AtomId id, const Point& point, std::map<AtomId, Value*>& known) {
  const Atom atom = graph.indices.atom(id);
  const auto or_zero = [&](Value* value) { return value == nullptr ? i64(0) : value; };
  const auto rank = [&] { return static_cast<int>(graph.parameters[atom.a].sizes.size()); };
  switch (atom.kind) {
    case AtomKind::axis:
      return or_zero(atom.a < std::ssize(point.axes) ? point.axes[atom.a] : nullptr);
    case AtomKind::address: return or_zero(point.address);
    case AtomKind::extent: return argument(first_slot(graph, atom.a) + size_slot(atom.b));
    case AtomKind::stride: return argument(first_slot(graph, atom.a) + stride_slot(rank(), atom.b));
    case AtomKind::scalar: return argument(first_slot(graph, atom.a));
    case AtomKind::loop_start:
    case AtomKind::loop_length:
    case AtomKind::from_tile:
      if (!leaves.contains(atom)) internal_error("an index is used outside its scope");
      return leaves[atom];
    default: break;
  }
  Value* x = sum(atom.a, point, known);
  Value* y = sum(atom.b, point, known);
  match_lanes(x, y);
  switch (atom.kind) {
    case AtomKind::mul: return mul(x, y);
    case AtomKind::min: return min(x, y);
    case AtomKind::max: return max(x, y);
    case AtomKind::less: return b.CreateZExt(b.CreateICmpSLT(x, y), x->getType());
    case AtomKind::equal: return b.CreateZExt(b.CreateICmpEQ(x, y), x->getType());
    default:
      return emit_elementwise(b, machine, atom.kind == AtomKind::mod ? Fn::mod : Fn::floor_div,
                              DType::i64, DType::i64, {x, y});
  }
}

Value* Frame::has_elements(const Dims& dims, std::size_t first) {
  Value* all = b.getTrue();
  for (std::size_t d = first; d < dims.size(); ++d) {
    const Interval length = range_of(graph, dims[d].length);
    if (length.high <= 0) return b.getFalse();
    if (length.low <= 0) all = both(all, b.CreateICmpSGT(index(dims[d].length), i64(0)));
  }
  return all;
}

Value* Frame::load_once(Value* base, int bytes, llvm::Type* type) {
  Value*& value = loaded_[{base, bytes}];
  if (value == nullptr) {
    llvm::IRBuilder<> early(prologue_->getTerminator());
    value = early.CreateLoad(type, early.CreateConstGEP1_32(early.getInt8Ty(), base, bytes));
  }
  return value;
}

Value* Frame::argument(int slot) {
  return load_once(function_->getArg(1), 8 * slot, b.getInt64Ty());
}

Value* Frame::address_of(const Storage& storage) {
  const auto pointer = [&](int field) {
    return offset(load_once(worker(), field, b.getPtrTy()), storage.offset);
  };
  const auto address = [&](int field) {
    return add(load_once(worker(), field, b.getInt64Ty()), storage.offset);
  };
  switch (storage.arena) {
    case Arena::root: return offset(root_arena(), storage.offset);
    case Arena::worker: return pointer(offsetof(Worker, arena));
    case Arena::packing: return pointer(offsetof(Worker, packing));
    case Arena::shared_scratch: return address(offsetof(Worker, shared_scratch));
    case Arena::private_scratch: return address(offsetof(Worker, private_scratch));
  }
  internal_error("unknown arena");
}

llvm::BasicBlock* Frame::block(const char* name) {
  return llvm::BasicBlock::Create(b.getContext(), name, function_);
}

void Frame::loop(Value* begin, Value* end, std::int64_t step, LoopBody body) {
  const auto first = constant_of(begin);
  const auto last = constant_of(end);
  if (first && last && *last - *first <= step) {
    if (*first < *last) body(begin);
    return;
  }
  when(b.CreateICmpSLT(begin, end), [&] {
    llvm::BasicBlock* before = b.GetInsertBlock();
    llvm::BasicBlock* head = block("loop");
    b.CreateBr(head);
    b.SetInsertPoint(head);
    llvm::PHINode* counter = b.CreatePHI(b.getInt64Ty(), 2, "i");
    counter->addIncoming(begin, before);
    const llvm::DebugLoc position = b.getCurrentDebugLocation();
    body(counter);
    b.SetCurrentDebugLocation(position);
    Value* next = b.CreateNSWAdd(counter, i64(step));
    counter->addIncoming(next, b.GetInsertBlock());
    llvm::BasicBlock* done = block("done");
    b.CreateCondBr(b.CreateICmpSLT(next, end), head, done);
    b.SetInsertPoint(done);
  });
}

void Frame::loop_while(llvm::function_ref<Value*()> condition, Action body) {
  llvm::BasicBlock* head = block("while");
  b.CreateBr(head);
  b.SetInsertPoint(head);
  Value* goes_on = condition();
  llvm::BasicBlock* inside = block("do");
  llvm::BasicBlock* done = block("done");
  b.CreateCondBr(goes_on, inside, done);
  b.SetInsertPoint(inside);
  body();
  b.CreateBr(head);
  b.SetInsertPoint(done);
}

void Frame::branch(Value* condition, Action then, Action otherwise, llvm::MDNode* weights) {
  if (const auto known = constant_of(condition)) {
    if (const Action taken = *known != 0 ? then : otherwise) taken();
    return;
  }
  llvm::BasicBlock* yes = block("then");
  llvm::BasicBlock* no = otherwise ? block("else") : nullptr;
  llvm::BasicBlock* after = block("after");
  b.CreateCondBr(condition, yes, otherwise ? no : after, weights);
  const auto fill = [&](llvm::BasicBlock* start, Action action) {
    start->moveAfter(b.GetInsertBlock());
    b.SetInsertPoint(start);
    action();
    if (b.GetInsertBlock()->getTerminator() == nullptr) b.CreateBr(after);
  };
  fill(yes, then);
  if (otherwise) fill(no, otherwise);
  after->moveAfter(b.GetInsertBlock());
  b.SetInsertPoint(after);
}

void Frame::when(Value* condition, Action then, Action otherwise) {
  branch(condition, then, otherwise, nullptr);
}

void Frame::rarely(Value* condition, Action then, Action otherwise) {
  branch(condition, then, otherwise, llvm::MDBuilder(b.getContext()).createBranchWeights(1, 2000));
}

llvm::AllocaInst* Frame::variable(llvm::Type* type) {
  variables_.push_back(llvm::IRBuilder<>(prologue_, prologue_->begin()).CreateAlloca(type));
  return variables_.back();
}

llvm::AllocaInst* Frame::variable(Value* initial) {
  llvm::AllocaInst* slot = variable(initial->getType());
  set(slot, initial);
  return slot;
}

Value* Frame::call(const char* name, llvm::Type* result, llvm::ArrayRef<Value*> arguments) {
  std::vector<llvm::Type*> types;
  for (const Value* argument : arguments) types.push_back(argument->getType());
  llvm::FunctionCallee callee = function_->getParent()->getOrInsertFunction(
      name, llvm::FunctionType::get(result, types, false));
  llvm::cast<llvm::Function>(callee.getCallee())->setDoesNotThrow();
  return b.CreateCall(callee, arguments);
}

llvm::BasicBlock* Frame::failure() {
  if (failure_ == nullptr) {
    failure_ = block("failed");
    llvm::IRBuilder<>(failure_).CreateRet(b.getInt32(1));
  }
  return failure_;
}

void Frame::propagate(Value* status) {
  llvm::BasicBlock* failed = failure();
  llvm::BasicBlock* fine = block("fine");
  b.CreateCondBr(b.CreateIsNotNull(status), failed, fine,
                 llvm::MDBuilder(b.getContext()).createBranchWeights(1, 2000));
  b.SetInsertPoint(fine);
}

void Frame::fail(NodeId id, int bound, Value* value, Value* limit) {
  const bool from_data =
      comes_from_data(graph, graph.accesses[graph.nodes[id].access].bounds[bound]);
  const FaultKind kind = from_data ? FaultKind::index_out_of_range : FaultKind::out_of_bounds;
  call("tw_rt_fault", b.getVoidTy(),
       {worker(), b.getInt32(static_cast<int>(kind)), b.getInt32(id), b.getInt32(bound), value,
        limit});
  b.CreateBr(failure());
  // A failure that is certain leaves the rest of the step unreachable, yet still to be emitted.
  b.SetInsertPoint(block("unreachable"));
}

}  // namespace tilewright::detail
