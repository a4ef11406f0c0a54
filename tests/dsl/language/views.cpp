// TensorViews, and parts of tiles.
#include <array>

#include "tests/dsl/language/common.hpp"

TEST_CASE("Windows on a view give pooling") {
  EVERYWHERE(options);
  const auto max_pool = [](tw::In<float> x, tw::Out<float> y) {
    auto patches = x.view().windows(1, 3, 2).windows(2, 2, 2);  // [C, rows, columns, 3, 2]
    tw::Tile largest = tw::max(tw::load(patches(tw::all)), {3, 4});
    tw::store(y(tw::all), largest(tw::all, tw::all, tw::all, 0, 0));
  };
  CHECK(run(options, counting({1, 5, 4}), {1, 2, 2}, max_pool) == Values{9, 11, 17, 19});
}

TEST_CASE("Views reverse, permute, broadcast and can be stored through") {
  EVERYWHERE(options);
  CHECK(run(options, counting({2, 3}), {3, 2}, [](Input x, Output y) {
          y.view().permute({1, 0})() = tw::load(x.view().slice(all, tw::slice(2, 3, -1))());
        }) == Values{2, 5, 1, 4, 0, 3});
  CHECK(run(options, counting({3}), {2, 3}, [](Input x, Output y) {
          y() = tw::load(x.view().expand_dims(0).broadcast_to({2, x.extent(0)})());
        }) == Values{0, 1, 2, 0, 1, 2});
}

TEST_CASE("A reshape keeps extents run-time values, and specialises on density") {
  EVERYWHERE(options);
  const auto flat_copy = [](tw::In<float> x, tw::Out<float> y) {
    auto flat = x.view().reshape({-1});
    tw::parallel_for(tw::tiles(flat.extent(0), 1024),
                     [&](tw::Slice part) { tw::store(y(part), tw::load(flat(part))); });
  };
  const auto kernel = tw::kernel("flat_copy", flat_copy, options);
  const auto copies = [&](const tw::Tensor& x) {
    const tw::Tensor y = untouched({x.size()});
    kernel(x, y);
    return values_of(y) == values_of(x);
  };
  CHECK(copies(counting({2, 3, 4})));
  CHECK(copies(counting({7, 50, 9})));
  CHECK(kernel.compilations() == 1);
  CHECK(copies(counting({7, 50, 9}).slice(2, 1, 5)));
  CHECK(copies(counting({3, 4, 5}).slice(1, 3, 2, -2)));
  CHECK(kernel.compilations() == 2);
}

TEST_CASE("Every level of a composed view is checked") {
  EVERYWHERE(options);
  int line = 0;
  const auto kernel = tw::kernel(
      "inner",
      [&](Input x, tw::Scalar<int> i, Output y) {
        line = __LINE__ + 1;
        y() = tw::load(x.view().slice(tw::slice(2, 3))(i));
      },
      options);
  const tw::Tensor y = untouched({1});
  kernel(counting({10}), 2, y);
  CHECK(values_of(y) == Values{4});
  check_throws([&] { kernel(counting({10}), 3, y); }, "out-of-bounds", line);
  check_throws([&] { kernel(counting({4}), 2, y); }, "out-of-bounds", line);
}

TEST_CASE("A tile reports its shape") {
  run({}, counting({100, 3, 5}), {1}, [](Input x, Output y) {
    tw::serial_for(tw::tiles(100, 64), [&](tw::Slice rows) {
      const tw::Tile t = tw::cast<tw::bf16>(tw::load(x(rows)));
      CHECK(t.rank() == 3);
      CHECK(t.shape(-1) == 5);
      CHECK(t.npartitions() == 64);
      CHECK(t.partition_size() == 30);
      CHECK((t + 1).partition_size() == 60);
      CHECK(t.shape_2d() == std::array<std::int64_t, 2>{64, 15});
      CHECK(tw::load(x(0, 0)).shape_2d() == std::array<std::int64_t, 2>{1, 5});
      CHECK(tw::load(x(rows, 0, 0, tw::new_axis)).shape_2d() == std::array<std::int64_t, 2>{64, 1});
      y() = tw::partition_sum(tw::sum(tw::zeros<float>(t.shape()), {1, 2}));
    });
  });
}

TEST_CASE("Parts of a tile are read and assigned, and a copy is left alone") {
  EVERYWHERE(options);
  CHECK(compute(options, counting({2, 4}), {2, 4}, [](tw::Tile<float>& t) {
          const tw::Tile before = t;
          t(all, tw::slice(1, 3)) = t(all, tw::slice(0, 3));
          t(1, all) *= 10;
          tw::serial_for(2, [&](tw::Index i) { t(all, i * 3) += 100; });
          return t + (before(all, tw::slice(3, 4, -1)) * 1000);
        }) == Values{3100, 2000, 1001, 102, 7140, 6040, 5050, 4160});
}

TEST_CASE("A slice of a ragged tile has only the live elements") {
  EVERYWHERE(options);
  const auto of_five = [&](int count,
                           const std::function<tw::Tile<float>(tw::Tile<float>&)>& part) {
    return run(options, counting({5}), {count}, [&](Input x, Output y) {
      tw::serial_for(tw::tiles(x.extent(0), 8), [&](tw::Slice live) {
        tw::Tile t = tw::load(x(live));
        y() = part(t);
      });
    });
  };
  CHECK(of_five(4, [](auto& t) { return t(all, tw::slice(2, 4)); }) == Values{2, 3, 4, -1});
  CHECK(of_five(4, [](auto& t) { return t(all, tw::slice(1, 4, 2)); }) == Values{1, 3, -1, -1});
  CHECK(of_five(4, [](auto& t) { return t(all, tw::slice(6, 4, -1)); }) == Values{-1, -1, 4, 3});
  CHECK(of_five(2, [](auto& t) { return t(all, 6); }) == Values{-1, -1});
  CHECK(of_five(1, [](auto& t) { return tw::sum(t + t(all, 6), 1); }) == Values{0});
  CHECK(of_five(3, [](auto& t) { return tw::sum(t.view().windows(1, 3, 2)(), 2)(all, all, 0); }) ==
        Values{3, 9, -1});
  CHECK(of_five(3, [](auto& t) { return t.masked(t != 2)(all, tw::slice(1, 3)); }) ==
        Values{1, -1, 3});
}

TEST_CASE("A run-time start in a tile is checked") {
  EVERYWHERE(options);
  int line = 0;
  const auto kernel = tw::kernel(
      "part",
      [&](Input x, tw::Scalar<int> start, Output y) {
        const tw::Tile t = tw::load(x());
        line = __LINE__ + 1;
        y() = t(all, tw::slice(start, 2));
      },
      options);
  const tw::Tensor y = untouched({2});
  kernel(counting({6}), 4, y);
  CHECK(values_of(y) == Values{4, 5});
  check_throws([&] { kernel(counting({6}), 5, y); }, "out-of-bounds", line);
  check_throws([&] { kernel(counting({6}), -1, y); }, "out-of-bounds", line);
}

TEST_CASE("An ordered view or tile sums in index order") {
  EVERYWHERE(options);
  Values values(64, 1);
  values[0] = 1 << 24;  // Each later 1 is lost to rounding, unless the ones are added first.
  CHECK(run(options, floats({64}, values), {3}, [](Input x, Output y) {
          y(0) = tw::sum(tw::load(x().in_order()), 1);
          y(1) = tw::sum(tw::load(x.view().in_order()()) * 1, 1);
          y(2) = tw::sum(tw::load(x()).in_order(), 1);
        }) == Values(3, 1 << 24));
}

TEST_CASE("A store to HBM ignores leading dimensions of size 1") {
  EVERYWHERE(options);
  CHECK(run(options, counting({2, 2}), {2, 2, 2}, [](Input x, Output y) {
          y(tw::slice(0, 1)) = tw::load(x());
          y(1) = tw::load(x(tw::new_axis)) + 4;
        }) == values_of(counting({8})));
}
