// while_loop, reduce and scan, as a user spells them.
#include <cstdint>
#include <tuple>
#include <vector>

#include <tilewright/tilewright.hpp>

#include "tests/support/catch.hpp"

namespace tw = tilewright;

namespace {

using Floats = std::vector<float>;

TEST_CASE("while_loop halves until every element is under 1") {
  const auto body = [](tw::In<float> x, tw::Out<float> y) {
    tw::Tile t = tw::load(x(tw::all));
    tw::while_loop([&] { return tw::any_of(t >= 1, 1); }, [&] { t = t / 2; });
    tw::store(y(tw::all), t);
  };
  const tw::Tensor y = tw::Tensor::zeros<float>({2});
  tw::kernel("halve", body)(tw::Tensor::from_vector<float>({6, 2}, {2}), y);
  CHECK(y.to_vector<float>() == Floats{0.75F, 0.25F});
}

TEST_CASE("reduce and scan take a combiner, on one tile or several") {
  const auto body = [](tw::In<float> x, tw::Out<float> y, tw::Out<float> totals) {
    const tw::Tile t = tw::load(x(tw::all));
    const auto times = [](auto a, auto b) { return a * b; };
    const auto both = [](auto a, auto b) {
      return std::tuple(std::get<0>(a) + std::get<0>(b),
                        tw::maximum(std::get<1>(a), std::get<1>(b)));
    };
    const auto [sum, most] = tw::reduce(std::tuple(t, t), 1, std::tuple(0, 0), both);
    tw::store(totals(0), tw::reduce(t, 1, 1, times));
    tw::store(totals(1), sum);
    tw::store(totals(2), most);
    tw::store(y(0), tw::scan(t, 1, 1, times));
    tw::store(y(1), std::get<1>(tw::scan(std::tuple(t, t), 1, std::tuple(0, 0), both)));
  };
  const tw::Tensor y = tw::Tensor::zeros<float>({2, 3});
  const tw::Tensor totals = tw::Tensor::zeros<float>({3});
  tw::kernel("combine", body)(tw::Tensor::from_vector<float>({2, 5, 3}, {3}), y, totals);
  CHECK(totals.to_vector<float>() == Floats{30, 10, 5});
  CHECK(y.to_vector<float>() == Floats{2, 10, 30, 2, 5, 5});
}

}  // namespace
