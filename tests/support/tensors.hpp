// Making and comparing tensors in tests.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <tilewright/tensor.hpp>

#include "runtime/memory/device.hpp"

namespace tilewright::test {

/// Until the end of the scope, HBM has 4 KiB pages, and those of new tensors lie out of order.
struct SmallPages : detail::ScopedDevice {
  SmallPages() : ScopedDevice({.page_bytes = 4096, .scatter = true}) {}
};

/// Uniform in [low, high), then cast to `type`. A seed gives the same values on every platform.
Tensor random_tensor(DType type, const IntList& shape, std::uint64_t seed, double low = -1,
                     double high = 1);
/// Whole numbers from `low` to `high` inclusive, on which sums and products are exact in any order.
Tensor random_integers(DType type, const IntList& shape, std::uint64_t seed, int low = -4,
                       int high = 4);
/// `values` in row-major order, cast to `type`.
Tensor tensor_of(DType type, const IntList& shape, const std::vector<double>& values);
/// The elements of a tensor of any type, in row-major order.
std::vector<double> values_of(const Tensor& tensor);

/// An element may differ by absolute + relative * |expected|. The default is exact.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

/// Empty if they agree, or else the first difference and how many there are. NaN agrees with NaN,
/// and 0 with -0. Write `CHECK(difference(y, expected, {1e-6, 1e-6}) == "")`.
std::string difference(const Tensor& actual, const Tensor& expected, Tolerance tolerance = {});
std::string difference(const Tensor& actual, const std::vector<double>& expected,
                       Tolerance tolerance = {});

}  // namespace tilewright::test
