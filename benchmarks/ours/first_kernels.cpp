#include "first_kernels.hpp"

namespace bench {

tw::kernels::Binary plain_matmul(Tiling tiling) {
  return tw::kernel("matmul", [tiling](tw::In<float> a, tw::In<float> b, tw::Out<float> c) {
    const auto block = [&](const tw::Slice& m, const tw::Slice& n) {
      tw::Tile acc = tw::zeros<float>({m, n}, tw::psum);
      tw::serial_for(tw::tiles(a.shape(1), tiling.k),
                     [&](tw::Slice k) { acc += tw::matmul(tw::load(a(m, k)), tw::load(b(k, n))); });
      tw::store(c(m, n), acc);
    };
    const auto rows = tw::tiles(a.shape(0), tiling.m);
    const auto columns = tw::tiles(b.shape(1), tiling.n);
    if (tiling.columns_first) {
      tw::parallel_for(
          columns, [&](tw::Slice n) { tw::parallel_for(rows, [&](tw::Slice m) { block(m, n); }); });
    } else {
      tw::parallel_for(
          rows, [&](tw::Slice m) { tw::parallel_for(columns, [&](tw::Slice n) { block(m, n); }); });
    }
  });
}

tw::kernels::Unary plain_softmax() {
  return tw::kernel("softmax", [](tw::In<float> x, tw::Out<float> y) {
    tw::parallel_for(tw::tiles(x.shape(0), 128), [&](tw::Slice rows) {
      tw::Tile t = tw::load(x(rows, tw::all));
      tw::Tile e = tw::exp(t - tw::max(t, 1));
      tw::store(y(rows, tw::all), e / tw::sum(e, 1));
    });
  });
}

}  // namespace bench
