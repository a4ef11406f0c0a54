// Convolution. In general it is one product, of the filters with the image's windows.
#include "library.hpp"
#include "windows.hpp"
#include "winograd.hpp"

namespace tilewright::kernels {
namespace {

/// A row of so many pixels repays a product of its own, whose last block is not full.
constexpr std::int64_t shortest_own_row = 48;
/// So many floats stay in any second-level cache, and so many in a last-level one.
constexpr std::int64_t cached_floats = 1 << 16;
constexpr std::int64_t most_copied_floats = 1 << 20;

/// A dense copy of a batch of matrices.
auto copy_of(const Input& x) {
  const auto copy = allocate<float>({x.shape(0), x.shape(1), x.shape(2)}, hbm, {.name = "lines"});
  parallel_tiles(x, [&](const Rows& rows, Slice columns) {
    store(copy(rows.batch.indices()[0], rows.slice, columns), load(rows(x, columns)));
  });
  return copy.view();
}

/// All that a convolution's settings and the sizes of its filters decide.
struct Convolution {
  /// `filters` is {count, channels of each, height, width}.
  Convolution(const ConvSettings& settings, const Sizes& sizes)
      : s(settings),
        filters(sizes),
        windows{{sizes[2], sizes[3]}, s.stride, s.padding, s.dilation},
        depth(sizes[1] * sizes[2] * sizes[3]) {
    expect_setting(s.groups >= 1, "groups must be 1 or more");
    expect(filters[0] % s.groups == 0, "the number of filters must be a multiple of groups");
    expect_setting(
        !s.winograd || (windows.size == Pair{3, 3} && s.stride == Pair{1, 1} &&
                        s.dilation == Pair{1, 1} && s.groups == 1),
        "winograd is for filters of 3x3, with a stride and a dilation of 1, in one group");
  }

  [[nodiscard]] bool is_depthwise() const { return filters[1] == 1 && filters[0] == s.groups; }

  /// Checks the arguments, and returns whether there is anything to do.
  [[nodiscard]] bool check(const Input& x, const Input& bias, const Output& y) const {
    const Sizes image = image_sizes(x, "x", s.channels_last);
    expect(image[1] % s.groups == 0, "the number of channels must be a multiple of groups");
    expect(image[1] / s.groups == filters[1],
           "x has " + std::to_string(image[1] / s.groups) +
               " channels in each group, but the weights are for " + std::to_string(filters[1]));
    expect_shape(bias, "bias", {filters[0]});
    expect_image(y, image[0], filters[0], windows.counts(image), s.channels_last);
    return count_of(sizes_of(y, "y")) > 0;
  }

  /// `matrix` is [terms, filters], with a filter's terms in the order that they lie.
  void run(const Input& x, const Input& matrix, const Input& bias, const Output& y) const {
    if (!is_depthwise()) return multiply(x, matrix, bias, y);
    s.channels_last ? depthwise_pixels(x, matrix, bias, y) : depthwise_planes(x, matrix, bias, y);
  }

  [[nodiscard]] Slice taps(int d) const { return slice(0, windows.size[d], s.dilation[d]); }

  /// [pixels, terms]: the window of each pixel, for one image and group.
  [[nodiscard]] Input unfolded(const Input& x, const Index& batch, const Index& group) const {
    const Slice channels = slice(group * filters[1], filters[1]);
    const Input image = s.channels_last ? x.slice(batch, all, all, channels)
                                        : x.slice(batch, channels).permute({1, 2, 0});
    const Input all_taps = windows.padded(image, 0, 0)
                               .windows(0, windows.span(0), s.stride[0])
                               .windows(1, windows.span(1), s.stride[1])
                               .slice(all, all, all, taps(0), taps(1));
    return (s.channels_last ? all_taps.permute({0, 1, 3, 4, 2}) : all_taps).reshape({-1, depth});
  }

  /// The same, from an image as [rows, columns and channels], which has its borders.
  template <class View>
  [[nodiscard]] View unfolded(const View& lines) const {
    return lines.windows(0, windows.span(0), s.stride[0])
        .windows(1, filters[3] * filters[1], s.stride[1] * filters[1])
        .slice(all, all, taps(0))
        .reshape({-1, depth});
  }

  template <class Left>
  void product(const Left& left, const Input& right, const Input& bias, const Output& out) const {
    parallel_for(chunks(out.shape(0), partitions), [&](Slice m) {
      parallel_for(chunks(out.shape(1), matmul_columns), [&](Slice n) {
        Tile sums = zeros<float>({m, n}, psum);
        if (depth > 0)
          serial_for(chunks(depth, partitions), [&](Slice k) {
            sums += tilewright::matmul(load(left(m, k)), load(right(k, n)));
          });
        store(out(m, n), sums + load(s.channels_last ? bias(new_axis, n) : bias(m, new_axis)));
      });
    });
  }

  void multiply(const Input& x, const Input& matrix, const Input& bias, const Output& y) const {
    const bool has_pixels = count_of(sizes_of(x, "x")) > 0;
    if (has_pixels && s.channels_last && s.groups == 1 && s.dilation[1] == 1)
      return multiply_lines(x, matrix, bias, y);
    const std::int64_t each = filters[0] / s.groups;
    const std::int64_t pixels = count_of(sizes_of(y, "y")) / y.shape(0) / filters[0];
    parallel_for(y.shape(0), [&](Index batch) {
      parallel_for(s.groups, [&](Index group) {
        const Slice own = slice(s.groups == 1 ? Index(0) : group * each, each);
        const Input patches = has_pixels ? unfolded(x, batch, group) : nothing(bias, pixels);
        const Input weights = matrix.slice(all, own);
        if (s.channels_last) {
          product(patches, weights, bias.slice(own),
                  y.slice(batch, all, all, own).reshape({pixels, each}));
        } else {
          product(weights.permute({1, 0}), patches.permute({1, 0}), bias.slice(own),
                  y.slice(batch, own).reshape({each, pixels}));
        }
      });
    });
  }

  /// Here a row of a window is one run of a row of the image. Windows are multiplied where they lie
  /// unless they have borders to test for, so where they overlap the borders are written out first.
  void multiply_lines(const Input& x, const Input& matrix, const Input& bias,
                      const Output& y) const {
    const std::int64_t side = s.padding[1] * filters[1];
    const Input lines = x.reshape({x.shape(0), x.shape(1), x.shape(2) * filters[1]})
                            .padded(1, s.padding[0], s.padding[0], Edge::constant(0))
                            .padded(2, side, side, Edge::constant(0));
    const auto multiply_all = [&](const auto& images) {
      parallel_for(y.shape(0), [&](Index batch) {
        product(unfolded(images.slice(batch)), matrix, bias,
                y.slice(batch).reshape({-1, filters[0]}));
      });
    };
    const auto fits_in = [&](std::int64_t rows, std::int64_t floats) {
      return rows <= floats / lines.shape(2);
    };
    const bool copies =
        s.padding != Pair{0, 0} && s.stride[0] < filters[2] && s.stride[1] < filters[3];
    if (copies && y.shape(2) >= shortest_own_row && depth * filters[0] <= cached_floats &&
        fits_in(windows.span(0), cached_floats)) {
      parallel_for(y.shape(0), [&](Index batch) {
        parallel_for(y.shape(1), [&](Index row) {
          const Input own = lines.slice(slice(batch, 1), slice(row * s.stride[0], windows.span(0)));
          product(unfolded(copy_of(own).slice(0)), matrix, bias, y.slice(batch, row));
        });
      });
    } else if (copies && fits_in(lines.shape(1), most_copied_floats / lines.shape(0))) {
      multiply_all(copy_of(lines));
    } else {
      multiply_all(lines);
    }
  }

  /// The windows of an image with no elements, which are all padding.
  [[nodiscard]] Input nothing(const Input& any, std::int64_t pixels) const {
    return any.slice(slice(0, 0))
        .expand_dims(0)
        .padded(0, 0, pixels - 1, Edge::constant(0))
        .padded(1, 0, depth, Edge::constant(0));
  }

  void depthwise_pixels(const Input& x, const Input& matrix, const Input& bias,
                        const Output& y) const {
    store_pixels(
        y, [&](const Index& batch, const Index& row, const Slice& columns, const Slice& channels) {
          const Input image = windows.padded(x.slice(batch), 0, 0);
          const Tile start = load(bias(new_axis, channels)).broadcast_to({columns, channels});
          return windows.fold(start, [&](const Tile<float>& total, const Index& i, const Index& j) {
            return total + load(image(row * s.stride[0] + i * s.dilation[0],
                                      windows.taps(1, columns, j), channels)) *
                               load(matrix(i * filters[3] + j, channels));
          });
        });
  }

  void depthwise_planes(const Input& x, const Input& matrix, const Input& bias,
                        const Output& y) const {
    const auto tile = [&](const Rows& rows, Slice columns) {
      const Index channel = rows.batch.indices()[1];
      const Input image = windows.padded(x.slice(rows.batch, all, all), 0, 0);
      const Tile start = load(bias(channel)).broadcast_to({rows.slice, columns});
      store(rows(y, columns), windows.fold(start, [&](const Tile<float>& total, const Index& i,
                                                      const Index& j) {
        return total + load(image(windows.taps(0, rows.slice, i), windows.taps(1, columns, j))) *
                           load(matrix(i * filters[3] + j, channel));
      }));
    };
    parallel_tiles(y, tile, 1024);
  }

  ConvSettings s;
  Sizes filters;
  Windows windows;
  std::int64_t depth;  ///< The terms of a filter.
};

template <class T>
TensorView<T> channels_last(const TensorView<T>& x, const ConvSettings& s) {
  return s.channels_last ? x : x.permute({0, 2, 3, 1});
}

Options options_for(const ConvSettings& s, const Options& options) {
  return s.winograd ? on_cpu(options) : options;
}

}  // namespace

Ternary conv2d(ConvSettings settings, const Options& options) {
  const auto body = [s = settings](In<float> x, In<float> weights, In<float> bias, Out<float> y) {
    const Convolution conv(s, image_sizes(weights, "weights", s.channels_last));
    if (!conv.check(x, bias, y)) return;
    if (!s.winograd || conv.depth == 0)
      return conv.run(x, weights.reshape({conv.filters[0], conv.depth}).permute({1, 0}), bias, y);
    const auto transformed = allocate<float>({winograd_points * conv.filters[1], conv.filters[0]},
                                             hbm, {.name = "filters"});
    transform_filters(channels_last(weights.view(), s), transformed.view());
    convolve_transformed(channels_last(x.view(), s), transformed.view(), bias, s.padding,
                         channels_last(y.view(), s));
  };
  return kernel("conv2d", body, options_for(settings, options));
}

PackedConv pack_conv2d(const Tensor& weights, ConvSettings settings, const Options& options) {
  expect_rank("weights", weights.rank(), 4, 4);
  const Tensor first = settings.channels_last ? weights.permute({0, 3, 1, 2}) : weights;
  const Convolution conv(settings, {first.shape().begin(), first.shape().end()});
  const bool transforms = settings.winograd && conv.depth > 0;
  Tensor matrix = weights.clone().reshape({conv.filters[0], conv.depth}).permute({1, 0});
  if (transforms) {
    matrix = Tensor::empty<float>({winograd_points * conv.filters[1], conv.filters[0]});
    const auto transform = [](In<float> filters, Out<float> result) {
      transform_filters(filters.view(), result.view());
    };
    kernel("transform_filters", transform, on_cpu(options))(first.permute({0, 2, 3, 1}), matrix);
  }
  if (conv.is_depthwise() && !transforms) {
    matrix = matrix.clone();
  } else if (settings.channels_last || transforms) {
    matrix = pack(matrix, {.keep_unpacked =
                               conv.filters[0] / settings.groups % 16 != 0 && settings.groups > 1});
  }
  const auto body = [conv, transforms, shape = Sizes(matrix.shape().begin(), matrix.shape().end())](
                        In<float> x, In<float> packed, In<float> bias, Out<float> y) {
    expect_shape(packed, "weights", shape);
    if (!conv.check(x, bias, y)) return;
    if (!transforms) return conv.run(x, packed, bias, y);
    convolve_transformed(channels_last(x.view(), conv.s), packed.view(), bias, conv.s.padding,
                         channels_last(y.view(), conv.s));
  };
  return {kernel("conv2d", body, options_for(settings, options)), matrix};
}

}  // namespace tilewright::kernels
