// Lesson 2: softmax. Partitions, reductions, broadcasting and fusion.
#include "lesson.hpp"

static void softmax_of_rows() {
  // A tile's first dimension is its partitions, of which there are at most 128. Each is a row that
  // is independent of the others. Reductions run along the other, free, dimensions and leave size 1
  // there, so their results broadcast back against the tile.
  auto softmax = tw::kernel("softmax", [](tw::In<float> x, tw::Out<float> y) {
    tw::parallel_for(tw::tiles(x.shape(0), 128), [&](tw::Slice rows) {
      tw::Tile t = tw::load(x(rows, tw::all));
      tw::Tile e = tw::exp(t - tw::max(t, 1));
      tw::store(y(rows, tw::all), e / tw::sum(e, 1));
    });
  });

  const std::int64_t rows = 300, columns = 777;
  const std::vector<float> values = lesson::random_values(rows * columns);
  const tw::Tensor x = tw::borrow(values, {rows, columns});
  const tw::Tensor y = tw::Tensor::empty<float>({rows, columns});
  softmax(x, y);

  std::vector<double> expected(values.begin(), values.end());
  for (auto row = expected.begin(); row != expected.end(); row += columns) {
    double total = 0;
    for (std::int64_t i = 0; i < columns; ++i) total += std::exp(row[i]);
    for (std::int64_t i = 0; i < columns; ++i) row[i] = std::exp(row[i]) / total;
  }
  lesson::check("softmax", y, expected, 1e-8);

  // Since rows are independent, the compiler takes a few at a time from the load to the store while
  // they are in the cache, and the tile of 128 rows never exists. The schedule shows this row group
  // and its loop nests, under the lines that they came from.
  std::puts(softmax.compile(x, y).dump(tw::Stage::schedule).c_str());
  lesson::time(tw::Call(softmax, {x, y}));
}

int main() { return lesson::run(softmax_of_rows); }
