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

// Pooling takes the rows of a window first and then its columns, which for 3x3 is four steps on
// each result and not eight.
struct Pooling {
  static constexpr std::int64_t most_taps = 8;  // Along each side, at a time.

  const Input& image;
  const PoolSettings& s;
  bool average;
  bool at_edge;  // Whether the rows of windows may reach above or below the image.

  [[nodiscard]] float identity() const { return average ? 0 : -infinity; }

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

  // Some columns of the image, folded over the height of each row of windows.
  [[nodiscard]] Tile<float> down(const Slice& rows, const Slice& band) const {
    const auto tap = [&](const Index& i) -> Tile<float> {
      if (!at_edge) {
        const Index top = (rows.start() * s.stride[0]) + i - s.padding[0];
        return load(image(slice(top, rows.capacity(), s.stride[0]).take(rows.length()), band));
      }
      const Tile row = (positions<std::int64_t>(rows, 0) * s.stride[0]) + (i - s.padding[0]);
      const Tile nearest = minimum(maximum(row, 0), image.shape(0) - 1);
      return where(row == nearest, load(image(nearest, band)), identity());
    };
    return fold(0, [&](const Index& first, std::int64_t count) {
      Tile result = tap(first);
      for (std::int64_t i = 1; i < count; ++i) result = combine(result, tap(first + i));
      return result;
    });
  }

  [[nodiscard]] Tile<float> windows(const Slice& rows, const Slice& columns) const {
    return fold(1, [&](const Index& first, std::int64_t count) {
      const std::int64_t width = ((columns.capacity() - 1) * s.stride[1]) + count;
      const Index left = (columns.start() * s.stride[1]) + first - s.padding[1];
      const Index before = minimum(maximum(0 - left, 0), width);
      const Index inside = minimum(left + width, image.shape(1)) - (left + before);

      // The padding is written out on chip, so that no load needs a mask.
      // A margin before it puts the image's first column at the start of a cache line.
      const std::int64_t margin = 15 - ((s.padding[1] + 15) % 16);
      const auto room = allocate<float>({rows, margin + width}, sbuf, {.name = "line"});
      const auto line = room.view().slice(all, slice(margin, width));
      const auto part = [&](const Index& start, const Index& length) {
        return slice(start, width).take(length);
      };
      const Index after = before + maximum(inside, 0);
      line(all, part(0, before)) = identity();
      line(all, part(after, width - after)) = identity();
      line(all, part(before, inside)) = down(rows, part(left + before, inside));

      const auto tap = [&](std::int64_t j) -> Tile<float> {
        return line(all, slice(j, columns.capacity(), s.stride[1]).take(columns.length()));
      };
      Tile result = tap(0);
      for (std::int64_t j = 1; j < count; ++j) result = combine(result, tap(j));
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
  const auto strip = [&](const Batch& batch, std::int64_t begin, std::int64_t end, bool at_edge) {
    const Input image = x.slice(batch, all, all);
    const Pooling pooling{image, s, average, at_edge};
    parallel_for(tiles(begin, end, std::min(end - begin, partitions)), [&](Slice rows) {
      parallel_for(chunks(counts[1], width), [&](Slice columns) {
        Tile result = count_of(sizes) == 0 ? full<float>({rows, columns}, pooling.identity())
                                           : pooling.windows(rows, columns);
        if (average) result /= pooling.taps_inside(0, rows) * pooling.taps_inside(1, columns);
        store(y(batch, rows, columns), result);
      });
    });
  };
  // Rows of windows [top, bottom) lie wholly between the image's first row and its last.
  const std::int64_t top = std::min((s.padding[0] + s.stride[0] - 1) / s.stride[0], counts[0]);
  const std::int64_t bottom =
      std::clamp((sizes[2] + s.padding[0] - s.size[0] + s.stride[0]) / s.stride[0], top, counts[0]);
  const auto strips = [&](std::int64_t begin, std::int64_t end, bool at_edge) {
    if (begin < end)
      parallel_for(batches(y, 2), [&](const Batch& batch) { strip(batch, begin, end, at_edge); });
  };
  strips(0, top, true);
  strips(top, bottom, false);
  strips(bottom, counts[0], true);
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
