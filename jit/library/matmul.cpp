// Matrix products, with NumPy's rules for batches and vectors.
#include "library.hpp"

namespace tilewright::kernels {
namespace {

template <class T>
Sizes product_sizes(const TensorView<const T>& a, const TensorView<const T>& b) {
  const Sizes left = sizes_of(a, "a", 1);
  const Sizes right = sizes_of(b, "b", 1);
  expect(left.back() == b.shape(b.rank() == 1 ? 0 : -2), "cannot multiply " + to_string(left) +
                                                             " by " + to_string(right) +
                                                             ": the inner sizes differ");
  Sizes sizes = broadcast(drop_last(left, 2), drop_last(right, 2));
  if (a.rank() > 1) sizes.push_back(a.shape(-2));
  if (b.rank() > 1) sizes.push_back(b.shape(-1));
  return sizes;
}

// Gives something shaped like the product the dimensions that a vector operand leaves out.
template <class T>
TensorView<T> as_matrices(TensorView<T> c, int rank_of_a, int rank_of_b) {
  if (rank_of_b == 1) c = c.expand_dims(c.rank());
  if (rank_of_a == 1) c = c.expand_dims(c.rank() - 1);
  return c;
}

// Stores finish(tile, rows, columns) for each tile of the product.
template <class T, class Sum, class Finish>
void multiply(const TensorView<const T>& a, const TensorView<const T>& b, const TensorView<Sum>& c,
              const MatmulSettings& size, const Finish& finish) {
  expect_shape(c, "c", product_sizes(a, b));
  const auto left = with_rank(a, 2);
  const auto right = b.rank() == 1 ? b.expand_dims(1) : b;
  const auto result = as_matrices(c, a.rank(), b.rank());

  parallel_for(batches(result, 2), [&](const Batch& batch) {
    parallel_for(chunks(result.shape(-2), size.tile_m), [&](Slice m) {
      parallel_for(chunks(result.shape(-1), size.tile_n), [&](Slice n) {
        Tile acc = zeros<Sum>({m, n}, psum);
        serial_for(chunks(left.shape(-1), size.tile_k), [&](Slice k) {
          acc += tilewright::matmul(load(left(batch.broadcast(), m, k)),
                                    load(right(batch.broadcast(), k, n)));
        });
        store(result(batch, m, n), finish(acc, Rows{batch, m}, n));
      });
    });
  });
}

template <class T, class Sum>
Kernel<In<T>, In<T>, Out<Sum>> plain_product(const char* name, const MatmulSettings& settings,
                                             const Options& options) {
  const auto body = [settings](In<T> a, In<T> b, Out<Sum> c) {
    multiply(a, b, c, settings,
             [](const Tile<Sum>& acc, const Rows&, const Slice&) { return acc; });
  };
  return kernel(name, body, options);
}

}  // namespace

Binary matmul(const Options& options) { return matmul(MatmulSettings{}, options); }

Binary matmul(MatmulSettings settings, const Options& options) {
  return plain_product<float, float>("matmul", settings, options);
}

Kernel<In<bf16>, In<bf16>, Out<float>> matmul_bf16(const Options& options) {
  return plain_product<bf16, float>("matmul_bf16", {}, options);
}

Kernel<In<std::int8_t>, In<std::int8_t>, Out<std::int32_t>> matmul_int8(const Options& options) {
  return plain_product<std::int8_t, std::int32_t>("matmul_int8", {}, options);
}

Ternary matmul_bias_gelu(GeluSettings settings, const Options& options) {
  const auto body = [settings](In<float> a, In<float> b, In<float> bias, Out<float> c) {
    expect_broadcast(bias, "bias", product_sizes(a, b));
    multiply(a, b, c, {}, [&](const Tile<float>& acc, const Rows& rows, const Slice& columns) {
      const Input shift = as_matrices(with_rank(bias, c.rank()), a.rank(), b.rank());
      const auto biased = acc + rows.broadcast(shift, columns);
      return settings.approximate ? gelu_tanh(biased) : tilewright::gelu(biased);
    });
  };
  return kernel("matmul_bias_gelu", body, options);
}

}  // namespace tilewright::kernels
