// References for pooling, convolution and resizing.
#include <algorithm>
#include <cmath>
#include <limits>

#include "reference.hpp"

namespace reference {
namespace {

// Calls visit(tap, row, column) for each tap of the output pixel `at` that lies inside the image.
template <class Visit>
void for_each_tap(const Array& x, const Windows& w, const Dims& at, const Visit& visit) {
  for (std::int64_t i = 0; i < w.size[0]; ++i) {
    for (std::int64_t j = 0; j < w.size[1]; ++j) {
      const std::int64_t row = at[2] * w.stride[0] + i * w.dilation[0] - w.padding[0];
      const std::int64_t column = at[3] * w.stride[1] + j * w.dilation[1] - w.padding[1];
      if (row >= 0 && row < x.size(2) && column >= 0 && column < x.size(3)) {
        visit(Pair{i, j}, row, column);
      }
    }
  }
}

// Compares distances between centres, in units that make them whole numbers.
std::vector<std::int64_t> nearest_sources(std::int64_t from, std::int64_t to) {
  std::vector<std::int64_t> sources;
  std::int64_t source = 0;
  for (std::int64_t target = 0; target < to; ++target) {
    const auto distance = [&](std::int64_t s) {
      return std::abs((2 * s + 1) * to - (2 * target + 1) * from);
    };
    while (source + 1 < from && distance(source + 1) < distance(source)) ++source;
    sources.push_back(source);
  }
  return sources;
}

}  // namespace

Dims Windows::result(const Dims& x, std::int64_t channels) const {
  Dims shape = {x.at(0), channels};
  for (int d = 0; d < 2; ++d) {
    const std::int64_t slack = x.at(d + 2) + 2 * padding[d] - ((size[d] - 1) * dilation[d] + 1);
    shape.push_back(slack < 0 ? 0 : slack / stride[d] + 1);
  }
  return shape;
}

Array max_pool(const Array& x, const Windows& windows) {
  return Array::generate(windows.result(x.shape(), x.size(1)), [&](const Dims& at) {
    double largest = -std::numeric_limits<double>::infinity();
    for_each_tap(x, windows, at, [&](Pair, std::int64_t row, std::int64_t column) {
      const double value = x(at[0], at[1], row, column);
      if (value > largest || std::isnan(value)) largest = value;
    });
    return largest;
  });
}

Array average_pool(const Array& x, const Windows& windows) {
  return Array::generate(windows.result(x.shape(), x.size(1)), [&](const Dims& at) {
    double total = 0;
    double count = 0;
    for_each_tap(x, windows, at, [&](Pair, std::int64_t row, std::int64_t column) {
      total += x(at[0], at[1], row, column);
      count += 1;
    });
    return total / count;
  });
}

Array conv2d(const Array& x, const Array& weights, const Array& bias, const Windows& windows) {
  const std::int64_t depth = weights.size(1);
  const std::int64_t groups = depth == 0 ? 1 : x.size(1) / depth;
  return Array::generate(windows.result(x.shape(), weights.size(0)), [&](const Dims& at) {
    const std::int64_t first_channel = at[1] / (weights.size(0) / groups) * depth;
    double total = bias(at[1]);
    for_each_tap(x, windows, at, [&](Pair tap, std::int64_t row, std::int64_t column) {
      for (std::int64_t c = 0; c < depth; ++c) {
        total += weights(at[1], c, tap[0], tap[1]) * x(at[0], first_channel + c, row, column);
      }
    });
    return total;
  });
}

Array resize_nearest(const Array& x, Pair size) {
  const std::vector<std::int64_t> rows = nearest_sources(x.size(2), size[0]);
  const std::vector<std::int64_t> columns = nearest_sources(x.size(3), size[1]);
  return Array::generate({x.size(0), x.size(1), size[0], size[1]}, [&](const Dims& at) {
    return x(at[0], at[1], rows[at[2]], columns[at[3]]);
  });
}

}  // namespace reference
