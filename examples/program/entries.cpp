#include "entries.hpp"

#include <cmath>
#include <random>
#include <string>

namespace program {

tw::Call call(const tw::AnyKernel& kernel, const tw::Request& request, const tw::IntList& shape,
              tw::DType type) {
  std::vector<tw::Argument> arguments(request.inputs.begin(), request.inputs.end());
  arguments.emplace_back(tw::Tensor::empty(type, shape));
  return {kernel, std::move(arguments)};
}

Dims shape_of(const tw::Request& request, int number, int low, int high) {
  const tw::Tensor& input = request.inputs.at(number);
  if (input.rank() < low || input.rank() > high) {
    throw tw::Error("rank-mismatch", "input " + std::to_string(number + 1) + " has shape " +
                                         to_string(input.shape()) + ", but needs rank " +
                                         std::to_string(low) + (low == high ? "" : " or more"));
  }
  return input.shape();
}

tw::Request with_bias(tw::Request request, const tw::IntList& shape) {
  if (request.inputs.size() == 2) request.inputs.push_back(tw::Tensor::zeros<float>(shape));
  return request;
}

std::function<std::vector<tw::Tensor>(const tw::Request&)> answer(
    std::function<Array(const Inputs&, const tw::Settings&)> compute) {
  return [compute = std::move(compute)](const tw::Request& request) {
    const Inputs inputs(request.inputs.begin(), request.inputs.end());
    return std::vector{compute(inputs, request.settings).to_tensor(tw::DType::f64)};
  };
}

tw::Tensor seeded(const tw::IntList& shape, double low, double high, tw::DType type,
                  unsigned seed) {
  const bool whole = type >= tw::DType::i8;
  std::mt19937 bits(seed);
  Array array{Dims(shape.begin(), shape.end())};
  for (double& value : array.values()) {
    value = low + (high - low) * std::ldexp(static_cast<double>(bits()), -32);
    if (whole) value = std::floor(value);
  }
  return array.to_tensor(type);
}

}  // namespace program

void tilewright::register_kernels(Registry& registry) {
  program::add_basic_kernels(registry);
  program::add_row_kernels(registry);
  program::add_sequence_kernels(registry);
  program::add_image_kernels(registry);
}
