// Layer norm and RMS norm, and the latter fused with a projection.
#include "library.hpp"

namespace tilewright::kernels {
namespace {

// A view of `x`, which broadcasts to `sizes`, whose rows are what the settings normalise.
template <class T>
TensorView<T> as_rows(const TensorView<T>& x, const Sizes& sizes, const NormSettings& settings) {
  const auto rank = static_cast<int>(sizes.size());
  const int axis = axis_in(settings.axis, rank);
  if (axis == rank - 1) return x;
  const TensorView<T> whole = with_rank(x, rank);
  if (!settings.trailing) return moved_last(whole, axis);
  Sizes leading(axis);
  for (int d = 0; d < axis; ++d) leading[d] = whole.shape(d);
  const Sizes row(sizes.begin() + axis, sizes.end());
  return whole.broadcast_to(join(leading, row)).reshape(join(leading, {count_of(row)}));
}

// The mean of f(x) along rows of any width.
template <class F>
Tile<float> mean_of(const Input& x, const Rows& rows, const F& f) {
  Tile total = zeros<float>({rows.slice, 1});
  serial_for(chunks(x.shape(-1), row_chunk),
             [&](Slice columns) { total += sum(f(load(rows(x, columns))), 1); });
  return total / static_cast<float>(x.shape(-1));
}

// Rows are summed as distances from one of their own elements, so that a common offset costs no
// digits and a constant row's mean is exact. Of two, the smaller is less likely to be an outlier.
template <class Column>
Tile<float> origin_of(std::int64_t width, const Column& column) {
  Tile first = column(slice(0, 1));
  if (width <= 256) return first;  // An outlier costs a short row little, and the choice much.
  const Tile last = column(slice(width - 1, 1));
  return where(abs(last) < abs(first), last, first);
}

Tile<float> inverse_rms(const Input& x, const Rows& rows, float epsilon) {
  return rsqrt(mean_of(x, rows, [](const Tile<float>& t) { return t * t; }) + epsilon);
}

// Multiplies the normalised rows by some columns of the weights. They are normalised a block at a
// time, one block ahead of the product, so that only two blocks are ever on chip.
Tile<float> project(const Input& x, const Input& scale, const Input& weights, const Rows& rows,
                    const Slice& columns, float epsilon) {
  const std::int64_t width = x.shape(-1);
  const std::int64_t block = std::clamp<std::int64_t>(width, 1, 2048);
  const std::int64_t blocks = std::max<std::int64_t>((width + block - 1) / block, 1);
  const auto part = [&](const Index& i) { return slice(0, block).take(width - i * block); };

  const Tile factor = inverse_rms(x, rows, epsilon);
  const auto normalised = allocate<float>({blocks, par_dim(rows.slice), block}, sbuf,
                                          {.name = "normalised", .multi_buffer = 2});
  const auto normalise = [&](const Index& i) {
    const Slice source = part(i) + i * block;
    normalised(i, all, part(i)) = load(rows(x, source)) * factor * load(scale(source));
  };

  Tile product = zeros<float>({rows.slice, columns}, psum);
  normalise(0);
  serial_for(blocks, [&](Index i) {
    when(i + 1 < blocks, [&] { normalise(i + 1); });
    serial_for(tiles(part(i).length(), std::min(block, partitions)), [&](Slice k) {
      product += tilewright::matmul(normalised(i, all, k), load(weights(k + i * block, columns)));
    });
  });
  return product;
}

void layer_norm_rows(const Input& x, const Input& scale, const Input& bias, const Output& y,
                     float epsilon) {
  const std::int64_t width = x.shape(-1);
  const auto whole = [&](const Rows& rows) {
    const float share = 1 / static_cast<float>(width);
    const Tile t = load(rows(x));
    const Tile origin = origin_of(width, [&](const Slice& c) { return t(all, c); });
    const Tile centre = origin + sum(t - origin, 1) * share;
    const auto centred = t - centre;
    const Tile factor = rsqrt(sum(centred * centred, 1) * share + epsilon);
    store(rows(y), centred * factor * rows.broadcast(scale) + rows.broadcast(bias));
  };
  const auto wide = [&](const Rows& rows) {
    const Tile origin = origin_of(width, [&](const Slice& c) { return load(rows(x, c)); });
    const Tile centre = origin + mean_of(x, rows, [&](const Tile<float>& t) { return t - origin; });
    const auto squared = [&](const Tile<float>& t) { return (t - centre) * (t - centre); };
    const Tile factor = rsqrt(mean_of(x, rows, squared) + epsilon);
    serial_for(chunks(width, row_chunk), [&](Slice c) {
      const auto unit = (load(rows(x, c)) - centre) * factor;
      store(rows(y, c), unit * rows.broadcast(scale, c) + rows.broadcast(bias, c));
    });
  };
  fits(width) ? parallel_rows(x, whole) : parallel_rows(x, wide, wide_rows);
}

void rms_norm_rows(const Input& x, const Input& scale, const Output& y, float epsilon) {
  const std::int64_t width = x.shape(-1);
  const auto whole = [&](const Rows& rows) {
    const Tile t = load(rows(x));
    store(rows(y), t * rsqrt(mean(t * t, 1) + epsilon) * rows.broadcast(scale));
  };
  const auto wide = [&](const Rows& rows) {
    const Tile factor = inverse_rms(x, rows, epsilon);
    serial_for(chunks(width, row_chunk), [&](Slice c) {
      store(rows(y, c), load(rows(x, c)) * factor * rows.broadcast(scale, c));
    });
  };
  fits(width) ? parallel_rows(x, whole) : parallel_rows(x, wide, wide_rows);
}

}  // namespace

Ternary layer_norm(NormSettings settings, const Options& options) {
  const auto body = [settings](In<float> x, In<float> scale, In<float> bias, Out<float> y) {
    const Sizes sizes = sizes_of(x, "x", 1);
    expect_broadcast(scale, "scale", sizes);
    expect_broadcast(bias, "bias", sizes);
    expect_shape(y, "y", sizes);
    const auto rows = [&](const auto& tensor) { return as_rows(tensor, sizes, settings); };
    if (rows(x).shape(-1) == 0) return;
    layer_norm_rows(rows(x), rows(scale), rows(bias), rows(y), settings.epsilon);
  };
  return kernel("layer_norm", body, options);
}

Binary rms_norm(NormSettings settings, const Options& options) {
  const auto body = [settings](In<float> x, In<float> scale, Out<float> y) {
    const Sizes sizes = sizes_of(x, "x", 1);
    expect_broadcast(scale, "scale", sizes);
    expect_shape(y, "y", sizes);
    const auto rows = [&](const auto& tensor) { return as_rows(tensor, sizes, settings); };
    rms_norm_rows(rows(x), rows(scale), rows(y), settings.epsilon);
  };
  return kernel("rms_norm", body, options);
}

Ternary rms_norm_qkv(NormSettings settings, const Options& options) {
  const auto body = [settings](In<float> x, In<float> scale, In<float> weights, Out<float> qkv) {
    const Sizes sizes = sizes_of(x, "x", 1);
    expect_setting(axis_in(settings.axis, x.rank()) == x.rank() - 1,
                   "rms_norm_qkv works along the last axis only");
    const std::int64_t outputs = sizes_of(weights, "weights", 2, 2)[1];
    expect_shape(scale, "scale", {sizes.back()});
    expect_shape(weights, "weights", {sizes.back(), outputs});
    expect_shape(qkv, "qkv", join(drop_last(sizes, 1), {outputs}));

    const auto tile = [&](const Rows& rows, Slice columns) {
      store(rows(qkv, columns), project(x, scale, weights, rows, columns, settings.epsilon));
    };
    parallel_tiles(qkv, tile, matmul_columns);
  };
  return kernel("rms_norm_qkv", body, options);
}

}  // namespace tilewright::kernels
