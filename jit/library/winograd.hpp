// Winograd's F(4x4, 3x3). A patch of 6x6 pixels and a filter are each turned into their values at
// 36 points, where they multiply; the products turn back into 4x4 results. That takes a quarter of
// the multiplications. The points along each side are 0, 1, -1, 2, -2 and infinity.
#pragma once

#include "windows.hpp"

namespace tilewright::detail::library {

constexpr std::int64_t winograd_side = 6;
constexpr std::int64_t winograd_points = winograd_side * winograd_side;
constexpr std::int64_t winograd_results = 4;

/// A filter's three taps as a polynomial, at each point, over that point's share of the inverse.
inline std::vector<Tile<float>> filter_at_points(const std::vector<Tile<float>>& g) {
  const Tile ends = g[0] + g[2];
  const Tile far = g[0] + 4 * g[2];
  return {g[0] / 4,
          (ends + g[1]) / -6,
          (ends - g[1]) / -6,
          (far + 2 * g[1]) / 24,
          (far - 2 * g[1]) / 24,
          g[2]};
}

inline std::vector<Tile<float>> pixels_at_points(const std::vector<Tile<float>>& d) {
  const Tile near_even = d[4] - 4 * d[2];
  const Tile near_odd = d[3] - 4 * d[1];
  const Tile far_even = d[4] - d[2];
  const Tile far_odd = d[3] - d[1];
  return {4 * (d[0] - d[2]) + far_even, near_even + near_odd,   near_even - near_odd,
          far_even + 2 * far_odd,       far_even - 2 * far_odd, (d[5] - d[3]) - 4 * far_odd};
}

inline std::vector<Tile<float>> results_from_points(const std::vector<Tile<float>>& m) {
  const Tile near_sum = m[1] + m[2];
  const Tile near_gap = m[1] - m[2];
  const Tile far_sum = m[3] + m[4];
  const Tile far_gap = m[3] - m[4];
  return {m[0] + near_sum + far_sum, near_gap + 2 * far_gap, near_sum + 4 * far_sum,
          near_gap + 8 * far_gap + m[5]};
}

/// part(0), part(1) and so on.
template <class Part>
std::vector<Tile<float>> tiles_of(std::int64_t count, const Part& part) {
  std::vector<Tile<float>> tiles;
  tiles.reserve(count);
  for (std::int64_t i = 0; i < count; ++i) tiles.emplace_back(part(i));
  return tiles;
}

/// `filters` is [F, 3, 3, C], and `result` [36 * C, F].
void transform_filters(const Input& filters, const auto& result) {
  const std::int64_t channels = filters.shape(3);
  const Input taps = filters.permute({1, 2, 3, 0});
  parallel_for(chunks(channels, 16), [&](Slice some) {
    const auto down = allocate<float>({winograd_side, 3, some.capacity(), filters.shape(0)}, hbm);
    const Slice own = some - some.start();
    serial_for(3, [&](Index j) {
      const auto column = filter_at_points(
          tiles_of(3, [&](std::int64_t i) { return load(taps(i, j, some, all)); }));
      for (std::int64_t i = 0; i < winograd_side; ++i) store(down(i, j, own, all), column[i]);
    });
    serial_for(winograd_side, [&](Index i) {
      const auto row =
          filter_at_points(tiles_of(3, [&](std::int64_t j) { return load(down(i, j, own, all)); }));
      for (std::int64_t j = 0; j < winograd_side; ++j)
        store(result.reshape({winograd_side, winograd_side, channels, filters.shape(0)})(i, j, some,
                                                                                         all),
              row[j]);
    });
  });
}

/// `x` and `y` have their channels last, and `filters` is from `transform_filters`.
void convolve_transformed(const Input& x, const auto& filters, const Input& bias, Pair padding,
                          const Output& y) {
  constexpr std::int64_t side = winograd_side;
  constexpr std::int64_t step = winograd_results;
  const std::int64_t channels = x.shape(3);
  const std::int64_t count = y.shape(3);
  const std::int64_t down = (y.shape(1) + step - 1) / step;
  const std::int64_t across = (y.shape(2) + step - 1) / step;
  // Enough patches to repay reading the filters, and few enough to stay in the cache.
  constexpr std::int64_t patches_in_band = 64;
  const std::int64_t bands = (down * across + patches_in_band - 1) / patches_in_band;
  const std::int64_t height = (down + bands - 1) / bands;
  const auto inputs =
      allocate<float>({winograd_points, height * across, channels}, hbm, {.name = "inputs"});
  const auto products =
      allocate<float>({winograd_points, height * across, count}, hbm, {.name = "products"});

  const auto transform_row = [&](const Input& image, const Index& top, const Slice& patches) {
    const auto lines = allocate<float>({side, across * step + 2, channels}, hbm, {.name = "lines"});
    const auto rows = pixels_at_points(
        tiles_of(side, [&](std::int64_t i) { return load(image(top + i, all, all)); }));
    for (std::int64_t i = 0; i < side; ++i) store(lines(i, all, all), rows[i]);
    serial_for(side, [&](Index i) {
      const auto points = pixels_at_points(tiles_of(
          side, [&](std::int64_t j) { return load(lines(i, slice(j, across, step), all)); }));
      for (std::int64_t j = 0; j < side; ++j) store(inputs(i * side + j, patches, all), points[j]);
    });
  };
  const auto finish_row = [&](const Output& image, const Index& top, const Slice& patches) {
    const auto lines = allocate<float>({step, side, across, count}, hbm, {.name = "lines"});
    serial_for(side, [&](Index j) {
      const auto rows = results_from_points(tiles_of(
          side, [&](std::int64_t i) { return load(products(i * side + j, patches, all)); }));
      for (std::int64_t i = 0; i < step; ++i) store(lines(i, j, all, all), rows[i]);
    });
    serial_for(minimum(image.shape(0) - top, step), [&](Index i) {
      const auto results = results_from_points(
          tiles_of(side, [&](std::int64_t j) { return load(lines(i, j, all, all)); }));
      for (std::int64_t j = 0; j < std::min(step, image.shape(1)); ++j) {
        const std::int64_t live = (image.shape(1) - j + step - 1) / step;
        store(image(top + i, slice(j, live, step), all),
              results[j](slice(0, live), all) + load(bias(new_axis, all)));
      }
    });
  };

  serial_for(y.shape(0), [&](Index batch) {
    const Input image =
        x.slice(batch)
            .padded(0, padding[0], down * step + 2 - x.shape(1) - padding[0], Edge::constant(0))
            .padded(1, padding[1], across * step + 2 - x.shape(2) - padding[1], Edge::constant(0));
    serial_for(tiles(down, height), [&](Slice band) {
      parallel_for(band.length(), [&](Index row) {
        transform_row(image, (band.start() + row) * step, slice(row * across, across));
      });
      const Slice patches = slice(0, height * across).take(band.length() * across);
      parallel_for(winograd_points, [&](Index point) {
        store(products(point, patches, all),
              tilewright::matmul(load(inputs(point, patches, all)),
                                 load(filters(slice(point * channels, channels), all))));
      });
      parallel_for(band.length(), [&](Index row) {
        finish_row(y.slice(batch), (band.start() + row) * step, slice(row * across, across));
      });
    });
  });
}

}  // namespace tilewright::detail::library
