// Results that must not show how the compiler rounded: one value for each tile, and exact
// quotients.
#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <utility>

#include <tilewright/kernel.hpp>
#include <tilewright/language.hpp>

#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"

namespace tilewright::test {
namespace {

using Scaled = std::function<Tile<float>()>;

/// Checks that `gap`, given a way to load x * scale, is exactly 0 somewhere in each row.
void check_peak_is_zero(const Options& options,
                        const std::function<Tile<float>(const Scaled&)>& gap) {
  const auto body = [&](In<float> x, Scalar<float> scale, Out<float> y) {
    store(y(all, new_axis), max(gap([&] { return load(x(all, all)) * scale; }), 1));
  };
  for (const std::int64_t width : {3, 10, 200}) {
    const Tensor y = random_tensor(DType::f32, {16}, 2);
    kernel("gap", body, options)(random_tensor(DType::f32, {16, width}, 1), 1e14F, y);
    CHECK(difference(y, std::vector<double>(16)) == "");
  }
}

}  // namespace

TEST_CASE("A product has one value, whoever reads it") {
  EVERYWHERE(options);
  check_peak_is_zero(options, [](const Scaled& scaled) {
    const Tile t = scaled();
    return t - max(t, 1);
  });
  check_peak_is_zero(options, [](const Scaled& scaled) { return min(scaled(), 1) - scaled(); });
  check_peak_is_zero(options, [](const Scaled& scaled) { return scaled() - scaled(); });
  check_peak_is_zero(options, [](const Scaled& scaled) {
    const Tile t = scaled() + 1e13F;
    return -max(t, 1) + t;
  });
}

TEST_CASE("Two passes over a tensor round its product alike") {
  EVERYWHERE(options);
  const auto body = [](In<float> x, Out<float> y) {
    Tile peak = full<float>({8, 1}, -INFINITY);
    Tile gap = peak;
    const auto scaled = [&](const Slice& part) { return load(x(all, part)) * 3.3e12F; };
    serial_for(tiles(300, 64), [&](Slice part) { peak = maximum(peak, max(scaled(part), 1)); });
    serial_for(tiles(300, 64),
               [&](Slice part) { gap = maximum(gap, max(scaled(part) - peak, 1)); });
    store(y(all, new_axis), gap);
  };
  const Tensor y = random_tensor(DType::f32, {8}, 2);
  kernel("two_passes", body, options)(random_tensor(DType::f32, {8, 300}, 1), y);
  CHECK(difference(y, std::vector<double>(8)) == "");
}

TEST_CASE("Dividing a row by one number gives the correctly rounded quotient") {
  EVERYWHERE(options);
  const auto body = [](In<float> x, In<float> d, Out<float> y) {
    store(y(all, all), load(x(all, all)) / load(d(all, new_axis)));
  };
  std::vector<float> x;
  std::vector<float> divisors;
  std::vector<double> expected;
  for (int d = 1; d <= 128; ++d) {
    divisors.push_back(static_cast<float>(d));
    for (int n = 1; n <= 200; ++n) {
      x.push_back(static_cast<float>(n <= 100 ? n * d : n));
      expected.push_back(x.back() / divisors.back());
    }
  }
  const Tensor y = Tensor::empty<float>({128, 200});
  kernel("divide", body, options)(borrow(x.data(), {128, 200}), borrow(divisors), y);
  CHECK(difference(y, expected) == "");
}

TEST_CASE("So does dividing by one number at every scale, with zeros, infinities and NaN") {
  const Options options = GENERATE(from_range(every_isa(Target::cpu())));
  const auto body = [](In<float> x, In<float> d, Out<float> y) {
    store(y(all, all), load(x(all, all)) / load(d(all, new_axis)));
  };
  std::mt19937 random(1);
  const auto at_scale = [&](std::uint32_t exponent) {
    const std::uint32_t ones = random() % 8 == 0 ? 0x7F'FFFF : 0;
    return std::bit_cast<float>(static_cast<std::uint32_t>(random() & 0x807F'FFFF) | ones |
                                (exponent << 23));
  };
  const std::array<float, 4> specials = {0, -0.0F, INFINITY, NAN};
  constexpr int width = 256 * 64;
  std::vector<float> divisors;
  std::vector<float> x;
  for (std::uint32_t row = 0; row < 128; ++row) {
    divisors.push_back(row < 4 ? specials.at(row) : at_scale((2 * row) - (row % 2)));
    for (int i = 0; i < width; ++i)
      x.push_back(random() % 500 == 0 ? specials.at(i % 4) : at_scale(i / 64));
  }
  std::vector<float> y(x.size());
  kernel("divide", body, options)(borrow(x.data(), {128, width}), borrow(divisors),
                                  borrow(y.data(), {128, width}));
  int wrong = 0;
  for (std::size_t at = 0; at < x.size(); ++at) {
    const float expected = x[at] / divisors[at / width];
    const bool is_same = std::bit_cast<int>(y[at]) == std::bit_cast<int>(expected);
    wrong += is_same || (std::isnan(y[at]) && std::isnan(expected)) ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("A long sum does not drift, along any axes and for products too") {
  const Options options = GENERATE(from_range(every_isa(Target::cpu())));
  const auto check = [&](const IntList& shape, const std::vector<int>& axes, bool squares) {
    INFO(describe(options) << ", " << to_string(shape));
    const auto body = [&](In<float> x, Out<float> y) {
      const Tile t = load(x());
      store(y(), squares ? sum(t * t, axes) : sum(t, axes));
    };
    const float tenth = 0.1F;
    IntList kept = shape;
    double expected = squares ? static_cast<double>(tenth) * tenth : tenth;
    for (const int axis : axes) expected *= static_cast<double>(std::exchange(kept[axis], 1));
    const Tensor y = Tensor::zeros<float>(kept);
    kernel("long_sum", body, options)(borrow(&tenth, {1}).broadcast_to(shape).clone(), y);
    CHECK(difference(y, std::vector<double>(y.size(), expected), {0, 5e-6}) == "");
  };
  check({1, (1 << 22) + 77}, {1}, false);
  check({2, 1 << 20}, {1}, true);
  check({1, 3000, 700}, {1, 2}, false);
  check({1, 100'000, 20}, {1}, false);
}

}  // namespace tilewright::test
