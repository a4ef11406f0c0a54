#include "jit/llvm/backend/unit.hpp"

#include <map>
#include <mutex>
#include <new>
#include <tuple>

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Pass.h>
#include <llvm/Support/PrettyStackTrace.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/Scalar.h>

#include "jit/llvm/backend/backend.hpp"
#include "jit/llvm/backend/lean_passes.hpp"
#include "jit/llvm/emit/emit.hpp"
#include "jit/llvm/version.hpp"
#include "jit/loops/program.hpp"
#include "runtime/core/immortal.hpp"

namespace tilewright::detail {
namespace {

// What LLVM is expected to need, with some to spare: to start, and for each instruction of the IR.
constexpr std::size_t base_bytes = 4 << 20;
constexpr std::size_t bytes_per_instruction = 3 << 10;

/// TargetMachines that are not in use, by triple. Making one and its subtargets is slow.
struct Pool {
  std::mutex mutex;
  std::multimap<std::string, std::unique_ptr<llvm::TargetMachine>> idle;
};

Pool& pool() { return immortal<Pool>(); }

// LLVM ignores a second registration, but not two at once.
void register_target(bool x86) {
  if (x86) {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
  } else {
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
  }
}

/// It is for the architecture's baseline: each function says what more it may use.
std::unique_ptr<llvm::TargetMachine> borrow_target(const Machine& machine) {
  const std::scoped_lock lock(pool().mutex);
  if (auto found = pool().idle.extract(machine.triple)) return std::move(found.mapped());

  const auto triple = triple_argument(machine.triple);
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (target == nullptr || !target->hasTargetMachine() || !target->hasMCAsmBackend()) {
    register_target(machine.x86);
    target = llvm::TargetRegistry::lookupTarget(triple, error);
  }
  if (target == nullptr) internal_error("LLVM has no target: " + error);
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, machine.x86 ? "x86-64" : "generic", "", llvm::TargetOptions(), llvm::Reloc::PIC_,
      llvm::CodeModel::Small, llvm::CodeGenOptLevel::Default));
}

// Without a handler, LLVM ends the process on an error.
void record_error(const llvm::DiagnosticInfo* diagnostic, void* errors) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  llvm::raw_string_ostream stream(*static_cast<std::string*>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
}

void set_machine(llvm::Function& function, const Machine& machine) {
  function.setDoesNotThrow();
  function.addFnAttr("target-cpu", machine.x86 ? "x86-64" : "generic");
  function.addFnAttr("target-features", machine.features);
  function.addFnAttr("tune-cpu", machine.cpu);
  if (!machine.x86) return;
  // Tuned for Intel, LLVM would otherwise split each 512-bit vector in two.
  function.addFnAttr("prefer-vector-width", "512");
  function.addFnAttr("min-legal-vector-width", "512");
}

void verify(const llvm::Module& module) {
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::verifyModule(module, &stream)) internal_error("the LLVM IR is not valid: " + problems);
}

}  // namespace

/// All that LLVM works on.
struct Unit::Parts {
  std::unique_ptr<llvm::TargetMachine> target;
  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::Module> module;
  llvm::SmallVector<char, 0> code;
  llvm::raw_svector_ostream stream{code};
  std::unique_ptr<llvm::legacy::PassManager> passes;

  void run_passes() {
    passes->run(*module);
    passes.reset();
  }
};

template <class Step>
void Unit::attempt(std::size_t bytes, const Step& step) {
  scope_.require(bytes);
  const void* stack_notes = llvm::SavePrettyStackState();
  try {
    step(*parts_);
  } catch (const std::bad_alloc&) {
    llvm::RestorePrettyStackState(stack_notes);
    std::ignore = parts_.release();  // They are half changed, and their destructors may crash.
    throw;
  }
}

Unit::Unit(const Machine& machine, bool keep_names)
    : machine_(machine), parts_(std::make_unique<Parts>()) {
  attempt(base_bytes, [&](Parts& parts) {
    parts.target = borrow_target(machine);
    parts.context = std::make_unique<llvm::LLVMContext>();
    parts.context->setDiscardValueNames(!keep_names);
    parts.context->setDiagnosticHandlerCallBack(record_error, &errors_);
    parts.module = std::make_unique<llvm::Module>("tilewright", *parts.context);
    parts.module->setTargetTriple(triple_argument(machine.triple));
    parts.module->setDataLayout(parts.target->createDataLayout());
  });
}

Unit::~Unit() {
  if (!parts_) return;
  try {
    parts_->passes.reset();
    parts_->module.reset();
    parts_->context.reset();
    const std::scoped_lock lock(pool().mutex);
    pool().idle.emplace(machine_.triple, std::move(parts_->target));
  } catch (const std::bad_alloc&) {
    std::ignore = parts_.release();
  }
}

void Unit::edit(const std::function<void(llvm::Module&)>& step) {
  attempt(base_bytes, [&](Parts& parts) { step(*parts.module); });
}

void Unit::define(const loops::Program& program, const std::string& symbol, bool line_tables) {
  edit([&](llvm::Module& module) {
    loops::emit(program, module, symbol, line_tables);
    for (llvm::Function& function : module) {
      if (!function.isDeclaration()) set_machine(function, machine_);
    }
    if (program.options.verifies) verify(module);
  });
}

std::size_t Unit::bytes_for_passes() const {
  return base_bytes + (bytes_per_instruction * parts_->module->getInstructionCount());
}

// The emitter writes its own vector loops in SSA form, so little is left to do. Code generation
// needs this pass manager anyway, and it sets up only the analyses that these passes ask for.
void Unit::optimise() {
  attempt(bytes_for_passes(), [](Parts& parts) {
    parts.passes = std::make_unique<llvm::legacy::PassManager>();
    parts.passes->add(
        llvm::createTargetTransformInfoWrapperPass(parts.target->getTargetIRAnalysis()));
    parts.passes->add(llvm::createEarlyCSEPass());
    parts.passes->add(llvm::createLICMPass());
    parts.passes->add(llvm::createCFGSimplificationPass());
    parts.run_passes();
  });
}

std::string Unit::object() { return generate(false); }

std::string Unit::assembly() { return generate(true); }

std::string Unit::generate(bool as_text) {
  attempt(bytes_for_passes(), [&](Parts& parts) {
    // Nothing throws through a kernel, but debuggers, profilers and backtrace() walk through it.
    for (llvm::Function& function : *parts.module) {
      if (!function.isDeclaration()) function.setUWTableKind(llvm::UWTableKind::Async);
    }
    parts.passes = std::make_unique<LeanPasses>(machine_);
    parts.target->Options.MCOptions.AsmVerbose = as_text;
    // gdb is shown the object before it is linked, and then relocates only the debugging sections.
    parts.target->Options.ForceDwarfFrameSection = !parts.module->debug_compile_units().empty();
    const auto kind =
        as_text ? llvm::CodeGenFileType::AssemblyFile : llvm::CodeGenFileType::ObjectFile;
    if (parts.target->addPassesToEmitFile(*parts.passes, parts.stream, nullptr, kind)) {
      internal_error("LLVM cannot generate code for " + machine_.triple);
    }
    parts.run_passes();
  });
  if (!errors_.empty()) internal_error("LLVM failed: " + errors_);
  return {parts_->code.begin(), parts_->code.end()};
}

std::string host_cpu_name() { return llvm::sys::getHostCPUName().str(); }

std::string compile_object(const loops::Program& program, const Machine& machine,
                           const std::string& symbol, bool line_tables, Stopwatch& stopwatch) {
  Unit unit(machine, false);
  stopwatch.lap("set up LLVM");
  unit.define(program, symbol, line_tables);
  stopwatch.lap("emit");
  unit.optimise();
  stopwatch.lap("optimise");
  return unit.object();
}

}  // namespace tilewright::detail
