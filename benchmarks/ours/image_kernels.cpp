#include "image_kernels.hpp"

#include <map>

#include <tilewright/kernels.hpp>

namespace bench {
namespace {

using namespace tilewright;

Tensor tensor(const Array& array) { return borrow(array.as(), array.shape()); }

void blur(In<float> x, Out<float> y) {
  const std::int64_t width = y.shape(1);
  parallel_for(tiles(y.shape(0), 128), [&](const Slice& rows) {
    const Tile down = load(x(rows, all)) + load(x(rows + 1, all)) + load(x(rows + 2, all));
    const auto at = [&](int j) { return down(all, slice(j, width)); };
    store(y(rows, all), (at(0) + at(1) + at(2)) * (1.F / 9));
  });
}

void harris(In<float> x, Out<float> y) {
  const std::int64_t width = y.shape(1);
  parallel_for(tiles(y.shape(0), 126), [&](const Slice& rows) {
    const auto at = [&](int i, int j) {
      return load(x(rows.grown(0, 2) + i, slice(j, width + 2)));
    };
    const Tile gx =
        (at(0, 2) - at(0, 0) + 2 * (at(1, 2) - at(1, 0)) + at(2, 2) - at(2, 0)) * (1.F / 12);
    const Tile gy =
        (at(2, 0) - at(0, 0) + 2 * (at(2, 1) - at(0, 1)) + at(2, 2) - at(0, 2)) * (1.F / 12);
    const auto box = [&](const Tile<float>& t) {
      Tile total = zeros<float>({rows, width});
      for (int tap = 0; tap < 9; ++tap) total += t(slice(tap / 3, 126), slice(tap % 3, width));
      return total;
    };
    const Tile xx = box(gx * gx);
    const Tile yy = box(gy * gy);
    const Tile xy = box(gx * gy);
    store(y(rows, all), xx * yy - xy * xy - 0.04F * (xx + yy) * (xx + yy));
  });
}

void unsharp(In<float> x, Out<float> y) {
  const std::int64_t width = y.shape(1);
  parallel_for(tiles(y.shape(0), 128), [&](const Slice& rows) {
    const auto smooth = [](auto at) -> Tile<float> {
      return at(0) + at(4) + 4 * (at(1) + at(3)) + 6 * at(2);
    };
    const Tile down = smooth([&](int i) { return load(x(rows + i, all)); });
    const Tile both = smooth([&](int j) { return down(all, slice(j, width)); });
    store(y(rows, all), 2 * load(x(rows + 2, slice(2, width))) - both * (1.F / 256));
  });
}

void resize(In<float> x, Out<float> y) {
  const auto ratio = [&](int d) {
    return static_cast<float>(x.shape(d) - 1) / static_cast<float>(y.shape(d) - 1);
  };
  parallel_for(tiles(y.shape(0), 128), [&](const Slice& rows) {
    const Tile sy = positions<float>(rows, 0) * ratio(0);
    const Tile sx = iota<float>({1, y.shape(1)}, 1) * ratio(1);
    const Tile top = minimum(cast<std::int32_t>(sy), x.shape(0) - 2);
    const Tile left = minimum(cast<std::int32_t>(sx), x.shape(1) - 2);
    const Tile upper = load(x(top, all));
    const Tile line = upper + (sy - cast<float>(top)) * (load(x(top + 1, all)) - upper);
    const Tile first = gather(line(all, left));
    store(y(rows, all), first + (sx - cast<float>(left)) * (gather(line(all, left + 1)) - first));
  });
}

/// 3x3 with a padding of 1, as a user might write it. The weights are [9 * channels, filters].
auto convolution(bool by_taps) {
  const auto body = [=](In<float> x, In<float> weights, In<float> bias, Out<float> y) {
    const auto image = x.padded(0, 1, 1, Edge::constant(0)).padded(1, 1, 1, Edge::constant(0));
    const std::int64_t channels = x.shape(2);
    if (by_taps) {
      return parallel_for(y.shape(0), [&](const Index& row) {
        Tile sums = load(bias(new_axis, all)).broadcast_to({y.shape(1), y.shape(2)});
        serial_for(9, [&](const Index& tap) {
          sums += matmul(load(image(row + floor_div(tap, 3), slice(mod(tap, 3), y.shape(1)), all)),
                         load(weights(slice(tap * channels, channels), all)));
        });
        store(y(row, all, all), sums);
      });
    }
    const auto patches =
        image.windows(0, 3).windows(1, 3).permute({0, 1, 3, 4, 2}).reshape({-1, 9 * channels});
    const auto pixels = y.reshape({-1, y.shape(2)});
    parallel_for(tiles(pixels.shape(0), 128), [&](const Slice& some) {
      store(pixels(some, all),
            matmul(load(patches(some, all)), load(weights())) + load(bias(new_axis, all)));
    });
  };
  return kernel("convolution", body, {.target = Target::cpu()});
}

Task convolution_task(const Problem& p) {
  const Tensor x = tensor(p.inputs[0]);
  const Tensor weights = tensor(p.inputs[1]);
  const Tensor bias = tensor(p.inputs[2]);
  const Tensor y = tensor(p.output);
  if (p.variant == "windows" || p.variant == "by taps") {
    return {
        [k = convolution(p.variant == "by taps"), x = x.select(0, 0), bias, y = y.select(0, 0),
         w = pack(weights.reshape({weights.shape(0), -1}).permute({1, 0}))] { k(x, w, bias, y); }};
  }
  const std::int64_t stride = x.shape(1) / y.shape(1);
  const std::int64_t padding = weights.shape(1) / 2;
  const bool is_planar = p.variant == "planar";
  const auto laid_out = [&](const Tensor& t) {
    return is_planar ? t.permute({0, 3, 1, 2}).clone() : t;
  };
  const kernels::PackedConv conv =
      kernels::pack_conv2d(laid_out(weights), {.stride = {stride, stride},
                                               .padding = {padding, padding},
                                               .groups = x.shape(3) / weights.shape(3),
                                               .channels_last = !is_planar,
                                               .winograd = p.variant == "winograd"});
  const Tensor result = laid_out(y);
  return {.run = [=, x = laid_out(x)] { conv.kernel(x, conv.weights, bias, result); },
          .finish = [=] { y.copy_from(is_planar ? result.permute({0, 2, 3, 1}) : result); }};
}

}  // namespace

Task image_task(const Problem& p) {
  if (p.operation == "conv2d" || p.operation == "winograd") return convolution_task(p);
  const std::map<std::string, void (*)(In<float>, Out<float>)> pipelines = {
      {"blur", blur}, {"harris", harris}, {"unsharp", unsharp}, {"resize", resize}};
  const auto found = pipelines.find(p.operation);
  if (found == pipelines.end()) return {};
  const auto body = [pipeline = found->second](In<float> x, Out<float> y) { pipeline(x, y); };
  return {
      [k = kernel(p.operation, body), x = tensor(p.inputs[0]), y = tensor(p.output)] { k(x, y); }};
}

}  // namespace bench
