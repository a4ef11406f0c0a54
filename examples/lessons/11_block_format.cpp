// Lesson 11: a format of quantised weights that the library lacks, in a few lines of kernel code.
#include <array>
#include <bit>

#include <tilewright/quantised.hpp>

#include "lesson.hpp"

namespace kernels = tw::kernels;

// GGUF's Q4_1. A block of 20 bytes has an f16 scale, an f16 offset, and 32 nibbles: the low ones of
// its 16 bytes, then the high ones. Each weight is nibble * scale + offset.
static kernels::Decoded decode(const tw::Tile<std::uint8_t>& block) {
  tw::Tile nibbles = kernels::fields_of(kernels::bytes_at(block, 4, 16), 4, 16);
  return {.values = tw::cast<std::int8_t>(nibbles),
          .scales = kernels::half_at(block, 0),
          .minima = -kernels::half_at(block, 2)};
}
const kernels::BlockFormat q4_1 = {.name = "Q4_1", .weights = 32, .bytes = 20, .decode = decode};

constexpr std::int64_t rows = 1024, depth = 1024;
constexpr float scale = 0.125F, offset = -1;

/// Random blocks that start with `scale` and `offset`.
static std::vector<std::uint8_t> blocks_of(const kernels::BlockFormat& format) {
  const auto head =
      std::bit_cast<std::array<std::uint8_t, 4>>(std::array{tw::f16(scale), tw::f16(offset)});
  std::vector<std::uint8_t> bytes;
  for (const float noise : lesson::random_values(rows * depth / format.weights * format.bytes)) {
    const std::size_t place = bytes.size() % format.bytes;
    bytes.push_back(place < head.size() ? head.at(place)
                                        : static_cast<std::uint8_t>((noise + 1) * 128));
  }
  return bytes;
}

static tw::Call product_with(const kernels::BlockFormat& format,
                             const std::vector<std::uint8_t>& bytes, const tw::Tensor& x) {
  const tw::Tensor weights =
      tw::pack(tw::borrow(bytes).reshape({rows, -1}), format.packing(/*keep_unpacked=*/false));
  return {kernels::quantised_matmul(format), {x, weights, tw::Tensor::empty<float>({1, rows})}};
}

int main() {
  return lesson::run([] {
    // Whole numbers that reach 127 in every block lose nothing by being quantised.
    std::vector<float> x = lesson::random_values(depth, 1);
    for (std::int64_t k = 0; k < depth; ++k) x[k] = k % 32 == 0 ? 127 : std::round(x[k] * 127);
    const tw::Tensor token = tw::borrow(x, {1, depth});

    const std::vector<std::uint8_t> bytes = blocks_of(q4_1);
    std::vector<double> expected(rows);
    for (std::int64_t i = 0; i < rows * depth; ++i) {
      const int nibble = (bytes[i / 32 * 20 + 4 + i % 16] >> (i % 32 / 16 * 4)) & 15;
      expected[i / depth] += x[i % depth] * (nibble * static_cast<double>(scale) + offset);
    }
    const tw::Call ours = product_with(q4_1, bytes, token);
    ours();
    lesson::check("Q4_1", ours.outputs()[0], expected);

    std::puts("Q4_1, then the library's Q4_K, which also has nibbles and minima:");
    lesson::time(ours);
    const kernels::BlockFormat& q4_k = kernels::block_format("Q4_K");
    lesson::time(product_with(q4_k, blocks_of(q4_k), token));
  });
}
