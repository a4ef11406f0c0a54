// Convolution and pooling in both layouts, with weights packed ahead, and by Winograd's method.
#include <tilewright/kernels.hpp>

#include "check.hpp"
#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"

namespace {

namespace kernels = tw::kernels;

/// An image or filters in the layout that the settings ask for.
tw::Tensor laid_out(const tw::Tensor& x, bool channels_last) {
  return channels_last ? x.permute({0, 2, 3, 1}).clone() : x;
}

/// By the definition, channels first.
tw::Tensor defined(const std::string& kernel, const std::vector<tw::Tensor>& inputs,
                   const Changes& changes) {
  tw::Request request = {inputs, tw::Settings(registry().at(kernel).settings), {}};
  for (const auto& [name, value] : changes) request.settings.set(name, value);
  return registry().at(kernel).reference(request)[0];
}

void add_pair(Changes& changes, const std::string& name, std::array<std::int64_t, 2> pair) {
  changes[name + "_h"] = static_cast<double>(pair[0]);
  changes[name + "_w"] = static_cast<double>(pair[1]);
}

/// On whole numbers, so the direct method is exact.
void check_convolution(const tw::IntList& image, const tw::IntList& filters,
                       kernels::ConvSettings s, const tw::Options& options, double tolerance = 0) {
  const tw::Tensor x = tw::test::random_integers(tw::DType::f32, image, 1);
  const tw::Tensor weights = tw::test::random_integers(tw::DType::f32, filters, 2);
  const tw::Tensor bias = tw::test::random_integers(tw::DType::f32, {filters[0]}, 3);
  Changes changes = {{"groups", static_cast<double>(s.groups)}};
  add_pair(changes, "stride", s.stride);
  add_pair(changes, "padding", s.padding);
  add_pair(changes, "dilation", s.dilation);
  const tw::Tensor right = defined("conv2d", {x, weights, bias}, changes);
  for (const bool last : {false, true}) {
    s.channels_last = last;
    const tw::Tensor expected = laid_out(right, last);
    const kernels::PackedConv plain = {kernels::conv2d(s, options), laid_out(weights, last)};
    for (const kernels::PackedConv& way :
         {plain, kernels::pack_conv2d(plain.weights, s, options)}) {
      INFO(to_string(image) << to_string(filters) << (last ? ", channels last" : "") << ", weights "
                            << to_string(way.weights.shape()));
      const tw::Tensor y = tw::test::random_tensor(tw::DType::f32, expected.shape(), 4);
      way.kernel(laid_out(x, last), way.weights, bias, y);
      CHECK(tw::test::difference(y, expected, {tolerance}) == "");
    }
  }
}

std::vector<tw::Options> both_engines() { return {tw::test::interpreted(), {}}; }

}  // namespace

TEST_CASE("convolution is the same in both layouts, and with packed weights") {
  const tw::Options options = GENERATE(from_range(both_engines()));
  check_convolution({2, 19, 9, 11}, {21, 19, 3, 3}, {.padding = {1, 1}}, options);
  check_convolution({1, 3, 17, 23}, {8, 3, 7, 5}, {.stride = {2, 3}, .padding = {3, 2}}, options);
  check_convolution({1, 24, 5, 7}, {17, 24, 1, 1}, {.stride = {2, 2}}, options);
  check_convolution({1, 6, 8, 9}, {32, 3, 2, 3},
                    {.padding = {2, 1}, .dilation = {2, 3}, .groups = 2}, options);
  check_convolution({1, 3, 3, 133}, {100, 3, 3, 3}, {.stride = {2, 2}, .padding = {1, 1}}, options);
  check_convolution({2, 2, 4, 50}, {5, 2, 3, 4}, {.padding = {3, 1}, .dilation = {2, 1}}, options);
  check_convolution({2, 130, 4, 5}, {20, 130, 3, 3}, {}, options);
  check_convolution({1, 4, 7, 8}, {9, 4, 2, 2}, {.stride = {2, 2}, .padding = {1, 1}}, options);
  check_convolution({1, 9, 4, 5}, {6, 3, 2, 2}, {.groups = 3}, options);
  check_convolution({1, 2, 0, 3}, {3, 2, 2, 2}, {.padding = {1, 0}}, options);
  check_convolution({1, 0, 3, 3}, {3, 0, 2, 2}, {}, options);
}

TEST_CASE("depthwise convolution") {
  const tw::Options options = GENERATE(from_range(both_engines()));
  check_convolution({2, 19, 9, 21}, {19, 1, 3, 3}, {.padding = {1, 1}, .groups = 19}, options);
  check_convolution({1, 40, 5, 7}, {40, 1, 3, 3}, {.padding = {1, 1}, .groups = 40}, options);
  check_convolution({1, 51, 5, 37}, {51, 1, 3, 3},
                    {.stride = {2, 2}, .padding = {1, 1}, .groups = 51}, options);
  check_convolution({1, 8, 11, 10}, {8, 1, 5, 2},
                    {.stride = {2, 2}, .padding = {2, 1}, .dilation = {1, 2}, .groups = 8},
                    options);
}

TEST_CASE("Winograd's convolution is near the definition, at ragged sizes") {
  const tw::Options options = GENERATE(from_range(both_engines()));
  // Results are whole numbers, so a wrong term would be out by 1 at least.
  constexpr double rounding = 0.01;
  check_convolution({2, 19, 9, 14}, {21, 19, 3, 3}, {.padding = {1, 1}, .winograd = true}, options,
                    rounding);
  check_convolution({1, 1, 3, 7}, {1, 1, 3, 3}, {.padding = {0, 2}, .winograd = true}, options,
                    rounding);
  const tw::Tensor weights = tw::Tensor::zeros<float>({2, 2, 3, 3});
  CHECK_THROWS_WITH(kernels::pack_conv2d(weights, {.stride = {2, 2}, .winograd = true}),
                    Catch::Contains("bad-argument") && Catch::Contains("stride"));
}

TEST_CASE("pooling with channels last") {
  EVERYWHERE(options);
  const tw::Tensor x = seeded({2, 19, 9, 12}, -2, -1);
  const kernels::PoolSettings s = {{3, 4}, {2, 3}, {1, 2}, true};
  Changes changes;
  add_pair(changes, "size", s.size);
  add_pair(changes, "stride", s.stride);
  add_pair(changes, "padding", s.padding);
  for (const auto& [name, pool] :
       {std::pair("max_pool", &kernels::max_pool), {"average_pool", &kernels::average_pool}}) {
    const tw::Tensor expected = laid_out(defined(name, {x}, changes), true);
    const tw::Tensor y = tw::Tensor::zeros<float>(expected.shape());
    pool(s, options)(laid_out(x, true), y);
    CHECK(tw::test::difference(y, expected, {1e-6}) == "");
  }
}
