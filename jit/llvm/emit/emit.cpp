// The statements of loops as LLVM IR. Each has one form: every choice was made a level up.
#include "jit/llvm/emit/emit.hpp"

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/Module.h>

#include <optional>
#include <utility>

#include "jit/llvm/emit/frame.hpp"
#include "jit/loops/walk.hpp"

namespace tilewright::detail::loops {
namespace {

/// Makes the module's functions and constants, with line tables if they were asked for.
class Definitions {
 public:
  Definitions(llvm::Module& module, std::string symbol, Location kernel, bool line_tables)
      : module_(module), symbol_(std::move(symbol)) {
    if (!line_tables) return;
    debug_.emplace(module);
    debug_->createCompileUnit(llvm::dwarf::DW_LANG_C, debug_->createFile(kernel.file, ""),
                              "Tilewright", true, "", 0);
    module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
    module.addModuleFlag(llvm::Module::Warning, "Dwarf Version", 4);
  }

  llvm::Function* entry(Location where) { return entry_ = make(symbol_, where, false); }

  /// Tasks do the work, so they come before the entry.
  llvm::Function* task(Location where) {
    llvm::Function* function = make(symbol_ + "_grid" + std::to_string(tasks_++), where, true);
    module_.getFunctionList().splice(entry_->getIterator(), module_.getFunctionList(), function);
    return function;
  }

  llvm::Constant* data(const std::string& bytes, const std::string& name) {
    llvm::Constant* contents =
        llvm::ConstantDataArray::getString(module_.getContext(), bytes, false);
    llvm::Constant*& global = data_[contents];
    // The module owns its globals.
    if (global == nullptr)
      global =
          new llvm::GlobalVariable(module_, contents->getType(), true,
                                   llvm::GlobalValue::PrivateLinkage, contents, "constant." + name);
    return global;
  }

  /// Loops are numbered in the order of the `loops` dump, which lets the report match them up.
  std::string next_loop() { return std::to_string(loops_++); }

  void finish() {
    if (debug_) debug_->finalize();
  }

 private:
  llvm::Function* make(const std::string& name, Location where, bool is_task) {
    llvm::IRBuilder<> b(module_.getContext());
    std::vector<llvm::Type*> parameters(3, b.getPtrTy());
    parameters.resize(is_task ? 5 : 3, b.getInt64Ty());
    auto* function = llvm::Function::Create(
        llvm::FunctionType::get(b.getInt32Ty(), parameters, false),
        is_task ? llvm::Function::InternalLinkage : llvm::Function::ExternalLinkage, name, module_);
    function->setDoesNotThrow();
    static constexpr std::array<const char*, 5> names = {"worker", "arguments", "root_arena",
                                                         "begin", "end"};
    for (llvm::Argument& argument : function->args())
      argument.setName(names.at(argument.getArgNo()));
    if (debug_) {
      llvm::DIFile* file = debug_->createFile(where.file, "");
      function->setSubprogram(debug_->createFunction(
          file, name, name, file, where.line,
          debug_->createSubroutineType(debug_->getOrCreateTypeArray({})), where.line,
          llvm::DINode::FlagZero,
          llvm::DISubprogram::SPFlagDefinition | llvm::DISubprogram::SPFlagOptimized));
    }
    return function;
  }

  llvm::Module& module_;
  std::string symbol_;
  std::optional<llvm::DIBuilder> debug_;
  llvm::Function* entry_ = nullptr;
  std::map<llvm::Constant*, llvm::Constant*> data_;
  int tasks_ = 0;
  int loops_ = 0;
};

class StatementEmitter {
 public:
  StatementEmitter(Definitions& definitions, Frame& frame)
      : definitions_(definitions), frame_(frame), program_(frame.program), b_(frame.b) {}

  void emit(const Body& body) {
    for (const Statement& statement : body) {
      if (const auto* assign = statement.as<Assign>(); assign != nullptr && !assign->defines)
        accumulator_of_[assign->value] = assign->accumulator;
    }
    for (const Statement& statement : body) {
      frame_.at(statement.where, name_for(statement));
      std::visit([&](const auto& what) { emit(what, statement); }, statement.what);
    }
  }

 private:
  /// That of the accumulator which it updates, or of the first variable in it that has one.
  [[nodiscard]] std::string_view name_for(const Statement& statement) const {
    if (statement.as<Check>() != nullptr) return "bound";
    const VarId defined = defined_by(statement);
    std::string_view name = defined == none ? "" : std::string_view(program_[defined].name);
    if (name.empty() && accumulator_of_.contains(defined))
      name = program_[accumulator_of_.lookup(defined)].name;
    for_each_part(
        statement, [&](VarId id) { name = name.empty() ? program_[id].name : name; },
        [](IndexId) {});
    return name.empty() ? std::string_view(scope_) : name;
  }

  void emit(const Let& let, const Statement& /*statement*/) {
    frame_.define(let.result, emit_value(frame_, let));
  }
  void emit(const Store& store, const Statement& /*statement*/) { emit_store(frame_, store); }
  void emit(const Map& map, const Statement& /*statement*/) {
    frame_.define(map.pointer, emit_translation(frame_, map));
  }
  void emit(const Data& data, const Statement& /*statement*/) {
    frame_.define(data.pointer, definitions_.data(data.bytes, program_[data.pointer].name));
  }
  static void emit(const Accumulate& /*step*/, const Statement& statement) {
    internal_error("a reduction was left for the emitter", statement.where);
  }

  void emit(const Assign& assign, const Statement& /*statement*/) {
    const Variable& variable = program_[assign.accumulator];
    if (assign.defines)
      frame_.define(assign.accumulator,
                    frame_.local(frame_.type_of(variable.type, variable.lanes)));
    b_.CreateStore(frame_.splat(frame_.get(assign.value), variable.lanes),
                   frame_.get(assign.accumulator), variable.is_spilled);
  }

  void emit(const Allocate& memory, const Statement& /*statement*/) {
    Value* arena = memory.arena == Arena::root ? frame_.root_arena()
                   : memory.arena == Arena::worker
                       ? frame_.worker_field(offsetof(Worker, arena), b_.getPtrTy(), "arena")
                       : frame_.worker_field(offsetof(Worker, packing), b_.getPtrTy(), "kept");
    frame_.define(memory.pointer, frame_.offset(arena, memory.offset));
  }

  void emit(const Prefetch& prefetch, const Statement& /*statement*/) {
    b_.CreateIntrinsic(llvm::Intrinsic::prefetch, {b_.getPtrTy()},
                       {frame_.pointer_to(prefetch.address, true),
                        b_.getInt32(prefetch.for_writing ? 1 : 0), b_.getInt32(3), b_.getInt32(1)});
  }

  void emit(const Fence& fence, const Statement& /*statement*/) {
    if (fence.drains) {
      frame_.call("llvm.x86.sse.sfence", b_.getVoidTy(), {});
    } else {
      b_.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent, llvm::SyncScope::SingleThread);
    }
  }

  void leave_unless_zero(Value* status) {
    llvm::BasicBlock* fine = frame_.block(scope_ + ".fine");
    frame_.branch(b_.CreateIsNotNull(status), frame_.failure(), fine, true);
    frame_.start(fine);
  }

  // Every argument travels as 64 bits, which both calling conventions allow for a narrower one.
  void emit(const Call& call, const Statement& /*statement*/) {
    std::vector<Value*> arguments;
    arguments.reserve(call.arguments.size() + 1);
    for (const IndexId argument : call.arguments) arguments.push_back(frame_.index(argument));
    if (call.table) {
      Value* table = frame_.local(llvm::ArrayType::get(b_.getInt64Ty(), call.table->size()));
      for (std::int64_t i = 0; i < std::ssize(*call.table); ++i)
        b_.CreateStore(frame_.index((*call.table)[i]), frame_.offset(table, 8 * i));
      arguments.push_back(table);
    }
    Value* status =
        frame_.call(call.function, call.may_fail ? b_.getInt32Ty() : b_.getVoidTy(), arguments);
    if (call.may_fail) leave_unless_zero(status);
  }

  void emit(const Check& check, const Statement& /*statement*/) {
    const int lanes = std::max(program_.facts(check.low).lanes,
                               check.mask == none ? 1 : program_[check.mask].lanes);
    Value* size = frame_.index(check.size);
    if (program_.facts(check.size).range.low < 0)
      size = b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, size, frame_.i64(0));
    Value* worst = frame_.splat(frame_.index(check.high), lanes);
    Value* outside = b_.CreateICmpUGE(worst, frame_.splat(size, lanes));
    Value* low_fails =
        check.low == check.high ? nullptr : b_.CreateICmpUGE(frame_.index(check.low), size);
    if (low_fails != nullptr) outside = b_.CreateOr(low_fails, outside);
    if (check.mask != none)
      outside = b_.CreateAnd(outside, frame_.splat(frame_.get(check.mask), lanes));
    Value* bits = b_.CreateBitCast(outside, b_.getIntNTy(lanes));
    llvm::BasicBlock* fault =
        frame_.block(check.kind == FaultKind::paged_tensor ? "paged" : "out.of.bounds");
    llvm::BasicBlock* fine = frame_.block(scope_ + ".checked");
    frame_.branch(b_.CreateIsNotNull(bits), fault, fine, true);
    frame_.scoped(
        [&] {
          frame_.start(fault);
          if (low_fails != nullptr)
            worst = b_.CreateSelect(low_fails, frame_.index(check.low), worst);
          if (lanes > 1)
            worst = b_.CreateExtractElement(
                worst, b_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, bits, b_.getTrue()));
          frame_.call("tw_rt_fault", b_.getVoidTy(),
                      {frame_.worker(), b_.getInt32(static_cast<int>(check.kind)),
                       b_.getInt32(static_cast<std::uint32_t>(check.node)),
                       b_.getInt32(check.bound), worst, size});
          b_.CreateBr(frame_.failure());
        },
        false, true);
    frame_.start(fine);
  }

  void emit(const Break& /*leave*/, const Statement& /*statement*/) {
    b_.CreateBr(loop_end_);
    frame_.start(frame_.block("unreached"));
  }

  void emit(const If& branch, const Statement& statement) {
    llvm::BasicBlock* yes = frame_.block(scope_ + ".then");
    llvm::BasicBlock* after = frame_.block(scope_ + ".after");
    llvm::BasicBlock* no = statement.otherwise.empty() ? after : frame_.block(scope_ + ".else");
    frame_.branch(frame_.holds(branch.condition), yes, no, branch.is_rare);
    const auto fill = [&](llvm::BasicBlock* start, const Body& body, bool is_cold) {
      frame_.scoped(
          [&] {
            frame_.start(start);
            emit(body);
            b_.CreateBr(after);
          },
          false, is_cold);
    };
    fill(yes, statement.body, branch.is_rare);
    if (no != after) fill(no, statement.otherwise, false);
    frame_.start(after);
  }

  void emit(const For& loop, const Statement& statement) {
    if (loop.work != 0) return emit_parallel(loop, statement);
    Value* begin = frame_.index(loop.begin);
    emit_loop(loop, statement, begin, frame_.index(loop.end));
  }

  void emit_loop(const For& loop, const Statement& statement, Value* begin, Value* end) {
    const std::string outer = std::exchange(scope_, program_[loop.counter].name);
    const std::string number = definitions_.next_loop();
    llvm::BasicBlock* head = frame_.block(scope_ + ".loop" + number);
    llvm::BasicBlock* done = frame_.block(scope_ + ".done" + number);
    llvm::BasicBlock* outer_end = std::exchange(loop_end_, done);
    llvm::BasicBlock* before = b_.GetInsertBlock();
    const bool always_runs = loop.work == 0 && program_.facts(loop.begin).range.high <
                                                   program_.facts(loop.end).range.low;
    frame_.at(statement.where, scope_ + ".runs");
    always_runs ? b_.CreateBr(head) : b_.CreateCondBr(b_.CreateICmpSLT(begin, end), head, done);
    frame_.scoped(
        [&] {
          frame_.start(head);
          frame_.at(statement.where, scope_);
          llvm::PHINode* counter = b_.CreatePHI(b_.getInt64Ty(), 2);
          counter->addIncoming(begin, before);
          frame_.define(loop.counter, counter);
          emit(statement.body);
          frame_.at(statement.where, scope_ + ".next");
          Value* next = b_.CreateNSWAdd(counter, frame_.i64(loop.step));
          counter->addIncoming(next, b_.GetInsertBlock());
          frame_.at(statement.where, scope_ + ".more");
          b_.CreateCondBr(b_.CreateICmpSLT(next, end), head, done);
        },
        true);
    frame_.start(done);
    scope_ = outer;
    loop_end_ = outer_end;
  }

  /// The body becomes a Task, which finds the variables of the code around it in the root arena.
  void emit_parallel(const For& loop, const Statement& statement) {
    llvm::Function* function = definitions_.task(statement.where);
    Frame task(program_, function);
    std::int64_t slot = program_.captures;
    for (const VarId id : captures_of(program_, statement)) {
      Value* value = frame_.get(id);
      task.at(statement.where, program_[id].name + ".slot");
      if (!llvm::isa<llvm::Constant>(value)) {
        b_.CreateStore(value, frame_.offset(frame_.root_arena(), slot));
        Value* place = task.offset(task.root_arena(), slot);
        task.at(statement.where, program_[id].name);
        value = task.b.CreateLoad(value->getType(), place);
      }
      task.define(id, value);
      slot += 8;
    }
    task.at(statement.where, program_[loop.counter].name);
    StatementEmitter(definitions_, task)
        .emit_loop(loop, statement, function->getArg(3), function->getArg(4));
    task.finish();
    leave_unless_zero(
        frame_.call("tw_rt_parallel", b_.getInt32Ty(),
                    {frame_.worker(), function, frame_.index(loop.end), frame_.i64(loop.work)}));
  }

  Definitions& definitions_;
  Frame& frame_;
  const Program& program_;
  llvm::IRBuilderBase& b_;
  llvm::DenseMap<VarId, VarId> accumulator_of_;
  std::string scope_ = "kernel";  ///< The name of the innermost loop.
  llvm::BasicBlock* loop_end_ = nullptr;
};

}  // namespace

void emit(const Program& program, llvm::Module& module, const std::string& symbol,
          bool line_tables) {
  Definitions definitions(module, symbol, program.where, line_tables);
  Frame frame(program, definitions.entry(program.where));
  StatementEmitter(definitions, frame).emit(program.body);
  frame.finish();
  definitions.finish();
}

}  // namespace tilewright::detail::loops
