// Expected values of any rank, worked out one position at a time.
#pragma once

#include <limits>

#include "common.hpp"

using Position = std::vector<std::int64_t>;

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// The value for each position in `shape`, in row-major order.
inline Values for_each(const Position& shape, const std::function<double(const Position&)>& value) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) count *= size;
  Values values;
  for (std::int64_t number = 0; number < count; ++number) {
    Position at(shape.size());
    std::int64_t rest = number;
    for (std::size_t d = shape.size(); d-- > 0; rest /= shape[d]) at[d] = rest % shape[d];
    values.push_back(value(at));
  }
  return values;
}

/// What `counting(shape)` holds at a position.
inline double count_at(const Position& shape, const Position& at) {
  std::int64_t number = 0;
  for (std::size_t d = 0; d < shape.size(); ++d) number = (number * shape[d]) + at[d];
  return static_cast<double>(number);
}

/// Compares with NaN equal to NaN, and gives the first difference.
inline std::string differs(const Values& actual, const Values& expected) {
  return difference(tw::test::tensor_of(tw::DType::f64, {std::ssize(actual)}, actual), expected);
}

/// A slice of this capacity whose length, known only at run time, is the size of `x` along `dim`.
inline tw::Slice ragged(const tw::TensorView<const float>& x, int dim, std::int64_t capacity) {
  return tw::slice(0, capacity).take(x.extent(dim));
}
