// Two functions of floats whose every bit is specified, but that some CPUs or all lack.
#include <cmath>
#include <vector>

#include "jit/llvm/math/floats.hpp"
#include "jit/llvm/math/functions.hpp"

namespace tilewright::detail::math {
namespace {

/// a + b in f64, with the last bit set if it is not exact. Rounding that to fewer bits gives what
/// rounding the exact sum would.
Lanes sum_to_odd(Lanes a, Lanes b) {
  const auto [sum, lost] = exact_sum(a, b);
  const Lanes truncated = bits_of(sum) - ((bits_of(sum) ^ bits_of(lost)) >> 63);
  return select(abs(lost) > 0, (truncated | 1).as(DType::f64), sum);
}

/// Boldo and Melquiond's: two numbers whose sum rounds as a * b + c does.
std::pair<Lanes, Lanes> fma_parts(Lanes a, Lanes b, Lanes c) {
  const Exact product = exact_product(a, b);
  const Exact sum = exact_sum(c, product.high);
  return {sum.high, sum_to_odd(sum.low, product.low)};
}

/// For any f64 operands. It works on their fractions, and puts the exponent back afterwards.
Lanes fma_of_any(Lanes a, Lanes b, Lanes c) {
  const Split x = split_any(abs(a));
  const Split y = split_any(abs(b));
  const Split z = split_any(abs(c));
  const Lanes exponent = x.exponent + y.exponent;
  // Far below the product, only the addend's sign counts. Far above, the product does not count.
  const Lanes lead = z.exponent - exponent;
  const Lanes addend = select(c == 0, c, copy_sign(z.fraction, c));
  const auto [high, low] = fma_parts(copy_sign(x.fraction, a), copy_sign(y.fraction, b),
                                     addend * power_of_two(clamp(lead, -150, 100)));
  const auto [sum, lost] = exact_sum(high, low);

  // Only the second of these steps can round.
  const Lanes first = clamp(exponent, -800, 800);
  const Lanes second = clamp(exponent - first, -1000, 1000);
  Lanes result = sum * power_of_two(first) * power_of_two(second);
  // A subnormal result is rounded twice. If the second was a tie, what the first lost settles it.
  const Lanes dropped = sum - result * power_of_two(-second) * power_of_two(-first);
  const Lanes is_tie = abs(dropped) == power_of_two(clamp(-1075 - exponent, -1000, 1000));
  const Lanes went_astray = is_tie & (copy_sign(a.number(1), dropped) * lost > 0);
  result = select(went_astray, result + copy_sign(a.number(0x1p-1074), dropped), result);
  return select(abs(exponent) < infinity, select(lead < 100, copy_sign(result, sum), c), a * b + c);
}

/// How many bits a quotient may have for `remainder_once`.
int quotient_bits(Lanes x) {
  const int mantissa = format_of(x).mantissa;
  return x.machine().fma ? mantissa - 1 : mantissa / 2;
}

/// The remainder of positive, finite numbers, from their rounded quotient.
Lanes remainder_once(Lanes a, Lanes b, Lanes quotient) {
  const Lanes whole = floor(quotient);
  const Lanes head = shortened(b, format_of(b).mantissa / 2);
  const Lanes rest =
      a.machine().fma ? mul_add(-whole, b, a) : (a - whole * head) - whole * (b - head);
  return rest + select(rest < 0, b, b.number(0));
}

/// The same for any quotient, by long division.
Lanes remainder_in_steps(Lanes a, Lanes b) {
  const std::vector<int> shifts = a.type == DType::f32
                                      ? std::vector{120, 120, 64, 32, 16, 8, 4}
                                      : std::vector{1000, 1000, 512, 256, 128, 64, 32, 16, 8, 4};
  repeat_until(a, [&] {
    const Lanes most = a * std::ldexp(1.0, shifts.back() + 1 - quotient_bits(a));
    Lanes divisor = b;
    for (const int shift : shifts) {
      const Lanes larger = divisor * std::ldexp(1.0, shift);
      divisor = select(larger <= most, larger, divisor);
    }
    a = remainder_once(a, divisor, a / divisor);
    return ~(a >= b);
  });
  return a;
}

}  // namespace

Lanes fma(Lanes a, Lanes b, Lanes c) {
  if (a.machine().fma) return mul_add(a, b, c);
  if (a.type == DType::f32)
    return sum_to_odd(a.to(DType::f64) * b.to(DType::f64), c.to(DType::f64)).to(DType::f32);
  const auto [high, low] = fma_parts(a, b, c);
  Lanes result = high + low;
  // An overflow on the way leaves an infinity or NaN.
  mend_unless({{abs(a * b), 0x1p-900, infinity}, {abs(result), 0, infinity}}, {&result},
              [&] { result = fma_of_any(a, b, c); });
  return result;
}

Lanes fmod(Lanes a, Lanes b) {
  const Lanes x = abs(a);
  const Lanes y = abs(b);
  const Lanes quotient = x / y;
  Lanes rest = remainder_once(x, y, quotient);
  mend_unless({{quotient, 0, std::ldexp(1.0, quotient_bits(a))}, {y, 0, infinity}}, {&rest}, [&] {
    const Lanes has_one = (x < infinity) & (y > 0);
    const Lanes divides = has_one & (y < infinity);
    rest = remainder_in_steps(select(divides, x, x.number(0)), select(divides, y, x.number(1)));
    rest = select(divides, rest, select(has_one, x, x.number(not_a_number)));
  });
  return copy_sign(rest, a);
}

}  // namespace tilewright::detail::math
