// Products with quantised weights, and the quantising of what they multiply.
#include <tilewright/quantised.hpp>

#include "library.hpp"

namespace tilewright::kernels {
namespace {

/// Rows and columns of a result to a tile. The compiler suits both to the machine.
constexpr std::int64_t quantised_tile = 256;

/// The weights in a row of so many bytes.
std::int64_t weights_in(const BlockFormat& format, std::int64_t bytes) {
  expect_setting(format.decode && format.bytes > 0 && format.weights > 0 &&
                     format.weights % activation_block == 0,
                 "a block format has a decoder, some bytes, and a multiple of 32 weights");
  expect(bytes > 0 && bytes % format.bytes == 0,
         "a row of the weights has " + std::to_string(bytes) + " bytes, but " + format.name +
             " is made of one or more blocks of " + std::to_string(format.bytes));
  return bytes / format.bytes * format.weights;
}

Decoded decode_rows(const BlockFormat& format, const Tile<std::uint8_t>& bytes) {
  const std::int64_t blocks = weights_in(format, bytes.shape(1)) / format.weights;
  Decoded decoded = format.decode(reshape(bytes, {bytes.shape().sizes()[0], blocks, format.bytes}));
  expect(decoded.values.rank() == 3 && decoded.values.shape(2) == format.weights,
         "the decoder of " + format.name + " must give " + std::to_string(format.weights) +
             " values for each block");
  return decoded;
}

/// [rows, blocks, count] as [rows, blocks * count].
template <class T>
Tile<T> joined_blocks(const Tile<T>& x) {
  return reshape(x, {x.shape().sizes()[0], x.shape(1) * x.shape(2)});
}

/// [rows, K] as [rows, count, K / count].
template <class T>
Tile<T> in_parts(const Tile<T>& x, std::int64_t count) {
  return reshape(x, {x.shape().sizes()[0], count, x.shape(1) / count});
}

/// `values` and `scales` are arguments or tensors of the kernel's own.
void quantise_rows(const Input& x, const auto& values, const auto& scales) {
  parallel_for(chunks(x.shape(0), 8), [&](Slice rows) {
    const Quantised q = quantised(load(x(rows, all)));
    store(values.view().reshape({x.shape(0), q.values.shape(1), activation_block})(rows, all, all),
          q.values);
    store(scales(rows, all, new_axis), q.scales);
  });
}

}  // namespace

Quantised quantised(const Tile<float>& x) {
  expect(x.shape(1) % activation_block == 0,
         "only whole blocks of 32 are quantised, and a row has " + std::to_string(x.shape(1)) +
             " elements");
  const std::int64_t blocks = x.shape(1) / activation_block;
  const Tile parts = in_parts(x, blocks);
  const Tile top = max(abs(parts), 2);
  // Below this, 127 / top would overflow.
  constexpr float least = 1e-36F;
  const Tile factor = where(top >= least, 127 / top, 0);
  return {cast<std::int8_t>(round(parts * factor)), top / 127};
}

Tile<float> multiply_quantised(const BlockFormat& format, const Tile<std::int8_t>& values,
                               const Tile<float>& scales,
                               const TensorView<const std::uint8_t>& weights, const Slice& rows) {
  const Decoded decoded = decode_rows(format, load(weights(rows, all)));
  Tile product = scaled_matmul(values, scales, transpose(joined_blocks(decoded.values)),
                               transpose(joined_blocks(decoded.scales)));
  if (!decoded.minima) return product;
  // Each minimum is taken from all of its weights, so it multiplies the sum of their activations.
  const Tile minima = joined_blocks(*decoded.minima);
  expect(minima.shape(1) == scales.shape(1), "in a product, each minimum must be for 32 weights");
  const Tile<std::int32_t> sums = sum(in_parts(values, scales.shape(1)), 2)(all, all, 0);
  return product - tilewright::matmul(cast<float>(sums) * scales, transpose(minima));
}

Tile<float> dequantised(const BlockFormat& format, const Tile<std::uint8_t>& bytes) {
  const Decoded decoded = decode_rows(format, bytes);
  const Tile scales = joined_blocks(decoded.scales);
  const Tile values = cast<float>(in_parts(joined_blocks(decoded.values), scales.shape(1)));
  Tile weights = joined_blocks(Tile(values * scales(all, all, new_axis)));
  if (!decoded.minima) return weights;
  const Tile minima = joined_blocks(*decoded.minima);
  return joined_blocks(Tile(in_parts(weights, minima.shape(1)) - minima(all, all, new_axis)));
}

Kernel<In<float>, In<std::uint8_t>, Out<float>> quantised_matmul(const BlockFormat& format,
                                                                 const Options& options) {
  const auto body = [format](In<float> x, In<std::uint8_t> weights, Out<float> y) {
    const Sizes stored = sizes_of(weights, "weights", 2, 2);
    const std::int64_t tokens = sizes_of(x, "x", 2, 2)[0];
    const std::int64_t depth = weights_in(format, stored[1]);
    expect_shape(x, "x", {tokens, depth});
    expect_shape(y, "y", {tokens, stored[0]});
    if (tokens == 0) return;
    const auto values = allocate<std::int8_t>({tokens, depth}, hbm, {.name = "values"});
    const auto scales =
        allocate<float>({tokens, depth / activation_block}, hbm, {.name = "scales"});
    quantise_rows(x, values, scales);
    parallel_for(chunks(tokens, quantised_tile), [&](Slice m) {
      parallel_for(chunks(stored[0], quantised_tile), [&](Slice n) {
        store(y(m, n),
              multiply_quantised(format, load(values(m, all)), load(scales(m, all)), weights, n));
      });
    });
  };
  return kernel("quantised_matmul", body, on_cpu(options));
}

Kernel<In<float>, Out<std::int8_t>, Out<float>> quantise(const Options& options) {
  const auto body = [](In<float> x, Out<std::int8_t> values, Out<float> scales) {
    const Sizes sizes = sizes_of(x, "x", 2, 2);
    expect_shape(values, "values", sizes);
    expect_shape(scales, "scales", {sizes[0], sizes[1] / activation_block});
    if (count_of(sizes) > 0) quantise_rows(x, values, scales);
  };
  return kernel("quantise", body, on_cpu(options));
}

Kernel<In<std::uint8_t>, Out<float>> dequantise(const BlockFormat& format, const Options& options) {
  const auto body = [format](In<std::uint8_t> weights, Out<float> y) {
    const Sizes stored = sizes_of(weights, "weights", 2, 2);
    expect_shape(y, "y", {stored[0], weights_in(format, stored[1])});
    parallel_for(chunks(stored[0], 8), [&](Slice rows) {
      store(y(rows, all), dequantised(format, load(weights(rows, all))));
    });
  };
  return kernel("dequantise", body, on_cpu(options));
}

}  // namespace tilewright::kernels
