// The cube root and the hypotenuse.
#include "jit/llvm/math/coefficients.hpp"
#include "jit/llvm/math/floats.hpp"
#include "jit/llvm/math/functions.hpp"

namespace tilewright::detail::math {
namespace {

/// a^(-1/3) within 4%. A float's bits are nearly a linear function of its logarithm.
Lanes guess_inverse_cbrt(Lanes a) {
  const double one = (format_of(a).bias * 4.0 / 3) - 0.0662;  // The offset centres the error.
  if (a.type == DType::f32)
    return mul_add(a.as_integer().to(a.type), -1.0 / 3, one * 0x1p23).to(DType::i32).as(a.type);
  // The upper word goes in and out as the low bits of a large number.
  const Lanes upper = ((bits_of(a) >> 32) | bits_of(a.number(0x1p52))).as(a.type) - 0x1p52;
  return (bits_of(mul_add(upper, -1.0 / 3, (one * 0x1p20) + 0x1p52)) << 32).as(a.type);
}

Lanes square_root(Lanes x) { return intrinsic("llvm.sqrt", {x}); }

}  // namespace

Lanes cbrt(Lanes x) {
  // Outside these, the last step's cube could overflow, or its error underflow.
  const double large = by_type(x, 0x1p90, 0x1p900);
  const double root = by_type(x, 0x1p30, 0x1p300);
  Lanes a = abs(x);
  Lanes factor = copy_sign(x.number(1), x);
  mend_unless({{a, 1 / large, large}}, {&a, &factor}, [&] {
    const auto by_size = [&](double if_small, double if_large) {
      return select(a < 1 / large, if_small, select(a > large, if_large, x.number(1)));
    };
    const Lanes is_own_root = ~(a > 0) | (a == infinity);
    factor = select(is_own_root, x, factor * by_size(1 / root, root));
    a = select(is_own_root, 1, a * by_size(large, 1 / large));
  });
  Lanes r = guess_inverse_cbrt(a);
  r = r * polynomial((a * r) * (r * r), cbrt_terms);
  // That has half the digits. One step of Newton's method gives the rest.
  const Lanes square = r * r;
  const Lanes y = a * square;
  return mul_add(mul_add(-(y * y), y, a), square * (1.0 / 3), y) * factor;
}

Lanes hypot(Lanes a, Lanes b) {
  const double small = by_type(a, 0x1p-100, 0x1p-960);
  const Lanes sum = mul_add(a, a, b * b);
  Lanes result = square_root(sum);
  mend_unless({{sum, small, infinity}}, {&result}, [&] {
    const double large = by_type(a, 0x1p100, 0x1p600);
    const auto by_size = [&](double if_small) {
      return select(sum < small, if_small, select(sum == infinity, 1 / if_small, a.number(1)));
    };
    const Lanes x = a * by_size(large);
    const Lanes y = b * by_size(large);
    // An infinity wins even over NaN.
    result = select((abs(a) == infinity) | (abs(b) == infinity), infinity,
                    square_root(mul_add(x, x, y * y)) * by_size(1 / large));
  });
  return result;
}

}  // namespace tilewright::detail::math
