// The fourth round of ten, one of each kind, written before any of them was timed.
#include "peers_rounds.hpp"
#include "suite.hpp"

using namespace tilewright;

namespace {

ROUND(4, dct_blocks) {
  const int N = sized(8000);
  auto x = b.in<float>({N, 8, 8}), basis = b.in<float>({8, 8}), y = b.out<float>({N, 8, 8});
  auto k = kernel("dct_blocks", [=](In<float> x, In<float> basis, Out<float> y) {
    parallel_for(N, [&](Index i) {
      Tile c = load(basis(all, all));
      store(y(i, all, all), matmul(matmul(c, load(x(i, all, all))), transpose(c)));
    });
  });
  b.run(k, {x, basis, y}, {PLAIN(dct_blocks(x, basis, y, N)), EIGEN(dct_blocks(x, basis, y, N))},
        1e-5);
}

ROUND(4, life) {
  const int N = sized(1000);
  auto x = b.in<u8>({N, N}, 0, 2), y = b.out<u8>({N, N});
  auto k = kernel("life", [=](In<u8> x, Out<u8> y) {
    auto world = x.padded(0, 1, 1, Edge::wrap).padded(1, 1, 1, Edge::wrap);
    parallel_for(tiles(N, 128), [&](Slice rows) {
      Tile count = zeros<i32>({rows, N});
      for (int tap = 0; tap < 9; ++tap)
        count += cast<i32>(load(world(rows + tap / 3, slice(tap % 3, N))));
      store(y(rows, all), cast<u8>(count == 3 || (count == 4 && load(x(rows, all)) != 0)));
    });
  });
  b.run(k, {x, y}, {PLAIN(life(x, y, N))});
}

ROUND(4, mix_stereo) {
  const int N = sized(500000);
  auto x = b.in<i16>({N, 2}, -30000, 30000), y = b.out<i16>({N, 2});
  auto k = kernel("mix_stereo", [=](In<i16> x, Out<i16> y) {
    parallel_for(tiles(N, 4096), [&](Slice some) {
      Tile left = cast<i32>(load(x(some, 0))), right = cast<i32>(load(x(some, 1)));
      store(y(some, 0), cast<i16>(clamp((5 * left + right) >> 2, -32768, 32767)));
      store(y(some, 1), cast<i16>(clamp((5 * right + left) >> 2, -32768, 32767)));
    });
  });
  b.run(k, {x, y}, {PLAIN(mix_stereo(x, y, N))});
}

ROUND(4, unit_normals) {
  const int N = sized(100000);
  auto u = b.in<float>({N, 3}), v = b.in<float>({N, 3}), y = b.out<float>({N, 3});
  auto k = kernel("unit_normals", [=](In<float> u, In<float> v, Out<float> y) {
    parallel_for(tiles(N, 4096), [&](Slice s) {
      auto part = [&](int i, int j) -> Tile<float> {
        return load(u(s, i)) * load(v(s, j)) - load(u(s, j)) * load(v(s, i));
      };
      Tile a = part(1, 2), b = part(2, 0), c = part(0, 1);
      Tile scale = 1 / sqrt(a * a + b * b + c * c + 0.01F);
      store(y(s, 0), a * scale);
      store(y(s, 1), b * scale);
      store(y(s, 2), c * scale);
    });
  });
  b.run(k, {u, v, y}, {PLAIN(unit_normals(u, v, y, N))}, 1e-5);
}

ROUND(4, interpolate) {
  const int N = sized(300000), K = 256;
  auto x = b.in<float>({N}, 0, 0.999), knots = b.in<float>({K + 1}), y = b.out<float>({N});
  const auto body = [=](In<float> x, In<float> knots, Out<float> y) {
    parallel_for(tiles(N, 4096), [&](Slice some) {
      Tile place = load(x(some)) * K;
      Tile knot = cast<i32>(place);
      Tile low = load(knots(knot));
      store(y(some), low + (place - cast<float>(knot)) * (load(knots(knot + 1)) - low));
    });
  };
  b.run(kernel("interpolate", body, on_cpu), {x, knots, y}, {PLAIN(interpolate(x, knots, y, N))},
        1e-5);
}

ROUND(4, edge_forces) {
  const int E = sized(200000), V = 5000;
  auto ends = b.in<i32>({E, 2}, 0, V);
  auto heat = b.in<double>({V}), flow = b.out<double>({V});
  auto k = kernel("edge_forces", [=](In<i32> ends, In<double> heat, InOut<double> flow) {
    store(flow(all), 0);
    parallel_for(tiles(E, 128), [&](Slice some) {
      Tile from = load(ends(some, 0, new_axis)), to = load(ends(some, 1, new_axis));
      atomic_add(flow(to), load(heat(from)) - load(heat(to)));
    });
  });
  b.run(k, {ends, heat, flow}, {PLAIN(edge_forces(ends, heat, flow, E, V))}, 1e-12);
}

ROUND(4, fdtd_step) {
  const int N = sized(500);
  auto ex = b.in<double>({N + 1, N + 1}), ey = b.in<double>({N + 1, N + 1});
  auto hz = b.in<double>({N + 2, N + 2}), y = b.out<double>({N, N});
  auto k = kernel("fdtd_step", [=](In<double> ex, In<double> ey, In<double> hz, Out<double> y) {
    parallel_for(tiles(N, 127), [&](Slice rows) {
      const Slice more = rows.grown(0, 1);
      auto h = [&](int i, int j) { return load(hz(more + i, slice(j, N + 1))); };
      Tile across = load(ex(more, all)) - 0.5 * (h(1, 1) - h(1, 0));
      Tile down = load(ey(more, all)) - 0.5 * (h(1, 1) - h(0, 1));
      auto at = [&](const Tile<double>& t, int i, int j) { return t(slice(i, 127), slice(j, N)); };
      Tile curl = at(across, 0, 1) - at(across, 0, 0) + at(down, 1, 0) - at(down, 0, 0);
      store(y(rows, all), load(hz(rows + 1, slice(1, N))) - 0.7 * curl);
    });
  });
  b.run(k, {ex, ey, hz, y}, {PLAIN(fdtd_step(ex, ey, hz, y, N))}, 1e-13);
}

ROUND(4, channel_energy) {
  const int N = sized(50000), C = 12;
  auto x = b.in<float>({N, C}), weights = b.in<float>({N}, 0, 1), y = b.out<float>({C});
  auto k = kernel("channel_energy", [=](In<float> x, In<float> weights, Out<float> y) {
    Tile total = zeros<float>({1, C});
    serial_for(tiles(N, 128), [&](Slice rows) {
      Tile t = load(x(rows, all));
      total += partition_sum(t * t * load(weights(rows, new_axis)));
    });
    store(y(all), total);
  });
  b.run(k, {x, weights, y}, {PLAIN(channel_energy(x, weights, y, N))}, 1e-4);
}

ROUND(4, discounted_returns) {
  const int N = sized(256), T = sized(1000);
  auto rewards = b.in<float>({N, T}), y = b.out<float>({N, T});
  auto k = kernel("discounted_returns", [=](In<float> rewards, Out<float> y) {
    parallel_for(tiles(N, 128), [&](Slice runs) {
      Tile total = zeros<float>({runs, 1});
      serial_for(T, [&](Index step) {
        total = load(rewards(runs, T - 1 - step, new_axis)) + 0.99F * total;
        store(y(runs, T - 1 - step, new_axis), total);
      });
    });
  });
  b.run(k, {rewards, y}, {PLAIN(discounted_returns(rewards, y, N, T))}, 1e-5);
}

ROUND(4, delta_decode) {
  const int N = sized(1000000);
  auto x = b.in<i8>({N}, -100, 100);
  auto y = b.out<float>({N});
  auto k = kernel("delta_decode", [=](In<i8> x, Out<float> y) {
    Tile level = zeros<i32>({1, 1});
    serial_for(tiles(N, 4096), [&](Slice part) {
      Tile steps = load(x(part));
      store(y(part), cast<float>(level + cumsum(steps, 1)) * 0.125F);
      level += sum(steps, 1);
    });
  });
  b.run(k, {x, y}, {PLAIN(delta_decode(x, y, N))});
}

}  // namespace
