// The kernels of a forward pass. The number of tokens is a run-time size in all of them.
#pragma once

#include <cstdint>

#include <tilewright/kernels.hpp>

#include "config.hpp"

namespace gpt2 {

namespace tw = tilewright;

/// One set, for tiles of a given number of tokens. With 1, products take the matrix-vector form.
struct Kernels {
  using In = tw::In<float>;

  Kernels(const Config& config, std::int64_t rows, const tw::Options& options);

  /// (ids, table, their positions' rows) -> the sum of the two embeddings.
  tw::Kernel<tw::In<std::int32_t>, In, In, tw::Out<float>> embed;
  /// (x, scale, bias) -> layer norm.
  tw::kernels::Ternary norm;
  /// (x, weight, bias) -> x weight + bias.
  tw::kernels::Ternary linear;
  /// The same, through GELU.
  tw::kernels::Ternary linear_gelu;
  /// The same, added to the residual stream.
  tw::Kernel<In, In, In, tw::InOut<float>> linear_residual;
  /// (q [L, heads, size], cache [S, 2, heads, size]) -> causal attention for the last L of S
  /// tokens.
  tw::kernels::Binary attention;
};

}  // namespace gpt2
