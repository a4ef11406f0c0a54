// Choosing the next token from a model's logits.
#pragma once

#include <cstdint>

#include <tilewright/tilewright.hpp>

#include "common/vocabulary.hpp"

namespace llama {

namespace tw = tilewright;

struct Sampling {
  float temperature = 0;    ///< Divides the logits. At 0 the likeliest token is always chosen.
  std::int64_t top_k = 40;  ///< Only so many of the likeliest can be chosen; 0 means all.
  float top_p = 0.95F;      ///< And of those, only the fewest that have this share of their chance.
  std::int64_t seed = 0;
};

class Sampler {
 public:
  /// Compiles its kernel, so that `choose` never does.
  Sampler(const Sampling& sampling, std::int64_t vocabulary, tw::Options options = {});

  /// Draws from logits [vocabulary]. The same seed gives the same series of draws.
  common::Token choose(const tw::Tensor& logits);

 private:
  Sampling sampling_;
  std::int64_t draws_ = 0;
  tw::Kernel<tw::In<float>, tw::Scalar<float>, tw::Scalar<float>, tw::Scalar<std::int64_t>,
             tw::Scalar<std::int64_t>, tw::Out<std::int32_t>>
      draw_;
  tw::Tensor chosen_ = tw::Tensor::empty<std::int32_t>({1, 1});
};

}  // namespace llama
