// The names for joining, reordering and padding, and the library's settings for an axis.
#include <cstdint>
#include <functional>
#include <type_traits>
#include <vector>

#include <tilewright/kernels.hpp>

#include "tests/support/catch.hpp"

namespace tw = tilewright;

namespace {

using Floats = std::vector<float>;

tw::Tensor sample() { return tw::Tensor::from_vector<float>({1, 2, 3, 4, 5, 6}, {2, 3}); }

/// The elements of the tile that `make` gives for x = [[1, 2, 3], [4, 5, 6]].
Floats elements(const tw::IntList& shape, const std::function<tw::Tile<float>(tw::In<float>)>& make,
                const tw::Target& target = tw::Target::sunda()) {
  const tw::Tensor y = tw::Tensor::zeros<float>(shape);
  const auto body = [&](tw::In<float> x, tw::Out<float> out) { tw::store(out(), make(x)); };
  tw::kernel("api", body, {.target = target})(sample(), y);
  return y.to_vector<float>();
}

}  // namespace

TEST_CASE("API: shapes of tiles") {
  CHECK(elements({2, 3, 2}, [](tw::In<float> x) -> tw::Tile<float> {
          const tw::Tile t = tw::load(x());
          const tw::Tile both = tw::concat({t, tw::flip(t, 1)}, 1);
          return tw::permute(tw::reshape(both, {2, -1, 3}), {0, 2, 1});
        }) == Floats{1, 3, 2, 2, 3, 1, 4, 6, 5, 5, 6, 4});
  CHECK(elements({1, 6}, [](tw::In<float> x) {
          const std::vector<tw::Tile<float>> parts(2, tw::partition_min(tw::load(x())));
          return tw::concat(parts, -1);
        }) == Floats{1, 2, 3, 1, 2, 3});
  CHECK(elements({1, 4}, [](tw::In<float> x) -> tw::Tile<float> {
          const tw::Tile bytes = tw::bitcast<std::uint8_t>(tw::load(x(0, 0)));
          static_assert(
              std::is_same_v<decltype(tw::concat({bytes, bytes + 1}, 1)), tw::Tile<std::uint8_t>>);
          return tw::cast<float>(bytes);
        }) == Floats{0, 0, 128, 63});
}

TEST_CASE("API: halos and edges") {
  const auto first_row = [](const tw::Edge& edge) {
    return elements({1, 5}, [&](tw::In<float> x) {
      return tw::load(x.padded(1, 1, 1, edge)(0, tw::slice(1, 3).grown(1, 1)));
    });
  };
  CHECK(first_row(tw::Edge::constant(9)) == Floats{9, 1, 2, 3, 9});
  CHECK(first_row(tw::Edge::nearest) == Floats{1, 1, 2, 3, 3});
  CHECK(first_row(tw::Edge::reflect) == Floats{2, 1, 2, 3, 2});
  CHECK(first_row(tw::Edge::wrap) == Floats{3, 1, 2, 3, 1});
}

TEST_CASE("API: a target with any axis") {
  const tw::Target mine = {.name = "mine", .indirect_dims = 2, .any_axis = true};
  CHECK(elements(
            {1, 3}, [](tw::In<float> x) { return tw::top_k(tw::load(x()), 1, 0).values; }, mine) ==
        Floats{4, 5, 6});
  CHECK((tw::Target::cpu().any_axis && !tw::Target::sunda().any_axis));
}

TEST_CASE("API: the library's axes") {
  namespace kernels = tw::kernels;
  const kernels::AxisSettings down = {.axis = 0};
  const tw::Tensor y = tw::Tensor::zeros<float>({2, 3});
  kernels::cumsum(down, {})(sample(), y);
  CHECK(y.to_vector<float>() == Floats{1, 2, 3, 5, 7, 9});
  CHECK(kernels::softmax({.axis = 0}, {}).name() == "softmax");
  CHECK(kernels::softmax({}).name() == "softmax");
  CHECK(kernels::top_k(down, {}).name() == "top_k");
  CHECK(kernels::layer_norm({.epsilon = 0.1F, .axis = 1, .trailing = true}).name() == "layer_norm");
  CHECK(kernels::rms_norm({.axis = 0}).name() == "rms_norm");
  CHECK(kernels::cross_entropy({.axis = 1}, {}).name() == "cross_entropy");
}
