// GPT-2's parameters, found by name and checked against the configuration.
#pragma once

#include <string>
#include <vector>

#include <tilewright/tensor.hpp>

#include "config.hpp"

namespace gpt2 {

namespace tw = tilewright;

/// The parameters of a linear layer (`weight` is inputs by outputs) or of a layer norm.
struct Affine {
  tw::Tensor weight;
  tw::Tensor bias;
};

/// The parameters of one transformer block, in the order of their use.
struct Layer {
  Affine attention_norm, qkv, attention_out;
  Affine perceptron_norm, expand, contract;
};

/// All the parameters. `tokens` is both the embedding and, transposed, the output projection.
struct Weights {
  tw::Tensor tokens;
  tw::Tensor positions;
  std::vector<Layer> layers;
  Affine final_norm;
};

/// Maps the safetensors file or shards in `folder`. Throws "bad-file" unless they hold just the
/// model of `config`.
Weights read_weights(const std::string& folder, const Config& config);

}  // namespace gpt2
