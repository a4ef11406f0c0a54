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

// Where each of these windows starts.
Slice strided(const Slice& windows, std::int64_t stride) {
  return slice(windows.start() * stride, windows.capacity(), stride).take(windows.length());
}

// Pooling takes the rows of a window first and then its columns, which for 3x3 is four steps on
// each result and not eight.
struct Pooling {
  static constexpr std::int64_t most_taps = 8;  // Along each side, at a time.

  const Input& image;
  const PoolSettings& s;
  bool average;

  [[nodiscard]] Input padded() const {
    const Edge identity = Edge::constant(average ? 0 : -infinity);
    return image.padded(0, s.padding[0], s.padding[0], identity)
        .padded(1, s.padding[1], s.padding[1], identity);
  }

  [[nodiscard]] Expression<float> combine(const Tile<float>& a, const Tile<float>& b) const {
    return average ? a + b : maximum(a, b);
  }

  // Folds part(first, count) over a window's taps along `d`, a few at a time.
  template <class Part>
  Tile<float> fold(int d, const Part& part) const {
    const std::int64_t head = ((s.size[d] - 1) % most_taps) + 1;
    Tile result = part(0, head);
    if (head == s.size[d]) return result;
    serial_for(tiles(head, s.size[d], most_taps),
               [&](Slice taps) { result = combine(result, part(taps.start(), most_taps)); });
    return result;
  }

  // Some columns of the padded image, folded over the height of each row of windows.
  [[nodiscard]] Tile<float> down(const Slice& rows, const Slice& band) const {
    return fold(0, [&](const Index& first, std::int64_t count) {
      const Slice top = strided(rows, s.stride[0]) + first;
      Tile result = load(padded()(top, band));
      for (std::int64_t i = 1; i < count; ++i)
        result = combine(result, load(padded()(top + i, band)));
      return result;
    });
  }

  [[nodiscard]] Tile<float> windows(const Slice& rows, const Slice& columns) const {
    return fold(1, [&](const Index& first, std::int64_t count) {
      const Slice left = strided(columns, s.stride[1]);
      const Slice band = slice(left.start() + first, ((left.capacity() - 1) * left.step()) + count)
                             .take(((left.length() - 1) * left.step()) + count);
      // A tensor, so that the windows that share a column do not each fold it again.
      const auto line = allocate<float>({rows, band}, sbuf, {.name = "line"});
      line() = down(rows, band);
      const Slice taps = left - left.start();
      Tile result = line(all, taps);
      for (std::int64_t j = 1; j < count; ++j) result = combine(result, line(all, taps + j));
      return result;
    });
  }

  // How many taps of each window lie inside the image along dimension `d`.
  [[nodiscard]] Expression<float> taps_inside(int d, const Slice& range) const {
    const auto first = (positions<std::int64_t>(range, d) * s.stride[d]) - s.padding[d];
    return cast<float>(maximum(minimum(first + s.size[d], image.shape(d)) - maximum(first, 0), 0));
  }
};

void pool(const Input& x, const Output& y, const PoolSettings& s, bool average) {
  const Sizes sizes = sizes_of(x, "x", 4, 4);
  const Sizes counts = count_windows(sizes, s.size, s.stride, s.padding);
  expect_shape(y, "y", join(drop_last(sizes, 2), counts));
  if (count_of(counts) == 0) return;

  const std::int64_t width = std::max<std::int64_t>(1024 / s.stride[1], 1);
  const auto tile = [&](const Rows& rows, Slice columns) {
    const Input image = x.slice(rows.batch, all, all);
    const Pooling pooling{image, s, average};
    Tile result = pooling.windows(rows.slice, columns);
    if (average) result /= pooling.taps_inside(0, rows.slice) * pooling.taps_inside(1, columns);
    store(rows(y, columns), result);
  };
  parallel_tiles(y, tile, width);
}

// Part of one output row, for some filters of one group. Each tap is a matmul over the channels.
Tile<float> convolve(const Input& image, const Input& weights, const ConvSettings& s,
                     const Slice& filters, const Index& row, const Slice& columns) {
  // Rows of padding would only add zeros, so they are left out.
  const Input padded = image.padded(2, s.padding[1], s.padding[1], Edge::constant(0));
  Tile acc = zeros<float>({filters, columns}, psum);
  serial_for(weights.shape(2), [&](Index i) {
    const Index y = row * s.stride[0] + i * s.dilation[0] - s.padding[0];
    when(y >= 0 && y < image.shape(1), [&] {
      serial_for(weights.shape(3), [&](Index j) {
        const Slice x = strided(columns, s.stride[1]) + j * s.dilation[1];
        serial_for(chunks(weights.shape(1), partitions), [&](Slice c) {
          acc += tilewright::matmul(load(weights(filters, c, i, j)), load(padded(c, y, x)));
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

    // Rows are gathered from HBM. `sunda` allows no gather of columns there, so a band of them is
    // loaded, masked where it runs past the edge, and gathered from on chip.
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
