// The third round of ten, one of each kind, written before any of them was timed.
#include "peers_rounds.hpp"
#include "suite.hpp"

using namespace tilewright;

namespace {

ROUND(3, small_grams) {
  const int N = sized(20000);
  auto x = b.in<float>({N, 5, 3}), y = b.out<float>({N, 5, 5});
  auto k = kernel("small_grams", [=](In<float> x, Out<float> y) {
    parallel_for(N, [&](Index i) {
      Tile m = load(x(i, all, all));
      store(y(i, all, all), matmul(m, transpose(m)));
    });
  });
  b.run(k, {x, y}, {PLAIN(small_grams(x, y, N)), EIGEN(small_grams(x, y, N))}, 1e-5);
}

ROUND(3, fir) {
  const int N = sized(200000), T = 16;
  auto x = b.in<float>({N + T - 1}), taps = b.in<float>({T}), y = b.out<float>({N});
  auto k = kernel("fir", [=](In<float> x, In<float> taps, Out<float> y) {
    parallel_for(tiles(N, 128), [&](Slice some) {
      store(y(some, new_axis), sum(load(x.windows(0, T)(some, all)) * load(taps(all)), 1));
    });
  });
  b.run(k, {x, taps, y}, {PLAIN(fir(x, taps, y, N))}, 1e-5);
}

ROUND(3, opening_u8) {
  const int H = sized(1080), W = sized(1920);
  auto x = b.in<u8>({H + 4, W + 4}, 0, 256), y = b.out<u8>({H, W});
  auto k = kernel("opening_u8", [=](In<u8> x, Out<u8> y) {
    parallel_for(tiles(H, 124), [&](Slice rows) {
      auto at = [&](int i) { return load(x(rows.grown(0, 2) + i, all)); };
      Tile low = minimum(minimum(at(0), at(1)), at(2));
      auto shifted = [&](const Tile<u8>& t, int j, int width) { return t(all, slice(j, width)); };
      Tile eroded =
          minimum(minimum(shifted(low, 0, W + 2), shifted(low, 1, W + 2)), shifted(low, 2, W + 2));
      Tile high = maximum(maximum(eroded(slice(0, 124), all), eroded(slice(1, 124), all)),
                          eroded(slice(2, 124), all));
      store(y(rows, all),
            maximum(maximum(shifted(high, 0, W), shifted(high, 1, W)), shifted(high, 2, W)));
    });
  });
  b.run(k, {x, y}, {PLAIN(opening_u8(x, y, H, W))});
}

ROUND(3, bayer_to_rgb) {
  const int H = sized(540), W = sized(960);
  auto x = b.in<u16>({2 * H, 2 * W}, 0, 4096);
  auto y = b.out<u8>({H, W, 3});
  auto k = kernel("bayer_to_rgb", [=](In<u16> x, Out<u8> y) {
    parallel_for(tiles(H, 128), [&](Slice rows) {
      auto at = [&](int i, int j) {
        return load(x.slice(slice(i, H, 2), slice(j, W, 2))(rows, all));
      };
      store(y(rows, all, 0), cast<u8>(at(0, 0) >> 4));
      store(y(rows, all, 1), cast<u8>((at(0, 1) + at(1, 0)) >> 5));
      store(y(rows, all, 2), cast<u8>(at(1, 1) >> 4));
    });
  });
  b.run(k, {x, y}, {PLAIN(bayer_to_rgb(x, y, H, W))});
}

ROUND(3, arc_length) {
  const int N = sized(200000);
  auto p = b.in<double>({N + 1, 2}), y = b.out<double>({N});
  auto k = kernel("arc_length", [=](In<double> p, Out<double> y) {
    Tile before = zeros<double>({1, 1});
    serial_for(tiles(N, 2048), [&](Slice part) {
      Tile dx = load(p(part + 1, 0)) - load(p(part, 0)),
           dy = load(p(part + 1, 1)) - load(p(part, 1));
      Tile lengths = before + cumsum(sqrt(dx * dx + dy * dy), 1);
      store(y(part), lengths);
      before = lengths(all, part.length() - 1);
    });
  });
  b.run(k, {p, y}, {PLAIN(arc_length(p, y, N))}, 1e-12);
}

ROUND(3, nonzero) {
  const int N = sized(500000);
  auto x = b.in<i32>({N}, 0, 2), y = b.out<i32>({N + 1});
  const auto body = [=](In<i32> x, Out<i32> y) {
    Tile found = zeros<i32>({1, 1});
    serial_for(tiles(N, 2048), [&](Slice part) {
      Tile keep = load(x(part)) != 0;
      Tile counts = cast<i32>(keep);
      store(y(found + cumsum(counts, 1) - counts), positions(part, 1), keep);
      found += sum(counts, 1);
    });
    store(y(to_index(found)), -1);
  };
  b.run(kernel("nonzero", body, on_cpu), {x, y}, {PLAIN(nonzero(x, y, N))});
}

ROUND(3, histogram_2d) {
  const int N = sized(500000), B = 32;
  auto p = b.in<float>({N}), q = b.in<float>({N});
  auto bins = b.out<i32>({B * B});
  auto k = kernel("histogram_2d", [=](In<float> p, In<float> q, InOut<i32> bins) {
    store(bins(all), 0);
    parallel_for(tiles(N, 128), [&](Slice some) {
      auto bin = [&](auto x) {
        return minimum(cast<i32>((load(x(some, new_axis)) + 1) * (B / 2)), B - 1);
      };
      atomic_add(bins(bin(p) * B + bin(q)), 1);
    });
  });
  b.run(k, {p, q, bins}, {PLAIN(histogram_2d(p, q, bins, N))});
}

ROUND(3, embedding_bag) {
  const int N = sized(10000), L = 8, D = 16, V = 5000;
  auto table = b.in<float>({V, D}), y = b.out<float>({N, D});
  auto ids = b.in<i32>({N, L}, 0, V);
  auto k = kernel("embedding_bag", [=](In<float> table, In<i32> ids, Out<float> y) {
    parallel_for(tiles(N, 128), [&](Slice bags) {
      Tile total = zeros<float>({bags, D});
      serial_for(L, [&](Index j) { total += load(table(load(ids(bags, j, new_axis)), all)); });
      store(y(bags, all), total);
    });
  });
  b.run(k, {table, ids, y}, {PLAIN(embedding_bag(table, ids, y, N))}, 1e-5);
}

ROUND(3, column_range) {
  const int N = sized(200000);
  auto x = b.in<float>({N, 3}), y = b.out<float>({2, 3});
  auto k = kernel("column_range", [=](In<float> x, Out<float> y) {
    Tile low = full<float>({1, 3}, 1e30F), high = full<float>({1, 3}, -1e30F);
    serial_for(tiles(N, 128), [&](Slice rows) {
      Tile t = load(x(rows, all));
      low = minimum(low, partition_min(t));
      high = maximum(high, partition_max(t));
    });
    store(y(0, all), low);
    store(y(1, all), high);
  });
  b.run(k, {x, y}, {PLAIN(column_range(x, y, N))});
}

ROUND(3, biquad) {
  const int C = sized(64), T = sized(8000);
  auto x = b.in<float>({C, T}), y = b.out<float>({C, T});
  auto k = kernel("biquad", [=](In<float> x, Out<float> y) {
    parallel_for(tiles(C, 128), [&](Slice channels) {
      Tile first = zeros<float>({channels, 1}), second = first;
      serial_for(T, [&](Index t) {
        Tile in = load(x(channels, t, new_axis));
        Tile out = 0.2F * in + first;
        first = 0.4F * in + 0.5F * out + second;
        second = 0.2F * in - 0.3F * out;
        store(y(channels, t, new_axis), out);
      });
    });
  });
  b.run(k, {x, y}, {PLAIN(biquad(x, y, C, T))}, 1e-5);
}

}  // namespace
