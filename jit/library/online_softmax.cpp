#include "online_softmax.hpp"

#include <numbers>

namespace tilewright::detail::library {

Tile<float> scores_of(const Input& q, const Slice& queries, const Input& k, const Slice& keys,
                      float scale) {
  const auto factor = static_cast<float>(scale * std::numbers::log2e);
  Tile scores = zeros<float>({queries, keys}, psum);
  serial_for(chunks(q.shape(1), partitions), [&](Slice d) {
    scores += matmul(load(q(queries, d)) * factor, load(k.permute({1, 0})(d, keys)));
  });
  return scores;
}

OnlineSoftmax::OnlineSoftmax(const Slice& queries, const Slice& columns)
    : columns_(columns),
      peak_(full<float>({queries, 1}, lowest)),
      total_(zeros<float>({queries, 1})),
      sum_(zeros<float>({queries, columns}, psum)) {}

void OnlineSoftmax::add(const Tile<float>& scores, const Input& v, const Slice& keys) {
  const Tile higher = maximum(peak_, max(scores, 1));
  const Tile weights = exp2(scores - higher);
  const Tile shrink = exp2(peak_ - higher);
  peak_ = higher;
  total_ = total_ * shrink + sum(weights, 1);
  sum_ *= shrink;
  serial_for(tiles(keys.length(), std::min(keys.capacity(), partitions)), [&](Slice part) {
    sum_ += matmul(weights(all, part), load(v(part + keys.start(), columns_)));
  });
}

Expression<float> OnlineSoftmax::result() const { return sum_ / where(total_ == 0, 1, total_); }

}  // namespace tilewright::detail::library

namespace tilewright::kernels {

using namespace detail::library;

Expression<float> attend(const Input& q, const Input& k, const Input& v, const Slice& queries,
                         const Slice& columns, float scale, const Reach& reach) {
  // Some of the queries see the keys in [begin, end), and all of them those in [clear, clear_end).
  // Only the two edges between need a mask, and no other key is even loaded.
  const Slice own = queries + reach.shift;
  const Index first = own.start();
  const Index past = first + own.length();
  const Index end = reach.after ? minimum(past + *reach.after, k.extent(0)) : k.extent(0);
  const Index begin = reach.before ? maximum(first - *reach.before, 0) : 0;
  const Index clear = reach.before ? minimum(maximum(past - *reach.before, 0), end) : 0;
  const Index clear_end = reach.after ? minimum(maximum(first + *reach.after, clear), end) : end;

  OnlineSoftmax mean(queries, columns);
  const auto edge = [&](Slice keys) {
    const auto ahead = positions(keys, 1) - positions(own, 0);
    const auto seen = ahead >= -reach.before.value_or(std::numeric_limits<std::int32_t>::max()) &&
                      ahead <= reach.after.value_or(std::numeric_limits<std::int32_t>::max());
    mean.add(where(seen, scores_of(q, queries, k, keys, scale), -infinity), v, keys);
  };
  if (reach.before) serial_for(tiles(begin, clear, partitions), edge);
  serial_for(tiles(clear, clear_end, matmul_columns),
             [&](Slice keys) { mean.add(scores_of(q, queries, k, keys, scale), v, keys); });
  if (reach.after) serial_for(tiles(clear_end, end, partitions), edge);
  return mean.result();
}

}  // namespace tilewright::kernels
