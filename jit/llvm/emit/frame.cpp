#include "jit/llvm/emit/frame.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <numeric>

#include "jit/llvm/elementwise.hpp"

namespace tilewright::detail::loops {

int lanes_of(Value* value) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return vector == nullptr ? 1 : static_cast<int>(vector->getNumElements());
}

Frame::Frame(const Program& emitted, llvm::Function* made)
    : program(emitted),
      machine(emitted.options.machine),
      function(made),
      b(made->getContext(), llvm::ConstantFolder(),
        llvm::IRBuilderCallbackInserter([this](llvm::Instruction* added) {
          if (!name_.empty() && !added->hasName() && !added->getType()->isVoidTy())
            added->setName(next_name());
        })),
      features_(parse_features(machine.features)),
      prologue_(block("prologue")) {
  start(prologue_);
  if (llvm::DISubprogram* scope = function->getSubprogram())
    b.SetCurrentDebugLocation(llvm::DILocation::get(b.getContext(), scope->getLine(), 0, scope));
  llvm::BasicBlock* first = block("start");
  b.CreateBr(first);
  start(first);
}

void Frame::finish() {
  b.CreateRet(b.getInt32(0));
  if (failure_ != nullptr) {
    start(failure_);
    b.CreateRet(b.getInt32(1));
    cold_.push_back(failure_);
  }
  for (llvm::BasicBlock* cold : cold_) cold->moveAfter(&function->back());
  std::erase_if(locals_,
                [](const llvm::AllocaInst* one) { return !llvm::isAllocaPromotable(one); });
  llvm::DominatorTree tree(*function);
  llvm::PromoteMemToReg(locals_, tree);
}

void Frame::at(Location where, std::string_view name) {
  if (!b.getContext().shouldDiscardValueNames()) name_ = name;
  llvm::DISubprogram* subprogram = function->getSubprogram();
  if (subprogram == nullptr) return;
  llvm::DIScope* scope = subprogram;
  if (subprogram->getFilename() != where.file)
    scope = llvm::DILexicalBlockFile::get(b.getContext(), subprogram,
                                          llvm::DIFile::get(b.getContext(), where.file, ""), 0);
  b.SetCurrentDebugLocation(llvm::DILocation::get(b.getContext(), where.line, 0, scope));
}

// Left to itself, LLVM would make the 17th value of t4 "t417", which reads as another tile.
std::string Frame::next_name() {
  if (name_.empty()) return {};
  const int count = name_counts_[name_]++;
  return count == 0 ? name_ : name_ + '.' + std::to_string(count);
}

llvm::Type* Frame::type_of(DType type, int lanes) {
  llvm::Type* element = register_type(b.getContext(), type);
  return lanes == 1 ? element : llvm::FixedVectorType::get(element, lanes);
}

Value* Frame::shared(std::tuple<Value*, std::int64_t, std::int64_t> key,
                     llvm::function_ref<Value*()> make) {
  if (const auto found = shared_.find(key); found != shared_.end()) return found->second;
  Value* made = make();
  scope_.push_back(shared_.emplace(key, made).first);
  return made;
}

Value* Frame::splat(Value* value, int lanes) {
  if (lanes == 1 || value->getType()->isVectorTy()) return value;
  return shared({value, none, lanes},
                [&] { return b.CreateVectorSplat(lanes, value, value->getName()); });
}

Value* Frame::offset(Value* pointer, std::int64_t bytes) {
  return bytes == 0 ? pointer : b.CreateGEP(b.getInt8Ty(), pointer, i64(bytes));
}

Value* Frame::load_once(Value* base, int bytes, llvm::Type* type, std::string_view name) {
  Value*& value = loaded_[{base, bytes}];
  if (value == nullptr) {
    llvm::IRBuilder<> early(prologue_->getTerminator());
    value = early.CreateLoad(
        type, early.CreateConstGEP1_32(early.getInt8Ty(), base, bytes, llvm::Twine(name) + ".slot"),
        name);
  }
  return value;
}

Value* Frame::worker_field(int bytes, llvm::Type* type, std::string_view name) {
  return load_once(worker(), bytes, type, name);
}

llvm::AllocaInst* Frame::local(llvm::Type* type) {
  locals_.push_back(
      llvm::IRBuilder<>(prologue_, prologue_->begin()).CreateAlloca(type, nullptr, next_name()));
  return locals_.back();
}

void Frame::define(VarId id, Value* value) { variables_[id] = {value, depth_}; }

Value* Frame::get(VarId id) {
  const Variable& variable = program[id];
  switch (variable.role) {
    case Role::argument:
      return load_once(function->getArg(1), 8 * variable.slot, b.getInt64Ty(), variable.name);
    case Role::worker:
      return variable.slot == none ? worker()
                                   : worker_field(variable.slot, b.getInt64Ty(), variable.name);
    case Role::lane: {
      std::vector<std::uint64_t> lanes(variable.lanes);
      std::iota(lanes.begin(), lanes.end(), 0);
      return llvm::ConstantDataVector::get(b.getContext(), lanes);
    }
    default: return variables_.at(id).value;
  }
}

llvm::BasicBlock* Frame::block(std::string_view name) {
  return llvm::BasicBlock::Create(b.getContext(), name);
}

void Frame::start(llvm::BasicBlock* next) {
  next->insertInto(function);
  if (is_cold_) cold_.push_back(next);
  b.SetInsertPoint(next);
}

void Frame::scoped(llvm::function_ref<void()> emit, bool is_loop, bool is_cold) {
  const std::size_t outer = scope_.size();
  const bool was_cold = std::exchange(is_cold_, is_cold_ || is_cold);
  depth_ += is_loop ? 1 : 0;
  emit();
  depth_ -= is_loop ? 1 : 0;
  is_cold_ = was_cold;
  for (; scope_.size() > outer; scope_.pop_back()) shared_.erase(scope_.back());
}

void Frame::branch(Value* condition, llvm::BasicBlock* yes, llvm::BasicBlock* no, bool is_rare) {
  b.CreateCondBr(condition, yes, no,
                 is_rare ? llvm::MDBuilder(b.getContext()).createBranchWeights(1, 2000) : nullptr);
}

Value* Frame::call(std::string_view name, llvm::Type* result, llvm::ArrayRef<Value*> arguments) {
  std::vector<llvm::Type*> types;
  for (const Value* argument : arguments) types.push_back(argument->getType());
  llvm::FunctionCallee callee = function->getParent()->getOrInsertFunction(
      name, llvm::FunctionType::get(result, types, false));
  llvm::cast<llvm::Function>(callee.getCallee())->setDoesNotThrow();
  return b.CreateCall(callee, arguments);
}

llvm::BasicBlock* Frame::failure() {
  if (failure_ == nullptr) failure_ = block("failed");
  return failure_;
}

}  // namespace tilewright::detail::loops
