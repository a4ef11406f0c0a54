// GPT-2's forward pass on Tilewright kernels, with a cache of keys and values.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include <tilewright/tilewright.hpp>

#include "config.hpp"
#include "vocabulary.hpp"
#include "weights.hpp"

namespace gpt2 {

/// A model and the one sequence that it has been fed so far.
class Model {
 public:
  /// Packs the weights and compiles every kernel, so that `feed` never does.
  Model(const Config& config, const Weights& weights, const tw::Options& options = {});
  /// The model in a Hugging Face folder.
  static Model load(const std::string& folder, const tw::Options& options = {});

  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  /// Appends `tokens`, a whole prompt or just one, and returns the likeliest next token. Throws,
  /// with the sequence as it was, if they do not fit in the context or one is not in the
  /// vocabulary.
  Token feed(std::span<const Token> tokens);
  /// The logits after the last token fed, as [vocabulary]. The next `feed` overwrites them.
  [[nodiscard]] tw::Tensor logits() const;
  /// The number of tokens fed.
  [[nodiscard]] std::int64_t length() const;
  /// Forgets them.
  void reset();
  /// The model's sizes.
  [[nodiscard]] const Config& config() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpt2
