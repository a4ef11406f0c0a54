// sort, parallel_reduce, fetch_add and the matmul of rank 3, as a user spells them.
#include <algorithm>
#include <cstdint>
#include <vector>

#include <tilewright/tilewright.hpp>

#include "tests/support/catch.hpp"

namespace tw = tilewright;

namespace {

using Floats = std::vector<float>;

TEST_CASE("sort gives values and indices") {
  const auto body = [](tw::In<float> x, tw::Out<float> y, tw::Out<std::int32_t> from) {
    const tw::Sorted<float> rising = tw::sort(tw::load(x(tw::all)));
    const auto [values, indices] = tw::sort(tw::load(x(tw::all)), 1, true);
    tw::store(y(0), rising.values);
    tw::store(from(0), rising.indices);
    tw::store(y(1), values);
    tw::store(from(1), indices);
  };
  const tw::Tensor y = tw::Tensor::zeros<float>({2, 4});
  const tw::Tensor from = tw::Tensor::zeros<std::int32_t>({2, 4});
  tw::kernel("sort", body)(tw::Tensor::from_vector<float>({3, 1, 3, 2}, {4}), y, from);
  CHECK(y.to_vector<float>() == Floats{1, 2, 3, 3, 3, 3, 2, 1});
  CHECK(from.to_vector<std::int32_t>() == std::vector{1, 3, 0, 2, 0, 2, 3, 1});
}

TEST_CASE("parallel_reduce adds up columns") {
  const auto body = [](tw::In<float> x, tw::Out<float> y) {
    const tw::Tile total = tw::parallel_reduce(
        tw::tiles(x.extent(0), 128), tw::zeros<float>({1, x.shape(1)}),
        [&](tw::Slice rows) { return tw::partition_sum(tw::load(x(rows, tw::all))); },
        [](auto a, auto b) { return a + b; });
    tw::store(y(tw::all), total);
  };
  const tw::Tensor y = tw::Tensor::zeros<float>({2});
  tw::kernel("columns", body)(tw::Tensor::from_vector(Floats(600, 2), {300, 2}), y);
  CHECK(y.to_vector<float>() == Floats{600, 600});
}

TEST_CASE("fetch_add hands out places") {
  const auto body = [](tw::In<float> x, tw::InOut<int> count, tw::Out<float> y) {
    tw::parallel_for(tw::tiles(x.extent(0), 4), [&](tw::Slice part) {
      const tw::Tile t = tw::load(x(part, tw::new_axis));
      const tw::Tile place = tw::fetch_add(count(tw::zeros<int>({part, 1})), 1, t > 0);
      tw::store(y(place), t);
    });
  };
  const tw::Tensor count = tw::Tensor::zeros<int>({1});
  const tw::Tensor y = tw::Tensor::zeros<float>({3});
  tw::kernel("compact", body)(tw::Tensor::from_vector<float>({5, -1, 0, 7, -2, 6}, {6}), count, y);
  CHECK(count.to_vector<int>() == std::vector{3});
  CHECK(std::ranges::is_permutation(y.to_vector<float>(), Floats{5, 6, 7}));
}

TEST_CASE("matmul multiplies in each partition") {
  const auto body = [](tw::In<float> a, tw::In<float> b, tw::Out<float> c) {
    tw::store(c(), tw::matmul(tw::load(a()), tw::load(b())));
  };
  const tw::Tensor c = tw::Tensor::zeros<float>({2, 1, 1});
  tw::kernel("products", body)(tw::Tensor::from_vector<float>({1, 2, 3, 4}, {2, 1, 2}),
                               tw::Tensor::from_vector<float>({5, 6, 7, 8}, {2, 2, 1}), c);
  CHECK(c.to_vector<float>() == Floats{17, 53});
}

}  // namespace
