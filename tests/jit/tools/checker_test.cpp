// Right answers pass and wrong ones fail, whatever the size of the values.
#include "jit/tools/tune/checker.hpp"

#include <cmath>
#include <cstdint>
#include <vector>

#include <tilewright/tilewright.hpp>

#include "tests/support/catch.hpp"
#include "tests/support/tensors.hpp"

namespace tw = tilewright;
using tw::DType;
using tw::detail::Checker;
using tw::test::random_tensor;
using tw::test::tensor_of;
using tw::test::values_of;

namespace {

/// The product, with each sum in order and in T.
template <class T>
std::vector<double> product(const tw::Tensor& a, const tw::Tensor& b) {
  const std::vector<double> left = values_of(a);
  const std::vector<double> right = values_of(b);
  const std::int64_t depth = a.shape(1);
  const std::int64_t columns = b.shape(1);
  std::vector<double> sums;
  for (std::int64_t at = 0; at < a.shape(0) * columns; ++at) {
    T sum = 0;
    for (std::int64_t k = 0; k < depth; ++k) {
      sum +=
          static_cast<T>(left[(at / columns * depth) + k] * right[(k * columns) + (at % columns)]);
    }
    sums.push_back(sum);
  }
  return sums;
}

/// Judges floats in the place of `compute(inputs)`, which has this shape.
template <class Compute>
auto judge(const std::vector<tw::Tensor>& inputs, const tw::IntList& shape,
           const Compute& compute) {
  const auto reference = [=](const tw::Request& request) {
    return std::vector{tensor_of(DType::f64, shape, compute(request.inputs))};
  };
  return [shape, checker = Checker({.name = "any", .reference = reference}, {inputs, {}, {}})](
             const std::vector<double>& answer) mutable {
    return !checker.mismatch({tensor_of(DType::f32, shape, answer)});
  };
}

auto judge_product(const tw::Tensor& a, const tw::Tensor& b) {
  return judge({a, b}, {a.shape(0), b.shape(1)},
               [](const std::vector<tw::Tensor>& in) { return product<double>(in[0], in[1]); });
}

}  // namespace

TEST_CASE("a product is judged at its own scale") {
  const double scale = GENERATE(1e-15, 1e-4, 1.0, 10.0, 1e4, 1e15);
  INFO(scale);
  const tw::Tensor a = random_tensor(DType::f32, {16, 768}, 1, -scale, scale);
  const tw::Tensor b = random_tensor(DType::f32, {768, 48}, 2, -scale, scale);
  auto passes = judge_product(a, b);
  const std::vector<double> right = product<float>(a, b);
  CHECK(passes(right));
  CHECK_FALSE(passes(std::vector<double>(right.size())));
  CHECK_FALSE(passes(product<float>(a.slice(1, 0, 767), b.slice(0, 0, 767))));
  CHECK_FALSE(passes(product<float>(a.cast<tw::bf16>(), b)));
  std::vector<double> one_off = right;
  one_off[100] += 0.02 * scale * scale;  // A tenth of one term.
  CHECK_FALSE(passes(one_off));
}

TEST_CASE("a sum that cancels altogether keeps the rounding of its terms") {
  std::vector<double> terms = values_of(random_tensor(DType::f32, {500}, 1, 0, 1e6));
  for (int i = 0; i < 500; ++i) terms.push_back(-terms[i]);
  const tw::Tensor a = tensor_of(DType::f32, {1, 1000}, terms);
  const tw::Tensor ones = tensor_of(DType::f32, {1000, 1}, std::vector<double>(1000, 1));
  const std::vector<double> rounded = product<float>(a, ones);
  REQUIRE(std::abs(rounded[0]) > 1);
  auto passes = judge_product(a, ones);
  CHECK(passes(rounded));
  CHECK_FALSE(passes({1e4}));
}

TEST_CASE("huge elements hide no error in the others") {
  std::vector<double> values(64, -1e9);
  for (int i = 0; i < 20; ++i) values[i] = 1 + i;
  auto passes = judge({tensor_of(DType::f32, {64}, values)}, {64},
                      [](const std::vector<tw::Tensor>& in) { return values_of(in[0]); });
  CHECK(passes(values));
  values[3] += 0.01;
  CHECK_FALSE(passes(values));
}

TEST_CASE("a jump in the reference excuses nothing") {
  auto passes =
      judge({tensor_of(DType::f32, {1}, {7})}, {1}, [](const std::vector<tw::Tensor>& in) {
        return std::vector{std::floor(values_of(in[0])[0])};
      });
  CHECK(passes({7}));
  CHECK_FALSE(passes({6}));
}

TEST_CASE("an answer may overflow only where its type must") {
  auto passes =
      judge({tensor_of(DType::f32, {2}, {1e10, 1e30})}, {2}, [](const std::vector<tw::Tensor>& in) {
        std::vector<double> squares = values_of(in[0]);
        for (double& value : squares) value *= value;
        return squares;
      });
  CHECK(passes({1e20, INFINITY}));
  CHECK_FALSE(passes({INFINITY, INFINITY}));
  CHECK_FALSE(passes({1e20, 3e38}));
}

TEST_CASE("tuning tells rounding from a wrong result at any scale") {
  const double scale = GENERATE(1e-12, 1.0, 1e12);
  const tw::Tensor x = random_tensor(DType::f32, {8, 500}, 1, -scale, scale);
  const tw::Tensor y = tw::Tensor::empty<float>({8, 500});
  const auto make = [&](const tw::Settings& settings) {
    // Only rounding is left of a shift that is added and taken away.
    const auto body = [shift = settings.real("shift") * scale, gain = settings.real("gain")](
                          tw::In<float> in, tw::Out<float> out) {
      tw::store(out(tw::all), ((tw::load(in(tw::all)) + shift) - shift) * gain);
    };
    return tw::Call(tw::kernel("shift", body), {x, y});
  };
  const tw::TuneResult result = tw::autotune({{"shift", 0, {0, 100}}, {"gain", 1, {1, 1.001}}},
                                             make, {.max_seconds = 0.001, .progress = nullptr});
  for (const tw::Trial& trial : result.trials) {
    INFO(to_string(trial));
    CHECK((trial.verdict == tw::Verdict::timed) == (trial.settings.real("gain") == 1));
  }
}
