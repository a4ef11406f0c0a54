// What is fused and how it is tiled.
#include <cmath>

#include "tests/jit/codegen/samples.hpp"
#include "tests/support/everywhere.hpp"
#include "tests/support/golden.hpp"

namespace tilewright::test {
namespace {

const Options one_thread = {.threads = 1};

std::string loops_of(const AnyKernel& kernel, const std::vector<Argument>& arguments) {
  return without_positions(on_cpu(kernel, with_avx2).compile_for(arguments).dump(Stage::loops));
}

Tensor matrix(std::int64_t rows, std::int64_t columns) {
  return Tensor::empty<float>({rows, columns});
}

}  // namespace

TEST_CASE("Loops match their golden files") {
  check_golden("softmax", loops_of(plain_softmax(one_thread), {matrix(300, 77), matrix(300, 77)}));
  check_golden("matmul", loops_of(plain_matmul(one_thread),
                                  {matrix(1000, 2000), matrix(2000, 500), matrix(1000, 500)}));
}

TEST_CASE("The author's tile sizes do not reach a plain matmul's loops") {
  const std::vector<Argument> arguments = {matrix(500, 700), matrix(700, 900), matrix(500, 900)};
  CHECK(loops_of(plain_matmul(one_thread, {32, 48, 100}), arguments) ==
        loops_of(plain_matmul(one_thread), arguments));
}

TEST_CASE("A body that depends on its tile size keeps it") {
  const auto centre =
      kernel("centre",
             [](In<float> x, Out<float> y) {
               parallel_for(tiles(x.shape(0), 100), [&](Slice rows) {
                 const Tile t = load(x(rows, all));
                 store(y(rows, all), t - partition_max(t) + iota<float>({rows, 1}, 0));
               });
             },
             {.threads = 2});
  std::vector<double> counting(150);
  std::vector<double> expected(150);
  for (int i = 0; i < 150; ++i) {
    counting[i] = i;
    expected[i] = i - (i < 100 ? 99 : 149) + (i % 100);
  }
  const Tensor y = matrix(150, 1);
  centre(tensor_of(DType::f32, {150, 1}, counting), y);
  CHECK(difference(y, expected) == "");
}

TEST_CASE("Rounding does not depend on the thread count") {
  const Tensor a = random_tensor(DType::f32, {GENERATE(1, 70), 1500}, 1);
  const Tensor b = random_tensor(DType::f32, {1500, 333}, 2);
  const auto result = [&](int threads) {
    const Tensor c = matrix(a.shape(0), 333);
    const Tensor y = matrix(a.shape(0), 333);
    plain_matmul({.threads = threads}).call({a, b, c});
    plain_softmax({.threads = threads}).call({c, y});
    return y;
  };
  CHECK(difference(result(2), result(1)) == "");
}

TEST_CASE("Dividing a row is right for divisors whose reciprocal is out of range") {
  EVERYWHERE(options);
  const auto divide = kernel(
      "divide",
      [](In<float> x, In<float> d, Out<float> y) {
        store(y(all, all), load(x(all, all)) / load(d(all, all)));
      },
      options);
  const std::vector<double> divisors = {0x1p-149, 0x1.8p-130, 0x1.fp127, -0x1p110, 0, INFINITY, 3};
  const std::vector<double> dividends = {0, 0x1p-149, 0x1.4p-127, 1, -7, 0x1.8p126, INFINITY, NAN};
  std::vector<double> x;
  std::vector<double> expected;
  for (const double divisor : divisors) {
    for (int i = 0; i < 40; ++i) {
      x.push_back(dividends[i % dividends.size()]);
      expected.push_back(static_cast<float>(x.back()) / static_cast<float>(divisor));
    }
  }
  const Tensor y = matrix(7, 40);
  divide(tensor_of(DType::f32, {7, 40}, x), tensor_of(DType::f32, {7, 1}, divisors), y);
  CHECK(difference(y, expected) == "");
}

}  // namespace tilewright::test
