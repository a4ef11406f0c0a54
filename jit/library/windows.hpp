// What pooling and convolution share: the windows of an image, in either layout.
#pragma once

#include <array>

#include "shapes.hpp"
#include "tiling.hpp"

namespace tilewright::detail::library {

using Pair = std::array<std::int64_t, 2>;

/// Where the windows lie, as {height, width}.
struct Windows {
  Pair size;
  Pair stride;
  Pair padding;
  Pair dilation = {1, 1};

  [[nodiscard]] std::int64_t span(int d) const { return ((size[d] - 1) * dilation[d]) + 1; }

  /// How many fit in the padded image, which is [batch, channels, height, width].
  [[nodiscard]] Sizes counts(const Sizes& image) const {
    constexpr std::int64_t most = std::int64_t{1} << 30;
    Sizes found;
    for (const int d : {0, 1}) {
      expect_setting(
          std::min({size[d], stride[d], dilation[d], padding[d] + 1}) >= 1 &&
              std::max({size[d], stride[d], dilation[d], padding[d]}) <= most,
          "a window's size, stride and dilation go from 1 to 2^30, and its padding from 0");
      const std::int64_t slack = image[d + 2] + (2 * padding[d]) - span(d);
      found.push_back(slack < 0 ? 0 : (slack / stride[d]) + 1);
    }
    return found;
  }

  /// An image whose height is dimension `top`, with its borders.
  [[nodiscard]] Input padded(const Input& image, int top, double value) const {
    return image.padded(top, padding[0], padding[0], Edge::constant(value))
        .padded(top + 1, padding[1], padding[1], Edge::constant(value));
  }

  /// Where tap number `tap` of each of these windows lies along `d`.
  [[nodiscard]] Slice taps(int d, const Slice& windows, const Index& tap) const {
    return slice((windows.start() * stride[d]) + (tap * dilation[d]), windows.capacity(), stride[d])
        .take(windows.length());
  }

  /// Takes each tap (i, j) into `total`, by total = step(total, i, j).
  template <class Step>
  [[nodiscard]] Tile<float> fold(Tile<float> total, const Step& step) const {
    constexpr std::int64_t most_written_out = 25;
    if (size[0] * size[1] <= most_written_out) {
      for (std::int64_t tap = 0; tap < size[0] * size[1]; ++tap)
        total = step(total, tap / size[1], tap % size[1]);
    } else {
      serial_for(size[0], [&](Index i) {
        serial_for(size[1], [&](Index j) { total = step(total, i, j); });
      });
    }
    return total;
  }
};

/// The sizes of an image or of filters, with the channels second whatever the layout.
template <class T>
Sizes image_sizes(const TensorView<T>& x, const char* name, bool channels_last) {
  const Sizes sizes = sizes_of(x, name, 4, 4);
  return channels_last ? Sizes{sizes[0], sizes[3], sizes[1], sizes[2]} : sizes;
}

/// Checks a result of so many channels, with a pixel for each window.
inline void expect_image(const Output& y, std::int64_t batch, std::int64_t channels,
                         const Sizes& counts, bool channels_last) {
  expect_shape(y, "y",
               channels_last ? Sizes{batch, counts[0], counts[1], channels}
                             : join({batch, channels}, counts));
}

/// Stores pixels(batch, row, columns, channels) for each part of each row of a channels-last `y`.
template <class Pixels>
void store_pixels(const Output& y, const Pixels& pixels) {
  constexpr std::int64_t most_channels = 1024;
  parallel_tiles(
      y,
      [&](const Rows& columns, Slice channels) {
        const std::vector<Index>& at = columns.batch.indices();
        store(columns(y, channels), pixels(at[0], at[1], columns.slice, channels));
      },
      most_channels);
}

}  // namespace tilewright::detail::library
