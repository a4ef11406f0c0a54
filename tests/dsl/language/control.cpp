// Loops, branches, Indexes, and the tiles that they carry.
#include <utility>

#include "tests/dsl/language/common.hpp"

TEST_CASE("A run-time extent serves every length with one compilation") {
  EVERYWHERE(options);
  const auto row_sums = [](tw::In<float> x, tw::Scalar<float> scale, tw::Out<float> y) {
    tw::parallel_for(tw::tiles(x.extent(0), 128), [&](tw::Slice rows) {
      tw::Tile total = tw::zeros<float>({rows, 1});
      tw::serial_for(tw::tiles(x.extent(1), 512),
                     [&](tw::Slice columns) { total += tw::sum(tw::load(x(rows, columns)), 1); });
      tw::store(y(rows, tw::new_axis), total * scale);
    });
  };
  const auto kernel = tw::kernel("row_sums", row_sums, options);
  for (const int n : {2, 3, 511, 512, 513, 1000}) {
    const tw::Tensor y = untouched({3});
    kernel(counting({3, n}), n % 4, y);
    CHECK(values_of(y) ==
          table(3, 1, [&](int row, int) { return ((row * n * n) + (n * (n - 1) / 2)) * (n % 4); }));
  }
  CHECK(kernel.compilations() == 1);
}

TEST_CASE("Reading a size as a constant specialises on that size alone") {
  const auto kernel = tw::kernel("copy", [](Input x, Output y) {
    tw::serial_for(tw::tiles(x.extent(0), 4), [&](tw::Slice rows) { y(rows) = tw::load(x(rows)); });
  });
  kernel(counting({5, 3}), untouched({5, 3}));
  kernel(counting({9, 3}), untouched({9, 3}));
  CHECK(kernel.compilations() == 1);
  kernel(counting({9, 4}), untouched({9, 4}));
  CHECK(kernel.compilations() == 2);
}

TEST_CASE("Tiles take run-time bounds, and slices shift and shorten") {
  EVERYWHERE(options);
  const auto kernel = tw::kernel(
      "window",
      [](Input x, tw::Scalar<int> begin, tw::Scalar<int> end, Output y) {
        tw::serial_for(tw::tiles(begin, end, 2),
                       [&](tw::Slice part) { y(part - begin) = tw::load(x(part + 1)); });
        y(tw::slice(6, 2).take(end - 6)) = 9;
      },
      options);
  const tw::Tensor y = untouched({8});
  kernel(counting({10}), 5, 2, y);
  CHECK(values_of(y) == Values(8, -1));
  kernel(counting({10}), 2, 7, y);
  CHECK(values_of(y) == Values{3, 4, 5, 6, 7, -1, 9, -1});
}

TEST_CASE("Index arithmetic agrees with C++") {
  EVERYWHERE(options);
  const auto kernel = tw::kernel(
      "indices",
      [](tw::Scalar<int> a, tw::Scalar<int> b, Output y) {
        const std::vector<tw::Index> results = {a + b,
                                                a - b,
                                                a * b,
                                                a / b,
                                                a % b,
                                                -a,
                                                a<b, a <= b, a>
                                                    b,
                                                a >= b,
                                                a == b,
                                                a != b,
                                                a && b,
                                                a || !b,
                                                !a,
                                                tw::minimum(a, b),
                                                tw::maximum(a, 0)};
        for (std::size_t i = 0; i < results.size(); ++i) y(i) = results[i];
      },
      options);
  for (const auto& [a, b] : {std::pair(-7, 2), {7, -2}, {-6, -3}, {0, 5}, {4, 4}, {3, 0}}) {
    const tw::Tensor y = untouched({17});
    kernel(a, b, y);
    const std::vector<int> expected = {a + b,
                                       a - b,
                                       a * b,
                                       b == 0 ? 0 : a / b,
                                       b == 0 ? 0 : a % b,
                                       -a,
                                       (a < b),
                                       (a <= b),
                                       (a > b),
                                       (a >= b),
                                       a == b,
                                       a != b,
                                       a && b,
                                       a || !b,
                                       !a,
                                       std::min(a, b),
                                       std::max(a, 0)};
    CHECK(values_of(y) == Values(expected.begin(), expected.end()));
  }
}

TEST_CASE("when branches on indices and on data, and assigns to outer tiles") {
  EVERYWHERE(options);
  CHECK(run(options, floats({4}, {3, -2, 5, 0}), {2}, [](Input x, Output y) {
          tw::Tile gains = tw::zeros<float>({1, 1});
          tw::Tile others = gains;
          tw::serial_for(4, [&](tw::Index i) {
            const tw::Tile value = tw::load(x(i));
            tw::when(value > 0, [&] { gains += value; }, [&] { others += 1; });
            tw::when(i == 3, [&] { others *= 10; });
          });
          y(0) = gains;
          y(1) = others;
        }) == Values{8, 20});
}

TEST_CASE("to_index gives loop bounds and positions from data") {
  EVERYWHERE(options);
  CHECK(run(options, floats({5}, {3, 10, 20, 30, 40}), {4}, [](Input x, Output y) {
          const tw::Index count = tw::to_index(tw::cast<int>(tw::load(x(0))));
          tw::serial_for(count, [&](tw::Index i) { y(i) = tw::load(x(count - i)); });
        }) == Values{30, 20, 10, -1});
}

TEST_CASE("A position from to_index that leaves its tensor is blamed on the data") {
  EVERYWHERE(options);
  const int line = __LINE__ + 2;
  const auto body = [](Input x, Output y) {
    y() = tw::load(x(tw::to_index(tw::cast<int>(tw::load(x(0))))));
  };
  CHECK(run(options, floats({2}, {1, 9}), {1}, body) == Values{9});
  check_throws([&] { run(options, floats({2}, {2, 9}), {1}, body); }, "index-out-of-range", line,
               {"index 2"});
}

TEST_CASE("Tiles in vectors and structs are carried, moved and swapped as values") {
  EVERYWHERE(options);
  struct Pair {
    tw::Tile<float> previous;
    tw::Tile<float> current;
  };
  CHECK(run(options, counting({2}), {4}, [](Input x, Output y) {
          Pair fibonacci{tw::load(x(0)), tw::load(x(1))};
          std::vector<tw::Tile<float>> ring(2, fibonacci.previous);
          ring[1] = 100;
          tw::serial_for(5, [&](tw::Index) {
            const Pair next{fibonacci.current, fibonacci.previous + fibonacci.current};
            fibonacci = next;
            std::swap(ring[0], ring[1]);
            tw::Tile moved = std::move(ring[0]);  // NOLINT(performance-move-const-arg)
            ring[0] = moved + 1;
          });
          y(0) = fibonacci.previous;
          y(1) = fibonacci.current;
          y(2) = ring[0];
          y(3) = ring[1];
        }) == Values{5, 8, 103, 2});
}

TEST_CASE("An expression keeps the values that its operands had") {
  EVERYWHERE(options);
  CHECK(compute(options, counting({1, 3}), {1, 3}, [](tw::Tile<float>& t) {
          const auto before = t * 100;
          tw::serial_for(2, [&](tw::Index) {
            const auto old = t + 0;
            t += 5;
            t += old;
          });
          return before + t;
        }) == Values{15, 119, 223});
}

TEST_CASE("A tile that is read early in a loop sees the last iteration's assignment") {
  EVERYWHERE(options);
  CHECK(run(options, counting({1}), {2, 3}, [](Input x, Output y) {
          tw::Tile state = tw::load(x());
          tw::serial_for(2, [&](tw::Index i) {
            tw::serial_for(3, [&](tw::Index j) {
              y(i, j) = state;
              tw::when(j != 1, [&] { state += 1; });
            });
            state = state * 10;
          });
        }) == Values{0, 1, 1, 20, 21, 21});
}

TEST_CASE("A Batch covers leading dimensions of any rank, and broadcasts on request") {
  EVERYWHERE(options);
  const auto add_rows = [](tw::In<float> a, tw::In<float> b, tw::Out<float> y) {
    tw::parallel_for(tw::batches(y, 1), [&](const tw::Batch& batch) {
      tw::Tile sum = tw::load(a(batch, tw::all)) + tw::load(b(batch.broadcast(), tw::all));
      tw::store(y(batch, tw::all), sum);
    });
  };
  const auto kernel = tw::kernel("add_rows", add_rows, options);
  const tw::Tensor y = untouched({2, 3, 2});
  kernel(counting({2, 3, 2}), counting({2, 1, 2}), y);
  CHECK(values_of(y) == table(6, 2, [](int r, int c) { return (2 * r) + c + (r / 3 * 2) + c; }));
  kernel(counting({2, 3, 2}), counting({3, 2}), y);
  CHECK(values_of(y) == table(6, 2, [](int r, int c) { return (2 * r) + c + (r % 3 * 2) + c; }));
  const tw::Tensor row = untouched({2});
  kernel(counting({2}), counting({2}), row);
  CHECK(values_of(row) == Values{0, 2});
}

TEST_CASE("A subscript can be built at run time") {
  EVERYWHERE(options);
  CHECK(run(options, counting({2, 2, 3}), {3}, [](Input x, Output y) {
          std::vector<tw::Subscript> entries(x.rank() - 1, 1);
          entries.emplace_back(all);
          y() = tw::load(x(entries)) + tw::load(x(std::vector<tw::Index>{0, 1}, all));
        }) == Values{12, 14, 16});
}

TEST_CASE("An empty dimension gives an empty tile") {
  EVERYWHERE(options);
  CHECK(run(options, counting({2, 0}), {2, 1}, [](Input x, Output y) {
          const tw::Tile empty = tw::load(x());
          y() = tw::sum(empty + 1, 1) + empty.shape(1);
        }) == Values{0, 0});
}
