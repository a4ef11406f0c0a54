// A user's program. It has no `main`: tilewright::main supplies one.
#include <cmath>
#include <vector>

#include <tilewright/registry.hpp>
#include <tilewright/tilewright.hpp>

#include "odd_kernels.hpp"

namespace tw = tilewright;

namespace {

tw::Call make_swish(const tw::Request& request) {
  const auto body = [settings = request.settings](tw::In<float> x, tw::Out<float> y) {
    tw::parallel_for(tw::tiles(x.shape(0), settings.integer("rows")), [&](tw::Slice rows) {
      const tw::Tile t = tw::load(x(rows, tw::all));
      tw::store(y(rows, tw::all), t * tw::sigmoid(t * settings.real("beta")));
    });
  };
  const tw::Tensor& x = request.inputs[0];
  const tw::Tensor y = tw::Tensor::empty<float>(x.shape());
  return tw::Call(tw::kernel("swish", body, request.options), {x, y});
}

std::vector<tw::Tensor> swish_reference(const tw::Request& request) {
  const tw::Tensor& x = request.inputs[0];
  const double beta = request.settings.real("beta");
  std::vector<double> values = x.cast<double>().to_vector<double>();
  for (double& value : values) value /= 1 + std::exp(-beta * value);
  return {tw::Tensor::from_vector(values, x.shape())};
}

}  // namespace

void tw::register_kernels(Registry& registry) {
  registry.add({.name = "swish",
                .summary = "x * sigmoid(beta * x)",
                .inputs = {{"x", {300, 77}}},
                .settings = {{"beta", 1}, {"rows", 128, {32, 128, 256}}},
                .make = make_swish,
                .reference = swish_reference});
  register_odd_kernels(registry);
}
