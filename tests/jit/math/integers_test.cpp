// The bit counts and the saturating and widening operations, against their definitions.
#include <algorithm>
#include <limits>
#include <numeric>

#include "tests/jit/math/mapping.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"

namespace tilewright::test {
namespace {

using Wide = __int128_t;

template <class T>
T saturated(Wide value) {
  return static_cast<T>(
      std::clamp<Wide>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

/// A bit at a time, so that it shares nothing with either engine.
template <class T>
T by_definition(Fn fn, T a, T b) {
  constexpr int width = 8 * sizeof(T);
  const auto bit = [](T value, int place) { return static_cast<int>((Wide{value} >> place) & 1); };
  Wide result = 0;
  switch (fn) {
    case Fn::popcount:
      for (int i = 0; i < width; ++i) result += bit(a, i);
      break;
    case Fn::countl_zero:
      while (result < width && bit(a, width - 1 - result) == 0) ++result;
      break;
    case Fn::countr_zero:
      while (result < width && bit(a, result) == 0) ++result;
      break;
    case Fn::rotl:
      for (int i = 0; i < width; ++i) result |= Wide{bit(a, i)} << ((Wide{b} + i) & (width - 1));
      break;
    case Fn::mul_high:
      for (int i = 0; i < width; ++i) {
        const int weight = std::is_signed_v<T> && i == width - 1 ? -1 : 1;
        result = (result + (Wide{a} * bit(b, i) * weight)) >> 1;
      }
      break;
    case Fn::add_sat: return saturated<T>(Wide{a} + b);
    case Fn::sub_sat: return saturated<T>(Wide{a} - b);
    default: result = std::max(a, b) - ((Wide{std::max(a, b)} - std::min(a, b)) / 2);
  }
  return static_cast<T>(result);
}

template <class T>
std::vector<T> every_value() {
  std::vector<T> values(256);
  std::iota(values.begin(), values.end(), std::numeric_limits<T>::min());
  return values;
}

TEMPLATE_TEST_CASE("integer functions meet their definitions, for every pair of bytes", "",
                   std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t,
                   std::uint32_t, std::int64_t, std::uint64_t) {
  using T = TestType;
  constexpr DType type = dtype_of<T>;
  const std::vector<Tensor> inputs = every_pair(
      sizeof(T) == 1 ? Tensor::from_vector(every_value<T>(), {256}) : awkward_values(type));
  const std::vector<T> a = inputs[0].to_vector<T>();
  const std::vector<T> b = inputs[1].to_vector<T>();
  std::vector<Output> outputs;
  std::vector<Tensor> expected;
  for (const Fn fn : {Fn::popcount, Fn::countl_zero, Fn::countr_zero, Fn::rotl, Fn::mul_high,
                      Fn::add_sat, Fn::sub_sat, Fn::average}) {
    outputs.push_back(applying(fn, type, type));
    std::vector<T> right(a.size());
    for (std::size_t i = 0; i < a.size(); ++i) right[i] = by_definition(fn, a[i], b[i]);
    expected.push_back(Tensor::from_vector(right, {right.size()}));
  }
  for (const Place& place : places(type, 2, outputs)) {
    const std::vector<Tensor> actual = place.run(inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      INFO(place.name << ", output " << i);
      CHECK(bit_difference(actual[i], expected[i], inputs) == "");
    }
  }
}

TEMPLATE_TEST_CASE("saturating operations and clamp take an Index at its true value", "",
                   std::int8_t, std::uint8_t) {
  using T = TestType;
  EVERYWHERE(options);
  const auto body = [](In<T> x, Scalar<std::int64_t> n, Out<T> y) {
    const Tile t = load(x(all));
    store(y(0, all), add_sat(n, t));
    store(y(1, all), sub_sat(t, n));
    store(y(2, all), sub_sat(n, t));
    store(y(3, all), clamp(t, 3, n));
  };
  const auto saturating = kernel("saturating", body, options);
  std::vector<T> x = every_value<T>();
  const Tensor y = Tensor::zeros<T>({4, 256});
  for (const std::int64_t n : std::initializer_list<std::int64_t>{
           INT64_MIN, -600, -256, -255, -200, -1, 0, 7, 128, 254, 255, 256, 300, 509, INT64_MAX}) {
    saturating(borrow(x), n, y);
    std::vector<double> right(y.size());
    for (std::size_t i = 0; i < x.size(); ++i) {
      right[i] = saturated<T>(Wide{n} + x[i]);
      right[256 + i] = saturated<T>(Wide{x[i]} - n);
      right[512 + i] = saturated<T>(Wide{n} - x[i]);
      right[768 + i] = saturated<T>(std::min<Wide>(std::max<Wide>(x[i], 3), n));
    }
    INFO("n is " << n);
    CHECK(difference(y, right) == "");
  }
}

}  // namespace
}  // namespace tilewright::test
