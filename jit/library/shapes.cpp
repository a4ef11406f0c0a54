#include "shapes.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include <tilewright/int_list.hpp>

namespace tilewright::detail::library {

void expect(bool holds, const std::string& problem) {
  if (!holds) throw Error("shape-mismatch", problem);
}

void expect_setting(bool holds, const std::string& problem) {
  if (!holds) throw Error("bad-argument", problem);
}

void expect_rank(const char* name, int rank, int least, int most) {
  if (rank >= least && rank <= most) return;
  throw Error("rank-mismatch", std::string(name) + " has rank " + std::to_string(rank) +
                                   ", but needs rank " + std::to_string(least) +
                                   (least == most ? "" : " or more"));
}

void expect_sizes(const char* name, const Sizes& actual, const Sizes& wanted) {
  expect(actual == wanted, std::string(name) + " has shape " + to_string(actual) +
                               ", but the other arguments call for " + to_string(wanted));
}

int axis_in(int axis, int rank) {
  const int count = std::max(rank, 1);
  if (axis >= -count && axis < count) return axis < 0 ? axis + count : axis;
  throw Error("rank-mismatch", "the axis is " + std::to_string(axis) + ", but the input has rank " +
                                   std::to_string(rank));
}

Sizes broadcast(const Sizes& a, const Sizes& b) {
  Sizes result = a.size() < b.size() ? b : a;
  const Sizes& shorter = a.size() < b.size() ? a : b;
  auto size = result.end() - std::ssize(shorter);
  for (const std::int64_t other : shorter) {
    expect(*size == other || *size == 1 || other == 1,
           "the shapes " + to_string(a) + " and " + to_string(b) + " do not broadcast together");
    if (other != 1) *size = other;
    ++size;
  }
  return result;
}

Sizes join(Sizes a, const Sizes& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Sizes drop_last(Sizes sizes, int count) {
  sizes.resize(std::max<std::ptrdiff_t>(std::ssize(sizes) - count, 0));
  return sizes;
}

std::int64_t count_of(const Sizes& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies<>());
}

void expect_broadcast(const TensorView<const float>& x, const char* name, const Sizes& target) {
  const Sizes sizes = sizes_of(x, name);
  const auto fits = [](std::int64_t size, std::int64_t wanted) {
    return size == wanted || size == 1;
  };
  expect(sizes.size() <= target.size() &&
             std::equal(sizes.rbegin(), sizes.rend(), target.rbegin(), fits),
         std::string(name) + " has shape " + to_string(sizes) + ", which does not broadcast to " +
             to_string(target));
}

}  // namespace tilewright::detail::library
