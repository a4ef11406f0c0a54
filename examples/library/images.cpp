// Pooling, convolution and resizing, on [batch, channels, height, width].
#include "library.hpp"

namespace tilewright::kernels {
namespace {

using Pair = std::array<std::int64_t, 2>;

// The height and width of the result: how many windows fit in the padded image.
Sizes count_windows(const Sizes& x, Pair size, Pair stride, Pair padding, Pair dilation = {1, 1}) {
  constexpr std::int64_t most = std::int64_t{1} << 30;
  Sizes counts;
  for (const int d : {0, 1}) {
    expect_setting(
        std::min({size[d], stride[d], dilation[d], padding[d] + 1}) >= 1 &&
            std::max({size[d], stride[d], dilation[d], padding[d]}) <= most,
        "a window's size, stride and dilation go from 1 to 2^30, and its padding from 0");
    const std::int64_t slack = x[d + 2] + 2 * padding[d] - ((size[d] - 1) * dilation[d] + 1);
    counts.push_back(slack < 0 ? 0 : slack / stride[d] + 1);
  }
  return counts;
}

// A slice's positions along one axis of a tile of rank 4.
Expression<std::int32_t> along(int axis, const Slice& range) {
  std::vector<TileSize> shape(4, 1);
  shape[axis] = range;
  return iota(shape, axis) + range.start();
}

// Loads the taps (i, j) of some windows as [rows, i, j, columns], with `fill` for the padding.
Tile<float> load_windows(const Input& image, const PoolSettings& s, const Slice& rows,
                         const Slice& i, const Slice& j, const Slice& columns, float fill) {
  const std::int64_t height = image.shape(0);
  const std::int64_t width = image.shape(1);
  const Input padded = image.slice(slice(-s.padding[0], height + 2 * s.padding[0]),
                                   slice(-s.padding[1], width + 2 * s.padding[1]));
  const auto taps = padded.windows(0, s.size[0], s.stride[0])
                        .windows(1, s.size[1], s.stride[1])
                        .permute({0, 2, 3, 1})(rows, i, j, columns);
  if (s.padding == Pair{0, 0}) return load(taps);
  const auto row = along(0, rows) * s.stride[0] + along(1, i) - s.padding[0];
  const auto column = along(3, columns) * s.stride[1] + along(2, j) - s.padding[1];
  return load(taps, row >= 0 && row < height && column >= 0 && column < width, fill);
}

// How many taps of each window lie inside the image along dimension `d`.
Expression<float> taps_inside(const Input& image, const PoolSettings& s, int d,
                              const Slice& windows) {
  const auto first = along(3 * d, windows) * s.stride[d] - s.padding[d];
  return cast<float>(maximum(minimum(first + s.size[d], image.shape(d)) - maximum(first, 0), 0));
}

void pool(const Input& x, const Output& y, const PoolSettings& s, bool average) {
  constexpr std::int64_t most_taps = 8;  // Along each side, in one tile.
  const Sizes sizes = sizes_of(x, "x", 4, 4);
  const Sizes counts = count_windows(sizes, s.size, s.stride, s.padding);
  expect_shape(y, "y", join(drop_last(sizes, 2), counts));
  if (count_of(counts) == 0) return;

  const float identity = average ? 0 : -infinity;
  const auto tile = [&](const Rows& rows, Slice columns) {
    const Input image = x.slice(rows.batch, all, all);
    const auto reduce = [&](const Slice& i, const Slice& j) {
      const Tile taps = load_windows(image, s, rows.slice, i, j, columns, identity);
      return average ? sum(taps, {1, 2}) : max(taps, {1, 2});
    };
    const auto reduce_in_parts = [&] {
      Tile acc = full<float>({rows.slice, 1, 1, columns}, identity);
      serial_for(chunks(s.size[0], most_taps), [&](Slice i) {
        serial_for(chunks(s.size[1], most_taps), [&](Slice j) {
          acc = average ? acc + reduce(i, j) : maximum(acc, reduce(i, j));
        });
      });
      return acc;
    };

    const bool small = std::max(s.size[0], s.size[1]) <= most_taps;
    Tile result = small ? reduce(slice(0, s.size[0]), slice(0, s.size[1])) : reduce_in_parts();
    if (average) result /= taps_inside(image, s, 0, rows.slice) * taps_inside(image, s, 1, columns);
    store(y(rows.batch, rows.slice, new_axis, new_axis, columns), result);
  };
  parallel_tiles(y, tile, 256);
}

// Part of one output row, for some filters of one group. Each tap is a matmul over the channels.
Tile<float> convolve(const Input& image, const Input& weights, const ConvSettings& s,
                     const Slice& filters, const Index& row, const Slice& columns) {
  Tile acc = zeros<float>({filters, columns}, psum);
  serial_for(weights.shape(2), [&](Index i) {
    const Index y = row * s.stride[0] + i * s.dilation[0] - s.padding[0];
    when(y >= 0 && y < image.shape(1), [&] {
      serial_for(weights.shape(3), [&](Index j) {
        const Index left = columns.start() * s.stride[1] + j * s.dilation[1] - s.padding[1];
        const Slice x = slice(left, columns.capacity(), s.stride[1]).take(columns.length());
        const auto inside = positions(x, 1) >= 0 && positions(x, 1) < image.shape(2);
        serial_for(chunks(weights.shape(1), partitions), [&](Slice c) {
          const Tile pixels =
              s.padding[1] == 0 ? load(image(c, y, x)) : load(image(c, y, x), inside);
          acc += tilewright::matmul(load(weights(filters, c, i, j)), pixels);
        });
      });
    });
  });
  return acc;
}

// The pixel of `from` whose centre is nearest to that of pixel `i` of `to`: an Index or a tile.
template <class Position>
auto nearest(const Position& i, std::int64_t from, std::int64_t to) {
  return floor_div((2 * i + 1) * from - 1, 2 * to);
}

}  // namespace

Unary max_pool(PoolSettings settings, const Options& options) {
  const auto body = [settings](In<float> x, Out<float> y) { pool(x, y, settings, false); };
  return kernel("max_pool", body, options);
}

Unary average_pool(PoolSettings settings, const Options& options) {
  const auto body = [settings](In<float> x, Out<float> y) { pool(x, y, settings, true); };
  return kernel("average_pool", body, options);
}

Ternary conv2d(ConvSettings settings, const Options& options) {
  const auto body = [s = settings](In<float> x, In<float> weights, In<float> bias, Out<float> y) {
    const Sizes sizes = sizes_of(x, "x", 4, 4);
    const Sizes w = sizes_of(weights, "weights", 4, 4);
    expect_setting(s.groups >= 1, "groups must be 1 or more");
    expect(sizes[1] % s.groups == 0 && w[0] % s.groups == 0,
           "the numbers of channels and of filters must be multiples of groups");
    expect_shape(weights, "weights", {w[0], sizes[1] / s.groups, w[2], w[3]});
    expect_shape(bias, "bias", {w[0]});
    const Sizes counts = count_windows(sizes, {w[2], w[3]}, s.stride, s.padding, s.dilation);
    expect_shape(y, "y", join({sizes[0], w[0]}, counts));

    // The output as [batch, group, row, the group's filters, column].
    const std::int64_t per_group = w[0] / s.groups;
    const Output out =
        y.reshape({sizes[0], s.groups, per_group, counts[0], counts[1]}).permute({0, 1, 3, 2, 4});
    const auto tile = [&](const Rows& rows, Slice columns) {
      const std::vector<Index>& at = rows.batch.indices();
      const Slice filters = rows.slice + at[1] * per_group;
      const Input image = x.slice(at[0], slice(at[1] * w[1], w[1]));
      const Tile sums = convolve(image, weights, s, filters, at[2], columns);
      store(rows(out, columns), sums + load(bias(filters, new_axis)));
    };
    parallel_tiles(out, tile, matmul_columns);
  };
  return kernel("conv2d", body, options);
}

Unary resize_nearest(const Options& options) {
  const auto body = [](In<float> x, Out<float> y) {
    const Sizes from = sizes_of(x, "x", 4, 4);
    const Sizes to = sizes_of(y, "y", 4, 4);
    expect_shape(y, "y", {from[0], from[1], to[2], to[3]});
    if (count_of(to) == 0) return;
    expect(count_of(from) > 0, "an empty image has no pixel to take");

    // Rows are gathered from HBM. DMA cannot gather columns, so a band of them is loaded, masked
    // where it runs past the edge, and gathered from on chip.
    const std::int64_t width = std::clamp<std::int64_t>(row_chunk * to[3] / from[3], 1, 2048);
    const std::int64_t band_width = std::min(from[3], (width - 1) * from[3] / to[3] + 2);
    const auto tile = [&](const Rows& rows, Slice columns) {
      const Tile row = nearest(positions<std::int64_t>(rows.slice, 0), from[2], to[2]);
      const Slice band = slice(nearest(columns.start(), from[3], to[3]), band_width);
      const Tile pixels = load(x(rows.batch, row, band), positions(band, 1) < from[3]);
      const Tile column = cast<std::int32_t>(
          nearest(positions<std::int64_t>(columns, 1), from[3], to[3]) - band.start());
      store(rows(y, columns), gather(pixels(all, column.broadcast_to({rows.slice, columns}))));
    };
    parallel_tiles(y, tile, width);
  };
  return kernel("resize_nearest", body, options);
}

}  // namespace tilewright::kernels
