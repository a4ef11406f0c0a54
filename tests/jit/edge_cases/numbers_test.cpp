// Numeric cases that other kernel languages have got wrong.
#include <cfenv>
#include <cmath>
#include <limits>

#include <tilewright/kernel.hpp>
#include <tilewright/language.hpp>

#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

namespace tilewright::test {
namespace {

using Values = std::vector<double>;
constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

template <class From, class To>
using Function = std::type_identity_t<std::function<Tile<To>(const Tile<From>&)>>;

/// `function` of a row that is loaded as one tile of `capacity`; the result is one element if it
/// `folds`.
template <class From, class To = From>
Tensor on_row(const Options& options, const Values& row, std::int64_t capacity, bool folds,
              const Function<From, To>& function) {
  const auto body = [&](In<From> x, Out<To> y) {
    serial_for(tiles(x.extent(0), capacity), [&](const Slice& part) {
      store(y(folds ? slice(0, 1) : part), function(load(x(part))));
    });
  };
  Tensor y = Tensor::zeros<To>({folds ? 1 : row.size()});
  kernel("on_row", body, options)(tensor_of(dtype_of<From>, {row.size()}, row), y);
  return y;
}

template <class From, class To = From>
Tensor mapped(const Options& options, const Values& row, const Function<From, To>& function) {
  return on_row<From, To>(options, row, 16, false, function);
}

template <class From, class To = From>
double reduced(const Options& options, const Values& row, std::int64_t capacity,
               const Function<From, To>& function) {
  return values_of(on_row<From, To>(options, row, capacity, true, function))[0];
}

using Floats = const Tile<float>&;
using Ints = const Tile<std::int32_t>&;

TEST_CASE("Reductions see only the live part of a ragged tile") {
  EVERYWHERE(options);
  const double spread =
      reduced<float>(options, {1, 2, 3}, 4, [](Floats t) { return variance(t, 1); });
  CHECK(std::abs(spread - (2.0 / 3)) < 1e-7);
  CHECK(reduced<float>(options, {-5, -2, -9}, 32, [](Floats t) { return max(t, 1); }) == -2);
  CHECK(reduced<std::int32_t>(options, {5, 2, 9}, 32, [](Ints t) { return min(t, 1); }) == 2);
}

TEST_CASE("Integer division never traps") {
  EVERYWHERE(options);
  const auto rest = [](Ints t) { return 100 % t; };
  CHECK(difference(mapped<std::int32_t>(options, {3, 7, 9, 11, 13, 17}, rest),
                   {1, 2, 1, 1, 9, 15}) == "");
  constexpr std::int32_t lowest = std::numeric_limits<std::int32_t>::min();
  const auto share = [](Ints t) { return std::int32_t{lowest} / t; };
  CHECK(difference(mapped<std::int32_t>(options, {0, -1, 2}, share), {0, lowest, lowest / 2.0}) ==
        "");
}

TEST_CASE("Division truncates and floor_div rounds down, also when folded") {
  EVERYWHERE(options);
  const auto body = [](In<std::int32_t> x, Scalar<std::int64_t> n, Scalar<std::int64_t> d,
                       Out<std::int32_t> y) {
    const auto all_four = [&](int row, const auto& a, const auto& b) {
      store(y(row, slice(0, 1)), a / b);
      store(y(row, slice(1, 1)), a % b);
      store(y(row, slice(2, 1)), floor_div(a, b));
      store(y(row, slice(3, 1)), mod(a, b));
    };
    all_four(0, load(x(slice(0, 1))), load(x(slice(1, 1))));
    all_four(1, full<std::int32_t>({1, 1}, -7), 2);
    all_four(2, Index(n), Index(d));
    all_four(3, Index(-7), Index(2));
  };
  const Tensor y = Tensor::zeros<std::int32_t>({4, 4});
  kernel("divide", body, options)(tensor_of(DType::i32, {2}, {-7, 2}), -7, 2, y);
  for (int row = 0; row < 4; ++row) CHECK(difference(y.select(0, row), {-3, -1, -4, 1}) == "");
}

TEST_CASE("Narrow types sum in 32 bits") {
  EVERYWHERE(options);
  const auto total = [](const auto& t) { return sum(t, 1); };
  CHECK(reduced<bf16, float>(options, Values(4096, 1), 4096, total) == 4096);
  CHECK(reduced<std::int8_t, std::int32_t>(options, Values(300, 127), 512, total) == 38'100);
  Values flags(700, 1);
  flags[3] = flags[699] = 0;
  CHECK(reduced<bool, std::int32_t>(options, flags, 1024, total) == 698);
}

TEST_CASE("A chunked softmax survives a first chunk of minus infinity") {
  EVERYWHERE(options);
  const auto body = [](In<float> x, Out<float> y) {
    Tile peak = full<float>({1, 1}, -inf);
    Tile total = zeros<float>({1, 1});
    serial_for(tiles(x.shape(0), 2), [&](const Slice& chunk) {
      const Tile t = load(x(chunk));
      const Tile old = peak;
      peak = maximum(peak, max(t, 1));
      const Tile shift = where(peak == -inf, 0, peak);
      total = (total * exp(old - shift)) + sum(exp(t - shift), 1);
    });
    store(y(all), exp(load(x(all)) - peak) / total);
  };
  const Tensor y = Tensor::zeros<float>({4});
  kernel("chunked", body, options)(tensor_of(DType::f32, {4}, {-inf, -inf, 0, 0}), y);
  CHECK(difference(y, {0, 0, 0.5, 0.5}) == "");
}

TEST_CASE("Special values keep their IEEE meaning") {
  EVERYWHERE(options);
  CHECK(difference(mapped<float>(options, {50, -50}, [](Floats t) { return tanh(t); }), {1, -1}) ==
        "");
  CHECK(difference(mapped<float>(options, {nan, -inf, inf}, [](Floats t) { return exp(t); }),
                   {nan, 0, inf}) == "");
  CHECK(difference(mapped<float>(options, {-236, 0}, [](Floats t) { return t / 0.0; }),
                   {-inf, nan}) == "");
  CHECK(difference(mapped<float>(options, {inf, nan}, [](Floats t) { return t * 0; }),
                   {nan, nan}) == "");
  CHECK(difference(mapped<float>(options, {-0.0, 0.0}, [](Floats t) { return 1 / -t; }),
                   {inf, -inf}) == "");
  CHECK(difference(mapped<float>(options, {0x1p-148, 0x1p-126}, [](Floats t) { return t * 0.5; }),
                   {0x1p-149, 0x1p-127}) == "");
}

TEST_CASE("Dividing a row is right where the reciprocal would overflow") {
  EVERYWHERE(options);
  const auto share = [](Floats t) { return t / max(t, 1); };
  CHECK(difference(mapped<float>(options, {0x1p-140, 0x1p-141, 0}, share), {1, 0.5, 0}) == "");
  CHECK(difference(mapped<float>(options, {0x1.8p127, 0x1.8p126}, share), {1, 0.5}, {0, 2e-7}) ==
        "");
}

TEST_CASE("Maxima propagate NaN, and argmax takes the first") {
  EVERYWHERE(options);
  Values row(37, 1);
  row[11] = row[30] = 4;
  const auto position = [](Floats t) { return argmax(t, 1); };
  CHECK(reduced<float, std::int32_t>(options, row, 64, position) == 11);
  row[20] = row[36] = nan;
  CHECK(reduced<float, std::int32_t>(options, row, 64, position) == 20);
  CHECK(std::isnan(reduced<float>(options, row, 64, [](Floats t) { return max(t, 1); })));
  CHECK(std::isnan(reduced<float>(options, row, 64, [](Floats t) { return min(t, 1); })));
  const auto clamp = [](Floats t) { return minimum(3, maximum(t, 2)); };
  CHECK(difference(mapped<float>(options, {1, nan, 5}, clamp), {2, nan, 3}) == "");
}

TEST_CASE("Conversions round once, and saturate to integers") {
  EVERYWHERE(options);
  CHECK(difference(mapped<float, f8e5m2>(options, {9}, [](Floats t) { return cast<f8e5m2>(t); }),
                   Values{8}) == "");
  CHECK(difference(
            mapped<float, f8e4m3>(options, {1.0625001}, [](Floats t) { return cast<f8e4m3>(t); }),
            Values{1.125}) == "");
  CHECK(
      difference(mapped<float, bf16>(options, {0.26914088}, [](Floats t) { return cast<bf16>(t); }),
                 Values{0.26953125}) == "");
  const auto to_byte = [](Floats t) { return cast<std::int8_t>(t); };
  CHECK(difference(mapped<float, std::int8_t>(options, {-1.9, 1.9, 300, -inf, nan}, to_byte),
                   {-1, 1, 127, -128, 0}) == "");
}

TEST_CASE("Integers wrap, but a literal must fit its type") {
  EVERYWHERE(options);
  using Bytes = const Tile<std::int8_t>&;
  CHECK(difference(mapped<std::int8_t>(options, {1, 127}, [](Bytes t) { return t + 127; }),
                   {-128, -2}) == "");
  const auto too_large = [](Bytes t) { return Tile(t + 128); };
  const int line = __LINE__ - 1;
  check_throws([&] { mapped<std::int8_t>(options, {1}, too_large); }, "dtype-mismatch", line,
               {"128"});
}

TEST_CASE("A constant row is its own mean, and has no variance") {
  EVERYWHERE(options);
  const auto centred = [](const auto& t) { return max(abs(t - mean(t, 1)), 1); };
  const auto spread = [](const auto& t) { return variance(t, 1); };
  for (const double value : {1234.567, -100000.3, 12345678.0, 3e38, 1e-42}) {
    const Values row(777, value);
    CHECK(reduced<float>(options, row, 1024, centred) == 0);
    CHECK(reduced<double>(options, row, 1024, centred) == 0);
    CHECK(reduced<float>(options, row, 1024, spread) == 0);
  }
  Values row(777, 0.1F);
  row[0] = 5;
  const auto all_but_first = [](Floats t) { return mean(t.masked(iota(t.shape(), 1) > 0), 1); };
  CHECK(reduced<float>(options, row, 1024, all_but_first) == 0.1F);
  CHECK(std::isnan(reduced<float>(options, {5}, 1024, all_but_first)));
}

TEST_CASE("The variance does not feel a common offset") {
  EVERYWHERE(options);
  const auto spread = [](const auto& t) { return variance(t, 1); };
  CHECK(reduced<float>(options, {0x1p23, 0x1p23 + 1}, 4, spread) == 0.25);
  CHECK(reduced<std::int32_t, float>(options, {2e9, 2e9 + 1, 2e9 + 2, 2e9 + 3}, 8, spread) == 1.25);
  CHECK(reduced<std::uint32_t, float>(options, {4e9, 4e9 + 1}, 8, spread) == 0.25);
  using Longs = const Tile<std::int64_t>&;
  constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
  const auto far_down = [&](Longs t) { return variance(t + lowest, 1); };
  CHECK(reduced<std::int64_t, float>(options, {0, 1, 2, 3}, 8, far_down) == 1.25);
  CHECK(reduced<std::int64_t, float>(options, {-0x1p63, 0x1p62}, 8, spread) == 0x1.2p125);
  const auto far_up = [](const Tile<std::uint64_t>& t) { return variance(~t, 1); };
  CHECK(reduced<std::uint64_t, float>(options, {0, 1, 2, 3}, 8, far_up) == 1.25);
}

TEST_CASE("Large integers cancel in a mean") {
  EVERYWHERE(options);
  CHECK(reduced<std::int32_t, float>(options, {2e9 + 1, -2e9}, 8,
                                     [](Ints t) { return mean(t, 1); }) == 0.5);
  const auto shifted = [](const Tile<std::int64_t>& t) { return mean(t - 3, 1); };
  CHECK(reduced<std::int64_t, float>(options, {0x1p62, -0x1p62}, 8, shifted) == -3);
}

TEMPLATE_TEST_CASE("floor_div of floats is the floor of the exact quotient", "", float, double) {
  EVERYWHERE(options);
  // The remainder is exact, and the answers are small enough to be rounded into place.
  Values row;
  for (int i = -200; i <= 200; ++i) row.push_back(static_cast<TestType>(i / 10.0));
  for (const double number : {0.1, -0.1, 0.7, 2.0}) {
    const auto b = static_cast<TestType>(number);
    Values expected;
    for (const double a : row) {
      const double rest = std::fmod(a, static_cast<double>(b));
      expected.push_back(std::round((a - rest) / b) - (rest * b < 0 ? 1 : 0));
    }
    const auto share = [b](const Tile<TestType>& t) { return floor_div(t, b); };
    CHECK(difference(mapped<TestType>(options, row, share), expected) == "");
  }
  const auto over = [&](double b) {
    return mapped<TestType>(options, {1e-40, -1e-40, 0, inf},
                            [b](const Tile<TestType>& t) { return floor_div(t, b); });
  };
  CHECK(difference(over(1e30), {0, -1, 0, nan}) == "");
  CHECK(difference(over(-inf), {-1, 0, 0, nan}) == "");
  CHECK(difference(over(0), {inf, -inf, nan, inf}) == "");
}

TEST_CASE("A reciprocal is correctly rounded") {
  EVERYWHERE(options);
  const Values row = values_of(random_tensor(DType::f32, {100}, 2, -50, 50));
  Values expected;
  for (const double value : row) expected.push_back(1 / static_cast<float>(value));
  CHECK(difference(mapped<float>(options, row, [](Floats t) { return reciprocal(t); }), expected) ==
        "");
}

TEST_CASE("Negative zeros add up to a negative zero, and nothing to a positive one") {
  EVERYWHERE(options);
  const auto is_negative = [&](const Values& row, const Function<float, float>& function) {
    const double result = reduced<float>(options, row, 4, function);
    CHECK(result == 0);
    return std::signbit(result);
  };
  const auto zeros_of = [](Floats t) { return t.masked(t == 0); };
  CHECK(is_negative({-0.0, -0.0}, [](Floats t) { return sum(t, 1); }));
  CHECK(is_negative({-0.0, -0.0}, [](Floats t) { return mean(t, 1); }));
  CHECK(is_negative({-0.0, 1}, [&](Floats t) { return sum(zeros_of(t), 1); }));
  CHECK(is_negative({-0.0, 1}, [&](Floats t) { return partition_sum(transpose(zeros_of(t))); }));
  CHECK(is_negative({1, -0.0}, [&](Floats t) { return max(cumsum(zeros_of(t)), 1); }));
  CHECK_FALSE(is_negative({-0.0, 0.0}, [](Floats t) { return sum(t, 1); }));
  CHECK_FALSE(is_negative({1, 1}, [&](Floats t) { return sum(zeros_of(t), 1); }));
  CHECK_FALSE(is_negative({-0.0}, [](Floats t) { return sum(t(all, slice(2, 2)), 1); }));
}

TEST_CASE("An ordered sum is the sequential one") {
  EVERYWHERE(options);
  const Values row = values_of(random_tensor(DType::f32, {1001}, 1, -1e3, 1e3));
  float expected = 0;
  for (const double value : row) expected += static_cast<float>(value);
  CHECK(reduced<float>(options, row, 1024, [](Floats t) { return sum(t.in_order(), 1); }) ==
        expected);
}

TEST_CASE("A call leaves the floating-point mode as it found it") {
  EVERYWHERE(options);
  std::fesetround(FE_DOWNWARD);
  mapped<float, bf16>(options, {0.3, 7}, [](Floats t) { return cast<bf16>(exp(round(t))); });
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  CHECK(mode == FE_DOWNWARD);
}

}  // namespace
}  // namespace tilewright::test
