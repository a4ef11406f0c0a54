// Llama's forward pass on Tilewright kernels, with a cache of keys and values.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include <tilewright/options.hpp>

#include "common/vocabulary.hpp"
#include "config.hpp"

namespace llama {

/// A model and the one sequence that it has been fed so far.
class Model {
 public:
  /// Has room for `capacity` tokens. Packs the weights and compiles every kernel, so that `feed`
  /// never does.
  Model(const tw::GgufFile& file, std::int64_t capacity, const tw::Options& options = {});

  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  /// Appends `tokens`, a whole prompt or just one, and gives the logits after the last, as
  /// [vocabulary]. The next call overwrites those. Throws, with the sequence as it was, if the
  /// tokens do not fit or one is not in the vocabulary.
  tw::Tensor feed(std::span<const common::Token> tokens);
  /// The number of tokens fed.
  [[nodiscard]] std::int64_t length() const;
  /// Forgets them.
  void reset();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace llama
