// Lesson 10: Target::cpu(), padded edges, loops that run until done, combiners and sorting.
#include <algorithm>

#include "lesson.hpp"

constexpr std::int64_t height = 200, width = 301;
const tw::Options on_cpu = {.target = tw::Target::cpu()};

// A blur in two stages. The first is needed on one more row at each side than the second gives.
static void two_stage_stencil(const std::vector<float>& pixels) {
  const auto blur = [](tw::In<float> x, tw::Out<float> y) {
    auto image = x.padded(0, 1, 1, tw::Edge::nearest).padded(1, 1, 1, tw::Edge::nearest);
    tw::parallel_for(tw::tiles(y.shape(0), 64), [&](tw::Slice rows) {
      auto tap = [&](int j) { return tw::load(image(rows.grown(0, 2), tw::slice(j, y.shape(1)))); };
      tw::Tile across = tap(0) + tap(1) + tap(2);
      auto line = [&](int i) { return across(tw::slice(i, 64), tw::all); };
      tw::store(y(rows, tw::all), (line(0) + line(1) + line(2)) / 9);
    });
  };
  std::vector<double> expected(height * width);
  for (std::int64_t i = 0; i < height * width; ++i) {
    for (int tap = 0; tap < 9; ++tap) {
      const auto row = std::clamp<std::int64_t>(i / width + tap / 3 - 1, 0, height - 1);
      const auto column = std::clamp<std::int64_t>(i % width + tap % 3 - 1, 0, width - 1);
      expected[i] += pixels[row * width + column] / 9.0;
    }
  }
  const tw::Tensor y = tw::Tensor::empty<float>({height, width});
  tw::kernel("blur", blur, on_cpu)(tw::borrow(pixels, {height, width}), y);
  lesson::check("blur", y, expected);
}

// With no loop at all, the compiler cuts the tensor up and shares it among the threads.
static void column_medians(const std::vector<float>& pixels) {
  const auto medians = [](tw::In<float> x, tw::Out<float> y) {
    tw::Tile sorted = tw::sort(tw::load(x()), 0).values;
    tw::store(y(tw::all), sorted(x.shape(0) / 2, tw::all));
  };
  std::vector<double> expected(width);
  for (std::int64_t j = 0; j < width; ++j) {
    std::vector<float> column(height);
    for (std::int64_t i = 0; i < height; ++i) column[i] = pixels[i * width + j];
    std::ranges::sort(column);
    expected[j] = column[height / 2];
  }
  const tw::Tensor y = tw::Tensor::empty<float>({width});
  tw::kernel("medians", medians, on_cpu)(tw::borrow(pixels, {height, width}), y);
  lesson::check("medians", y, expected, 0);
}

// Newton's method. A small tile stays in registers, and few of its elements wait for the slowest.
static void square_roots(const std::vector<float>& pixels) {
  auto roots = tw::kernel("roots", [](tw::In<float> x, tw::Out<float> y) {
    tw::parallel_for(tw::tiles(x.shape(0), 32), [&](tw::Slice part) {
      tw::Tile square = tw::load(x(part)) + 2;
      tw::Tile root = square;
      tw::while_loop([&] { return tw::any_of(tw::abs(root * root - square) > 1e-5F, 1); },
                     [&] { root = (root + square / root) / 2; });
      tw::store(y(part), root);
    });
  });
  std::vector<double> expected(pixels.size());
  std::ranges::transform(pixels, expected.begin(), [](float x) { return std::sqrt(x + 2.0); });
  const tw::Tensor y = tw::Tensor::empty<float>({height * width});
  roots(tw::borrow(pixels), y);
  lesson::check("roots", y, expected);
}

// Any associative function makes a scan or a reduction. This one carries a value over the gaps.
static void fill_gaps(const std::vector<float>& pixels) {
  auto fill = tw::kernel("fill", [](tw::In<float> x, tw::Out<float> y) {
    tw::parallel_for(tw::tiles(x.shape(0), 128), [&](tw::Slice rows) {
      auto latest = [](auto a, auto b) { return tw::where(b > 0, b, a); };
      tw::store(y(rows, tw::all), tw::scan(tw::load(x(rows, tw::all)), 1, 0, latest));
    });
  });
  std::vector<double> expected(pixels.size());
  for (std::int64_t i = 0; i < height * width; ++i) {
    const double before = i % width == 0 ? 0 : expected[i - 1];
    expected[i] = pixels[i] > 0 ? pixels[i] : before;
  }
  const tw::Tensor y = tw::Tensor::empty<float>({height, width});
  fill(tw::borrow(pixels, {height, width}), y);
  lesson::check("fill", y, expected, 0);
}

int main() {
  return lesson::run([] {
    const std::vector<float> pixels = lesson::random_values(height * width);
    two_stage_stencil(pixels);
    column_medians(pixels);
    square_roots(pixels);
    fill_gaps(pixels);
  });
}
