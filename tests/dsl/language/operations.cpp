// Each operation on tiles, against plain C++.
#include <cmath>
#include <limits>

#include "tests/dsl/language/common.hpp"

namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

template <class X, class T>
constexpr bool gives = std::is_same_v<typename X::element_type, T>;
template <class T>
const tw::Tile<T>& a_tile();

static_assert(gives<decltype(a_tile<tw::bf16>() + a_tile<tw::f16>()), float>);
static_assert(gives<decltype(2 * a_tile<std::int8_t>()), std::int8_t>);
static_assert(gives<decltype(0.5 * a_tile<float>()), float>);
static_assert(gives<decltype(a_tile<double>() < 1), bool>);
static_assert(gives<decltype(tw::where(true, a_tile<tw::bf16>(), a_tile<tw::bf16>())), tw::bf16>);
static_assert(gives<decltype(tw::sum(a_tile<bool>(), 1)), std::int32_t>);
static_assert(gives<decltype(tw::argmax(a_tile<double>(), 1)), std::int32_t>);
static_assert(gives<decltype(tw::matmul(a_tile<tw::f8e4m3>(), a_tile<float>())), float>);
static_assert(gives<decltype(tw::matmul(a_tile<std::uint8_t>(), a_tile<std::int8_t>())), int>);

/// Stores each result in a row of its own.
template <class T>
void store_rows(Output y, const std::vector<tw::Tile<T>>& results) {
  for (std::size_t row = 0; row < results.size(); ++row) y(row) = tw::cast<float>(results[row]);
}

}  // namespace

TEST_CASE("Each function of floats is the one that its name says") {
  EVERYWHERE(options);
  const Values x = {-2.5, -0.75, 0.25, 1.5};
  const Values y = run(options, floats({4}, x), {28, 4}, [](Input in, Output out) {
    const tw::Tile t = tw::load(in());
    const tw::Tile p = tw::abs(t);
    store_rows<float>(out, {p,
                            tw::sign(t),
                            tw::floor(t),
                            tw::ceil(t),
                            tw::trunc(t),
                            tw::round(t),
                            tw::sqrt(p),
                            tw::rsqrt(p),
                            tw::exp(t),
                            tw::exp2(t),
                            tw::log(p),
                            tw::pow(p, t),
                            tw::sin(t),
                            tw::cos(t),
                            tw::atan(t),
                            tw::tanh(t),
                            tw::erf(t),
                            tw::sigmoid(t),
                            tw::relu(t),
                            tw::gelu(t),
                            tw::gelu_tanh(t),
                            tw::silu(t),
                            tw::softplus(t),
                            -t,
                            (1 - t) / (t * 3 + 2),
                            tw::maximum(t, 1),
                            tw::minimum(-1, t),
                            tw::where(t > 0, t, 7)});
  });
  const Values expected = table(28, 4, [&](int row, int column) {
    const double t = x[column];
    const double p = std::abs(t);
    const double inner = std::sqrt(2 / M_PI) * (t + (0.044715 * t * t * t));
    return Values{p,
                  t / p,
                  std::floor(t),
                  std::ceil(t),
                  std::trunc(t),
                  std::nearbyint(t),
                  std::sqrt(p),
                  1 / std::sqrt(p),
                  std::exp(t),
                  std::exp2(t),
                  std::log(p),
                  std::pow(p, t),
                  std::sin(t),
                  std::cos(t),
                  std::atan(t),
                  std::tanh(t),
                  std::erf(t),
                  1 / (1 + std::exp(-t)),
                  std::max(t, 0.0),
                  t * std::erfc(-t / M_SQRT2) / 2,
                  t * (1 + std::tanh(inner)) / 2,
                  t / (1 + std::exp(-t)),
                  std::log1p(std::exp(t)),
                  -t,
                  (1 - t) / ((t * 3) + 2),
                  std::max(t, 1.0),
                  std::min(-1.0, t),
                  t > 0 ? t : 7}[row];
  });
  CHECK(difference(floats({28, 4}, y), expected, {1e-6, 1e-6}) == "");
}

TEST_CASE("Operators on integers and bools are those of C++") {
  EVERYWHERE(options);
  const Values x = {-7, 0, 3, 12};
  const auto expected = [&](int rows, const std::function<std::vector<int>(int)>& results) {
    return table(rows, 4, [&](int row, int i) { return results(static_cast<int>(x[i]))[row]; });
  };
  CHECK(run(options, floats({4}, x), {10, 4}, [](Input in, Output out) {
          const tw::Tile t = tw::cast<int>(tw::load(in()));
          tw::Tile u = t;
          (((((u -= 1) *= 9) /= 2) %= 31) <<= 3) >>= 1;
          ((u &= 60) |= 1) ^= 6;
          store_rows<int>(out,
                          {t & 6, t | 6, t ^ 6, ~t, t << 2, t >> 1, t / 2, t % 5, tw::floor(t), u});
        }) == expected(10, [](int t) {
          const int u = ((((t - 1) * 9 / 2 % 31 * 8 >> 1) & 60) | 1) ^ 6;
          return std::vector{t & 6, t | 6, t ^ 6, ~t, t * 4, t >> 1, t / 2, t % 5, t, u};
        }));
  CHECK(run(options, floats({4}, x), {9, 4}, [](Input in, Output out) {
          const tw::Tile t = tw::load(in());
          store_rows<bool>(out, {(t < 3), (t <= 3), (t > 3), (t >= 3), t == 3, t != 3,
                                 (t > 0) && (t < 9), (t < 0) || (t > 9), !(t == 0)});
        }) == expected(9, [](int t) {
          return std::vector<int>{(t < 3),
                                  (t <= 3),
                                  (t > 3),
                                  (t >= 3),
                                  t == 3,
                                  t != 3,
                                  (t > 0) && (t < 9),
                                  (t < 0) || (t > 9),
                                  t != 0};
        }));
}

TEST_CASE("Scalars take the tile's type, and narrow floats round where they are assigned") {
  EVERYWHERE(options);
  const auto kernel = tw::kernel(
      "types",
      [](Input x, tw::Scalar<double> s, tw::Scalar<bool> flag, Output y) {
        const tw::Tile t = tw::load(x());
        y(0) = (tw::sqrt(s) + 1) * t;
        tw::Tile<tw::bf16> narrow = t;
        y(1) = narrow;
        y(2) = narrow + 1;
        narrow += 1;
        y(3) = narrow;
        y(4) = tw::where(flag && s > 1, tw::bitcast<float>(tw::bitcast<int>(t) + (1 << 23)), 0);
      },
      options);
  const tw::Tensor y = untouched({5, 1});
  kernel(floats({1}, {257}), 4.0, true, y);
  CHECK(values_of(y) == Values{771, 256, 257, 256, 514});
}

TEST_CASE("Tiles are made from numbers, positions and host data") {
  EVERYWHERE(options);
  CHECK(run(options, counting({1}), {5, 3}, [](Input, Output y) {
          tw::serial_for(tw::tiles(5, 2), [&](tw::Slice rows) {
            const tw::Tile place = (tw::positions(rows, 0) * 100) + tw::iota<int>({rows, 3}, 1);
            const tw::Tile host = tw::constant<float>({3}, {0.5, 0.25, 0.125});
            y(rows) =
                tw::cast<float>(place) + host + tw::copy(tw::full<float>({rows, 1}, 10), tw::psum);
          });
        }) == table(5, 3, [](int r, int c) { return (r * 100) + c + 10 + std::exp2(-1 - c); }));
}

TEST_CASE("Random numbers are Threefry's, with the moments that they should have") {
  EVERYWHERE(options);
  const auto kernel = tw::kernel(
      "random",
      [](tw::Scalar<std::int64_t> seed, tw::In<std::int64_t> counter, tw::Out<std::uint32_t> bits) {
        bits() = tw::random_bits(seed, tw::load(counter()));
      },
      options);
  const auto first_word = [&](std::int64_t seed, std::int64_t counter) {
    std::uint32_t bits = 0;
    kernel(seed, tw::borrow(&counter, {1}), tw::borrow(&bits, {1}));
    return bits;
  };
  CHECK(first_word(0, 0) == 0x6b200159);
  CHECK(first_word(-1, -1) == 0x1cb996fc);
  CHECK(first_word(0x0370734413198a2e, static_cast<std::int64_t>(0x85a308d3243f6a88)) ==
        0xc4923a9c);

  const Values moments = run(options, counting({1}), {4}, [](Input, Output y) {
    const tw::Tile counter = tw::iota<int>({4096}, 0);
    const tw::Tile flat = tw::random_uniform(7, counter);
    const tw::Tile bell = tw::random_normal(7, counter);
    store_rows<float>(y, {tw::mean(flat, 1), tw::variance(flat, 1) * 12, tw::mean(bell, 1),
                          tw::variance(bell, 1)});
  });
  CHECK(difference(floats({4}, moments), Values{0.5, 1, 0, 1}, {0.07, 0}) == "");
}

TEST_CASE("Reductions see neither a ragged tail nor a masked element") {
  EVERYWHERE(options);
  const bool masked = GENERATE(false, true);
  CHECK(run(options, floats({6}, {-4, -1, -6, -1, 0, 9}), {10}, [&](Input x, Output y) {
          tw::serial_for(tw::tiles(masked ? 6 : 4, 8), [&](tw::Slice part) {
            tw::Tile t = tw::load(x(part));
            if (masked) t = (t * 2).masked(tw::positions(part, 1) < 4) / 2;
            store_rows<float>(
                y, {tw::sum(t, 1), tw::prod(t, 1), tw::max(t, 1), tw::min(t, -1), tw::mean(t, 1),
                    tw::variance(t, 1), tw::cast<float>(tw::argmax(t, 1)),
                    tw::cast<float>(tw::argmin(t, 1)), tw::cast<float>(tw::any_of(t > 0, 1)),
                    tw::cast<float>(tw::all_of(t, 1))});
          });
        }) == Values{-12, 24, -1, -6, -3, 4.5, 1, 2, 0, 1});
}

TEST_CASE("Reductions take a list of axes, or the partitions") {
  EVERYWHERE(options);
  const tw::Tensor x = counting({2, 2, 3});
  CHECK(compute(options, x, {2, 1, 1}, [](auto& t) { return tw::sum(t, {1, 2}); }) ==
        Values{15, 51});
  CHECK(compute(options, x, {2, 1, 3}, [](auto& t) { return tw::mean(t, 1); }) ==
        Values{1.5, 2.5, 3.5, 7.5, 8.5, 9.5});
  CHECK(compute(options, x, {2, 1, 1}, [](auto& t) {
          return tw::cast<float>(tw::argmin(tw::abs(t - 4), {1, 2}));
        }) == Values{4, 0});
  CHECK(compute(options, x, {1, 2, 3}, [](auto& t) {
          return tw::partition_sum(t) + (100 * tw::partition_max(t.masked(t != 7)));
        }) == Values{606, 108, 810, 912, 1014, 1116});
  CHECK(compute(options, x, {2, 1, 1}, [](auto& t) {
          return tw::cast<float>(tw::argmax(t.masked(t > 8), {1, 2}) + 10);
        }) == Values{9, 15});
}

TEST_CASE("Scans run in order, skip dead elements, and chain across chunks") {
  EVERYWHERE(options);
  const tw::Tensor x = floats({1, 5}, {1, 2, 3, 4, 5});
  CHECK(compute(options, x, {1, 5}, [](auto& t) { return tw::cumsum(t.masked(t != 2), 1); }) ==
        Values{1, -1, 4, 8, 13});
  CHECK(compute(options, x, {1, 5}, [](auto& t) {
          return tw::linear_scan(2, t.masked(t != 2), 1);
        }) == Values{3, -1, 9, 22, 49});
  CHECK(run(options, x, {1, 5}, [](Input in, Output y) {
          tw::Tile state = tw::zeros<float>({1, 1});
          tw::serial_for(tw::tiles(5, 2), [&](tw::Slice part) {
            const tw::Tile states = tw::linear_scan(2, tw::load(in(all, part)), state);
            y(all, part) = states;
            state = states(all, part.length() - 1);
          });
        }) == Values{1, 4, 11, 26, 57});
}

TEST_CASE("top_k ranks the live elements, and the first of equals wins") {
  EVERYWHERE(options);
  const auto ranked = [&](int k, int dead) {
    return run(options, floats({1, 5}, {9, 2, -infinity, 2, 7}), {2, k}, [&](Input x, Output y) {
      tw::Tile t = tw::load(x());
      if (dead >= 0) t = t.masked(tw::iota<int>({1, 5}, 1) != dead);
      const auto [values, indices] = tw::top_k(t, k);
      y(0) = values;
      y(1) = tw::cast<float>(indices);
    });
  };
  CHECK(ranked(3, -1) == Values{9, 7, 2, 0, 4, 1});
  CHECK(ranked(6, -1) == Values{9, 7, 2, 2, -infinity, -1, 0, 4, 1, 3, 2, -1});
  CHECK(ranked(5, 0) == Values{7, 2, 2, -infinity, -1, 4, 1, 3, 2, -1});
}

TEMPLATE_TEST_CASE("top_k ranks a dead element below the lowest 64-bit integer", "", std::int64_t,
                   std::uint64_t) {
  EVERYWHERE(options);
  constexpr TestType lowest = std::numeric_limits<TestType>::min();
  CHECK(run(options, counting({1}), {2, 4}, [](Input, Output y) {
          const tw::Tile t = tw::constant<TestType>({1, 5}, {9, lowest, 3, lowest, 7});
          const tw::Tile dead = 2 * tw::iota<int>({2, 1}, 0);
          const tw::Tile at = tw::iota<int>({1, 5}, 1);
          y() = tw::cast<float>(tw::top_k(t.masked(at != 0 && at != dead), 4).indices);
        }) == Values{4, 2, 1, 3, 4, 1, 3, -1});
}

TEST_CASE("Axes, orders and shapes take any integers, and Scalars meet in the wider type") {
  static_assert(std::is_same_v<decltype(std::declval<tw::Scalar<float>>() *
                                        std::declval<tw::Scalar<double>>()),
                               tw::Scalar<double>>);
  CHECK(run({}, counting({2, 3}), {3, 1}, [](Input x, Output y) {
          const std::int64_t one = 1;
          tw::Index two = 14;
          two /= 2;
          two %= 5;
          const tw::Tile t = tw::load(x.permute({one, std::size_t{0}})());
          y() = tw::sum(t + tw::full<float>(t.shape_2d(), two), std::vector{one});
        }) == Values{7, 9, 11});
}

TEST_CASE("Matmul takes transposes, masks and each family of types") {
  EVERYWHERE(options);
  const tw::Tensor x = floats({2, 3}, {1, -2, 3, 4, 5, -6});
  const Values gram = {14, -24, -24, 77};
  CHECK(compute(options, x, {2, 2}, [](auto& t) {
          return tw::matmul(tw::cast<tw::bf16>(t), tw::transpose(t));
        }) == gram);
  CHECK(compute(options, x, {2, 2}, [](auto& t) {
          const tw::Tile wide = tw::cast<double>(t);
          const tw::Tile narrow = tw::cast<std::int16_t>(t);
          return tw::cast<float>(tw::matmul(wide, tw::transpose(wide))) +
                 tw::cast<float>(tw::matmul(narrow, tw::transpose(narrow)));
        }) == Values{28, -48, -48, 154});
  CHECK(compute(options, x, {2, 2}, [](auto& t) {
          const tw::Tile unsigned_part = tw::cast<std::uint8_t>(t + 200).masked(t > 0);
          return tw::cast<float>(
              tw::matmul(tw::cast<std::int8_t>(t), tw::transpose(unsigned_part)));
        }) == Values{810, -206, -414, 1841});
}

TEST_CASE("Operands broadcast as in NumPy") {
  EVERYWHERE(options);
  const tw::Tensor x = counting({2, 3});
  CHECK(compute(options, x, {2, 3, 3}, [](tw::Tile<float>& t) {
          return (tw::expand_dims(t, 2) * 10) + t.expand_dims(1);
        }) == table(6, 3, [](int r, int c) { return (r * 10) + (r / 3 * 3) + c; }));
  CHECK(compute(options, x, {4, 2, 3}, [](tw::Tile<float>& t) {
          return (tw::iota<float>({4, 1, 1}, 0) * 100) + t + t(1, all);
        }) == table(8, 3, [](int r, int c) { return (r / 2 * 100) + (r % 2 * 3) + c + 3 + c; }));
  CHECK(compute(options, x, {2, 1}, [](tw::Tile<float>& t) {
          return tw::sum(tw::broadcast_to(t(all, 1), {2, 5}), 1);
        }) == Values{5, 20});
}

TEST_CASE("Masks guard loads and stores, even outside the tensor") {
  EVERYWHERE(options);
  CHECK(run(options, floats({4}, {1, 2, 3, 4}), {4}, [](Input x, Output y) {
          const tw::Slice halo = tw::slice(-1, 6);
          const tw::Tile at = tw::positions(halo, 1);
          const tw::Tile padded = tw::load(x(halo), at >= 0 && at < x.extent(0), 100);
          const tw::Tile sums = padded(tw::all, tw::slice(0, 4)) + padded(tw::all, tw::slice(2, 4));
          tw::store(y(tw::all), sums, sums != 4);
        }) == Values{102, -1, 6, 103});
}

TEST_CASE("A carried tile keeps its predicate, and the elements that a masked value lacks") {
  EVERYWHERE(options);
  CHECK(compute(options, counting({1, 4}), {1, 4}, [](tw::Tile<float>& t) {
          tw::Tile carried = t.masked(t != 0);
          tw::serial_for(2, [&](tw::Index) { carried += (t * 10).masked(t != 2); });
          return carried;
        }) == Values{-1, 21, 2, 63});
}
