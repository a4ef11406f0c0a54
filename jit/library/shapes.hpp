// Checks on a kernel's arguments. They run while it is traced, so a call pays nothing for them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <tilewright/language.hpp>

namespace tilewright::detail::library {

using Sizes = std::vector<std::int64_t>;

/// Throws "shape-mismatch" unless `holds`.
void expect(bool holds, const std::string& problem);
/// Throws "bad-argument" unless `holds`.
void expect_setting(bool holds, const std::string& problem);
void expect_rank(const char* name, int rank, int least, int most);
void expect_sizes(const char* name, const Sizes& actual, const Sizes& wanted);

/// What two shapes broadcast to.
Sizes broadcast(const Sizes& a, const Sizes& b);
/// `a`, then `b`.
Sizes join(Sizes a, const Sizes& b);
/// All but the last `count` sizes, or none if there are fewer.
Sizes drop_last(Sizes sizes, int count);
/// The number of elements.
std::int64_t count_of(const Sizes& sizes);

/// `axis` counted from the front; a scalar counts as a vector. Throws "rank-mismatch" if there is
/// no such axis.
int axis_in(int axis, int rank);

/// `x` with `axis` moved to the end, where the row kernels work.
template <class T>
TensorView<T> moved_last(const TensorView<T>& x, int axis) {
  const int moved = axis_in(axis, x.rank());
  std::vector<int> order(x.rank());
  for (int d = 0; d < x.rank(); ++d) order[d] = d == x.rank() - 1 ? moved : d + (d < moved ? 0 : 1);
  return x.permute(order);
}

/// Names an argument for dumps and messages, checks its rank, and gives its sizes.
template <class T>
Sizes sizes_of(const TensorView<T>& x, const char* name, int least_rank = 0, int most_rank = 8) {
  x.named(name);
  expect_rank(name, x.rank(), least_rank, most_rank);
  Sizes sizes(x.rank());
  for (int d = 0; d < x.rank(); ++d) sizes[d] = x.shape(d);
  return sizes;
}

template <class T>
void expect_shape(const TensorView<T>& x, const char* name, const Sizes& wanted) {
  expect_sizes(name, sizes_of(x, name), wanted);
}

void expect_broadcast(const TensorView<const float>& x, const char* name, const Sizes& target);

}  // namespace tilewright::detail::library
