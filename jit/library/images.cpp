// Pooling and resizing.
#include "library.hpp"
#include "windows.hpp"

namespace tilewright::kernels {
namespace {

// Pooling takes the rows of a window first and then its columns, which for 3x3 is four steps on
// each result and not eight.
struct Pooling {
  static constexpr std::int64_t most_taps = 8;  // Along each side, at a time.

  const Input& image;
  const Windows& s;
  bool average;

  [[nodiscard]] float identity() const { return average ? 0 : -infinity; }
  [[nodiscard]] Input padded() const { return s.padded(image, 0, identity()); }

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
      const Slice top = s.taps(0, rows, first);
      Tile result = load(padded()(top, band));
      for (std::int64_t i = 1; i < count; ++i)
        result = combine(result, load(padded()(top + i, band)));
      return result;
    });
  }

  [[nodiscard]] Tile<float> windows(const Slice& rows, const Slice& columns) const {
    return fold(1, [&](const Index& first, std::int64_t count) {
      const Slice left = s.taps(1, columns, 0);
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
  [[nodiscard]] Expression<float> taps_inside(int d, const Slice& range, int axis) const {
    const auto first = (positions<std::int64_t>(range, axis) * s.stride[d]) - s.padding[d];
    return cast<float>(maximum(minimum(first + s.size[d], image.shape(d)) - maximum(first, 0), 0));
  }
};

void pool(const Input& x, const Output& y, const PoolSettings& settings, bool average) {
  const Windows s{settings.size, settings.stride, settings.padding};
  const Sizes sizes = image_sizes(x, "x", settings.channels_last);
  const Sizes counts = s.counts(sizes);
  expect_image(y, sizes[0], sizes[1], counts, settings.channels_last);
  if (count_of(counts) == 0) return;
  if (settings.channels_last) {
    return store_pixels(y, [&](const Index& batch, const Index& row, const Slice& columns,
                               const Slice& channels) {
      const Input image = x.slice(batch);
      const Pooling pooling{image, s, average};
      Tile result = s.fold(full<float>({columns, channels}, pooling.identity()),
                           [&](const Tile<float>& total, const Index& i, const Index& j) {
                             return Tile(pooling.combine(
                                 total, load(pooling.padded()(row * s.stride[0] + i,
                                                              s.taps(1, columns, j), channels))));
                           });
      if (average)
        result /= pooling.taps_inside(0, slice(row, 1), 1) * pooling.taps_inside(1, columns, 0);
      return result;
    });
  }
  const std::int64_t width = std::max<std::int64_t>(1024 / s.stride[1], 1);
  const auto tile = [&](const Rows& rows, Slice columns) {
    const Input image = x.slice(rows.batch, all, all);
    const Pooling pooling{image, s, average};
    Tile result = pooling.windows(rows.slice, columns);
    if (average)
      result /= pooling.taps_inside(0, rows.slice, 0) * pooling.taps_inside(1, columns, 1);
    store(rows(y, columns), result);
  };
  parallel_tiles(y, tile, width);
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
