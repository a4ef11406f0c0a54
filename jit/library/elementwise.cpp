#include "library.hpp"

namespace tilewright::kernels {

Binary add(const Options& options) {
  const auto body = [](In<float> a, In<float> b, Out<float> y) {
    expect_shape(y, "y", broadcast(sizes_of(a, "a"), sizes_of(b, "b")));
    parallel_tiles(y, [&](const Rows& rows, Slice columns) {
      store(rows(y, columns), rows.broadcast(a, columns) + rows.broadcast(b, columns));
    });
  };
  return kernel("add", body, options);
}

Unary gelu(GeluSettings settings, const Options& options) {
  const auto body = [settings](In<float> x, Out<float> y) {
    expect_shape(y, "y", sizes_of(x, "x"));
    parallel_tiles(y, [&](const Rows& rows, Slice columns) {
      const Tile t = load(rows(x, columns));
      store(rows(y, columns), settings.approximate ? gelu_tanh(t) : tilewright::gelu(t));
    });
  };
  return kernel("gelu", body, options);
}

}  // namespace tilewright::kernels
