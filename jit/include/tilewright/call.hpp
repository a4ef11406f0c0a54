// A kernel together with its arguments: what the tools time, tune and report on.
#pragma once

#include <vector>

#include <tilewright/kernel.hpp>

namespace tilewright {

/// A call that has not been made yet, such as `tw::Call(softmax, {x, y})`. It shares its tensors.
class Call {
 public:
  /// `arguments` are all of the kernel's, in order, outputs included.
  Call(const AnyKernel& kernel, std::vector<Argument> arguments,
       detail::Location where = std::source_location::current());

  /// The same call with other `outputs()`: views of what it writes, in the shapes to hand back.
  [[nodiscard]] Call returning(std::vector<Tensor> outputs) const;

  /// Runs the kernel.
  void operator()() const;
  /// Compiles the kernel, and runs nothing.
  Compiled compile() const;  // NOLINT(*-nodiscard)

  /// What is called.
  [[nodiscard]] const AnyKernel& kernel() const { return kernel_; }
  /// What it is called with.
  [[nodiscard]] const std::vector<Argument>& arguments() const { return arguments_; }
  /// The results: by default the `Out` and `InOut` arguments, in order.
  [[nodiscard]] const std::vector<Tensor>& outputs() const { return outputs_; }

 private:
  AnyKernel kernel_;
  std::vector<Argument> arguments_;
  std::vector<Tensor> outputs_;
  detail::Location where_;
};

}  // namespace tilewright
