// The first round of ten, one of each kind, written before any of them was timed.
#include "peers_rounds.hpp"
#include "suite.hpp"

using namespace tilewright;

namespace {

ROUND(1, compact) {
  const int N = sized(500000);
  auto x = b.in<float>({N}), y = b.out<float>({N + 1});
  auto count = b.out<i32>({1});
  const auto body = [=](In<float> x, Out<float> y, Out<i32> count) {
    Tile kept = zeros<i32>({1, 1});
    serial_for(tiles(N, 1024), [&](Slice part) {
      Tile t = load(x(part));
      store(y(kept + cumsum(t > 0) - 1), t, t > 0);
      kept += sum(t > 0, 1);
    });
    store(y(to_index(kept)), 0);
    store(count(0), kept);
  };
  b.run(kernel("compact", body, on_cpu), {x, y, count}, {PLAIN(compact(x, y, count, N))});
}

ROUND(1, tridiagonal) {
  const int H = sized(512), W = sized(500);
  auto d = b.in<double>({H, W}), x = b.out<double>({H, W});
  auto k = kernel("tridiagonal", [=](In<double> d, InOut<double> x) {
    parallel_for(tiles(H, 128), [&](Slice rows) {
      auto factors = allocate<double>({1, W}, sbuf);
      Tile c = zeros<double>({1, 1});
      Tile last = zeros<double>({rows, 1});
      serial_for(W, [&](Index j) {
        c = 1 / (4 - c);
        store(factors(0, j), c);
        last = (load(d(rows, j, new_axis)) + last) * c;
        store(x(rows, j, new_axis), last);
      });
      serial_for(W - 1, [&](Index step) {
        const Index j = W - 2 - step;
        last = load(x(rows, j, new_axis)) + load(factors(0, j)) * last;
        store(x(rows, j, new_axis), last);
      });
    });
  });
  b.run(k, {d, x}, {PLAIN(tridiagonal(d, x, H, W))}, 1e-13);
}

ROUND(1, gamma) {
  const int N = sized(1080) * sized(1920);
  auto x = b.in<u8>({N}, 0, 256), table = b.in<u8>({256}, 0, 256), y = b.out<u8>({N});
  const auto body = [=](In<u8> x, In<u8> table, Out<u8> y) {
    parallel_for(tiles(N, 4096), [&](Slice part) { store(y(part), load(table(load(x(part))))); });
  };
  b.run(kernel("gamma", body, on_cpu), {x, table, y}, {PLAIN(gamma(x, table, y, N))});
}

ROUND(1, depthwise) {
  const int S = sized(56), C = sized(144);
  auto x = b.in<float>({S, S, C}), w = b.in<float>({3, 3, C}), y = b.out<float>({S, S, C});
  auto k = kernel("depthwise", [=](In<float> x, In<float> w, Out<float> y) {
    auto image = x.padded(0, 1, 1, Edge::constant(0)).padded(1, 1, 1, Edge::constant(0));
    parallel_for(S, [&](Index i) {
      Tile total = zeros<float>({S, C});
      for (int p = 0; p < 3; ++p)
        for (int q = 0; q < 3; ++q)
          total += load(image(i + p, slice(q, S), all)) * load(w(p, q, all));
      store(y(i, all, all), total);
    });
  });
  b.run(k, {x, w, y}, {PLAIN(depthwise(x, w, y, S, C))}, 1e-5);
}

ROUND(1, average_pool) {
  const int H = sized(64 * 28), W = sized(28);
  auto x = b.in<float>({2 * H, 2 * W}), y = b.out<float>({H, W});
  auto k = kernel("average_pool", [=](In<float> x, Out<float> y) {
    auto blocks = x.reshape({H, 2, W, 2});
    parallel_for(tiles(H, 128), [&](Slice rows) {
      store(y(rows, new_axis, all, new_axis), mean(load(blocks(rows, all, all, all)), {1, 3}));
    });
  });
  b.run(k, {x, y}, {PLAIN(average_pool(x, y, H, W))}, 1e-5);
}

ROUND(1, transform) {
  const int N = sized(100000);
  auto points = b.in<float>({N, 3}), m = b.in<float>({3, 3}), y = b.out<float>({N, 3});
  auto k = kernel("transform", [=](In<float> points, In<float> m, Out<float> y) {
    parallel_for(tiles(N, 128), [&](Slice rows) {
      store(y(rows, all), matmul(load(points(rows, all)), load(m(all, all))));
    });
  });
  b.run(k, {points, m, y}, {PLAIN(transform(points, m, y, N))}, 1e-5);
}

ROUND(1, premultiply) {
  const int N = sized(1080) * sized(1920);
  auto x = b.in<u8>({N, 4}, 0, 256), y = b.out<u8>({N, 4});
  auto k = kernel("premultiply", [=](In<u8> x, Out<u8> y) {
    parallel_for(tiles(N, 4096), [&](Slice part) {
      Tile alpha = load(x(part, 3));
      for (int c = 0; c < 3; ++c)
        store(y(part, c), cast<u8>((cast<i32>(load(x(part, c))) * cast<i32>(alpha) + 128) >> 8));
      store(y(part, 3), alpha);
    });
  });
  b.run(k, {x, y}, {PLAIN(premultiply(x, y, N))});
}

ROUND(1, unsharp) {
  const int H = sized(1080), W = sized(1920);
  auto x = b.in<float>({H + 4, W + 4}), y = b.out<float>({H, W});
  auto k = kernel("unsharp", [=](In<float> x, Out<float> y) {
    parallel_for(tiles(H, 128), [&](Slice rows) {
      auto blur = [](auto at) -> Tile<float> {
        return at(0) + at(4) + 4 * (at(1) + at(3)) + 6 * at(2);
      };
      Tile down = blur([&](int i) { return load(x(rows + i, all)); });
      Tile both = blur([&](int j) { return down(all, slice(j, W)); });
      store(y(rows, all), 2 * load(x(rows + 2, slice(2, W))) - both / 256);
    });
  });
  b.run(k, {x, y}, {PLAIN(unsharp(x, y, H, W))}, 1e-5);
}

ROUND(1, nearest_centre) {
  const int N = sized(100000);
  auto points = b.in<float>({N, 4}), centres = b.in<float>({8, 4});
  auto y = b.out<i32>({N});
  auto k = kernel("nearest_centre", [=](In<float> points, In<float> centres, Out<i32> y) {
    parallel_for(tiles(N, 128), [&](Slice rows) {
      Tile gap = load(points(rows, new_axis, all)) - load(centres(new_axis, all, all));
      store(y(rows, new_axis, new_axis), argmin(sum(gap * gap, 2), 1));
    });
  });
  b.run(k, {points, centres, y}, {PLAIN(nearest_centre(points, centres, y, N))}, 0, 1e-4);
}

ROUND(1, smooth) {
  const int N = sized(500000);
  auto x = b.in<float>({N}), y = b.out<float>({N});
  auto k = kernel("smooth", [=](In<float> x, Out<float> y) {
    Tile state = zeros<float>({1, 1});
    serial_for(tiles(N, 4096), [&](Slice part) {
      Tile states = linear_scan(0.9F, 0.1F * load(x(part)), state);
      store(y(part), states);
      state = states(all, part.length() - 1);
    });
  });
  b.run(k, {x, y}, {PLAIN(smooth(x, y, N))}, 1e-5);
}

}  // namespace
