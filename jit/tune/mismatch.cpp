// Comparing outputs with the right ones.
#include <fmt/core.h>

#include <cmath>
#include <cstdint>

#include <tilewright/registry.hpp>

namespace tilewright {
namespace {

IntList position_of(std::int64_t offset, const IntList& shape) {
  IntList position = shape;
  for (std::size_t d = shape.size(); d-- > 0;) {
    position[d] = offset % shape[d];
    offset /= shape[d];
  }
  return position;
}

bool is_close(double actual, double expected, double tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <= tolerance * (1 + std::abs(expected));
}

template <class T>
std::optional<std::string> first_difference(const Tensor& actual, const Tensor& expected,
                                            double tolerance) {
  const std::vector<T> found = actual.cast<T>().template to_vector<T>();
  const std::vector<T> wanted = expected.cast<T>().template to_vector<T>();
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i] == wanted[i]) continue;
    if constexpr (std::is_floating_point_v<T>) {
      if (is_close(found[i], wanted[i], tolerance)) continue;
    }
    return fmt::format("has {} at {}, and should have {}", found[i],
                       to_string(position_of(static_cast<std::int64_t>(i), actual.shape())),
                       wanted[i]);
  }
  return std::nullopt;
}

std::optional<std::string> difference(const Tensor& actual, const Tensor& expected,
                                      double tolerance) {
  if (actual.shape() != expected.shape()) {
    return fmt::format("has shape {}, and should have {}", to_string(actual.shape()),
                       to_string(expected.shape()));
  }
  if (detail::is_float(actual.dtype()))
    return first_difference<double>(actual, expected, tolerance);
  // Doubles tell signs apart, and 64-bit integers the low bits of large values.
  if (auto found = first_difference<double>(actual, expected, 0)) return found;
  if (detail::is_float(expected.dtype())) return std::nullopt;
  return first_difference<std::int64_t>(actual, expected, 0);
}

}  // namespace

std::optional<std::string> find_mismatch(const std::vector<Tensor>& actual,
                                         const std::vector<Tensor>& expected, double tolerance) {
  if (actual.size() != expected.size()) {
    return fmt::format("there are {} outputs, and should be {}", actual.size(), expected.size());
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (const auto found = difference(actual[i], expected[i], tolerance)) {
      return fmt::format("output {} {}", i, *found);
    }
  }
  return std::nullopt;
}

}  // namespace tilewright
