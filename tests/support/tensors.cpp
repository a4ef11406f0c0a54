#include "tests/support/tensors.hpp"

#include <fmt/core.h>

#include <cmath>
#include <random>

namespace tilewright::test {
namespace {

std::vector<double> uniform(const IntList& shape, std::uint64_t seed, double low, double high) {
  std::size_t count = 1;
  for (const std::int64_t size : shape) count *= static_cast<std::size_t>(size);
  // The engine is standard to the bit; the distributions are not.
  std::mt19937_64 engine(seed);
  std::vector<double> values(count);
  for (double& value : values) {
    value = low + ((high - low) * static_cast<double>(engine() >> 11) * 0x1p-53);
  }
  return values;
}

template <class T, class Agree>
std::string compare(const IntList& shape, const std::vector<T>& actual,
                    const std::vector<T>& expected, Agree agree) {
  if (actual.size() != expected.size()) {
    return fmt::format("{} elements, expected {}", actual.size(), expected.size());
  }
  std::size_t count = 0;
  std::size_t first = 0;
  for (std::size_t at = 0; at < actual.size(); ++at) {
    if (!agree(actual[at], expected[at]) && count++ == 0) first = at;
  }
  if (count == 0) return "";
  IntList element = shape;
  auto rest = static_cast<std::int64_t>(first);
  for (std::size_t d = shape.size(); d-- > 0; rest /= shape[d]) element[d] = rest % shape[d];
  return fmt::format("{} is {}, expected {} ({} of {} differ)", to_string(element), actual[first],
                     expected[first], count, actual.size());
}

template <class T>
std::string compare_exactly(const Tensor& actual, const Tensor& expected) {
  return compare(actual.shape(), actual.to_vector<T>(), expected.to_vector<T>(),
                 [](T a, T b) { return a == b; });
}

}  // namespace

Tensor random_tensor(DType type, const IntList& shape, std::uint64_t seed, double low,
                     double high) {
  return tensor_of(type, shape, uniform(shape, seed, low, high));
}

Tensor random_integers(DType type, const IntList& shape, std::uint64_t seed, int low, int high) {
  std::vector<double> values = uniform(shape, seed, low, high + 1.0);
  for (double& value : values) value = std::floor(value);
  return tensor_of(type, shape, values);
}

Tensor tensor_of(DType type, const IntList& shape, const std::vector<double>& values) {
  return Tensor::from_vector(values, shape).cast(type);
}

std::vector<double> values_of(const Tensor& tensor) {
  return tensor.cast<double>().to_vector<double>();
}

std::string difference(const Tensor& actual, const Tensor& expected, Tolerance tolerance) {
  if (actual.shape() != expected.shape()) {
    return fmt::format("shape {}, expected {}", to_string(actual.shape()),
                       to_string(expected.shape()));
  }
  // A double would hide the low bits of a 64-bit integer.
  if (actual.dtype() == expected.dtype() && tolerance.absolute == 0 && tolerance.relative == 0) {
    if (actual.dtype() == DType::i64) return compare_exactly<std::int64_t>(actual, expected);
    if (actual.dtype() == DType::u64) return compare_exactly<std::uint64_t>(actual, expected);
  }
  return difference(actual, values_of(expected), tolerance);
}

std::string difference(const Tensor& actual, const std::vector<double>& expected,
                       Tolerance tolerance) {
  return compare(actual.shape(), values_of(actual), expected, [&](double a, double b) {
    if (!std::isfinite(a) || !std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
    return std::abs(a - b) <= tolerance.absolute + (tolerance.relative * std::abs(b));
  });
}

}  // namespace tilewright::test
