// Each transcendental's error against the C library in a wider type.
#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>

#include "tests/jit/math/errors.hpp"
#include "tests/jit/math/mapping.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/tensors.hpp"

namespace tilewright::test {
namespace {

/// What the error is counted in last places of.
enum class Unit : std::uint8_t { result, argument };

struct Function {
  std::string name;
  Fn fn;
  double (*wide)(double);
  long double (*widest)(long double);
  double bound;
  Unit unit = Unit::result;
  double smallest_unit = 0;  ///< A smaller result has the last place of this.

  template <class Reference>
  Function(std::string title, Fn code, Reference reference, double ulps,
           Unit counted = Unit::result, double smallest = 0)
      : name(std::move(title)),
        fn(code),
        wide(reference),
        widest(reference),
        bound(ulps),
        unit(counted),
        smallest_unit(smallest) {}
};

constexpr auto logistic = [](auto x) {
  return x < 0 ? std::exp(x) / (1 + std::exp(x)) : 1 / (1 + std::exp(-x));
};

/// x * gate, with its limit where x is -infinity.
template <class T>
T gated(T x, T gate) {
  return gate == 0 ? -T{0} : x * gate;
}

template <class T>
T gelu_by_tanh(T x) {
  const T u = std::sqrt(2 / std::numbers::pi_v<T>) * (x + (T{44715} / 1000000 * x * x * x));
  return gated(x, logistic(2 * u));
}

std::vector<Function> functions() {
  return {
      {"exp", Fn::exp, [](auto x) { return std::exp(x); }, 2.5},
      {"exp2", Fn::exp2, [](auto x) { return std::exp2(x); }, 2.5},
      {"log", Fn::log, [](auto x) { return std::log(x); }, 1.5},
      {"tanh", Fn::tanh, [](auto x) { return std::tanh(x); }, 3.5},
      {"erf", Fn::erf, [](auto x) { return std::erf(x); }, 3.5},
      {"sin", Fn::sin, [](auto x) { return std::sin(x); }, 2.5},
      {"cos", Fn::cos, [](auto x) { return std::cos(x); }, 2.5},
      {"atan", Fn::atan, [](auto x) { return std::atan(x); }, 2.5},
      {"expm1", Fn::expm1, [](auto x) { return std::expm1(x); }, 2.5},
      {"log2", Fn::log2, [](auto x) { return std::log2(x); }, 3},
      {"log10", Fn::log10, [](auto x) { return std::log10(x); }, 3},
      {"log1p", Fn::log1p, [](auto x) { return std::log1p(x); }, 2},
      {"tan", Fn::tan, [](auto x) { return std::tan(x); }, 4},
      {"asin", Fn::asin, [](auto x) { return std::asin(x); }, 2.5},
      {"acos", Fn::acos, [](auto x) { return std::acos(x); }, 2},
      {"sinh", Fn::sinh, [](auto x) { return std::sinh(x); }, 2.5},
      {"cosh", Fn::cosh, [](auto x) { return std::cosh(x); }, 2.5},
      {"cbrt", Fn::cbrt, [](auto x) { return std::cbrt(x); }, 1.5},
      {"erfc", Fn::erfc, [](auto x) { return std::erfc(x); }, 2.5},
      {"rsqrt", Fn::rsqrt, [](auto x) { return 1 / std::sqrt(x); }, 1.5},
      {"sigmoid", Fn::sigmoid, logistic, 4},
      {"softplus", Fn::softplus,
       [](auto x) { return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x))); }, 4},
      {"silu", Fn::silu, [](auto x) { return gated(x, logistic(x)); }, 5, Unit::result, 0x1p-119},
      {"gelu", Fn::gelu,
       [](auto x) { return gated(x, std::erfc(-x / std::sqrt(decltype(x){2})) / 2); }, 5,
       Unit::argument},
      {"gelu_tanh", Fn::gelu_tanh, [](auto x) { return gelu_by_tanh(x); }, 3, Unit::argument}};
}

/// Every `stride`th bit pattern, in batches, after the values where formulas change or overflow.
std::vector<float> batch(std::uint64_t number, std::uint64_t stride) {
  constexpr std::uint64_t size = 1 << 20;
  std::vector<float> x;
  if (number == 0) {
    x = awkward_values(DType::f32).to_vector<float>();
    for (int i = -4144; i <= 4144; ++i) x.push_back(static_cast<float>(i) * 0x1.01p-5F);
    // The edges of exp's range, and the f32 that is nearest to a multiple of pi / 2.
    x.insert(x.end(), {88.72283F, 88.72284F, -87.33655F, -103.97208F, -149, -150, 0x1.f37c8ap95F,
                       std::numbers::pi_v<float>, std::numeric_limits<float>::max()});
  }
  const std::uint64_t end = std::min((number + 1) * size * stride, std::uint64_t{1} << 32);
  for (std::uint64_t bits = number * size * stride; bits < end; bits += stride) {
    x.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  }
  return x;
}

void measure(const Function& f, std::vector<float> x, std::span<const Place> all,
             std::map<std::string, Worst>& worst) {
  std::vector<double> right(x.size());
  std::transform(x.begin(), x.end(), right.begin(), f.wide);
  for (const Place& place : all) {
    const std::vector<float> y = place.run({borrow(x)})[0].to_vector<float>();
    Worst& seen = worst[place.name];
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double unit =
          f.unit == Unit::result ? std::max(std::abs(right[i]), f.smallest_unit) : x[i];
      seen.see(ulps(y[i], right[i], unit), x[i]);
    }
  }
}

TEST_CASE("f32 functions keep to their bounds") {
  const Function f = GENERATE(from_range(functions()));
  const std::vector<Place> all = places(DType::f32, 1, {applying(f.fn, DType::f32, DType::f32)});
  std::map<std::string, Worst> worst;
  for (std::uint64_t number = 0;; ++number) {
    const std::vector<float> x = batch(number, sweep_stride());
    if (x.empty()) break;
    measure(f, x, std::span(all).subspan(is_sweep() ? 1 : 0), worst);
  }
  check_bound(f.name, worst, f.bound);
}

TEST_CASE("the shorter exp for operands that are never positive keeps to exp's bound") {
  const Function f("exp", Fn::exp, [](auto x) { return std::exp(-std::abs(x)); }, 2.5);
  const auto formula = [](const Operands& x) {
    detail::lang::Operand y = x[0];
    for (const Fn fn : {Fn::abs, Fn::neg, Fn::exp})
      y = applying(fn, DType::f32, DType::f32).formula({y});
    return y;
  };
  std::map<std::string, Worst> worst;
  measure(f, batch(0, usual_stride), places(DType::f32, 1, {{DType::f32, formula}}), worst);
  for (const auto& [place, seen] : worst) {
    INFO(place << ", at " << seen.argument);
    CHECK(seen.error <= f.bound);
  }
}

std::vector<double> wide_batch(std::uint64_t number) {
  std::vector<double> x = values_of(awkward_values(DType::f64));
  // The edges of ranges, and the f64s that are nearest to a multiple of pi / 2.
  x.insert(x.end(), {709.78, 709.79, 710.47, -710.48, -745.1, 1023.999, -1074, 26.6, 27.2, 5.92,
                     0x1p-1074, std::numeric_limits<double>::max(), 0x1.6ac5b262ca1ffp849,
                     0x1.6c6cbc45dc8dep5, 0x1.b951f1572eba5p23});
  // Out to where exponentials overflow and vanish, at every magnitude, and beside 1.
  for (const double value : values_of(random_tensor(DType::f64, {1000}, number + 1))) {
    const double other = std::fmod(value * 1e4, 1) + (value * 1e-5);
    x.insert(x.end(), {value * 750, value * 40, value * 4, value, 1 + (value / 2),
                       std::ldexp(other, static_cast<int>(value * value * 2098) - 1074),
                       std::ldexp(other, static_cast<int>(value * 60)),
                       std::round(std::ldexp(other, static_cast<int>(value * value * 50))) *
                           (std::numbers::pi / 2)});
  }
  return x;
}

TEST_CASE("f64 functions keep to the same bounds") {
  const Function f = GENERATE(from_range(functions()));
  const std::vector<Place> all = places(DType::f64, 1, {applying(f.fn, DType::f64, DType::f64)});
  std::map<std::string, Worst> worst;
  for (std::uint64_t number = 0; number < sweep_rounds(); ++number) {
    std::vector<double> x = wide_batch(number);
    std::vector<long double> right(x.size());
    std::transform(x.begin(), x.end(), right.begin(), f.widest);
    for (const Place& place : std::span(all).subspan(is_sweep() ? 1 : 0)) {
      const std::vector<double> y = values_of(place.run({borrow(x)})[0]);
      Worst& seen = worst[place.name];
      for (std::size_t i = 0; i < x.size(); ++i)
        seen.see(
            ulps<double, long double>(y[i], right[i], f.unit == Unit::result ? right[i] : x[i]),
            x[i]);
    }
  }
  check_bound("f64 " + f.name, worst, f.bound);
}

TEST_CASE("a result depends neither on its neighbours nor on where it lies in a ragged tile") {
  const DType type = GENERATE(DType::f32, DType::f64);
  const Fn fn = GENERATE(Fn::log, Fn::log1p, Fn::tan, Fn::cbrt, Fn::erf);
  // Only the second has operands that take the code for rare ones.
  const std::vector<double> plain = values_of(random_tensor(type, {77}, 1, 0.1, 9));
  std::vector<double> mixed;
  for (const double value : plain) mixed.insert(mixed.end(), {value, 1e38, -0.0});
  for (const Place& place : places(type, 1, {applying(fn, type, type)})) {
    const auto alone = values_of(place.run({tensor_of(type, {plain.size()}, plain)})[0]);
    const auto among = values_of(place.run({tensor_of(type, {mixed.size()}, mixed)})[0]);
    std::vector<double> picked;
    for (std::size_t i = 0; i < among.size(); i += 3) picked.push_back(among[i]);
    INFO(place.name << ", function " << static_cast<int>(fn));
    CHECK(picked == alone);
  }
}

TEST_CASE("logarithms of whole powers and roots of cubes are exact") {
  const DType type = GENERATE(DType::f32, DType::f64);
  const Fn fn = GENERATE(Fn::log2, Fn::log10, Fn::cbrt);
  const int last = fn == Fn::log10 ? (type == DType::f32 ? 10 : 22) : 127;
  std::vector<double> x;
  std::vector<double> y;
  for (int i = fn == Fn::log10 ? 0 : -149; i <= last; ++i) {
    x.push_back(fn == Fn::cbrt ? i * i * i : std::pow(fn == Fn::log2 ? 2 : 10, i));
    y.push_back(i);
  }
  for (const Place& place : places(type, 1, {applying(fn, type, type)})) {
    INFO(place.name << ", " << name_of(type) << ", function " << static_cast<int>(fn));
    CHECK(difference(place.run({tensor_of(type, {x.size()}, x)})[0], y) == "");
  }
}

TEST_CASE("values that users rely on are exact") {
  using Points = std::vector<double>;
  const auto [fn, x, y] = GENERATE(table<Fn, Points, Points>(
      {{Fn::exp, {0, -1e9, -infinity}, {1, 0, 0}},
       {Fn::exp2, {0, 10, 127, -126, -149}, {1, 1024, 0x1p127, 0x1p-126, 0x1p-149}},
       {Fn::tanh, {10, 50, -50, 1e-40}, {1, 1, -1, 1e-40}},
       {Fn::erf, {4, -1e30}, {1, -1}},
       {Fn::cos, {0}, {1}},
       {Fn::cosh, {0}, {1}},
       {Fn::acos, {1}, {0}},
       {Fn::expm1, {-1e9, 1e-40}, {-1, 1e-40}},
       {Fn::erfc, {0, -5, 11}, {1, 2, 0}},
       {Fn::sigmoid, {0, 20, -200}, {0.5, 1, 0}},
       {Fn::gelu, {10, 3e38, -20, -3e38}, {10, 3e38, 0, 0}},
       {Fn::gelu_tanh, {10, 3e38, -20, -3e38}, {10, 3e38, 0, 0}}}));
  for (const Place& place : places(DType::f32, 1, {applying(fn, DType::f32, DType::f32)})) {
    INFO(place.name << ", function " << static_cast<int>(fn));
    const Tensor actual = place.run({tensor_of(DType::f32, {x.size()}, x)})[0];
    CHECK(difference(actual, tensor_of(DType::f32, {y.size()}, y)) == "");
  }
}

}  // namespace
}  // namespace tilewright::test
