#include "jit/kernel/signature.hpp"
#include "runtime/tensor/panels.hpp"

namespace tilewright::detail {
namespace {

Expectation expectation_of(const Parameter& parameter) {
  Expectation expected;
  expected.rank = static_cast<std::uint8_t>(parameter.sizes.size());
  for (int d = 0; d < expected.rank; ++d) {
    expected.sizes[d] = parameter.sizes[d].value_or(0);
    if (parameter.sizes[d]) expected.fixed_sizes |= 1U << d;
    if (parameter.unit_stride[d]) expected.unit_strides |= 1U << d;
  }
  if (parameter.dense)
    expected.density = *parameter.dense ? Expectation::dense : Expectation::not_dense;
  if (parameter.packing) expected.set_packing(code_of(*parameter.packing));
  return expected;
}

/// Whether new code could use a unit stride or a density that this code does not. A stride that is
/// 1 only because a later run-time size happens to be 1 is not worth a compilation.
bool could_do_better(const Expectation& expected, const Tensor& tensor) {
  const unsigned unit = TensorInternals::unit_strides(tensor);
  const unsigned unused = unit & ~expected.unit_strides & TensorInternals::long_dims(tensor);
  const unsigned of_run_time_size = unit & expected.unit_strides & ~expected.fixed_sizes;
  // They share no bit, so the greater has the later dimension.
  return unused > of_run_time_size ||
         (expected.density == Expectation::not_dense && tensor.is_dense());
}

bool suits_strides(const Expectation& expected, const Tensor& tensor) {
  const bool are_as_traced = expected.unit_strides == TensorInternals::unit_strides(tensor) &&
                             expected.density == Expectation::either;
  return are_as_traced || (expected.strides_fit(tensor) && !could_do_better(expected, tensor));
}

}  // namespace

std::vector<ArgumentFacts> facts_of(std::span<const Passed> arguments) {
  std::vector<ArgumentFacts> facts(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (const Tensor* tensor = arguments[i].tensor) {
      facts[i] = {tensor->shape(), tensor->strides(),
                  packing_of(TensorInternals::packing(*tensor))};
    }
  }
  return facts;
}

std::vector<Alias> aliases_of(std::span<const Passed> arguments) {
  std::vector<Alias> aliases;
  for (std::int32_t second = 0; second < std::ssize(arguments); ++second) {
    for (std::int32_t first = 0; first < second; ++first) {
      if (arguments[first].same_as == arguments[second].same_as) aliases.push_back({first, second});
    }
  }
  return aliases;
}

Signature signature_of(const Graph& graph, std::span<const Passed> arguments) {
  Signature signature;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    signature.push_back(expectation_of(graph.parameters[i]));
    signature.back().same_as = arguments[i].same_as;
  }
  return signature;
}

bool serves(std::span<const Expectation> signature, std::span<const Passed> arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Tensor* tensor = arguments[i].tensor;
    if (tensor == nullptr) continue;
    const Expectation& expected = signature[i];
    const bool fits = expected.shape_fits(*tensor) && expected.same_as == arguments[i].same_as &&
                      expected.packing() == TensorInternals::packing(*tensor);
    if (!fits || !suits_strides(expected, *tensor)) return false;
  }
  return true;
}

}  // namespace tilewright::detail
