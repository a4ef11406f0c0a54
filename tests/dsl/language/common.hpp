// What the language's tests share.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include <tilewright/kernel.hpp>
#include <tilewright/language.hpp>

#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

namespace tw = tilewright;
using tw::all;
using tw::test::check_throws;
using tw::test::difference;
using tw::test::values_of;
using Values = std::vector<double>;

/// The value for each row and column, in row-major order.
inline Values table(int rows, int columns, const std::function<double(int, int)>& value) {
  Values values;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) values.push_back(value(row, column));
  }
  return values;
}

/// A tensor that holds 0, 1, 2, ...
inline tw::Tensor counting(const tw::IntList& shape, tw::DType type = tw::DType::f32) {
  const auto size = static_cast<int>(tw::Tensor::empty(type, shape).size());
  return tw::test::tensor_of(type, shape, table(1, size, [](int, int i) { return i; }));
}

inline tw::Tensor floats(const tw::IntList& shape, const Values& values) {
  return tw::test::tensor_of(tw::DType::f32, shape, values);
}

inline tw::Tensor ints(const tw::IntList& shape, const Values& values) {
  return tw::test::tensor_of(tw::DType::i32, shape, values);
}

/// A float tensor of -1, which shows what a kernel left alone.
inline tw::Tensor untouched(const tw::IntList& shape) {
  return floats(shape, Values(tw::Tensor::empty<float>(shape).size(), -1));
}

using Input = const tw::In<float>&;
using Output = const tw::Out<float>&;

/// What `body` leaves in an `untouched` tensor of this shape. One kernel type serves most tests,
/// which keeps them quick to compile.
inline Values run(const tw::Options& options, const tw::Tensor& x, const tw::IntList& shape,
                  const std::function<void(Input, Output)>& body) {
  const tw::Tensor y = untouched(shape);
  tw::kernel("test", body, options)(x, y);
  return values_of(y);
}

/// The same for a tile made from all of `x`.
inline Values compute(const tw::Options& options, const tw::Tensor& x, const tw::IntList& shape,
                      const std::function<tw::Tile<float>(tw::Tile<float>&)>& function) {
  return run(options, x, shape, [&](Input in, Output out) {
    tw::Tile tile = tw::load(in());
    tw::store(out(), function(tile));
  });
}
