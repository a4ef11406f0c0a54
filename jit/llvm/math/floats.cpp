#include "jit/llvm/math/floats.hpp"

#include <cmath>
#include <numbers>

namespace tilewright::detail::math {
namespace {

/// Two parts, so short that the product of any two such is exact.
Exact halves(Lanes x) {
  const int dropped = (format_of(x).mantissa + 2) / 2;
  const Lanes high = shortened((bits_of(x) + (1 << (dropped - 1))).as(x.type), dropped);
  return {high, x - high};
}

}  // namespace

Exact ordered_sum(Lanes a, Lanes b) {
  const Lanes sum = a + b;
  return {sum, b - (sum - a)};
}

Exact exact_sum(Lanes a, Lanes b) {
  const Lanes sum = a + b;
  const Lanes from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

Exact exact_product(Lanes a, Lanes b) {
  const Lanes product = a * b;
  if (a.machine().fma) return {product, mul_add(a, b, -product)};
  const Exact x = halves(a);
  const Exact y = halves(b);
  return {product, (x.high * y.high - product) + x.high * y.low + x.low * y.high + x.low * y.low};
}

Split split_normal(Lanes x) {
  const Lanes root_half = bits_of(x.number(std::numbers::sqrt2 / 2));
  if (x.type == DType::f32) {
    const Lanes exponent = (bits_of(x) - root_half).as_integer() >> 23;
    return {(x.as_integer() - (exponent << 23)).as(x.type), exponent.to(x.type)};
  }
  // Before AVX-512, x86 can neither shift a signed 64-bit integer down nor convert one. So the
  // exponent stays biased, and becomes a number as the low bits of 2^52.
  const Lanes moved = bits_of(x) + (bits_of(x.number(1)) - root_half);
  return {((moved & (0x1p52 - 1)) + root_half).as(x.type),
          ((moved >> 52) | bits_of(x.number(0x1p52))).as(x.type) - (0x1p52 + 1023)};
}

Split split_any(Lanes x) {
  const Format format = format_of(x);
  const Lanes subnormal = x < format.smallest_normal;
  const auto [fraction, exponent] =
      split_normal(select(subnormal, x * std::ldexp(1.0, format.mantissa), x));
  const Lanes finite = exponent - select(subnormal, format.mantissa, x.number(0));
  const Lanes special = select(x == 0, -infinity, select(x < 0, not_a_number, x));
  return {fraction, select(x > 0, select(x < infinity, finite, x), special)};
}

}  // namespace tilewright::detail::math
