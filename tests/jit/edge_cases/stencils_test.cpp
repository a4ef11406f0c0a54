// Stencils whose rows share their loads, at sizes that put the borders everywhere in a block.
#include <algorithm>

#include <tilewright/tilewright.hpp>

#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

namespace tilewright::test {
namespace {

enum class Border : std::uint8_t { zero, nearest, wrap };

/// The sums of 3x3 windows, with the centre counted twice.
std::vector<double> window_sums(const Tensor& x, Border border) {
  const std::vector<double> values = values_of(x);
  const std::int64_t height = x.shape(0);
  const std::int64_t width = x.shape(1);
  const auto place = [border](std::int64_t i, std::int64_t size) {
    return border == Border::wrap ? (i + size) % size : std::clamp<std::int64_t>(i, 0, size - 1);
  };
  std::vector<double> sums = values;
  for (std::int64_t at = 0; at < 9 * height * width; ++at) {
    const std::int64_t row = (at / 9 / width) + (at % 9 / 3) - 1;
    const std::int64_t column = (at / 9 % width) + (at % 3) - 1;
    const bool is_inside = place(row, height) == row && place(column, width) == column;
    if (is_inside || border != Border::zero)
      sums[at / 9] += values[(place(row, height) * width) + place(column, width)];
  }
  return sums;
}

TEST_CASE("A padded stencil is right in every row and column, whatever its size") {
  EVERYWHERE(options);
  const Border border = GENERATE(Border::zero, Border::nearest, Border::wrap);
  const Edge edge = border == Border::zero      ? Edge::constant(0)
                    : border == Border::nearest ? Edge::nearest
                                                : Edge::wrap;
  const auto body = [edge](In<float> x, Out<float> y) {
    const auto image = x.padded(0, 1, 1, edge).padded(1, 1, 1, edge);
    parallel_for(tiles(x.extent(0), 14), [&](const Slice& rows) {
      parallel_for(tiles(x.extent(1), 64), [&](const Slice& columns) {
        Tile total = load(image(rows + 1, columns + 1));
        for (int tap = 0; tap < 9; ++tap) total += load(image(rows + tap / 3, columns + tap % 3));
        store(y(rows, columns), total);
      });
    });
  };
  const auto sums = kernel("sums", body, options);
  for (const auto& [height, width] :
       {std::pair{2, 2}, {4, 9}, {5, 10}, {9, 18}, {19, 65}, {31, 131}}) {
    const Tensor x = random_integers(DType::f32, {height, width}, 1, -99, 99);
    const Tensor y = Tensor::zeros<float>({height, width});
    sums(x, y);
    CHECK(difference(y, window_sums(x, border)) == "");
  }
}

TEST_CASE("A masked stencil over too few rows is an error at its load") {
  EVERYWHERE(options);
  const int line = __LINE__ + 6;
  const auto body = [](In<float> x, Out<float> y) {
    parallel_for(tiles(12, 12), [&](const Slice& rows) {
      Tile total = zeros<float>({rows, 40});
      for (int tap = 0; tap < 9; ++tap) {
        const Slice columns = slice(tap % 3 - 1, 40);
        total += load(x(rows + tap / 3, columns), positions(columns, 1) >= 0);
      }
      store(y(rows, slice(0, 40)), total);
    });
  };
  const auto sums = kernel("sums", body, options);
  const Tensor y = Tensor::zeros<float>({12, 40});
  sums(tensor_of(DType::f32, {14, 41}, std::vector<double>(574, 1)), y);
  std::vector<double> expected(480, 9);
  for (std::size_t at = 0; at < expected.size(); at += 40) expected[at] = 6;
  CHECK(difference(y, expected) == "");
  check_throws([&] { sums(Tensor::zeros<float>({13, 41}), y); }, "out-of-bounds", line);
}

}  // namespace
}  // namespace tilewright::test
