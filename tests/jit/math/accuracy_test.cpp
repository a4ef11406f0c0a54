// Each transcendental's error against the C library in a wider type.
//
// TILEWRIGHT_SWEEP=N tries every Nth f32 in place of a few, and prints the errors that it finds.
#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <map>
#include <numbers>
#include <sstream>

#include "tests/jit/math/mapping.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/tensors.hpp"

namespace tilewright::test {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::uint64_t usual_stride = 200003;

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

/// In last places of `unit`. A NaN, infinity or zero must be one, of the right sign.
template <class T, class Wide>
double ulps(T actual, Wide right, Wide unit) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(right) || std::isnan(actual))
    return std::isnan(right) == std::isnan(actual) ? 0 : infinity;
  if (std::signbit(right) != std::signbit(actual)) return infinity;
  const auto rounded = static_cast<T>(right);
  if (std::isinf(rounded) || right == 0) return actual == rounded ? 0 : infinity;
  const int exponent = std::max(std::ilogb(unit), Limits::min_exponent - 1);
  return static_cast<double>(std::ldexp(std::abs(actual - right), Limits::digits - 1 - exponent));
}

struct Worst {
  double error = 0;
  double argument = 0;

  void see(double seen, double at) {
    if (seen > error) *this = {seen, at};
  }
};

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
  const char* asked = std::getenv("TILEWRIGHT_SWEEP");
  const std::uint64_t stride = asked != nullptr ? std::stoull(asked) : usual_stride;
  REQUIRE(stride > 0);
  const std::vector<Place> all = places(DType::f32, 1, {applying(f.fn, DType::f32, DType::f32)});
  std::map<std::string, Worst> worst;
  for (std::uint64_t number = 0;; ++number) {
    const std::vector<float> x = batch(number, stride);
    if (x.empty()) break;
    measure(f, x, std::span(all).subspan(asked != nullptr ? 1 : 0), worst);
  }
  for (const auto& [place, seen] : worst) {
    const std::string line =
        fmt::format("{} ({}): {:.2f} ulp at {}", f.name, place, seen.error, seen.argument);
    if (asked != nullptr) fmt::print("{}\n", line);
    INFO(line);
    CHECK(seen.error <= f.bound);
  }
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

TEST_CASE("f64 functions are within 4 ulp") {
  const Function f = GENERATE(from_range(functions()));
  std::vector<double> x = values_of(random_tensor(DType::f64, {2000}, 1, -40, 40));
  for (const double value : values_of(awkward_values(DType::f64))) x.push_back(value);
  // Out to where exponentials overflow and vanish, at every magnitude, and beside 1.
  for (const double value : values_of(random_tensor(DType::f64, {1000}, 2))) {
    const auto exponent = static_cast<int>(value * 1074);
    x.insert(x.end(),
             {value * 750, std::ldexp(1 + std::abs(value), exponent), 1 + (value / 2), value});
  }
  for (const Place& place : places(DType::f64, 1, {applying(f.fn, DType::f64, DType::f64)})) {
    const std::vector<double> y = values_of(place.run({borrow(x)})[0]);
    Worst worst;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const long double right = f.widest(x[i]);
      worst.see(ulps<double, long double>(y[i], right, f.unit == Unit::result ? right : x[i]),
                x[i]);
    }
    INFO(f.name << ", " << place.name << ", at " << worst.argument);
    CHECK(worst.error <= 4);
  }
}

TEST_CASE("pow is within 0.6 ulp, with C's special cases") {
  std::vector<Tensor> inputs = every_pair(awkward_values(DType::f32));
  SECTION("awkward pairs") {}
  SECTION("the whole range") {
    inputs = {random_tensor(DType::f32, {20000}, 1, 0.5, 2),
              random_tensor(DType::f32, {20000}, 2, -160, 160)};
  }
  const std::vector<double> x = values_of(inputs[0]);
  const std::vector<double> y = values_of(inputs[1]);
  for (const Place& place : places(DType::f32, 2, {applying(Fn::pow, DType::f32, DType::f32)})) {
    const std::vector<float> z = place.run(inputs)[0].to_vector<float>();
    Worst worst;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double right = std::pow(x[i], y[i]);
      worst.see(ulps(z[i], right, right), static_cast<double>(i));
    }
    const auto at = static_cast<std::size_t>(worst.argument);
    INFO(place.name << ", " << x[at] << " to the power " << y[at]);
    CHECK(worst.error <= 0.6);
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
       {Fn::sigmoid, {0, 20, -200}, {0.5, 1, 0}},
       {Fn::gelu, {10, 3e38, -20, -3e38}, {10, 3e38, 0, 0}},
       {Fn::gelu_tanh, {10, 3e38, -20, -3e38}, {10, 3e38, 0, 0}}}));
  for (const Place& place : places(DType::f32, 1, {applying(fn, DType::f32, DType::f32)})) {
    INFO(place.name << ", function " << static_cast<int>(fn));
    const Tensor actual = place.run({tensor_of(DType::f32, {x.size()}, x)})[0];
    CHECK(difference(actual, tensor_of(DType::f32, {y.size()}, y)) == "");
  }
}

/// Counts the calls of C functions, which unlike the runtime's and the kernel's own have no "_".
int calls_library(const std::string& assembly) {
  std::istringstream words(assembly);
  int count = 0;
  for (std::string word; words >> word;) {
    const bool call = word.starts_with("call") || word == "bl";
    if (call && words >> word && word.find_first_of("_.") == std::string::npos) ++count;
  }
  return count;
}

TEST_CASE("no f32 function calls a library, on any instruction set") {
  const auto [isa, instruction] = GENERATE(table<Isa, std::string>({{Isa::baseline, "div"},
                                                                    {Isa::avx2, "vpsrlvd"},
                                                                    {Isa::avx512, "vscalefps"},
                                                                    {Isa::neon, "fmla"}}));
  const auto calls = [isa = isa](DType type, const std::vector<Fn>& fns,
                                 const std::string& wanted) {
    std::vector<Output> outputs;
    std::vector<Argument> arguments(2, Tensor::zeros(type, {100}));
    for (const Fn fn : fns) {
      outputs.push_back(applying(fn, type, type));
      arguments.emplace_back(Tensor::zeros(type, {100}));
    }
    const std::string assembly = mapping(type, 2, outputs, {.isa = isa, .engine = Engine::jit})
                                     .compile_for(arguments)
                                     .dump(Stage::assembly);
    CHECK(assembly.find(wanted) != std::string::npos);
    return calls_library(assembly);
  };
  std::vector<Fn> all{Fn::pow, Fn::floor, Fn::ceil, Fn::trunc, Fn::round, Fn::max, Fn::min};
  for (const Function& f : functions()) all.push_back(f.fn);
  INFO(name_of(isa));
  CHECK(calls(DType::f32, all, instruction) == 0);
  CHECK(calls(DType::f64, {Fn::atan}, "atan") > 0);
}

}  // namespace
}  // namespace tilewright::test
