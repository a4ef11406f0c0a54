// One module on its way to machine code.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "jit/llvm/backend/scope.hpp"
#include "jit/machine/machine.hpp"

namespace llvm {
class Module;
}  // namespace llvm

namespace tilewright::detail {

namespace loops {
class Program;
}

/// Has its own context and the sole use of a TargetMachine, so threads compile side by side.
class Unit {
 public:
  /// `keep_names` keeps the names of values, which only a dump needs.
  Unit(const Machine& machine, bool keep_names);
  Unit(const Unit&) = delete;
  Unit& operator=(const Unit&) = delete;
  ~Unit();

  /// Runs `step` on the module. If memory runs out in it, the unit can only be destroyed.
  void edit(const std::function<void(llvm::Module&)>& step);
  /// Emits the kernel, and lets its functions use the machine's instructions.
  void define(const loops::Program& program, const std::string& symbol, bool line_tables);
  void optimise();
  /// Each of these uses the module up.
  std::string object();
  std::string assembly();

 private:
  struct Parts;

  /// Runs `step` on the parts, if the system has `bytes` to spare.
  template <class Step>
  void attempt(std::size_t bytes, const Step& step);
  [[nodiscard]] std::size_t bytes_for_passes() const;
  std::string generate(bool as_text);

  LlvmScope scope_;
  const Machine& machine_;
  std::string errors_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tilewright::detail
