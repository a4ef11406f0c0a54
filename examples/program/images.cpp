// Entries for pooling, convolution and resizing.
#include <string>

#include "entries.hpp"

namespace program {
namespace {

using reference::Pair;
using reference::Windows;

// The settings NAME_h and NAME_w.
Pair pair(const tw::Settings& settings, const std::string& name, std::int64_t least) {
  constexpr std::int64_t most = std::int64_t{1} << 30;
  const Pair values = {settings.integer(name + "_h"), settings.integer(name + "_w")};
  for (const std::int64_t value : values) {
    if (value < least || value > most) {
      throw tw::Error("bad-argument", name + " must be from " + std::to_string(least) + " to " +
                                          std::to_string(most));
    }
  }
  return values;
}

Windows pool_windows(const tw::Settings& s) {
  return {pair(s, "size", 1), pair(s, "stride", 1), pair(s, "padding", 0)};
}

Windows conv_windows(const tw::Settings& s, const Dims& weights) {
  return {{weights[2], weights[3]},
          pair(s, "stride", 1),
          pair(s, "padding", 0),
          pair(s, "dilation", 1)};
}

tw::KernelEntry pool(const char* name, const char* summary, decltype(&kernels::max_pool) kernel,
                     decltype(&reference::max_pool) definition) {
  const auto make = [kernel](const tw::Request& r) {
    const Windows w = pool_windows(r.settings);
    const Dims x = shape_of(r, 0, 4, 4);
    return call(kernel({w.size, w.stride, w.padding}, r.options), r, w.result(x, x[1]));
  };
  const auto right = [definition](const Inputs& in, const tw::Settings& s) {
    return definition(in[0], pool_windows(s));
  };
  return {.name = name,
          .summary = summary,
          .inputs = {{"x", {1, 64, 112, 112}}},
          .settings = {{"size_h", 2},
                       {"size_w", 2},
                       {"stride_h", 1},
                       {"stride_w", 1},
                       {"padding_h", 0},
                       {"padding_w", 0}},
          .make = make,
          .reference = answer(right),
          .tolerance = 1e-6};
}

tw::KernelEntry conv2d() {
  const auto make = [](const tw::Request& r) {
    const Dims weights = shape_of(r, 1, 4, 4);
    const Windows w = conv_windows(r.settings, weights);
    const kernels::ConvSettings settings = {w.stride, w.padding, w.dilation,
                                            r.settings.integer("groups")};
    return call(kernels::conv2d(settings, r.options), with_bias(r, {weights[0]}),
                w.result(shape_of(r, 0, 4, 4), weights[0]));
  };
  const auto right = [](const Inputs& in, const tw::Settings& s) {
    return reference::conv2d(in[0], in[1], in.size() > 2 ? in[2] : Array(Dims{}),
                             conv_windows(s, in[1].shape()));
  };
  return {.name = "conv2d",
          .summary = "2-D convolution",
          .inputs = {{"x", {1, 32, 34, 34}},
                     {"weights", {32, 32, 3, 3}},
                     {.name = "bias", .sample = {32}, .optional = true}},
          .settings = {{"stride_h", 1},
                       {"stride_w", 1},
                       {"padding_h", 0},
                       {"padding_w", 0},
                       {"dilation_h", 1},
                       {"dilation_w", 1},
                       {"groups", 1}},
          .make = make,
          .reference = answer(right)};
}

tw::KernelEntry resize_nearest() {
  const auto make = [](const tw::Request& r) {
    const Dims x = shape_of(r, 0, 4, 4);
    const Pair size = pair(r.settings, "size", 0);
    return call(kernels::resize_nearest(r.options), r, {x[0], x[1], size[0], size[1]});
  };
  const auto right = [](const Inputs& in, const tw::Settings& s) {
    return reference::resize_nearest(in[0], pair(s, "size", 0));
  };
  return {.name = "resize_nearest",
          .summary = "nearest-neighbour resize",
          .inputs = {{"x", {1, 16, 100, 150}}},
          .settings = {{"size_h", 224}, {"size_w", 224}},
          .make = make,
          .reference = answer(right),
          .tolerance = 0};
}

}  // namespace

void add_image_kernels(tw::Registry& registry) {
  registry.add(pool("max_pool", "the largest element of each window", kernels::max_pool,
                    reference::max_pool));
  registry.add(pool("average_pool", "the mean of each window", kernels::average_pool,
                    reference::average_pool));
  registry.add(conv2d());
  registry.add(resize_nearest());
}

}  // namespace program
