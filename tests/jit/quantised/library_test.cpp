// The library's products, against plain loops over the dequantised weights. Those are checked
// against the gguf package in tests/jit/library.
#include <cmath>

#include <tilewright/quantised.hpp>

#include "tests/jit/quantised/machines.hpp"
#include "tests/support/throws.hpp"

namespace tilewright::test {
namespace {

using kernels::BlockFormat;

Tensor dequantised(const BlockFormat& format, const Tensor& stored) {
  const Tensor y =
      Tensor::zeros<float>({stored.shape(0), stored.shape(1) / format.bytes * format.weights});
  kernels::dequantise(format, interpreted())(stored, y);
  return y;
}

/// Random blocks, and some whose bytes are all alike, but none with a huge or infinite scale.
Tensor tame_blocks(const BlockFormat& format, std::int64_t rows, std::int64_t blocks) {
  const Tensor pool = random_integers(DType::u8, {16 * rows * blocks, format.bytes}, 5, 0, 255);
  for (int row = 0; const int byte : {0, 0x7f, 0x80, 0xff}) {
    // The scales of every format are among the first four bytes or the last two.
    const Tensor middle = pool.slice(0, row++, rows * blocks, 16).slice(1, 4, format.bytes - 6);
    middle.copy_from(random_integers(DType::u8, middle.shape(), 0, byte, byte));
  }
  const std::vector<double> values = values_of(dequantised(format, pool));
  const Tensor chosen = Tensor::empty<std::uint8_t>({rows * blocks, format.bytes});
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < pool.shape(0) && count < chosen.shape(0); ++i) {
    const auto first = values.begin() + (i * format.weights);
    if (std::all_of(first, first + format.weights, [](double x) { return std::abs(x) < 100; }))
      chosen.select(0, count++).copy_from(pool.select(0, i));
  }
  REQUIRE(count == chosen.shape(0));
  return chosen.reshape({rows, -1});
}

/// Whole numbers with 127 in each block, which quantise exactly.
Tensor exact_activations(std::int64_t tokens, std::int64_t depth) {
  const Tensor x = random_integers(DType::f32, {tokens, depth}, 6, -127, 127);
  const Tensor firsts = x.slice(1, 0, depth / 32, 32);
  firsts.copy_from(random_integers(DType::f32, firsts.shape(), 0, 127, 127));
  return x;
}

TEST_CASE("Each format's product agrees with plain loops, packed or not, at ragged sizes") {
  const BlockFormat format = GENERATE(from_range(kernels::block_formats()));
  constexpr std::int64_t rows = 37;
  const std::int64_t blocks = format.weights == 32 ? 5 : 2;
  const Tensor stored = tame_blocks(format, rows, blocks);
  const Tensor packed = pack(stored, format.packing(false));
  const Tensor weights = dequantised(format, stored).permute({1, 0});
  // A float's rounding, for each block, of terms no larger than 127 * 100.
  const double rounding = 6e-8 * 127 * 100 * static_cast<double>(weights.shape(0));
  // Each way takes its turn at each case, as the formats go by.
  const std::vector<Named> ways = every_way(kernels::quantised_matmul(format));
  const std::vector<std::pair<int, Tensor>> cases = {
      {1, packed}, {1, stored}, {3, packed}, {14, packed}, {14, stored}};
  const auto turn = static_cast<std::size_t>(format.bytes + std::ssize(format.name));
  for (std::size_t i = 0; i < ways.size(); ++i) {
    for (const std::size_t step : {0, 2}) {
      const auto& [tokens, right] = cases[(turn + i + step) % cases.size()];
      INFO(format.name << ", " << ways[i].first << ", " << tokens << " tokens"
                       << (right.is_packed() ? ", packed" : ""));
      const Tensor x = exact_activations(tokens, weights.shape(0));
      const Tensor y = Tensor::zeros<float>({tokens, rows});
      ways[i].second.call({x, right, y});
      CHECK(difference(y, product_of(x, weights), {rounding}) == "");
    }
  }
}

TEST_CASE("Quantising rounds each block to 127ths of its largest element") {
  EVERYWHERE(options);
  std::vector<double> x = values_of(random_tensor(DType::f32, {11, 96}, 1, -5, 5));
  std::fill_n(x.begin() + 32, 32, 0);
  const Tensor values = Tensor::zeros<std::int8_t>({11, 96});
  const Tensor scales = Tensor::zeros<float>({11, 3});
  kernels::quantise(options)(tensor_of(DType::f32, {11, 96}, x), values, scales);
  std::vector<double> steps;
  for (auto block = x.begin(); block != x.end(); block += 32) {
    const auto [least, most] = std::minmax_element(block, block + 32);
    const double step = steps.emplace_back(std::max(-*least, *most) / 127);
    std::for_each(block, block + 32, [&](double& one) { one = step == 0 ? 0 : one / step; });
  }
  CHECK(difference(scales, steps, {0, 1e-7}) == "");
  CHECK(difference(values, x, {0.5001}) == "");
}

TEST_CASE("Arguments that do not suit a format are refused") {
  const auto error_of = [](const IntList& x, const IntList& weights, const IntList& y) {
    try {
      kernels::quantised_matmul(kernels::block_format("Q4_0"))(
          Tensor::zeros<float>(x), Tensor::zeros<std::uint8_t>(weights), Tensor::zeros<float>(y));
    } catch (const Error& error) {
      return error.code();
    }
    return std::string("none");
  };
  CHECK(error_of({0, 64}, {3, 36}, {0, 3}) == "none");
  CHECK(error_of({2, 64}, {0, 36}, {2, 0}) == "none");
  CHECK(error_of({2, 64}, {3, 35}, {2, 3}) == "shape-mismatch");
  CHECK(error_of({2, 32}, {3, 36}, {2, 3}) == "shape-mismatch");
  CHECK(error_of({2, 64}, {3, 36}, {3, 2}) == "shape-mismatch");
  CHECK(error_of({64}, {3, 36}, {3}) == "rank-mismatch");
  check_throws([] { kernels::block_format("Q3_K"); }, "bad-argument", __LINE__, {"Q3_K", "Q4_0"});
}

}  // namespace
}  // namespace tilewright::test
