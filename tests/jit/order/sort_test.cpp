// sort and top_k, against std::stable_sort.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <random>

#include <tilewright/kernel.hpp>
#include <tilewright/language.hpp>

#include "runtime/launch/abi.hpp"
#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

namespace tilewright::test {
namespace {

using Positions = std::vector<std::int32_t>;

/// The live positions in order. T is an element type, or a wider one.
template <class T>
Positions order_of(const std::vector<T>& row, bool descending, const std::vector<bool>& live = {}) {
  Positions order(row.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](int i) { return !live.empty() && !live[i]; });
  std::ranges::stable_sort(order, [&](int i, int j) {
    const auto a = static_cast<detail::lang::Computed<T>>(row[descending ? j : i]);
    const auto b = static_cast<detail::lang::Computed<T>>(row[descending ? i : j]);
    return a < b || (!std::isnan(a) && std::isnan(b));
  });
  return order;
}

/// Any bits, with many ties, near ties, extremes, zeros and NaNs of both signs.
template <class T>
std::vector<T> awkward(std::int64_t count) {
  std::mt19937_64 random(count);
  std::vector<T> values(count);
  for (T& value : values) {
    constexpr std::uint64_t sign = std::uint64_t{1} << ((8 * sizeof(T)) - 1);
    std::uint64_t bits = random();
    if (const auto kind = random() % 4; kind == 0) {
      bits &= sign | 3;
    } else if (kind == 1) {
      bits |= (sign - 1) & ~3;
    }
    std::memcpy(static_cast<void*>(&value), &bits, sizeof(T));
  }
  if constexpr (std::is_floating_point_v<T>) {
    values.front() = std::numeric_limits<T>::infinity();
    values.back() = -std::numeric_limits<T>::infinity();
  }
  return values;
}

/// Checks the rows of a sort, or of a top_k if `k` is set, at each of the lengths.
template <class T>
void check_rows(const Options& options, const std::vector<std::int64_t>& lengths, bool descending,
                bool masks, std::int64_t k = 0) {
  const std::int64_t capacity = std::ranges::max(lengths);
  const auto body = [&](In<T> x, In<int> live, Out<T> values, Out<std::int32_t> indices) {
    parallel_for(tiles(x.extent(0), 2), [&](Slice rows) {
      const Slice columns = slice(0, capacity).take(x.extent(1));
      Tile t = load(x(rows, columns));
      if (masks) t = t.masked(load(live(rows, columns)) != 0);
      const auto write = [&](const auto& result, const Slice& to) {
        store(values(rows, to), result.values);
        store(indices(rows, to), result.indices);
      };
      k == 0 ? write(sort(t, -1, descending), columns) : write(top_k(t, k), slice(0, k));
    });
  };
  const auto ranks = kernel("ranks", body, options);
  for (const std::int64_t length : lengths) {
    CAPTURE(length, descending, masks, k);
    constexpr std::int64_t rows = 3;
    const std::int64_t width = k == 0 ? length : k;
    const std::vector<T> x = awkward<T>(rows * length);
    const Tensor live = random_integers(DType::i32, {rows, length}, 1, masks ? 0 : 1, 2);
    const std::vector<int> lives = live.to_vector<int>();
    const Tensor values = Tensor::zeros<T>({rows, width});
    const Tensor indices = Tensor::from_vector(Positions(rows * width, -1), {rows, width});
    ranks(Tensor::from_vector(x, {rows, length}), live, values, indices);

    Positions right_indices(rows * width, -1);
    std::vector<T> right_values(rows * width, T(0));
    for (std::int64_t row = 0; row < rows; ++row) {
      const std::int64_t first = row * length;
      const Positions order =
          order_of<T>({x.begin() + first, x.begin() + first + length}, descending,
                      {lives.begin() + first, lives.begin() + first + length});
      for (std::int64_t i = 0; i < std::min(width, std::ssize(order)); ++i) {
        right_indices[(row * width) + i] = order[i];
        right_values[(row * width) + i] = x[first + order[i]];
      }
    }
    REQUIRE(indices.to_vector<std::int32_t>() == right_indices);
    const std::vector<T> found = values.to_vector<T>();
    REQUIRE(std::memcmp(found.data(), right_values.data(), found.size() * sizeof(T)) == 0);
  }
}

TEST_CASE("sort is stable at every length, in both directions") {
  EVERYWHERE(options);
  std::vector<std::int64_t> lengths(140);
  std::iota(lengths.begin(), lengths.end(), 1);
  lengths.insert(lengths.end(), {255, 257, 1000, 4096});
  for (const bool descending : {false, true})
    check_rows<float>(options, lengths, descending, false);
}

TEMPLATE_TEST_CASE("sort takes every type, and leaves dead elements last", "", float, double, bf16,
                   f16, f8e4m3, f8e5m2, std::int8_t, std::int16_t, std::int32_t, std::int64_t,
                   std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t) {
  EVERYWHERE(options);
  const bool descending = sizeof(TestType) % 4 == 0;
  check_rows<TestType>(options, {1, 7, 300}, descending, false);
  check_rows<TestType>(options, {1, 7, 300}, !descending, true);
}

TEMPLATE_TEST_CASE("top_k is the start of a descending sort, for any k", "", float, std::int64_t) {
  EVERYWHERE(options);
  for (const std::int64_t k : {1, 8, 9, 400}) {
    for (const bool masks : {false, true})
      check_rows<TestType>(options, {3, 40, 200, 3000}, true, masks, k);
  }
}

TEST_CASE("top_k of a rising row, where each element beats all before it") {
  EVERYWHERE(options);
  for (const int k : {3, 50}) {
    const Tensor y = Tensor::zeros<int>({k});
    const auto body = [k](Out<int> y) {
      store(y(all), top_k(iota<float>({1, 1000}, 1), k).indices);
    };
    kernel("rising", body, options)(y);
    std::vector<double> right(k);
    std::iota(right.rbegin(), right.rend(), 1000 - k);
    CHECK(difference(y, right) == "");
  }
}

TEST_CASE("sort takes bools, a mask that broadcasts, and any free axis") {
  EVERYWHERE(options);
  const auto body = [](In<float> x, Out<int> y, Out<int> z) {
    const Tile t = load(x());
    store(y(), sort(t.masked(iota<int>({1, 21, 1}, 1) != 4), 1).indices);
    store(z(), sort(t > 0, 1, true).indices);
  };
  const Tensor x = random_integers(DType::f32, {2, 21, 5}, 1);
  const Tensor y = Tensor::zeros<int>({2, 21, 5});
  const Tensor z = Tensor::zeros<int>({2, 21, 5});
  kernel("middle", body, options)(x, y, z);
  const std::vector<double> given = values_of(x);
  std::vector<double> right_y(given.size());
  std::vector<double> right_z(given.size());
  std::vector<bool> live(21, true);
  live[4] = false;
  for (const int start : {0, 1, 2, 3, 4, 105, 106, 107, 108, 109}) {
    std::vector<double> line;
    std::vector<double> signs;
    for (int i = 0; i < 21; ++i) {
      line.push_back(given[start + (5 * i)]);
      signs.push_back(line.back() > 0 ? 1 : 0);
    }
    for (int i = 0; const int from : order_of(line, false, live)) right_y[start + (5 * i++)] = from;
    for (int i = 0; const int from : order_of(signs, true)) right_z[start + (5 * i++)] = from;
  }
  CHECK(difference(y, right_y) == "");
  CHECK(difference(z, right_z) == "");
}

TEST_CASE("On the CPU, sort takes axis 0, and tiles of any size") {
  EVERYWHERE(options, Target::cpu());
  const auto body = [](In<float> x, Out<float> down, Out<int> from, Out<float> across) {
    const auto [values, indices] = sort(load(x()), 0, true);
    store(down(), values);
    store(from(), indices);
    store(across(), sort(load(x())).values);
  };
  for (const auto& [rows, columns] : {std::pair{13, 1}, {1, 5}, {700, 150}}) {
    const Tensor x = random_integers(DType::f32, {rows, columns}, 1, -50, 50);
    const Tensor down = Tensor::zeros<float>(x.shape());
    const Tensor from = Tensor::zeros<int>(x.shape());
    const Tensor across = Tensor::zeros<float>(x.shape());
    kernel("columns", body, options)(x, down, from, across);
    std::vector<double> given = values_of(x);
    std::vector<double> right_down(given.size());
    std::vector<double> right_from(given.size());
    for (int column = 0; column < columns; ++column) {
      std::vector<double> line(rows);
      for (int row = 0; row < rows; ++row) line[row] = given[(row * columns) + column];
      for (int at = column; const int row : order_of(line, true)) {
        right_down[at] = line[row];
        right_from[std::exchange(at, at + columns)] = row;
      }
    }
    for (auto row = given.begin(); row != given.end(); row += columns)
      std::sort(row, row + columns);
    CHECK(difference(down, right_down) == "");
    CHECK(difference(from, right_from) == "");
    CHECK(difference(across, given) == "");
  }
}

TEST_CASE("Kernels that earlier releases exported can still rank") {
  const std::vector<float> x = awkward<float>(500);
  Positions found(20);
  const detail::CopyDim row{500, sizeof(float), sizeof(std::int32_t)};
  detail::tw_rt_top_k(static_cast<int>(DType::f32), reinterpret_cast<const std::byte*>(x.data()),
                      reinterpret_cast<std::byte*>(found.data()), 20, 1, &row);
  const Positions order = order_of(x, true);
  CHECK(found == Positions(order.begin(), order.begin() + 20));
}

TEST_CASE("sort refuses an axis that it cannot take") {
  int line = 0;
  const auto along = [&](int axis) {
    return [&line, axis] {
      kernel("bad", [&](Out<float> y) {
        line = __LINE__ + 1;
        store(y(), sort(zeros<float>({2, 3}), axis).values);
      })(Tensor::zeros<float>({2, 3}));
    };
  };
  check_throws(along(0), "partition-access", line, {"axis 0"});
  check_throws(along(-2), "partition-access", line, {"axis 0"});
  check_throws(along(2), "rank-mismatch", line);
}

}  // namespace
}  // namespace tilewright::test
