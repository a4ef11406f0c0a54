// The fifth round of ten, one of each kind, written before any of them was timed.
#include "peers_rounds.hpp"
#include "suite.hpp"

using namespace tilewright;

namespace {

ROUND(5, kalman_predict) {
  const int N = sized(4000);
  auto f = b.in<double>({N, 6, 6}), p = b.in<double>({N, 6, 6}), y = b.out<double>({N, 6, 6});
  auto k = kernel("kalman_predict", [=](In<double> f, In<double> p, Out<double> y) {
    parallel_for(N, [&](Index i) {
      Tile step = load(f(i, all, all));
      store(y(i, all, all), matmul(matmul(step, load(p(i, all, all))), transpose(step)));
    });
  });
  b.run(k, {f, p, y}, {PLAIN(kalman_predict(f, p, y, N)), EIGEN(kalman_predict(f, p, y, N))},
        1e-13);
}

ROUND(5, box_overlaps) {
  const int N = sized(50000);
  auto p = b.in<float>({N, 4}, 0.1, 1), q = b.in<float>({N, 4}, 0.1, 1), y = b.out<float>({N});
  auto k = kernel("box_overlaps", [=](In<float> p, In<float> q, Out<float> y) {
    parallel_for(tiles(N, 128), [&](Slice some) {
      auto corner = [&](auto box) { return load(box(some, slice(0, 2))); };
      auto size = [&](auto box) { return load(box(some, slice(2, 2))); };
      Tile ends = minimum(corner(p) + size(p), corner(q) + size(q));
      Tile shared = prod(relu(ends - maximum(corner(p), corner(q))), 1);
      store(y(some, new_axis), shared / (prod(size(p), 1) + prod(size(q), 1) - shared));
    });
  });
  b.run(k, {p, q, y}, {PLAIN(box_overlaps(p, q, y, N))}, 1e-5);
}

ROUND(5, local_contrast) {
  const int H = sized(1080), W = sized(1920);
  auto x = b.in<u8>({H, W}, 0, 256), y = b.out<u8>({H, W});
  auto k = kernel("local_contrast", [=](In<u8> x, Out<u8> y) {
    auto image = x.padded(0, 1, 1, Edge::reflect).padded(1, 1, 1, Edge::reflect);
    parallel_for(tiles(H, 128), [&](Slice rows) {
      Tile low = load(image(rows, slice(0, W))), high = low;
      for (int tap = 1; tap < 9; ++tap) {
        Tile t = load(image(rows + tap / 3, slice(tap % 3, W)));
        low = minimum(low, t);
        high = maximum(high, t);
      }
      store(y(rows, all), high - low);
    });
  });
  b.run(k, {x, y}, {PLAIN(local_contrast(x, y, H, W))});
}

ROUND(5, demodulate) {
  const int N = sized(300000);
  auto x = b.in<i16>({N + 1, 2}, -2000, 2000);
  auto y = b.out<float>({N});
  auto k = kernel("demodulate", [=](In<i16> x, Out<float> y) {
    parallel_for(tiles(N, 4096), [&](Slice some) {
      auto at = [&](int later, int part) { return cast<float>(load(x(some + later, part))); };
      Tile turn = at(0, 0) * at(1, 1) - at(0, 1) * at(1, 0);
      store(y(some), turn / (at(0, 0) * at(0, 0) + at(0, 1) * at(0, 1) + 1));
    });
  });
  b.run(k, {x, y}, {PLAIN(demodulate(x, y, N))}, 1e-5);
}

ROUND(5, column_deviations) {
  const int N = sized(15000), C = 40;
  auto x = b.in<float>({N, C}), centre = b.in<float>({C}), y = b.out<float>({C});
  auto k = kernel("column_deviations", [=](In<float> x, In<float> centre, Out<float> y) {
    Tile total = zeros<float>({1, C});
    serial_for(tiles(N, 128), [&](Slice rows) {
      total += partition_sum(abs(load(x(rows, all)) - load(centre(all))));
    });
    store(y(all), total / N);
  });
  b.run(k, {x, centre, y}, {PLAIN(column_deviations(x, centre, y, N))}, 1e-4);
}

ROUND(5, deriche_rows) {
  const int H = sized(480), W = sized(720);
  auto x = b.in<float>({H, W}), y = b.out<float>({H, W});
  auto k = kernel("deriche_rows", [=](In<float> x, InOut<float> y) {
    parallel_for(tiles(H, 128), [&](Slice rows) {
      Tile near = zeros<float>({rows, 1}), far = near;
      auto advance = [&](Index j) {
        Tile next = 0.3F * load(x(rows, j, new_axis)) + 0.8F * near - 0.2F * far;
        far = near;
        near = next;
      };
      serial_for(W, [&](Index j) {
        advance(j);
        store(y(rows, j, new_axis), near);
      });
      near = far = zeros<float>({rows, 1});
      serial_for(W, [&](Index step) {
        const Index j = W - 1 - step;
        advance(j);
        store(y(rows, j, new_axis), load(y(rows, j, new_axis)) + near);
      });
    });
  });
  b.run(k, {x, y}, {PLAIN(deriche_rows(x, y, H, W))}, 1e-5);
}

ROUND(5, bracket_depths) {
  const int N = sized(1000000);
  auto text = b.in<u8>({N}, 36, 46);
  auto y = b.out<i32>({N});
  auto k = kernel("bracket_depths", [=](In<u8> text, Out<i32> y) {
    Tile depth = zeros<i32>({1, 1});
    serial_for(tiles(N, 4096), [&](Slice part) {
      Tile t = load(text(part));
      Tile depths = depth + cumsum(cast<i32>(t == 40) - cast<i32>(t == 41), 1);
      store(y(part), depths);
      depth = depths(all, part.length() - 1);
    });
  });
  b.run(k, {text, y}, {PLAIN(bracket_depths(text, y, N))});
}

ROUND(5, page_rank) {
  const int N = sized(20000);
  auto start = b.in<i32>({N + 1}, 0, 40);
  start.data[0] = 0;
  for (int i = 0; i < N; ++i) start.data[i + 1] += start.data[i];
  auto from = b.in<i32>({start.data[N]}, 0, N);
  auto share = b.in<float>({N}, 0, 1), y = b.out<float>({N});
  const auto body = [=](In<i32> start, In<i32> from, In<float> share, Out<float> y) {
    parallel_for(N, [&](Index page) {
      Tile total = zeros<float>({1, 1});
      serial_for(tiles(to_index(load(start(page))), to_index(load(start(page + 1))), 128),
                 [&](Slice links) { total += sum(load(share(load(from(links)))), 1); });
      store(y(page), 0.15F + 0.85F * total);
    });
  };
  b.run(kernel("page_rank", body, on_cpu), {start, from, share, y},
        {PLAIN(page_rank(start, from, share, y, N))}, 1e-5);
}

ROUND(5, ring_sums) {
  const int N = sized(300000), B = 200;
  auto p = b.in<float>({N, 2}, -0.7, 0.7), light = b.in<float>({N}, 0, 1), y = b.out<float>({B});
  auto k = kernel("ring_sums", [=](In<float> p, In<float> light, InOut<float> y) {
    store(y(all), 0);
    parallel_for(tiles(N, 128), [&](Slice some) {
      Tile place = load(p(some, all));
      atomic_add(y(cast<i32>(sqrt(sum(place * place, 1)) * B)), load(light(some, new_axis)));
    });
  });
  b.run(k, {p, light, y}, {PLAIN(ring_sums(p, light, y, N))}, 1e-3);
}

ROUND(5, hdiff) {
  const int H = sized(500), W = sized(500);
  auto x = b.in<double>({H + 4, W + 4}), y = b.out<double>({H, W});
  auto k = kernel("hdiff", [=](In<double> x, Out<double> y) {
    parallel_for(tiles(H, 126), [&](Slice rows) {
      auto wide = [&](int i, int j) { return load(x(rows.grown(0, 2) + i, slice(j, W + 2))); };
      Tile bend = 4 * wide(1, 1) - (wide(0, 1) + wide(2, 1) + wide(1, 0) + wide(1, 2));
      auto at = [&](int i, int j) { return load(x(rows + 2 + i, slice(2 + j, W))); };
      auto flux = [&](int i, int j) -> Tile<double> {
        Tile flow = bend(slice(1 + i, 126), slice(1 + j, W)) - bend(slice(1, 126), slice(1, W));
        return where(flow * (at(i, j) - at(0, 0)) > 0, 0, flow);
      };
      store(y(rows, all), at(0, 0) - 0.025 * (flux(1, 0) + flux(-1, 0) + flux(0, 1) + flux(0, -1)));
    });
  });
  b.run(k, {x, y}, {PLAIN(hdiff(x, y, H, W))}, 1e-13);
}

}  // namespace
