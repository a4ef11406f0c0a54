#include "tests/jit/math/mapping.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <limits>

#include "jit/kernel/inspect.hpp"
#include "jit/kernel/machines.hpp"
#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"

namespace tilewright::test {
namespace {

namespace lang = detail::lang;
using detail::ParameterKind;

std::vector<char> bytes_of(const Tensor& tensor) {
  std::vector<char> bytes(tensor.size() * size_of(tensor.dtype()));
  detail::borrow_memory({bytes.data(), tensor.dtype()}, tensor.shape(), nullptr, {})
      .copy_from(tensor);
  return bytes;
}

}  // namespace

Output applying(Fn fn, DType from, DType to) {
  return {to, [=](const Operands& x) {
            if (fn == Fn::fma) return lang::apply(fn, from, to, {x[0], x[1], x[2]});
            return fn < Fn::add ? lang::apply(fn, from, to, {x[0]})
                                : lang::apply(fn, from, to, {x[0], x[1]});
          }};
}

AnyKernel mapping(DType from, int inputs, const std::vector<Output>& outputs,
                  const Options& options) {
  const detail::Location here = std::source_location::current();
  detail::Body body;
  body.parameters.assign(inputs, {ParameterKind::in, from});
  for (const Output& output : outputs) body.parameters.push_back({ParameterKind::out, output.type});
  body.run = [=] {
    const Index length = lang::extent_at(lang::tensor_parameter({0}), 0, here);
    serial_for(tiles(length, 1003), [&](const Slice& part) {
      int next = 0;
      const auto next_part = [&] {
        return lang::subscript(lang::tensor_parameter({next++}), part);
      };
      Operands x;
      while (next < inputs) x.push_back(lang::read_tile(lang::load(next_part(), {}, {}, here)));
      for (const Output& output : outputs)
        lang::store(next_part(), output.formula(x), {}, {}, here);
    });
  };
  return {"mapping", body, options, here};
}

std::vector<Tensor> Place::run(const std::vector<Tensor>& inputs) const {
  std::vector<Argument> arguments(inputs.begin(), inputs.end());
  std::vector<Tensor> outputs;
  for (const auto& [kind, type] : detail::parameters_of(kernel)) {
    if (kind == ParameterKind::in) continue;
    arguments.emplace_back(outputs.emplace_back(Tensor::zeros(type, inputs[0].shape())));
  }
  kernel.call(arguments);
  return outputs;
}

std::vector<Place> places(DType from, int inputs, const std::vector<Output>& outputs) {
  std::vector<Place> all;
  for (const Options& options : everywhere()) {
    all.push_back({describe(options), mapping(from, inputs, outputs, options)});
  }
  if (runs_here(Isa::avx2) && !runs_here(Isa::avx512)) {
    detail::Machine wide = detail::machine_for(Isa::avx2);
    wide.vector_bytes = 64;
    all.push_back({"jit on 64-byte vectors", detail::with_machine(all.back().kernel, wide)});
  }
  return all;
}

std::string bit_difference(const Tensor& actual, const Tensor& expected,
                           const std::vector<Tensor>& inputs) {
  const std::vector<char> ours = bytes_of(actual);
  const std::vector<char> right = bytes_of(expected);
  if (ours == right) return "";
  const std::vector<double> got = values_of(actual);
  const std::vector<double> wanted = values_of(expected);
  const std::size_t size = size_of(actual.dtype());
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (std::memcmp(&ours[i * size], &right[i * size], size) == 0) continue;
    if (std::isnan(got[i]) && std::isnan(wanted[i])) continue;
    std::string message = fmt::format("{} in place of {}, for", got[i], wanted[i]);
    for (const Tensor& input : inputs) message += fmt::format(" {}", values_of(input)[i]);
    return message;
  }
  return "";
}

Tensor awkward_values(DType type) {
  if (!detail::is_float(type)) {
    std::vector<std::uint64_t> values{3, 5, 6, 10, 100, 12345, 0x9E3779B97F4A7C15};
    for (const int bit : {0, 3, 4, 5, 6, 7, 8, 15, 16, 24, 31, 32, 53, 63}) {
      for (const int step : {-1, 0, 1}) values.push_back((std::uint64_t{1} << bit) + step);
    }
    for (const std::uint64_t value : std::vector(values)) values.push_back(0 - value);
    return Tensor::from_vector(values, {values.size()}).cast(type);
  }
  using Limits = std::numeric_limits<double>;
  std::vector<double> values{0,
                             0.3,
                             0.49999997,
                             0.5,
                             0.7,
                             1,
                             1.5,
                             2,
                             2.5,
                             3,
                             7,
                             127.9,
                             255.5,
                             464,
                             65520,
                             8388607.5,
                             1e-45,
                             1e-40,
                             1e-310,
                             3e38,
                             1e300,
                             Limits::infinity(),
                             Limits::quiet_NaN()};
  for (const int power : {7, 8, 15, 16, 23, 24, 31, 32, 52, 63, 64}) {
    for (const double near : {1 - 0x1p-24, 1 - 0x1p-53, 1.0})
      values.push_back(std::ldexp(near, power));
  }
  for (const double value : std::vector(values)) values.push_back(-value);
  return tensor_of(type, {values.size()}, values);
}

std::vector<Tensor> every_pair(const Tensor& values) {
  const auto spread = [&](int axis) {
    return values.expand_dims(axis)
        .broadcast_to({values.size(), values.size()})
        .clone()
        .reshape({-1});
  };
  return {spread(1), spread(0)};
}

}  // namespace tilewright::test
