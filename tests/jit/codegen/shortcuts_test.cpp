// Expressions that are not emitted an operation at a time, against plain loops.
#include <array>
#include <cmath>

#include "tests/jit/codegen/samples.hpp"
#include "tests/support/everywhere.hpp"

namespace tilewright::test {
namespace {

const std::vector<double> special = {NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0, 1, -1, 0x1p-149};

/// Column j holds the base-n digits of j, so the columns are all the ways to pick from `special`.
std::vector<double> every_choice(int rows, std::int64_t columns) {
  std::vector<double> values;
  for (std::int64_t row = 0, unit = 1; row < rows; ++row, unit *= std::ssize(special)) {
    for (std::int64_t j = 0; j < columns; ++j) values.push_back(special[j / unit % special.size()]);
  }
  return values;
}

double ieee_maximum(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return NAN;
  return a > b || (a == b && !std::signbit(a)) ? a : b;
}

/// `difference` takes 0 and -0 as equal.
void check_with_signs(const Tensor& actual, const std::vector<double>& expected) {
  REQUIRE(difference(actual, expected) == "");
  const std::vector<double> values = values_of(actual);
  CHECK(std::ranges::equal(values, expected, [](double a, double b) {
    return std::isnan(a) || std::signbit(a) == std::signbit(b);
  }));
}

template <class T>
void check_chain_of_maxima(const Options& options, int count) {
  const auto body = [count](In<T> x, Out<T> y) {
    Tile largest = load(x(0, all));
    for (int i = 1; i < count; ++i) largest = maximum(largest, load(x(i, all)));
    store(y(all), largest);
  };
  const auto columns = static_cast<std::int64_t>(std::pow(special.size(), count));
  const std::vector<double> x = every_choice(count, columns);
  std::vector<double> expected(columns, -INFINITY);
  for (std::size_t i = 0; i < x.size(); ++i)
    expected[i % columns] = ieee_maximum(expected[i % columns], x[i]);
  const Tensor y = Tensor::empty<T>({columns});
  kernel("largest", body, options)(tensor_of(dtype_of<T>, {count, columns}, x), y);
  check_with_signs(y, expected);
}

}  // namespace

TEST_CASE("A chain of maxima keeps each NaN and the sign of zero") {
  EVERYWHERE(options, Target::cpu());
  for (const int count : {2, 3, 4, 5}) check_chain_of_maxima<float>(options, count);
  check_chain_of_maxima<double>(options, 3);
}

TEST_CASE("The largest magnitude of a row is NaN if any is") {
  EVERYWHERE(options);
  const auto body = [](In<float> x, Out<float> y) {
    store(y(all, new_axis), max(abs(load(x(all, all))), 1));
  };
  constexpr std::int64_t width = 45;
  std::vector<double> x(special.size() * width, -0.0);
  std::vector<double> expected;
  for (std::size_t row = 0; row < special.size(); ++row) {
    x[(row * width) + (row * 5)] = special[row];
    expected.push_back(std::abs(special[row]));
  }
  const Tensor y = Tensor::empty<float>({special.size()});
  kernel("amax", body, options)(tensor_of(DType::f32, {special.size(), width}, x), y);
  check_with_signs(y, expected);
}

TEST_CASE("Subtracting a number from a row keeps the sign of zero") {
  EVERYWHERE(options);
  const auto body = [](In<float> x, Out<float> y) {
    store(y(all, all), load(x(all)) - load(x(all, new_axis)));
  };
  std::vector<double> expected;
  for (const double b : special) {
    for (const double a : special) expected.push_back(static_cast<float>(a - b));
  }
  const Tensor y = Tensor::empty<float>({special.size(), special.size()});
  kernel("differences", body, options)(tensor_of(DType::f32, {special.size()}, special), y);
  check_with_signs(y, expected);
}

TEST_CASE("Loads of every second element combine with each other and with dense ones") {
  EVERYWHERE(options);
  const std::int64_t count = GENERATE(2, 8, 31, 64, 203);
  const auto body = [count](In<float> x, Out<float> y) {
    const Tile even = load(x(slice(0, count, 2)));
    const Tile odd = load(x(slice(1, count, 2)));
    const Tile mixed = where(even < odd, even * 3, odd - even);
    store(y(all), mixed + load(x(slice(0, count))) + iota<float>({1, count}, 1));
  };
  const Tensor x = random_integers(DType::f32, {2 * count}, 1, -99, 99);
  const std::vector<double> v = values_of(x);
  std::vector<double> expected;
  for (std::int64_t i = 0; i < count; ++i) {
    const double even = v[2 * i];
    const double odd = v[(2 * i) + 1];
    expected.push_back((even < odd ? even * 3 : odd - even) + v[i] + static_cast<double>(i));
  }
  const Tensor y = Tensor::empty<float>({count});
  kernel("pairs", body, options)(x, y);
  CHECK(difference(y, expected) == "");
}

TEST_CASE("Powers of x - max(x) keep their accuracy down through the subnormals") {
  EVERYWHERE(options);
  const auto shifted = kernel(
      "shifted",
      [](In<float> x, Out<float> of_e, Out<float> of_two) {
        const Tile t = load(x(all, all));
        store(of_e(all, all), exp(t - max(t, 1)));
        store(of_two(all, all), exp2(t - max(t, 1)));
      },
      options);
  std::vector<double> x = {-INFINITY, -1e30, 0};
  for (int i = 0; i < 12000; ++i) x.push_back(static_cast<float>(i * -0.0153));
  const std::array y = {Tensor::empty<float>({1, x.size()}), Tensor::empty<float>({1, x.size()})};
  shifted(tensor_of(DType::f32, {1, x.size()}, x), y[0], y[1]);
  std::vector<double> expected(x.size());
  std::ranges::transform(x, expected.begin(), [](double value) { return std::exp(value); });
  CHECK(difference(y[0], expected, {0x1p-149, 0x1p-22}) == "");
  std::ranges::transform(x, expected.begin(), [](double value) { return std::exp2(value); });
  CHECK(difference(y[1], expected, {0x1p-149, 0x1p-22}) == "");
}

}  // namespace tilewright::test
