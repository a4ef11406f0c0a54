// Lesson 8: causal attention with an online softmax. Everything so far, in one kernel.
#include <limits>

#include "lesson.hpp"

// softmax(q k^T / sqrt(size)) v for [heads, length, size], without ever holding all the scores. For
// each query it keeps the highest score so far, and sums that are relative to that peak.
static void attend(tw::In<float> q, tw::In<float> k, tw::In<float> v, tw::Out<float> y) {
  const float hidden = -std::numeric_limits<float>::infinity();
  const float scale = 1 / std::sqrt(static_cast<float>(q.shape(2)));
  tw::parallel_for(q.shape(0), [&](tw::Index head) {
    tw::parallel_for(tw::tiles(q.shape(1), 128), [&](tw::Slice rows) {
      tw::Tile queries = tw::load(q(head, rows, tw::all)) * scale;
      tw::Tile peak = tw::full<float>({rows, 1}, hidden);
      tw::Tile total = tw::zeros<float>({rows, 1});
      tw::Tile mix = tw::zeros<float>({rows, v.shape(2)}, tw::psum);

      // A loop's bounds may be run-time values: keys after the tile's last query are never loaded.
      tw::serial_for(tw::tiles(rows.start() + rows.length(), 128), [&](tw::Slice keys) {
        tw::Tile products = tw::matmul(queries, tw::transpose(tw::load(k(head, keys, tw::all))));
        auto scores = tw::where(tw::positions(keys, 1) <= tw::positions(rows, 0), products, hidden);

        // When the peak rises, what has been summed shrinks to match.
        tw::Tile higher = tw::maximum(peak, tw::max(scores, 1));
        tw::Tile weights = tw::exp(scores - higher);
        tw::Tile shrink = tw::exp(peak - higher);
        total = total * shrink + tw::sum(weights, 1);
        mix = mix * shrink + tw::matmul(weights, tw::load(v(head, keys, tw::all)));
        peak = higher;
      });
      tw::store(y(head, rows, tw::all), mix / total);
    });
  });
}

static void causal_attention() {
  const std::int64_t heads = 2, length = 300, size = 48;
  const std::vector<float> q = lesson::random_values(heads * length * size, 1);
  const std::vector<float> k = lesson::random_values(heads * length * size, 2);
  const std::vector<float> v = lesson::random_values(heads * length * size, 3);

  std::vector<double> expected(q.size());
  for (std::int64_t row = 0; row < heads * length; ++row) {
    double total = 0;
    for (std::int64_t key = row - row % length; key <= row; ++key) {
      double score = 0;
      for (std::int64_t i = 0; i < size; ++i) score += q[row * size + i] * k[key * size + i];
      const double weight = std::exp(score / std::sqrt(size));
      total += weight;
      for (std::int64_t i = 0; i < size; ++i)
        expected[row * size + i] += weight * v[key * size + i];
    }
    for (std::int64_t i = 0; i < size; ++i) expected[row * size + i] /= total;
  }

  // A plain function serves as well as a lambda.
  const tw::IntList shape = {heads, length, size};
  const tw::Call call(tw::kernel("attention", attend),
                      {tw::borrow(q, shape), tw::borrow(k, shape), tw::borrow(v, shape),
                       tw::Tensor::empty<float>(shape)});
  call();
  lesson::check("attention", call.outputs()[0], expected);
  lesson::time(call);
}

int main() { return lesson::run(causal_attention); }
