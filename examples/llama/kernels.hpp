// The kernels of a forward pass. Each is made for a most number of tokens, `rows`, and for the
// types of its weights. With one row, products decode their weights in registers.
#pragma once

#include <cstdint>

#include "config.hpp"
#include "matrix.hpp"

namespace llama {

using In = tw::In<float>;
using Out = tw::Out<float>;
using Bytes = tw::In<std::uint8_t>;
/// Of the first token, in the sequence.
using Position = tw::Scalar<std::int64_t>;

struct KernelSettings {
  Config config;
  std::int64_t rows = 1;
  tw::Options options;
};

/// (ids, table, frequencies, position) -> the tokens' rows of the table, and the cosines and sines
/// of their angles, [tokens, 2, head size].
using Embed = tw::Kernel<tw::In<std::int32_t>, Bytes, In, Position, Out, Out>;
Embed make_embed(const KernelSettings& settings, const WeightType& table);

/// (x, norm's scale, three matrices, cosines and sines, position) -> rotated queries, and additions
/// to the cache: rotated keys [groups, head size, capacity], values [groups, capacity, head size].
using Project =
    tw::Kernel<In, In, Bytes, Bytes, Bytes, In, Position, Out, tw::Out<tw::f16>, tw::Out<tw::f16>>;
Project make_project(const KernelSettings& settings, const WeightType& query, const WeightType& key,
                     const WeightType& value);

/// (queries, cached keys, cached values, position) -> causal attention.
using Attend = tw::Kernel<In, tw::In<tw::f16>, tw::In<tw::f16>, Position, Out>;
Attend make_attend(const KernelSettings& settings);

/// (x, matrix, y): adds the product to y.
using AddProduct = tw::Kernel<In, Bytes, tw::InOut<float>>;
AddProduct make_add_product(const KernelSettings& settings, const WeightType& type);

/// (x, norm's scale, gate, up) -> SiLU of the normalised x's first product, times its second.
using Expand = tw::Kernel<In, In, Bytes, Bytes, Out>;
Expand make_expand(const KernelSettings& settings, const WeightType& gate, const WeightType& up);

/// (x, norm's scale, matrix) -> the normalised x's product.
using Unembed = tw::Kernel<In, In, Bytes, Out>;
Unembed make_unembed(const KernelSettings& settings, const WeightType& type);

}  // namespace llama
