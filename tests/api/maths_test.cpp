// The rest of C's maths functions, and the integer ones, as a user spells them.
#include <math.h>  // NOLINT(modernize-deprecated-headers): its names are in the global namespace.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>
#include <vector>

#include <tilewright/tilewright.hpp>

#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

namespace tw = tilewright;

namespace {

/// Stores each value in the next element of `y`.
template <class T, class... Values>
void store_each(const tw::Out<T>& y, const Values&... values) {
  int next = 0;
  (tw::store(y(tw::slice(next++, 1)), tw::cast<T>(values)), ...);
}

}  // namespace

TEST_CASE("API: maths functions of tiles, Scalars and numbers") {
  EVERYWHERE(options);
  const auto body = [](tw::In<double> x, tw::Scalar<double> s, tw::Out<double> y) {
    const tw::Tile t = tw::load(x());
    STATIC_REQUIRE(std::is_same_v<decltype(tw::fma(s, 2, s)), tw::Scalar<double>>);
    STATIC_REQUIRE(std::is_same_v<decltype(tw::clamp(0, 1, t)), tw::Expression<double>>);
    STATIC_REQUIRE(std::is_same_v<decltype(tw::isinf(t)), tw::Expression<bool>>);
    store_each(y, tw::log1p(t), tw::expm1(t), tw::log2(t), tw::log10(s), tw::tan(t), tw::asin(t),
               tw::acos(t), tw::atan2(t, -s), tw::sinh(t), tw::cosh(s), tw::cbrt(-t),
               tw::hypot(4, s), tw::erfc(t), tw::copysign(s, -t), tw::fma(t, s, 1),
               tw::fma(2, 3, s), tw::isnan(t), tw::isnan(tw::log(-t)), tw::isinf(s),
               tw::isinf(-t / 0), tw::clamp(t, 1, s), tw::clamp(s, 0, t), tw::clamp(9, 0, s));
  };
  const std::vector<double> right{std::log1p(0.5),
                                  std::expm1(0.5),
                                  -1,
                                  std::log10(3),
                                  std::tan(0.5),
                                  std::asin(0.5),
                                  std::acos(0.5),
                                  std::atan2(0.5, -3),
                                  std::sinh(0.5),
                                  std::cosh(3),
                                  std::cbrt(-0.5),
                                  5,
                                  std::erfc(0.5),
                                  -3,
                                  2.5,
                                  9,
                                  0,
                                  1,
                                  0,
                                  1,
                                  1,
                                  0.5,
                                  3};
  const tw::Tensor y = tw::Tensor::zeros<double>({right.size()});
  tw::kernel("maths", body, options)(tw::Tensor::from_vector<double>({0.5}, {1}), 3, y);
  CHECK(tw::test::difference(y, right, {0, 1e-15}) == "");
}

TEST_CASE("API: maths functions of narrow floats compute in float") {
  EVERYWHERE(options);
  const auto body = [](tw::In<tw::bf16> x, tw::Out<float> y) {
    const tw::Tile t = tw::load(x());
    store_each(y, tw::fma(t, t, 1), tw::clamp(t, 0, 100.25), tw::isinf(t), tw::copysign(t, -1));
  };
  const tw::Tensor y = tw::Tensor::zeros<float>({4});
  tw::kernel("narrow", body, options)(tw::test::tensor_of(tw::DType::bf16, {1}, {129}), y);
  CHECK(y.to_vector<float>() == std::vector<float>{16642, 100.25, 0, -129});
}

TEST_CASE("API: integer functions") {
  EVERYWHERE(options);
  const auto body = [](tw::In<std::uint8_t> x, tw::Scalar<int> n, tw::Out<int> y) {
    const tw::Tile t = tw::load(x());  // 0b0110'1000
    STATIC_REQUIRE(std::is_same_v<decltype(tw::popcount(t)), tw::Expression<std::uint8_t>>);
    const tw::Index limited = tw::clamp(n, 0, 2);
    store_each(y, tw::popcount(t), tw::countl_zero(t), tw::countr_zero(t), tw::rotl(t, n),
               tw::rotl(t, -n), tw::mul_high(t, t), tw::add_sat(t, 200), tw::sub_sat(n, t),
               tw::average(t, 255), tw::clamp(t, n, 100), limited, tw::isnan(t), tw::isinf(t));
  };
  const tw::Tensor y = tw::Tensor::zeros<int>({13});
  tw::kernel("bits", body, options)(tw::Tensor::from_vector<std::uint8_t>({104}, {1}), 3, y);
  CHECK(y.to_vector<int>() ==
        std::vector{3, 1, 3, 0b0100'0011, 0b0000'1101, 42, 255, 0, 180, 100, 2, 0, 0});
}

TEST_CASE("API: a maths function of the wrong type is an error at its statement") {
  int line = 0;
  const auto refuses = [&](auto formula, std::string_view why) {
    const auto body = [&](tw::In<float> x, tw::Out<float> y) {
      const tw::Tile real = tw::load(x());
      const tw::Tile whole = tw::cast<int>(real);
      line = __LINE__ + 1;
      tw::store(y(), tw::cast<float>(formula(real, whole)));
    };
    const auto call = [&] {
      tw::kernel("wrong", body)(tw::Tensor::zeros<float>({4}), tw::Tensor::zeros<float>({4}));
    };
    tw::test::check_throws(call, "dtype-mismatch", line, {why});
  };
  refuses([](auto&, auto& i) { return tw::log2(i); }, "log2 works on floats, not on i32");
  refuses([](auto&, auto& i) { return tw::fma(i, i, 1); }, "fma works on floats");
  refuses([](auto& f, auto& i) { return tw::hypot(f, i); }, "a tile of i32 stands where f32");
  refuses([](auto& f, auto&) { return tw::popcount(f); }, "popcount works on integers, not on f32");
  refuses([](auto& f, auto&) { return tw::average(f > 0, f < 0); }, "average works on integers");
  refuses([](auto&, auto& i) { return tw::clamp(i, 0, 0.5); }, "cannot hold the number 0.5");
}

TEST_CASE("API: plain numbers still reach the standard functions") {
  using namespace tilewright;
  CHECK(log2(8) + log10(100.0) + cbrt(0.0F) + hypot(3, 4) + fma(2, 3.0, 4) + copysign(1, -2) == 19);
  CHECK(log1p(0) + expm1(0) + tan(0) + asin(0) + acos(1) + atan2(0, 1) + sinh(0) == 0);
  CHECK(cosh(0) + erfc(0) == 2);
  CHECK((isnan(NAN) && !isinf(1.0)));
  using namespace std;
  CHECK(clamp(7, 0, 5) + clamp(0.5, 1.0, 2.0) == 6);
  CHECK(popcount(7U) + countl_zero(1U) + countr_zero(8U) + rotl(1U, 2) == 41);
}
