// Writing e^x as 2^n * e^r, with n whole and r small.
#pragma once

#include "jit/llvm/math/coefficients.hpp"
#include "jit/llvm/math/floats.hpp"

namespace tilewright::detail::math {

/// A whole number n, held as shifter + bias + offset + n.
struct Exponent {
  Lanes held;
  int offset = 0;

  static double zero(Lanes x, int offset) {
    return format_of(x).shifter + format_of(x).bias + offset;
  }
  Lanes n() const { return held - zero(held, offset); }
  /// 2^(n + offset), where that is a normal number, and zero one step below.
  Lanes power() const { return (held.as_integer() << format_of(held).mantissa).as(held.type); }
};

inline Exponent nearest(Lanes x, int offset = 0) { return {x + Exponent::zero(x, offset), offset}; }

inline Exponent nearest_product(Lanes x, double factor, int offset = 0) {
  return {mul_add(x, factor, Exponent::zero(x, offset)), offset};
}

/// A constant whose first part is short, so that its product with an exponent is exact.
struct Parts {
  double high;
  double low;
};

inline Parts ln2_parts(Lanes like) {
  return like.type == DType::f32 ? Parts{0x1.62e4p-1, 0x1.7f7d1cf79abcap-20}
                                 : Parts{0x1.62e42feep-1, 0x1.a39ef35793c76p-33};
}

/// x - n ln 2.
inline Lanes reduce(Lanes x, Lanes n) {
  return mul_add(n, -ln2_parts(x).low, mul_add(n, -ln2_parts(x).high, x));
}

/// e^r - 1.
inline Lanes exp_tail(Lanes r) { return mul_add(r * r, polynomial(r, exp_tail_terms), r); }

/// 2^n * (1 + r * q) - 1, with nothing lost when n is zero, not even the sign of a zero.
inline Lanes minus_one(const Exponent& exponent, Lanes r, Lanes q) {
  const Lanes power = exponent.power();
  return mul_add(r * power, q, -(1 - power));
}

/// x * gate, where the gate falls to zero faster than x grows.
inline Lanes gated(Lanes x, Lanes gate) { return select(gate == 0, -0.0, x * gate); }

}  // namespace tilewright::detail::math
