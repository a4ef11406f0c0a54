// Scaled products, block formats and packing, as a user spells them.
#include <cstdint>
#include <vector>

#include <tilewright/kernels.hpp>
#include <tilewright/quantised.hpp>

#include "tests/support/catch.hpp"

namespace tw = tilewright;
namespace kernels = tw::kernels;

namespace {

const tw::Options on_cpu = {.target = tw::Target::cpu(), .engine = tw::Engine::interpreter};

template <class T>
tw::Tensor filled(const tw::IntList& shape, T value) {
  return tw::Tensor::from_vector<T>({value}, {1}).broadcast_to(shape).clone();
}

}  // namespace

TEST_CASE("API: scaled_matmul and Packing") {
  const auto body = [](tw::In<std::int8_t> a, tw::In<std::uint8_t> b, tw::Out<float> c) {
    const tw::Tile<float> product = tw::scaled_matmul(
        tw::load(a()), tw::full<float>({1, 2}, 2), tw::load(b()), tw::full<float>({1, 1}, 0.25F));
    tw::store(c(), product);
  };
  const tw::Packing packing = {.axis = 0, .block = 4, .head = 0, .keep_unpacked = false};
  const tw::Tensor c = tw::Tensor::zeros<float>({1, 1});
  tw::kernel("scaled", body, on_cpu)(filled<std::int8_t>({1, 8}, -3),
                                     tw::pack(filled<std::uint8_t>({8, 1}, 200), packing), c);
  CHECK(c.to_vector<float>() == std::vector<float>{-2400});
}

TEST_CASE("API: a block format of the user's, and the library's kernels on it") {
  const auto decode = [](const tw::Tile<std::uint8_t>& block) {
    const tw::Tile pairs = kernels::fields_of(kernels::bytes_at(block, 2, 8), 2, 8);
    return kernels::Decoded{.values = tw::cast<std::int8_t>(pairs),
                            .scales = kernels::half_at(block, 0),
                            .minima = std::nullopt};
  };
  const kernels::BlockFormat format = {.name = "pairs",
                                       .weights = kernels::activation_block,
                                       .bytes = 10,
                                       .head = 2,
                                       .decode = decode};
  // The scale is 2, and each pair of bits is 3.
  const tw::Tensor stored = tw::Tensor::from_vector<std::uint8_t>(
      {0, 0x40, 255, 255, 255, 255, 255, 255, 255, 255}, {1, 10});
  const tw::Tensor x = filled<float>({1, 32}, 127);
  const tw::Tensor y = tw::Tensor::zeros<float>({1, 1});
  const std::vector<float> product = {32 * 6 * 127};
  kernels::quantised_matmul(format, on_cpu)(x, tw::pack(stored, format.packing()), y);
  CHECK(y.to_vector<float>() == product);

  const tw::Tensor weights = tw::Tensor::zeros<float>({1, 32});
  kernels::dequantise(format, on_cpu)(stored, weights);
  CHECK(weights.to_vector<float>() == std::vector<float>(32, 6));
  const tw::Tensor values = tw::Tensor::zeros<std::int8_t>({1, 32});
  kernels::quantise(on_cpu)(weights, values, y);
  CHECK(values.to_vector<std::int8_t>() == std::vector<std::int8_t>(32, 127));

  const auto parts = [&](tw::In<std::uint8_t> w, tw::Out<float> out) {
    const kernels::Quantised q = kernels::quantised(kernels::dequantised(format, tw::load(w())));
    tw::store(out(),
              kernels::multiply_quantised(format, tw::reshape(q.values, {1, 32}),
                                          tw::reshape(q.scales, {1, 1}), w, tw::slice(0, 1)));
  };
  tw::kernel("parts", parts, on_cpu)(stored, y);
  CHECK(y.to_vector<float>()[0] == Approx(32 * 6 * 6));
  CHECK(kernels::block_formats().front().name == kernels::block_format("Q8_0").name);
}

TEST_CASE("API: convolution with channels last, packed weights and Winograd's method") {
  const kernels::ConvSettings settings = {.channels_last = true, .winograd = true};
  const kernels::PackedConv packed =
      kernels::pack_conv2d(filled<float>({1, 3, 3, 2}, 1), settings, on_cpu);
  const tw::Tensor x = filled<float>({1, 3, 3, 2}, 2);
  const tw::Tensor y = tw::Tensor::zeros<float>({1, 1, 1, 1});
  packed.kernel(x, packed.weights, filled<float>({1}, 4), y);
  CHECK(y.to_vector<float>()[0] == Approx(40));
  const tw::Tensor pooled = tw::Tensor::zeros<float>({1, 1, 1, 2});
  kernels::max_pool({.size = {3, 3}, .channels_last = true}, on_cpu)(x, pooled);
  CHECK(pooled.to_vector<float>() == std::vector<float>{2, 2});
}
