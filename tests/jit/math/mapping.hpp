// Elementwise kernels whose functions and types are chosen at run time.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <tilewright/tilewright.hpp>

namespace tilewright::test {

using detail::Fn;
using Operands = std::vector<detail::lang::Operand>;

/// One output of a kernel, as a formula over its inputs.
struct Output {
  DType type;
  std::function<detail::lang::Operand(const Operands&)> formula;
};

/// `fn` of the kernel's first inputs, of type `from`.
Output applying(Fn fn, DType from, DType to);

/// A kernel over vectors of one length, with `inputs` inputs of type `from`.
AnyKernel mapping(DType from, int inputs, const std::vector<Output>& outputs,
                  const Options& options);

/// Somewhere that a kernel can run.
struct Place {
  std::string name;
  AnyKernel kernel;

  /// The kernel's outputs.
  [[nodiscard]] std::vector<Tensor> run(const std::vector<Tensor>& inputs) const;
};

/// The kernel on the interpreter, then on each instruction set that runs here. With no AVX-512, its
/// formulas are tried on pairs of AVX2 registers.
std::vector<Place> places(DType from, int inputs, const std::vector<Output>& outputs);

/// Empty if the bits are equal but for those of NaNs; or else the first difference, with its
/// inputs.
std::string bit_difference(const Tensor& actual, const Tensor& expected,
                           const std::vector<Tensor>& inputs);

/// Zeros, halves, limits, their neighbours and some random values, in `type`.
Tensor awkward_values(DType type);

/// Two vectors that hold every pair of `values`.
std::vector<Tensor> every_pair(const Tensor& values);

}  // namespace tilewright::test
