#include "jit/llvm/backend/unit.hpp"

#include <map>
#include <mutex>

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Pass.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/Scalar.h>

#include "jit/kernel/environment.hpp"
#include "jit/llvm/backend/backend.hpp"
#include "jit/llvm/backend/lean_passes.hpp"
#include "jit/llvm/emit.hpp"
#include "jit/llvm/version.hpp"
#include "runtime/core/immortal.hpp"

namespace tilewright::detail {
namespace {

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

Unit::Unit(const Machine& machine, bool keep_names)
    : machine_(machine),
      target_(borrow_target(machine)),
      context_(std::make_unique<llvm::LLVMContext>()),
      module_(std::make_unique<llvm::Module>("tilewright", *context_)) {
  context_->setDiscardValueNames(!keep_names);
  context_->setDiagnosticHandlerCallBack(record_error, &errors_);
  module_->setTargetTriple(triple_argument(machine.triple));
  module_->setDataLayout(target_->createDataLayout());
}

Unit::~Unit() {
  module_.reset();
  const std::scoped_lock lock(pool().mutex);
  pool().idle.emplace(machine_.triple, std::move(target_));
}

void Unit::define(const Program& program, const std::string& symbol, bool line_tables) {
  emit(program, *module_, symbol, line_tables);
  for (llvm::Function& function : *module_) {
    if (!function.isDeclaration()) set_machine(function, machine_);
  }
  if (is_switched_on("TILEWRIGHT_VERIFY")) verify(*module_);
}

// The emitter writes its own vector loops in SSA form, so little is left to do. Code generation
// needs this pass manager anyway, and it sets up only the analyses that these passes ask for.
void Unit::optimise() {
  llvm::legacy::PassManager passes;
  passes.add(llvm::createTargetTransformInfoWrapperPass(target_->getTargetIRAnalysis()));
  passes.add(llvm::createEarlyCSEPass());
  passes.add(llvm::createLICMPass());
  passes.add(llvm::createCFGSimplificationPass());
  passes.run(*module_);
}

std::string Unit::object() { return generate(false); }

std::string Unit::assembly() { return generate(true); }

std::string Unit::generate(bool as_text) {
  llvm::SmallVector<char, 0> bytes;
  {
    llvm::raw_svector_ostream stream(bytes);
    LeanPasses passes(machine_);
    target_->Options.MCOptions.AsmVerbose = as_text;
    const auto kind =
        as_text ? llvm::CodeGenFileType::AssemblyFile : llvm::CodeGenFileType::ObjectFile;
    if (target_->addPassesToEmitFile(passes, stream, nullptr, kind)) {
      internal_error("LLVM cannot generate code for " + machine_.triple);
    }
    passes.run(*module_);
  }
  if (!errors_.empty()) internal_error("LLVM failed: " + errors_);
  return {bytes.begin(), bytes.end()};
}

std::string host_cpu_name() { return llvm::sys::getHostCPUName().str(); }

std::string compile_object(const Program& program, const Machine& machine,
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
