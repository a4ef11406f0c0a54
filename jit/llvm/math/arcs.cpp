// The inverse trigonometric functions. Each is some right angles, plus or minus a small angle.
#include <numbers>

#include "jit/llvm/math/coefficients.hpp"
#include "jit/llvm/math/floats.hpp"
#include "jit/llvm/math/functions.hpp"

namespace tilewright::detail::math {
namespace {

Exact right_angle(Lanes like) {
  return {like.number(by_type(like, pi_parts.first[0], pi_parts.second[0]) / 2),
          like.number(by_type(like, pi_parts.first[1], pi_parts.second[1]) / 2)};
}

Exact right_angle_if(Lanes condition, Lanes like) {
  const auto [high, low] = right_angle(like);
  return {select(condition, high, like.number(0)), select(condition, low, like.number(0))};
}

/// start + r + r * square * P(square), with the large parts summed apart.
template <class Terms>
Lanes arc(const Exact& start, Lanes r, Lanes square, const Terms& terms) {
  return (start.high + r) + mul_add(r * square, polynomial(square, terms), start.low);
}

/// Above 1/2, asin a = pi / 2 - 2 asin(sqrt((1 - a) / 2)).
struct Sine {
  Lanes is_large;
  Lanes root;  ///< NaN if a is above 1.
  Lanes square;
};

Sine smaller_sine(Lanes a) {
  const Lanes half = mul_add(a, -0.5, 0.5);
  return {a > 0.5, intrinsic("llvm.sqrt", {half}), select(a * a < half, a * a, half)};
}

/// The top bit, which tells -0 from 0.
Lanes has_sign(Lanes x) { return x.as_integer() < 0; }

}  // namespace

Lanes asin(Lanes x) {
  const Lanes a = abs(x);
  const auto [is_large, root, square] = smaller_sine(a);
  const Exact start = right_angle_if(is_large, x);
  const Lanes r = select(is_large, root * -2, a);
  return flip_sign(arc(start, r, square, asin_terms), bits_of(x));
}

Lanes acos(Lanes x) {
  const auto [is_large, root, square] = smaller_sine(abs(x));
  const Lanes right_angles = 1 - select(is_large, copy_sign(x.number(1), x), x.number(0));
  const auto [high, low] = right_angle(x);
  return arc({right_angles * high, right_angles * low},
             select(is_large, flip_sign(root + root, bits_of(x)), -x), square, asin_terms);
}

Lanes atan(Lanes x) {
  const Lanes a = abs(x);
  const Lanes r = select(a > 1, -1 / a, a);
  return flip_sign(arc(right_angle_if(a > 1, x), r, r * r, atan_terms), bits_of(x));
}

Lanes atan2(Lanes y, Lanes x) {
  const Lanes rise = abs(y);
  const Lanes run = abs(x);
  const Lanes is_steep = rise > run;
  Lanes r = select(run < rise, run, rise) / select(is_steep, rise, run);
  // Two zeros or two infinities have no ratio.
  r = select(rise == run, select(run == 0, 0, x.number(1)), r);
  r = flip_sign(r, bits_of(x) ^ bits_of(select(is_steep, -0.0, x.number(0))));
  const Lanes right_angles = select(is_steep, 1, select(has_sign(x), 2, x.number(0)));
  const Lanes square = r * r;
  const Lanes angle = mul_add(r * square, polynomial(square, atan_terms), r);
  return copy_sign(mul_add(right_angles, std::numbers::pi / 2, angle), y);
}

}  // namespace tilewright::detail::math
