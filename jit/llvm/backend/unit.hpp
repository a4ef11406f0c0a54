// One module on its way to machine code.
#pragma once

#include <memory>
#include <string>

#include "jit/machine/machine.hpp"

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
}  // namespace llvm

namespace tilewright::detail {

struct Program;

/// Has its own context and the sole use of a TargetMachine, so threads compile side by side.
class Unit {
 public:
  /// `keep_names` keeps the names of values, which only a dump needs.
  Unit(const Machine& machine, bool keep_names);
  Unit(const Unit&) = delete;
  Unit& operator=(const Unit&) = delete;
  ~Unit();

  llvm::Module& module() { return *module_; }
  /// Emits the kernel, and lets its functions use the machine's instructions.
  void define(const Program& program, const std::string& symbol, bool line_tables);
  void optimise();
  /// Each of these uses the module up.
  std::string object();
  std::string assembly();

 private:
  std::string generate(bool as_text);

  const Machine& machine_;
  std::string errors_;
  std::unique_ptr<llvm::TargetMachine> target_;
  std::unique_ptr<llvm::LLVMContext> context_;
  std::unique_ptr<llvm::Module> module_;
};

}  // namespace tilewright::detail
