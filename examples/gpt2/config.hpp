// The sizes of a GPT-2 model.
#pragma once

#include <cstdint>
#include <string>

namespace gpt2 {

/// What the computation needs from `config.json`. The defaults are those of the 124M model.
struct Config {
  std::int64_t vocabulary = 50257;
  std::int64_t context = 1024;  ///< The most tokens that the model can see at once.
  std::int64_t width = 768;
  std::int64_t hidden = 3072;  ///< The width inside each layer's perceptron.
  std::int64_t heads = 12;
  std::int64_t layers = 12;
  float epsilon = 1e-5F;  ///< Of the layer norms.
};

/// Reads `folder`/config.json. Throws "bad-file" if it is missing or describes another model.
Config read_config(const std::string& folder);

}  // namespace gpt2
