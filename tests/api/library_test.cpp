// The library's names, settings and parameter lists. Its own tests check what the kernels compute.
#include <cstdint>
#include <string>

#include <tilewright/kernels.hpp>

#include "tests/support/catch.hpp"

namespace tw = tilewright;
namespace kernels = tw::kernels;

namespace {

using In = tw::In<float>;
using Out = tw::Out<float>;
using Ids = tw::In<std::int32_t>;
using WideIds = tw::In<std::int64_t>;

const tw::Options options = {.threads = 7};

/// Compiles only if the kernel has the parameters P.
template <class... P>
void check_kernel(const tw::Kernel<P...>& kernel, const std::string& name) {
  CHECK(kernel.name() == name);
  CHECK(kernel.options().threads == options.threads);
}

}  // namespace

TEST_CASE("API: the kernel library") {
  const auto unary = [](const kernels::Unary& k, const char* name) {
    check_kernel<In, Out>(k, name);
  };
  const auto binary = [](const kernels::Binary& k, const char* name) {
    check_kernel<In, In, Out>(k, name);
  };
  const auto ternary = [](const kernels::Ternary& k, const char* name) {
    check_kernel<In, In, In, Out>(k, name);
  };
  const kernels::GeluSettings gelu = {.approximate = true};
  const kernels::NormSettings norm = {.epsilon = 1e-6F};
  const kernels::MatmulSettings tiles = {.tile_m = 64, .tile_k = 64, .tile_n = 64};
  const kernels::TransposeSettings order = {.order = {1, 0}};
  const kernels::AttentionSettings masks = {
      .causal = true, .left_window = 4, .right_window = 0, .scale = 0.5F};
  const kernels::RotarySettings pairs = {.interleaved = true};
  const kernels::PoolSettings pool = {.size = {3, 3}, .stride = {2, 2}, .padding = {1, 1}};
  const kernels::ConvSettings conv = {
      .stride = {2, 2}, .padding = {1, 1}, .dilation = {2, 2}, .groups = 2};

  unary(kernels::gelu(gelu, options), "gelu");
  unary(kernels::softmax(options), "softmax");
  unary(kernels::cumsum(options), "cumsum");
  unary(kernels::transpose(order, options), "transpose");
  unary(kernels::max_pool(pool, options), "max_pool");
  unary(kernels::average_pool(pool, options), "average_pool");
  unary(kernels::resize_nearest(options), "resize_nearest");
  binary(kernels::add(options), "add");
  binary(kernels::rms_norm(norm, options), "rms_norm");
  binary(kernels::matmul(options), "matmul");
  binary(kernels::matmul(tiles, options), "matmul");
  ternary(kernels::layer_norm(norm, options), "layer_norm");
  ternary(kernels::matmul_bias_gelu(gelu, options), "matmul_bias_gelu");
  ternary(kernels::rms_norm_qkv(norm, options), "rms_norm_qkv");
  ternary(kernels::attention(masks, options), "attention");
  ternary(kernels::rotary_embedding(pairs, options), "rotary_embedding");
  ternary(kernels::conv2d(conv, options), "conv2d");

  check_kernel<In, Out, tw::Out<std::int64_t>>(kernels::top_k(options), "top_k");
  check_kernel<In, Ids, Out>(kernels::cross_entropy(options), "cross_entropy");
  check_kernel<In, WideIds, Out>(kernels::cross_entropy<std::int64_t>(options), "cross_entropy");
  const kernels::CrossEntropySettings padding = {.ignore_index = -100};
  check_kernel<In, Ids, Out>(kernels::cross_entropy(padding, options), "cross_entropy");
  check_kernel<In, WideIds, Out>(kernels::cross_entropy<std::int64_t>(padding, options),
                                 "cross_entropy");
  check_kernel<In, Ids, Out>(kernels::embedding(options), "embedding");
  check_kernel<In, WideIds, Out>(kernels::embedding<std::int64_t>(options), "embedding");
  check_kernel<Ids, In, tw::InOut<float>>(kernels::embedding_gradient(options),
                                          "embedding_gradient");
  check_kernel<WideIds, In, tw::InOut<float>>(kernels::embedding_gradient<std::int64_t>(options),
                                              "embedding_gradient");
  check_kernel<tw::In<tw::bf16>, tw::In<tw::bf16>, Out>(kernels::matmul_bf16(options),
                                                        "matmul_bf16");
  check_kernel<tw::In<std::int8_t>, tw::In<std::int8_t>, tw::Out<std::int32_t>>(
      kernels::matmul_int8(options), "matmul_int8");
  check_kernel<In, In, In, Ids, Ids, Out>(kernels::paged_attention(options), "paged_attention");
  check_kernel<In, In, In, In, In, In, Out>(kernels::selective_scan(options), "selective_scan");
}
