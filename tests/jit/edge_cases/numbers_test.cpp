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
