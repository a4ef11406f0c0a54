// Lesson 11: a format of quantised weights that the library lacks, in a few lines of kernel code.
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

/// Random nibbles after each block's `head`.
static std::vector<std::uint8_t> blocks_of(const std::vector<tw::f16>& head) {
  std::vector<std::uint8_t> bytes;
  const std::vector<float> noise = lesson::random_values(rows * depth / 2);
  for (std::size_t i = 0; i < noise.size(); ++i) {
    for (std::size_t h = 0; i % 16 == 0 && h < head.size(); ++h) {
      const auto pair = std::bit_cast<std::array<std::uint8_t, 2>>(head[h]);
      bytes.insert(bytes.end(), pair.begin(), pair.end());
    }
    bytes.push_back(static_cast<std::uint8_t>((noise[i] + 1) * 128));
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

    const std::vector<std::uint8_t> bytes = blocks_of({tw::f16(scale), tw::f16(offset)});
    std::vector<double> expected(rows);
    for (std::int64_t i = 0; i < rows * depth; ++i) {
      const int nibble = (bytes[i / 32 * 20 + 4 + i % 16] >> (i % 32 / 16 * 4)) & 15;
      expected[i / depth] += x[i % depth] * (nibble * static_cast<double>(scale) + offset);
    }
    const tw::Call ours = product_with(q4_1, bytes, token);
    ours();
    lesson::check("Q4_1", ours.outputs()[0], expected);

    std::puts("Q4_1, then the library's Q4_0:");
    lesson::time(ours);
    lesson::time(product_with(kernels::block_format("Q4_0"), blocks_of({tw::f16(scale)}), token));
  });
}
