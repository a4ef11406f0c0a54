// Image kernels on 1080p frames, each written the first way that the manual suggests.
#include <algorithm>
#include <cmath>

#include "suite.hpp"

using namespace tilewright;

const int H = sized(1080), W = sized(1920);

// `rows`, and the `extra` rows after them.
static Slice with_halo(Slice rows, int extra) {
  return slice(rows.start(), rows.capacity() + extra).take(rows.length() + extra);
}

CASE(blur_u16) {
  auto x = b.in<u16>({H + 2, W + 2}, 0, 4096), y = b.out<u16>({H, W});
  auto k = kernel(b.name, [=](In<u16> x, Out<u16> y) {
    parallel_for(tiles(H, 126), [&](Slice rows) {
      Tile t = load(x(with_halo(rows, 2), all));
      Tile across = (t(all, slice(0, W)) + t(all, slice(1, W)) + t(all, slice(2, W))) / 3;
      store(y(rows, all),
            (across(slice(0, 126), all) + across(slice(1, 126), all) + across(slice(2, 126), all)) /
                3);
    });
  });
  b.run(k, {x, y}, {PLAIN(blur(x, y, H, W))});
}

VARIANT(blur_u16, recompute) {
  auto x = b.in<u16>({H + 2, W + 2}, 0, 4096), y = b.out<u16>({H, W});
  auto k = kernel("blur_recompute", [=](In<u16> x, Out<u16> y) {
    parallel_for(tiles(H, 128), [&](Slice rows) {
      auto at = [&](int i, int j) { return load(x(rows + i, slice(j, W))); };
      auto across = [&](int i) { return (at(i, 0) + at(i, 1) + at(i, 2)) / 3; };
      store(y(rows, all), (across(0) + across(1) + across(2)) / 3);
    });
  });
  b.run(k, {x, y}, {PLAIN(blur(x, y, H, W))});
}

CASE(harris) {
  auto x = b.in<float>({H + 4, W + 4}), y = b.out<float>({H, W});
  auto k = kernel(b.name, [=](In<float> x, Out<float> y) {
    parallel_for(tiles(H, 126), [&](Slice rows) {
      auto at = [&](int i, int j) { return load(x(with_halo(rows, 2) + i, slice(j, W + 2))); };
      Tile gx =
          (at(0, 2) - at(0, 0) + 2 * (at(1, 2) - at(1, 0)) + at(2, 2) - at(2, 0)) * (1.F / 12);
      Tile gy =
          (at(2, 0) - at(0, 0) + 2 * (at(2, 1) - at(0, 1)) + at(2, 2) - at(0, 2)) * (1.F / 12);
      auto box = [&](Tile<float> t) {
        Tile total = zeros<float>({rows, W});
        for (int i = 0; i < 3; ++i)
          for (int j = 0; j < 3; ++j) total += t(slice(i, 126), slice(j, W));
        return total;
      };
      Tile xx = box(gx * gx), yy = box(gy * gy), xy = box(gx * gy);
      store(y(rows, all), xx * yy - xy * xy - 0.04F * (xx + yy) * (xx + yy));
    });
  });
  b.run(k, {x, y}, {PLAIN(harris(x, y, H, W))}, 1e-5);
}

CASE(rgb_to_grey) {
  auto x = b.in<u8>({H, W, 3}, 0, 256), y = b.out<u8>({H, W});
  auto k = kernel(b.name, [=](In<u8> x, Out<u8> y) {
    parallel_for(tiles(H, 128), [&](Slice rows) {
      auto channel = [&](int c) { return cast<u16>(load(x(rows, all, c))); };
      store(y(rows, all),
            cast<u8>((77 * channel(0) + 150 * channel(1) + 29 * channel(2) + 128) >> 8));
    });
  });
  b.run(k, {x, y}, {PLAIN(grey(x, y, H * W))});
}

CASE(resize_bilinear) {
  const int XH = sized(720), XW = sized(1280);
  auto x = b.in<float>({XH, XW}), y = b.out<float>({H, W});
  auto k = kernel(b.name, [=](In<float> x, Out<float> y) {
    parallel_for(tiles(H, 128), [&](Slice rows) {
      Tile sy = positions<float>(rows, 0) * (float(XH - 1) / (H - 1));
      Tile sx = iota<float>({1, W}, 1) * (float(XW - 1) / (W - 1));
      Tile top = minimum(cast<i32>(sy), XH - 2), left = minimum(cast<i32>(sx), XW - 2);
      Tile upper = load(x(top, all));
      Tile line = upper + (sy - cast<float>(top)) * (load(x(top + 1, all)) - upper);
      Tile first = gather(line(all, left));
      store(y(rows, all), first + (sx - cast<float>(left)) * (gather(line(all, left + 1)) - first));
    });
  });
  b.run(k, {x, y}, {PLAIN(resize(x, XH, XW, y, H, W))}, 1e-3);
}

CASE(downsample_u8) {
  auto x = b.in<u8>({H, W / 2 * 2}, 0, 256), y = b.out<u8>({H / 2, W / 2});
  auto k = kernel(b.name, [=](In<u8> x, Out<u8> y) {
    auto blocks = x.windows(0, 2, 2).windows(1, 2, 2);  // as the manual's max_pool
    parallel_for(tiles(H / 2, 128), [&](Slice rows) {
      Tile total = sum(load(blocks(rows)), {2, 3});
      store(y(rows, all), cast<u8>((total(all, all, 0, 0) + 2) >> 2));
    });
  });
  b.run(k, {x, y}, {PLAIN(downsample(x, y, H / 2, W / 2))});
}

VARIANT(downsample_u8, strided) {
  auto x = b.in<u8>({H, W / 2 * 2}, 0, 256), y = b.out<u8>({H / 2, W / 2});
  auto k = kernel("downsample_strided", [=](In<u8> x, Out<u8> y) {
    parallel_for(tiles(H / 2, 128), [&](Slice rows) {
      auto at = [&](int i, int j) {
        return cast<u16>(load(x.slice(slice(i, H / 2, 2), slice(j, W / 2, 2))(rows, all)));
      };
      store(y(rows, all), cast<u8>((at(0, 0) + at(0, 1) + at(1, 0) + at(1, 1) + 2) >> 2));
    });
  });
  b.run(k, {x, y}, {PLAIN(downsample(x, y, H / 2, W / 2))});
}

CASE(histogram) {
  auto x = b.in<u8>({H * W}, 0, 256);
  auto y = b.out<i32>({256});
  auto k = kernel(b.name, [=](In<u8> x, InOut<i32> bins) {
    store(bins(all), 0);
    parallel_for(tiles(x.shape(0), 128),
                 [&](Slice some) { atomic_add(bins(load(x(some, new_axis))), 1); });
  });
  b.run(k, {x, y}, {PLAIN(histogram(x, y, H * W))});
}

CASE(integral_image) {
  auto x = b.in<u8>({H, W}, 0, 256);
  auto y = b.out<i32>({H, W});
  auto k = kernel(b.name, [=](In<u8> x, Out<i32> y) {
    Tile above = zeros<i32>({1, W});
    serial_for(H, [&](Index i) {
      above += cumsum(load(x(i, all)));
      store(y(i, all), above);
    });
  });
  b.run(k, {x, y}, {PLAIN(integral(x, y, H, W))});
}

CASE(box_clamped) {
  auto x = b.in<float>({H, W}), y = b.out<float>({H, W});
  auto k = kernel("box_clamped", [=](In<float> x, Out<float> y) {
    parallel_for(tiles(H, 128), [&](Slice rows) {
      auto row = [&](int i) {
        return load(x(minimum(maximum(positions(rows, 0) + i, 0), H - 1), all));
      };
      Tile line = row(-1) + row(0) + row(1);
      auto at = [&](int j) {
        return gather(line(all, minimum(maximum(iota<i32>({1, W}, 1) + j, 0), W - 1)));
      };
      store(y(rows, all), (at(-1) + line + at(1)) * (1.F / 9));
    });
  });
  b.run(k, {x, y}, {PLAIN(box_clamped(x, y, H, W))}, 1e-5);
}

// The same with masked loads: a neighbour outside the image is replaced by the centre.
CASE(box_masked) {
  auto x = b.in<float>({H, W}), y = b.out<float>({H, W});
  auto k = kernel("box_masked", [=](In<float> x, Out<float> y) {
    parallel_for(tiles(H, 128), [&](Slice rows) {
      auto inside = [&](int i, int j) {
        Tile r = positions(rows + i, 0), c = positions(slice(j, W), 1);
        return r >= 0 && r < H && c >= 0 && c < W;
      };
      auto at = [&](int i, int j) { return load(x(rows + i, slice(j, W)), inside(i, j)); };
      auto line = [&](int j) -> Tile<float> {
        Tile centre = at(0, j);
        return where(inside(-1, j), at(-1, j), centre) + centre +
               where(inside(1, j), at(1, j), centre);
      };
      Tile centre = line(0);
      store(y(rows, all), (where(inside(0, -1), line(-1), centre) + centre +
                           where(inside(0, 1), line(1), centre)) *
                              (1.F / 9));
    });
  });
  b.run(k, {x, y}, {PLAIN(box_clamped(x, y, H, W))}, 1e-5);
}

CASE(rotate) {
  const int N = sized(512);
  auto x = b.in<float>({N, N}), y = b.out<float>({N, N});
  auto k =
      kernel("rotate",
             [=](In<float> x, Out<float> y) {
               auto flat = x.reshape({-1});
               parallel_for(tiles(N, 128), [&](Slice rows) {
                 Tile i = positions<float>(rows, 0), j = iota<float>({1, N}, 1);
                 Tile u = minimum(maximum(0.96F * j - 0.28F * i + 80, 0), N - 1.001F);
                 Tile v = minimum(maximum(0.28F * j + 0.96F * i - 60, 0), N - 1.001F);
                 Tile at = cast<i32>(v) * N + cast<i32>(u);
                 auto mix = [](Tile<float> p, Tile<float> q, Tile<float> t) -> Tile<float> {
                   return p + (t - floor(t)) * (q - p);
                 };
                 store(y(rows, all), mix(mix(load(flat(at)), load(flat(at + 1)), u),
                                         mix(load(flat(at + N)), load(flat(at + N + 1)), u), v));
               });
             },
             {.target = Target::cpu()});
  b.run(k, {x, y}, {PLAIN(rotate(x, y, N))}, 1e-3);
}

// Scan 128 rows at once, then add down the columns.
VARIANT(integral_image, banded) {
  auto x = b.in<u8>({H, W}, 0, 256);
  auto y = b.out<i32>({H, W});
  auto k = kernel("integral_banded", [=](In<u8> x, Out<i32> y) {
    Tile above = zeros<i32>({1, W});
    serial_for(tiles(H, 8), [&](Slice rows) {
      Tile across = cumsum(load(x(rows, all)));
      serial_for(rows.length(), [&](Index i) {
        above += across(i, all);
        store(y(rows.start() + i, all), above);
      });
    });
  });
  b.run(k, {x, y}, {PLAIN(integral(x, y, H, W))});
}
