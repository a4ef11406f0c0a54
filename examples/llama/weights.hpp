// A Llama's parameters, found by name and checked against its sizes.
#pragma once

#include <vector>

#include "config.hpp"
#include "matrix.hpp"

namespace llama {

/// The parameters of one transformer block, in the order of their use. Norms' scales are f32.
struct Layer {
  tw::Tensor attention_norm;
  Matrix query, key, value, attention_out;
  tw::Tensor perceptron_norm;
  Matrix gate, up, down;
};

struct Weights {
  Matrix embedding;
  Matrix output;  ///< Often the embedding again.
  tw::Tensor final_norm;
  /// The angle that each element of a head turns by from one token to the next. The two of a pair
  /// have the same, but for the first's sign.
  tw::Tensor frequencies;
  std::vector<Layer> layers;
};

/// Throws "bad-file" unless the file holds just the model of `config`, in types that we have.
Weights read_weights(const tw::GgufFile& file, const Config& config);

}  // namespace llama
