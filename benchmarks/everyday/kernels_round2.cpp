// The second round of ten, one of each kind, written before any of them was timed.
#include "peers_rounds.hpp"
#include "suite.hpp"

using namespace tilewright;

namespace {

ROUND(2, rotate_points) {
  const int N = sized(50000);
  auto m = b.in<float>({N, 3, 3}), v = b.in<float>({N, 3}), y = b.out<float>({N, 3});
  auto k = kernel("rotate_points", [=](In<float> m, In<float> v, Out<float> y) {
    parallel_for(tiles(N, 128), [&](Slice some) {
      store(y(some, all, new_axis), sum(load(m(some, all, all)) * load(v(some, new_axis, all)), 2));
    });
  });
  b.run(k, {m, v, y}, {PLAIN(rotate_points(m, v, y, N))}, 1e-5);
}

ROUND(2, bmm_8x8) {
  const int N = sized(2000);
  auto p = b.in<double>({N, 8, 8}), q = b.in<double>({N, 8, 8}), y = b.out<double>({N, 8, 8});
  auto k = kernel("bmm_8x8", [=](In<double> p, In<double> q, Out<double> y) {
    parallel_for(tiles(N, 128),
                 [&](Slice some) { store(y(some), matmul(load(p(some)), load(q(some)))); });
  });
  b.run(k, {p, q, y}, {PLAIN(bmm_8x8(p, q, y, N)), EIGEN(bmm_8x8(p, q, y, N))}, 1e-13);
}

ROUND(2, sobel_u8) {
  const int H = sized(1080), W = sized(1920);
  auto x = b.in<u8>({H, W}, 0, 256), y = b.out<u8>({H, W});
  auto k = kernel("sobel_u8", [=](In<u8> x, Out<u8> y) {
    auto image = x.padded(0, 1, 1, Edge::nearest).padded(1, 1, 1, Edge::nearest);
    parallel_for(tiles(H, 128), [&](Slice rows) {
      auto at = [&](int i, int j) { return cast<i32>(load(image(rows + i, slice(j, W)))); };
      Tile gx = at(0, 2) + 2 * at(1, 2) + at(2, 2) - at(0, 0) - 2 * at(1, 0) - at(2, 0);
      Tile gy = at(2, 0) + 2 * at(2, 1) + at(2, 2) - at(0, 0) - 2 * at(0, 1) - at(0, 2);
      store(y(rows, all), cast<u8>(minimum(abs(gx) + abs(gy), 255)));
    });
  });
  b.run(k, {x, y}, {PLAIN(sobel_u8(x, y, H, W))});
}

ROUND(2, white_balance) {
  const int H = sized(540), W = sized(960);
  auto x = b.in<float>({H, W, 3}), gains = b.in<float>({3}), y = b.out<float>({H, W, 3});
  auto k = kernel("white_balance", [=](In<float> x, In<float> gains, Out<float> y) {
    parallel_for(tiles(H, 128), [&](Slice rows) {
      for (int c = 0; c < 3; ++c)
        store(y(rows, all, c), minimum(load(x(rows, all, c)) * load(gains(c)), 0.5F));
    });
  });
  b.run(k, {x, gains, y}, {PLAIN(white_balance(x, gains, y, H * W))}, 1e-6);
}

ROUND(2, column_argmax) {
  const int H = sized(2000), W = sized(500);
  auto x = b.in<float>({H, W});
  auto y = b.out<i32>({W});
  const auto body = [=](In<float> x, Out<i32> y) { store(y(new_axis, all), argmax(load(x()), 0)); };
  b.run(kernel("column_argmax", body, on_cpu), {x, y}, {PLAIN(column_argmax(x, y, H, W))});
}

ROUND(2, cluster_sums) {
  const int N = sized(100000), K = 32, D = 8;
  auto points = b.in<float>({N, D});
  auto labels = b.in<i32>({N}, 0, K);
  auto sums = b.out<float>({K, D});
  auto k = kernel("cluster_sums", [=](In<float> points, In<i32> labels, InOut<float> sums) {
    store(sums(all, all), 0);
    parallel_for(tiles(N, 128), [&](Slice some) {
      atomic_add(sums(load(labels(some, new_axis)), all), load(points(some, all)));
    });
  });
  b.run(k, {points, labels, sums}, {PLAIN(cluster_sums(points, labels, sums, N, K))}, 1e-4);
}

ROUND(2, spmv_ell) {
  const int N = sized(50000), K = 7;
  auto value = b.in<float>({N, K}), x = b.in<float>({N}), y = b.out<float>({N});
  auto column = b.in<i32>({N, K}, 0, N);
  const auto body = [=](In<float> value, In<i32> column, In<float> x, Out<float> y) {
    parallel_for(tiles(N, 128), [&](Slice rows) {
      store(y(rows, new_axis), sum(load(value(rows, all)) * load(x(load(column(rows, all)))), 1));
    });
  };
  b.run(kernel("spmv_ell", body, on_cpu), {value, column, x, y},
        {PLAIN(spmv_ell(value, column, x, y, N))}, 1e-5);
}

ROUND(2, heat_3d) {
  const int N = sized(64);
  auto x = b.in<double>({N + 2, N + 2, N + 2}), y = b.out<double>({N, N, N});
  auto k = kernel("heat_3d", [=](In<double> x, Out<double> y) {
    parallel_for(N, [&](Index i) {
      auto at = [&](int p, int q, int r) { return load(x(i + p, slice(q, N), slice(r, N))); };
      Tile around =
          at(0, 1, 1) + at(2, 1, 1) + at(1, 0, 1) + at(1, 2, 1) + at(1, 1, 0) + at(1, 1, 2);
      store(y(i, all, all), 0.25 * at(1, 1, 1) + 0.125 * around);
    });
  });
  b.run(k, {x, y}, {PLAIN(heat_3d(x, y, N))}, 1e-13);
}

ROUND(2, normalise_rows_6) {
  const int N = sized(100000);
  auto x = b.in<float>({N, 6}), y = b.out<float>({N, 6});
  auto k = kernel("normalise_rows_6", [=](In<float> x, Out<float> y) {
    parallel_for(tiles(N, 128), [&](Slice rows) {
      Tile t = load(x(rows, all));
      Tile shifted = t - min(t, 1);
      store(y(rows, all), shifted / (sum(shifted, 1) + 1));
    });
  });
  b.run(k, {x, y}, {PLAIN(normalise_rows_6(x, y, N))}, 1e-5);
}

ROUND(2, drawdown) {
  const int N = sized(500000);
  auto x = b.in<float>({N}, 1, 2), y = b.out<float>({N});
  auto k = kernel("drawdown", [=](In<float> x, Out<float> y) {
    Tile peak = zeros<float>({1, 1});
    serial_for(tiles(N, 4096), [&](Slice part) {
      Tile t = load(x(part));
      Tile peaks = maximum(scan(t, 1, 0, [](auto p, auto q) { return maximum(p, q); }), peak);
      store(y(part), 1 - t / peaks);
      peak = max(peaks, 1);
    });
  });
  b.run(k, {x, y}, {PLAIN(drawdown(x, y, N))}, 1e-6);
}

}  // namespace
