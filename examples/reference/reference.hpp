// The right answer for each kernel of the library: the definition, one element at a time, in double
// precision. Nothing here uses the tile language. <tilewright/kernels.hpp> describes the arguments.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "array.hpp"

namespace reference {

/// {height, width}.
using Pair = std::array<std::int64_t, 2>;

/// The shape that two shapes broadcast to. Where they disagree, `a` wins.
Dims broadcast(const Dims& a, const Dims& b);
/// The shape of a product of operands with these shapes.
Dims matmul_shape(const Dims& a, const Dims& b);

Array add(const Array& a, const Array& b);
Array gelu(const Array& x, bool approximate = false);
Array matmul(const Array& a, const Array& b);
Array transpose(const Array& x, std::vector<int> order = {});
Array embedding(const Array& table, const Array& ids);
Array embedding_gradient(const Array& ids, const Array& gradient, Array table_gradient);

Array softmax(const Array& x);
Array layer_norm(const Array& x, const Array& scale, const Array& bias, double epsilon = 1e-5);
Array rms_norm(const Array& x, const Array& scale, double epsilon = 1e-5);
Array cumsum(const Array& x);
Array cross_entropy(const Array& logits, const Array& labels,
                    std::optional<std::int64_t> ignored = {});
/// The values and their indices.
std::array<Array, 2> top_k(const Array& x, std::int64_t k);

/// How far before and after its own position a query sees. Causal attention has `after` 0.
struct Reach {
  std::optional<std::int64_t> before{}, after{};
};
Array attention(const Array& q, const Array& k, const Array& v, Reach reach = {},
                std::optional<double> scale = {});
Array paged_attention(const Array& q, const Array& k, const Array& v, const Array& block_table,
                      const Array& lengths);
Array rotary_embedding(const Array& x, const Array& cos, const Array& sin,
                       bool interleaved = false);
Array selective_scan(const Array& u, const Array& delta, const Array& a, const Array& b,
                     const Array& c, const Array& skip);

/// The windows of a pooling or a convolution.
struct Windows {
  Pair size, stride = {1, 1}, padding = {0, 0}, dilation = {1, 1};

  /// The shape of the result for an input of shape `x`.
  [[nodiscard]] Dims result(const Dims& x, std::int64_t channels) const;
};
Array max_pool(const Array& x, const Windows& windows);
Array average_pool(const Array& x, const Windows& windows);
/// The number of groups follows from the shapes.
Array conv2d(const Array& x, const Array& weights, const Array& bias, const Windows& windows);
Array resize_nearest(const Array& x, Pair size);

}  // namespace reference
