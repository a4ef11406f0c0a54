// The kernel library. Each function takes settings and gives a kernel, whose arguments are its
// inputs and then its outputs. Shapes, broadcasting and defaults are those of the ONNX operator of
// the same meaning; `...` stands for any leading dimensions. Every kernel but Winograd's is valid
// for the `sunda` target at any shape, and arguments that disagree throw "shape-mismatch" or
// "rank-mismatch".
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include <tilewright/tilewright.hpp>

namespace tilewright::kernels {

/// A kernel from one float tensor to another.
using Unary = Kernel<In<float>, Out<float>>;
/// A kernel from two float tensors to one.
using Binary = Kernel<In<float>, In<float>, Out<float>>;
/// A kernel from three float tensors to one.
using Ternary = Kernel<In<float>, In<float>, In<float>, Out<float>>;

// Elementwise.

/// (a, b) -> a + b, with broadcasting.
Binary add(const Options& options = {});

/// Which form of GELU to compute.
struct GeluSettings {
  bool approximate = false;  ///< Use the tanh form, as GPT-2 does, and not erf.
};
/// (x) -> GELU of each element.
Unary gelu(GeluSettings settings = {}, const Options& options = {});

// Along one axis, which is the last unless the settings name another. A negative one counts from
// the end.

/// The axis that a kernel works along.
struct AxisSettings {
  int axis = -1;  ///< Of the input, and of each output.
};

/// (x) -> softmax.
Unary softmax(const Options& options = {});
/// The same along any axis.
Unary softmax(AxisSettings settings, const Options& options);

/// The settings of the normalisations.
struct NormSettings {
  float epsilon = 1e-5F;  ///< Added under the square root.
  int axis = -1;          ///< The one to normalise along.
  bool trailing = false;  ///< Normalise over all later axes too, which is what ONNX's `axis` means.
};
/// (x, scale, bias) -> (x - mean) / sqrt(variance + epsilon) * scale + bias.
Ternary layer_norm(NormSettings settings = {}, const Options& options = {});
/// (x, scale) -> x / sqrt(mean(x * x) + epsilon) * scale.
Binary rms_norm(NormSettings settings = {}, const Options& options = {});

/// (x) -> running sums.
Unary cumsum(const Options& options = {});
/// The same along any axis.
Unary cumsum(AxisSettings settings, const Options& options);

/// (x [..., N]) -> values [..., K], indices [..., K]: the K largest, largest first. NaN is largest,
/// and the first of equals wins.
Kernel<In<float>, Out<float>, Out<std::int64_t>> top_k(const Options& options = {});
/// The same along any axis.
Kernel<In<float>, Out<float>, Out<std::int64_t>> top_k(AxisSettings settings,
                                                       const Options& options);

/// (logits [..., C], labels [...]) -> -log(softmax(logits)[label]), as [...]. `Id` is int32 or
/// int64.
template <class Id = std::int32_t>
Kernel<In<float>, In<Id>, Out<float>> cross_entropy(const Options& options = {});
/// The settings of a cross entropy.
struct CrossEntropySettings {
  /// A row with this label has a loss of 0, whatever its logits. It need not be a class, and is
  /// compared before a negative label counts from the end.
  std::optional<std::int64_t> ignore_index{};
  int axis = -1;  ///< The axis of the logits that counts classes.
};
/// The same, with a label to ignore or another axis.
template <class Id = std::int32_t>
Kernel<In<float>, In<Id>, Out<float>> cross_entropy(CrossEntropySettings settings,
                                                    const Options& options);

// Matrix products. Leading dimensions broadcast; a vector is a row on the left, a column on the
// right.

/// (a [..., M, K], b [..., K, N]) -> [..., M, N].
Binary matmul(const Options& options = {});
/// The tile sizes of a matmul. The defaults are the most that `sunda` allows.
struct MatmulSettings {
  std::int64_t tile_m = 128;  ///< Rows.
  std::int64_t tile_k = 128;  ///< Terms of the sum.
  std::int64_t tile_n = 512;  ///< Columns.
};
/// The same, with other tile sizes.
Binary matmul(MatmulSettings settings, const Options& options);
/// `matmul` of bf16 operands, accumulated and stored as float.
Kernel<In<bf16>, In<bf16>, Out<float>> matmul_bf16(const Options& options = {});
/// `matmul` of int8 operands, exact in int32.
Kernel<In<std::int8_t>, In<std::int8_t>, Out<std::int32_t>> matmul_int8(
    const Options& options = {});
/// (a, b, bias) -> gelu(matmul(a, b) + bias).
Ternary matmul_bias_gelu(GeluSettings settings = {}, const Options& options = {});
/// (x [..., D], scale [D], weights [D, N]) -> matmul(rms_norm(x, scale), weights), as [..., N].
/// With the three projections side by side in `weights`, that is Q, K and V side by side.
/// The settings' axis must be the last.
Ternary rms_norm_qkv(NormSettings settings = {}, const Options& options = {});

// Moving data. An id below zero counts from the end; one outside the table throws.

/// The order of a transpose's axes.
struct TransposeSettings {
  std::vector<int> order{};  ///< Output axis i is input axis order[i]. Empty reverses the axes.
};
/// (x) -> x with its axes reordered.
Unary transpose(TransposeSettings settings = {}, const Options& options = {});

/// (table [V, entry...], ids [...]) -> [..., entry...]. `Id` is int32 or int64.
template <class Id = std::int32_t>
Kernel<In<float>, In<Id>, Out<float>> embedding(const Options& options = {});
/// (ids [...], gradient [..., entry...], table_gradient [V, entry...]): adds each entry of
/// `gradient` to the one of `table_gradient` that its id names.
template <class Id = std::int32_t>
Kernel<In<Id>, In<float>, InOut<float>> embedding_gradient(const Options& options = {});

// Sequences.

/// The scale and masks of attention. Query i stands at the position of key i.
struct AttentionSettings {
  bool causal = false;                         ///< Query i sees no key after i.
  std::optional<std::int64_t> left_window{};   ///< It sees no key before i - left_window.
  std::optional<std::int64_t> right_window{};  ///< It sees no key after i + right_window.
  std::optional<float> scale{};                ///< Of the scores; by default 1 / sqrt(D).
};
/// (q [B, H, L, D], k [B, G, S, D], v [B, G, S, E]) -> [B, H, L, E]. Each run of H / G query heads
/// shares one head of k and v. A query that sees no key gives zeros.
Ternary attention(AttentionSettings settings = {}, const Options& options = {});

/// (q [B, H, D], k [pages, G, S, D], v [pages, G, S, E], block_table [B, blocks], lengths [B]) ->
/// [B, H, E]: attention for one new token of each sequence. Key j of sequence b is in row j mod S
/// of page block_table[b, j / S]. New lengths and tables never recompile.
Kernel<In<float>, In<float>, In<float>, In<std::int32_t>, In<std::int32_t>, Out<float>>
paged_attention(const Options& options = {});

/// Which elements a rotary embedding pairs.
struct RotarySettings {
  bool interleaved = false;  ///< Pair 2i with 2i + 1, and not i with i + R.
};
/// (x [..., L, D], cos [L, R], sin [L, R]) -> x with its first R pairs rotated; 2R is at most D.
/// `cos` and `sin` may have leading dimensions too, which broadcast.
Ternary rotary_embedding(RotarySettings settings = {}, const Options& options = {});

/// (u [B, L, D], delta [B, L, D], a [D, N], b [B, L, N], c [B, L, N], skip [D]) -> y [B, L, D]:
/// Mamba's recurrence h = exp(delta * a) * h + delta * u * b, with y = sum(h * c) + skip * u.
Kernel<In<float>, In<float>, In<float>, In<float>, In<float>, In<float>, Out<float>> selective_scan(
    const Options& options = {});

// Images, as [batch, channels, height, width], or with `channels_last` as [batch, height, width,
// channels], which is faster. Pairs of settings are {height, width}.

/// The window of a pooling.
struct PoolSettings {
  std::array<std::int64_t, 2> size = {2, 2};     ///< Of the window.
  std::array<std::int64_t, 2> stride = {1, 1};   ///< From one window to the next.
  std::array<std::int64_t, 2> padding = {0, 0};  ///< On both sides; no part of any result.
  bool channels_last = false;                    ///< Of the input and the result.
};
/// (x) -> the largest element of each window.
Unary max_pool(PoolSettings settings = {}, const Options& options = {});
/// (x) -> the mean of each window.
Unary average_pool(PoolSettings settings = {}, const Options& options = {});

/// The geometry of a convolution.
struct ConvSettings {
  std::array<std::int64_t, 2> stride = {1, 1};    ///< From one window to the next.
  std::array<std::int64_t, 2> padding = {0, 0};   ///< Zeros on both sides.
  std::array<std::int64_t, 2> dilation = {1, 1};  ///< From one tap to the next.
  std::int64_t groups = 1;                        ///< Each has its own channels and filters.
  bool channels_last = false;                     ///< Of the input, the weights and the result.
  /// For filters of 3x3 with a stride of 1: takes a quarter of the multiplications, but has several
  /// times the rounding error. The kernel is then always for `Target::cpu()`.
  bool winograd = false;
};
/// (x, weights [filters, channels / groups, height, width], bias [filters]) -> the
/// cross-correlation, as [batch, filters, height, width].
Ternary conv2d(ConvSettings settings = {}, const Options& options = {});

/// A convolution with its weights laid out ahead of time.
struct PackedConv {
  Ternary
      kernel;  ///< As `conv2d`, but for these weights, or others from the same settings and shape.
  Tensor weights;  ///< They hold their own copy.
};
/// For weights that many calls share.
PackedConv pack_conv2d(const Tensor& weights, ConvSettings settings = {},
                       const Options& options = {});

/// (x) -> x at the output's height and width. Each pixel takes the one with the nearest centre, and
/// the earlier of two as near.
Unary resize_nearest(const Options& options = {});

}  // namespace tilewright::kernels
