// Causal attention over a cache of f16 keys and values. The library's `attend` takes only f32.
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels.hpp"

namespace llama {
namespace {

using Cached = tw::TensorView<const tw::f16>;

constexpr std::int64_t queries_in_tile = 48;
constexpr std::int64_t keys_in_tile = 256;

/// A mean of one head's values, weighted by the softmax of scores that come a few keys at a time.
class WeightedMean {
 public:
  /// Queries are [rows, size], keys [size, capacity] and values [capacity, size].
  WeightedMean(const tw::Tile<float>& queries, Cached keys, Cached values)
      // Scores are counted in bits, since powers of two are cheaper than those of e.
      : queries_(queries * static_cast<float>(std::numbers::log2e / std::sqrt(queries.shape(1)))),
        keys_(std::move(keys)),
        values_(std::move(values)),
        peak_(
            tw::full<float>({queries.shape().sizes()[0], 1}, std::numeric_limits<float>::lowest())),
        total_(tw::zeros<float>(peak_.shape())),
        sum_(tw::zeros<float>(queries.shape())) {}

  [[nodiscard]] tw::Tile<float> scores(const tw::Slice& keys) const {
    return tw::matmul(queries_, tw::cast<float>(tw::load(keys_(tw::all, keys))));
  }

  void add(const tw::Tile<float>& scores, const tw::Slice& keys) {
    const tw::Tile higher = tw::maximum(peak_, tw::max(scores, 1));
    const tw::Tile weights = tw::exp2(scores - higher);
    const tw::Tile shrink = tw::exp2(peak_ - higher);
    peak_ = higher;
    total_ = total_ * shrink + tw::sum(weights, 1);
    sum_ *= shrink;
    sum_ += tw::matmul(weights, tw::cast<float>(tw::load(values_(keys, tw::all))));
  }

  /// Takes in all the keys before `end`.
  void add_before(const tw::Index& end) {
    tw::serial_for(tw::tiles(end, keys_in_tile), [&](tw::Slice keys) { add(scores(keys), keys); });
  }

  [[nodiscard]] tw::Tile<float> result() const { return sum_ * tw::reciprocal(total_); }

 private:
  tw::Tile<float> queries_;
  Cached keys_, values_;
  tw::Tile<float> peak_;   // The highest score so far.
  tw::Tile<float> total_;  // The sum of exp2(score - peak).
  tw::Tile<float> sum_;    // The sum of exp2(score - peak) * value.
};

}  // namespace

Attend make_attend(const KernelSettings& settings) {
  const Config& config = settings.config;
  const std::int64_t sharing = config.heads / config.groups;

  // The heads that share keys are the rows of a tile, so the cache is read once.
  const auto one = [=](In q, tw::In<tw::f16> k, tw::In<tw::f16> v, Position first, Out y) {
    const tw::TileShape grouped = {config.groups, sharing, config.head_size};
    tw::parallel_for(config.groups, [&](const tw::Index& g) {
      WeightedMean mean(tw::load(q.slice(0).reshape(grouped)(g)), k.slice(g), v.slice(g));
      mean.add_before(first + 1);
      tw::store(y.slice(0).reshape(grouped)(g), mean.result());
    });
  };

  const auto many = [=](In q, tw::In<tw::f16> k, tw::In<tw::f16> v, Position first, Out y) {
    tw::parallel_for(config.heads, [&](const tw::Index& h) {
      tw::parallel_for(tw::tiles(q.extent(0), queries_in_tile), [&](tw::Slice m) {
        const tw::Slice head = tw::slice(h * config.head_size, config.head_size);
        const tw::Index g = tw::floor_div(h, sharing);
        WeightedMean mean(tw::load(q(m, head)), k.slice(g), v.slice(g));
        // Only the tile's own tokens need a mask.
        const tw::Slice own = m + first;
        mean.add_before(own.start());
        const auto seen = tw::positions(m, 1) <= tw::positions(m, 0);
        mean.add(tw::where(seen, mean.scores(own), -std::numeric_limits<float>::infinity()), own);
        tw::store(y(m, head), mean.result());
      });
    });
  };
  return settings.rows == 1 ? tw::kernel("llama_attend", one, settings.options)
                            : tw::kernel("llama_attend", many, settings.options);
}

}  // namespace llama
