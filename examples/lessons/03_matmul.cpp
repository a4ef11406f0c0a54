// Lesson 3: a matrix product with a fused ReLU. PSUM, serial loops, packed weights and tuning.
#include "lesson.hpp"

// Captures are read when the lambda is traced, so one function makes a family of kernels.
static auto make_dense_layer(std::int64_t tile_m, std::int64_t tile_n) {
  return tw::kernel("dense", [=](tw::In<float> a, tw::In<float> b, tw::Out<float> c) {
    // Nested parallel loops form one grid.
    tw::parallel_for(tw::tiles(a.shape(0), tile_m), [&](tw::Slice m) {
      tw::parallel_for(tw::tiles(b.shape(1), tile_n), [&](tw::Slice n) {
        // Products accumulate in PSUM. A serial loop carries any outer tile that it assigns.
        tw::Tile acc = tw::zeros<float>({m, n}, tw::psum);
        tw::serial_for(tw::tiles(a.shape(1), 128), [&](tw::Slice k) {
          acc += tw::matmul(tw::load(a(m, k)), tw::load(b(k, n)));
        });
        tw::store(c(m, n), tw::relu(acc));
      });
    });
  });
}

static void dense_layer() {
  const std::int64_t m = 150, k = 200, n = 530;
  const std::vector<float> left = lesson::random_values(m * k, 1);
  const std::vector<float> right = lesson::random_values(k * n, 2);
  std::vector<double> expected(m * n);
  for (std::int64_t i = 0; i < m * n; ++i) {
    for (std::int64_t j = 0; j < k; ++j) expected[i] += left[i / n * k + j] * right[j * n + i % n];
    expected[i] = std::fmax(expected[i], 0);
  }

  const tw::Tensor a = tw::borrow(left, {m, k});
  const tw::Tensor b = tw::borrow(right, {k, n});
  const tw::Tensor c = tw::Tensor::empty<float>({m, n});
  const auto dense = make_dense_layer(128, 512);
  dense(a, b, c);
  lesson::check("dense", c, expected, 1e-4);
  lesson::time(tw::Call(dense, {a, b, c}));

  // Each call lays b out for the CPU's registers. For weights, `pack` does that once.
  const tw::Tensor weights = tw::pack(b);
  const tw::Tensor again = tw::Tensor::zeros<float>({m, n});
  dense(a, weights, again);
  lesson::check("dense with packed weights", again, expected, 1e-4);
  lesson::time(tw::Call(dense, {a, weights, again}));

  // The tuner checks and times each candidate, and skips the two with more than 128 partitions.
  const tw::TuneResult tuned = tw::autotune(
      {{"tile_m", 128, {128, 256}}, {"tile_n", 512, {128, 512}}},
      [&](const tw::Settings& s) {
        return tw::Call(make_dense_layer(s.integer("tile_m"), s.integer("tile_n")), {a, b, c});
      },
      {.max_seconds = 0.02});
  lesson::require(tuned.best.integer("tile_m") == 128, "the winner fits: " + to_string(tuned.best));
}

int main() { return lesson::run(dense_layer); }
