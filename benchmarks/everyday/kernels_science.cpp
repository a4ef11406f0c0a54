// Scientific kernels, each written the first way that the manual suggests.
#include <algorithm>
#include <cmath>

#include "suite.hpp"

using namespace tilewright;

CASE(jacobi_2d) {
  const int N = sized(700);
  auto x = b.in<double>({N, N}), y = b.out<double>({N, N}, -1, 1);
  auto k = kernel(b.name, [=](In<double> a, Out<double> next) {
    parallel_for(tiles(1, N - 1, 128), [&](Slice rows) {
      auto at = [&](int i, int j) { return load(a(rows + i, slice(1 + j, N - 2))); };
      store(next(rows, slice(1, N - 2)),
            0.2 * (at(0, 0) + at(0, -1) + at(0, 1) + at(1, 0) + at(-1, 0)));
    });
  });
  b.run(k, {x, y}, {PLAIN(jacobi(x, y, N))}, 1e-14);
}

CASE(atax) {
  const int M = sized(950), N = sized(1050);
  auto a = b.in<double>({M, N}), x = b.in<double>({N}), y = b.out<double>({N});
  auto k = kernel(b.name, [=](In<double> a, In<double> x, Out<double> y) {
    Tile total = zeros<double>({1, N});
    serial_for(tiles(M, 128), [&](Slice r) {
      Tile t = load(a(r, all));
      total += partition_sum(t * sum(t * load(x(all)), 1));
    });
    store(y(all), total);
  });
  b.run(k, {a, x, y}, {PLAIN(atax(a, x, y, M, N)), EIGEN(atax(a, x, y, M, N))}, 1e-12);
}

static void batched(Bench& b, int n, bool by_broadcast) {
  const int count = sized(262144 / (n * n));
  auto p = b.in<float>({count, n, n}), q = b.in<float>({count, n, n}),
       c = b.out<float>({count, n, n});
  auto k = kernel("bmm" + std::to_string(n), [=](In<float> p, In<float> q, Out<float> c) {
    if (!by_broadcast) {
      parallel_for(count, [&](Index i) {
        store(c(i, all, all), matmul(load(p(i, all, all)), load(q(i, all, all))));
      });
      return;
    }
    parallel_for(tiles(count, 128), [&](Slice s) {
      store(c(s, all, new_axis, all),
            sum(load(p(s, all, all, new_axis)) * load(q(s, new_axis, all, all)), 2));
    });
  });
  b.run(k, {p, q, c}, {PLAIN(bmm4(p, q, c, count)), EIGEN(bmm4(p, q, c, count))}, 1e-5);
}
CASE(bmm_4x4) { batched(b, 4, false); }
VARIANT(bmm_4x4, broadcast) { batched(b, 4, true); }

CASE(nbody) {
  const int N = sized(1500);
  auto body = b.in<float>({4, N}, 0, 1), force = b.out<float>({3, N});
  auto k = kernel(b.name, [=](In<float> body, Out<float> force) {
    parallel_for(tiles(N, 128), [&](Slice i) {
      auto gap = [&](int d) { return load(body(d, all)) - load(body(d, i, new_axis)); };
      Tile dx = gap(0), dy = gap(1), dz = gap(2);
      Tile r2 = dx * dx + dy * dy + dz * dz + 0.01F;
      Tile s = load(body(3, all)) / (r2 * sqrt(r2));
      store(force(0, i, new_axis), sum(s * dx, 1));
      store(force(1, i, new_axis), sum(s * dy, 1));
      store(force(2, i, new_axis), sum(s * dz, 1));
    });
  });
  b.run(k, {body, force}, {PLAIN(nbody(body, force, N)), EIGEN(nbody(body, force, N))}, 1e-4);
}

static void mandelbrot(Bench& b, bool early_exit) {
  const int H = sized(256), W = sized(384), limit = 200;
  auto y = b.out<i32>({H, W});
  auto k = kernel("mandelbrot", [=](Out<i32> y) {
    parallel_for(tiles(H, early_exit ? 1 : 128), [&](Slice rows) {
      parallel_for(tiles(W, early_exit ? 32 : W), [&](Slice columns) {
        Tile cr = positions<float>(columns, 1) * (3.F / W) - 2,
             ci = positions<float>(rows, 0) * (2.5F / H) - 1.25F;
        Tile re = zeros<float>({rows, columns}), im = re;
        Tile count = zeros<i32>({rows, columns});
        auto step = [&] {
          count += cast<i32>(re * re + im * im <= 4);
          Tile next = re * re - im * im + cr;
          im = 2 * re * im + ci;
          re = next;
        };
        // There is no while and no break: the nearest thing is to skip the steps that are left.
        if (!early_exit)
          serial_for(limit, [&](Index) { step(); });
        else
          serial_for(limit / 10, [&](Index) {
            when(any_of(re * re + im * im <= 4, 1),
                 [&] { serial_for(10, [&](Index) { step(); }); });
          });
        store(y(rows, columns), count);
      });
    });
  });
  b.run(k, {y}, {PLAIN(mandelbrot(y, H, W, limit))}, 0,
        2.0 / H);  // chaotic: an FMA changes a few counts, and the real axis
}
CASE(mandelbrot) { mandelbrot(b, false); }
VARIANT(mandelbrot, early_exit) { mandelbrot(b, true); }

CASE(black_scholes) {
  const int N = sized(50000);
  auto s = b.in<double>({N}, 10, 50), x = b.in<double>({N}, 10, 50), t = b.in<double>({N}, 0.5, 2),
       y = b.out<double>({N});
  auto k =
      kernel(b.name, [=](In<double> spot, In<double> strike, In<double> years, Out<double> call) {
        parallel_for(tiles(N, 4096), [&](Slice part) {
          auto normal = [](Tile<double> d) { return 0.5 + 0.5 * erf(d * M_SQRT1_2); };
          Tile s = load(spot(part)), x = load(strike(part)), t = load(years(part));
          Tile spread = 0.3 * sqrt(t);
          Tile d = (log(s / x) + 0.095 * t) / spread;
          store(call(part), s * normal(d) - x * exp(-0.05 * t) * normal(d - spread));
        });
      });
  b.run(k, {s, x, t, y}, {PLAIN(black_scholes(s, x, t, y, N))}, 1e-13);
}

CASE(spmv_csr) {
  const int N = sized(30000);
  auto start = b.in<i32>({N + 1}, 0, 25);  // rows of 0 to 24 entries
  start.data[0] = 0;
  for (int i = 0; i < N; ++i) start.data[i + 1] += start.data[i];
  auto value = b.in<double>({start.data[N]}), x = b.in<double>({N}), y = b.out<double>({N});
  auto column = b.in<i32>({start.data[N]}, 0, N);
  auto k =
      kernel(b.name,
             [=](In<i32> start, In<i32> column, In<double> value, In<double> x, Out<double> y) {
               parallel_for(N, [&](Index row) {
                 Tile total = zeros<double>({1, 1});
                 serial_for(tiles(to_index(load(start(row))), to_index(load(start(row + 1))), 128),
                            [&](Slice some) {
                              total += sum(load(value(some)) * load(x(load(column(some)))), 1);
                            });
                 store(y(row), total);
               });
             },
             {.target = Target::cpu()});
  b.run(k, {start, column, value, x, y}, {PLAIN(spmv_csr(start, column, value, x, y, N))}, 1e-13);
}

CASE(column_stats) {
  const int H = sized(20000), W = sized(30);
  auto x = b.in<double>({H, W}), m = b.out<double>({W}), v = b.out<double>({W});
  auto k = kernel(b.name, [=](In<double> x, Out<double> means, Out<double> variances) {
    Tile m = zeros<double>({1, W}), v = m;
    serial_for(tiles(H, 128), [&](Slice r) { m += partition_sum(load(x(r, all))); });
    m /= H;
    serial_for(tiles(H, 128), [&](Slice r) {
      Tile gap = load(x(r, all)) - m;
      v += partition_sum(gap * gap);
    });
    store(means(all), m);
    store(variances(all), v / H);
  });
  b.run(k, {x, m, v}, {PLAIN(column_stats(x, m, v, H, W))}, 1e-11);
}

CASE(row_sums_10) {
  const int N = sized(100000);
  auto x = b.in<float>({N, 10}), y = b.out<float>({N});
  auto k = kernel(b.name, [=](In<float> x, Out<float> y) {
    parallel_for(tiles(N, 128), [&](Slice r) { store(y(r, new_axis), sum(load(x(r, all)), 1)); });
  });
  b.run(k, {x, y}, {PLAIN(row_sums10(x, y, N))}, 1e-5);
}

CASE(complex_multiply) {
  const int N = sized(100000);
  auto p = b.in<float>({N, 2}), q = b.in<float>({N, 2}), c = b.out<float>({N, 2});
  auto k = kernel(b.name, [=](In<float> p, In<float> q, Out<float> c) {
    parallel_for(tiles(N, 4096), [&](Slice s) {
      Tile pr = load(p(s, 0)), pi = load(p(s, 1)), qr = load(q(s, 0)), qi = load(q(s, 1));
      store(c(s, 0), pr * qr - pi * qi);
      store(c(s, 1), pr * qi + pi * qr);
    });
  });
  b.run(k, {p, q, c}, {PLAIN(complex_multiply(p, q, c, N)), EIGEN(complex_multiply(p, q, c, N))},
        1e-5);
}

// 128 rows at once, padded to the longest allowed.
VARIANT(spmv_csr, padded) {
  const int N = sized(30000);
  auto start = b.in<i32>({N + 1}, 0, 25);
  start.data[0] = 0;
  for (int i = 0; i < N; ++i) start.data[i + 1] += start.data[i];
  auto value = b.in<double>({start.data[N]}), x = b.in<double>({N}), y = b.out<double>({N});
  auto column = b.in<i32>({start.data[N]}, 0, N);
  auto k = kernel(
      "spmv_csr_padded",
      [=](In<i32> start, In<i32> column, In<double> value, In<double> x, Out<double> y) {
        parallel_for(tiles(N, 128), [&](Slice r) {
          Tile at = load(start(r, new_axis)) + iota<i32>({1, 24}, 1);
          Tile live = at < load(start(r + 1, new_axis));
          store(y(r, new_axis), sum(load(value(at), live) * load(x(load(column(at), live))), 1));
        });
      },
      {.target = Target::cpu()});
  b.run(k, {start, column, value, x, y}, {PLAIN(spmv_csr(start, column, value, x, y, N))}, 1e-13);
}
