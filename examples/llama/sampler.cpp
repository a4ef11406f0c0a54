#include "sampler.hpp"

#include <algorithm>
#include <cmath>

namespace llama {
namespace {

/// `candidates` is how many of the likeliest tokens take part.
auto make_draw(std::int64_t candidates, tw::Options options) {
  const auto body = [candidates](tw::In<float> logits, tw::Scalar<float> temperature,
                                 tw::Scalar<float> top_p, tw::Scalar<std::int64_t> seed,
                                 tw::Scalar<std::int64_t> draw, tw::Out<std::int32_t> chosen) {
    if (candidates == 1) {
      tw::store(chosen(tw::slice(0, 1), tw::slice(0, 1)), tw::argmax(tw::load(logits()), 1));
      return;
    }
    const auto best = tw::top_k(tw::load(logits()), candidates);
    const tw::Tile chance = tw::exp((best.values - tw::max(best.values, 1)) / temperature);
    const tw::Tile through = tw::cumsum(chance);
    // The running sum rises, so counting the sums below a level finds where it gets there.
    const tw::Tile last = tw::sum(through < tw::max(through, 1) * top_p, 1);
    const tw::Tile kept = through(tw::all, tw::slice(tw::to_index(last), 1));
    const tw::Tile level = kept * tw::random_uniform(seed, tw::full<std::int64_t>({1, 1}, draw));
    const tw::Index pick = tw::to_index(tw::sum(through < level, 1));
    tw::store(chosen(tw::slice(0, 1), tw::slice(0, 1)), best.indices(tw::all, tw::slice(pick, 1)));
  };
  options.target = tw::Target::cpu();
  return tw::kernel("llama_draw", body, options);
}

std::int64_t candidates_of(const Sampling& sampling, std::int64_t vocabulary) {
  // Written so that NaN fails too.
  const bool valid = sampling.temperature >= 0 && std::isfinite(sampling.temperature) &&
                     sampling.top_k >= 0 && sampling.top_p >= 0 && sampling.top_p <= 1;
  if (!valid) {
    throw tw::Error("bad-argument",
                    "the temperature and top-k must be 0 or more, and top-p from 0 to 1");
  }
  if (sampling.temperature == 0) return 1;
  return sampling.top_k == 0 ? vocabulary : std::min(sampling.top_k, vocabulary);
}

}  // namespace

Sampler::Sampler(const Sampling& sampling, std::int64_t vocabulary, tw::Options options)
    : sampling_(sampling),
      draw_(make_draw(candidates_of(sampling, vocabulary), std::move(options))) {
  draw_.compile(tw::Tensor::empty<float>({vocabulary}), 1, 1, 0, 0, chosen_);
}

common::Token Sampler::choose(const tw::Tensor& logits) {
  draw_(logits, sampling_.temperature, sampling_.top_p, sampling_.seed, draws_++, chosen_);
  return chosen_.to_vector<std::int32_t>()[0];
}

}  // namespace llama
