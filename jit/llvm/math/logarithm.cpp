// The logarithms, and the functions made from them.
#include <array>
#include <numbers>

#include "jit/llvm/math/coefficients.hpp"
#include "jit/llvm/math/exponent.hpp"
#include "jit/llvm/math/functions.hpp"

namespace tilewright::detail::math {
namespace {

using std::numbers::ln2;

Split split(Lanes x) {
  Split parts = split_normal(x);
  mend_unless({{x, format_of(x).smallest_normal, infinity}}, {&parts.fraction, &parts.exponent},
              [&] { parts = split_any(x); });
  return parts;
}

/// ln(1 + f) - f, as two factors, so that the caller's sum can be fused with their product.
std::pair<Lanes, Lanes> log_tail(Lanes f) {
  if (f.type == DType::f32) return {f * f, polynomial(f, log_terms)};
  // ln(1 + f) = 2 atanh(s), of which 2s is f - s * f.
  const Lanes s = f / (f + 2);
  return {s, mul_add(s * s, polynomial(s * s, atanh_terms), -f)};
}

/// ln((1 + f) * 2^exponent)
Lanes natural(Lanes f, Lanes exponent) {
  const auto [first, second] = log_tail(f);
  if (f.type == DType::f32 || f.machine().fma)
    return mul_add(exponent, ln2, mul_add(first, second, f));
  // Without FMA the exponent's product would be rounded too.
  const auto [high, low] = ln2_parts(f);
  return exponent * high + ((first * second + exponent * low) + f);
}

/// factor * ln(1 + f) + addend, for a small addend.
Lanes scaled(Lanes f, double factor, Lanes addend) {
  const auto [first, second] = log_tail(f);
  return mul_add(f, factor, mul_add(first * second, factor, addend));
}

// A power multiplies the logarithm's error by up to 150, so for f32 these two work in f64. There,
// plain series are short enough.

/// By ln m = 2 atanh((m - 1) / (m + 1)).
Lanes wide_log2(const Split& x) {
  constexpr std::array terms{1.0, 1.0 / 3, 1.0 / 5, 1.0 / 7, 1.0 / 9, 1.0 / 11};
  const Lanes m = x.fraction.to(DType::f64);
  const Lanes s = (m - 1) / (m + 1);
  return mul_add(s, polynomial(s * s, terms, 2 / ln2), x.exponent.to(DType::f64));
}

/// 2^z, rounded to f32.
Lanes narrow_exp2(Lanes z) {
  constexpr std::array terms{1.0,       1.0,       1.0 / 2,    1.0 / 6,    1.0 / 24,
                             1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320};
  z = clamp(z, -200, 200);
  const Exponent exponent = nearest(z);
  return (polynomial((z - exponent.n()) * ln2, terms) * exponent.power()).to(DType::f32);
}

/// For f64 the factor is up to 745, so the same series keeps what its first two terms lose.
Exact exact_log(const Split& x) {
  const Lanes f = x.fraction - 1;
  const Lanes inverse = 1 / (f + 2);
  const Lanes s = f * inverse;
  const Lanes twice = s + s;
  const Exact excess = exact_product(s, f);
  const Lanes s_low = (((f - twice) - excess.high) - excess.low) * inverse;

  constexpr double two_thirds = 2.0 / 3;
  constexpr double two_thirds_low = 0x1p-53 / 3;
  const Exact square = exact_product(s, s);
  const Exact cube = exact_product(square.high, s);
  const Exact term = exact_product(cube.high, s.number(two_thirds));
  const Lanes rest =
      mul_add(square.high, polynomial(square.high, atanh_tail_terms), two_thirds_low);
  const Lanes slope = polynomial(square.high, std::array{2.0, 2.0, 2.0});
  Lanes low = mul_add(x.exponent, ln2_parts(s).low, mul_add(s_low, slope, term.low));
  low = mul_add(mul_add(square.low, s, cube.low), two_thirds, low);

  const Exact first = ordered_sum(x.exponent * ln2_parts(s).high, twice);
  const Exact second = ordered_sum(first.high, term.high);
  return ordered_sum(second.high, mul_add(cube.high, rest, low + (first.low + second.low)));
}

/// For a positive, finite x and a y that is not huge.
Lanes plain_pow(Lanes x, Lanes y) {
  if (x.type == DType::f32) return narrow_exp2(wide_log2(split(x)) * y.to(DType::f64));
  const Exact logarithm = exact_log(split(x));
  const Exact z = exact_product(logarithm.high, y);
  return exp_of_sum(z.high, mul_add(logarithm.low, y, z.low));
}

}  // namespace

Lanes log(Lanes x) {
  const auto [fraction, exponent] = split(x);
  return natural(fraction - 1, exponent);
}

Lanes log2(Lanes x) {
  const auto [fraction, exponent] = split(x);
  return scaled(fraction - 1, std::numbers::log2e, x.number(-0.0)) + exponent;
}

// log10(2) is in two parts, so that powers of ten come out whole.
Lanes log10(Lanes x) {
  constexpr Parts log10_2{0x1.344p-2, 0x1.3509f79fef312p-18};
  const auto [fraction, exponent] = split(x);
  return mul_add(exponent, log10_2.high,
                 scaled(fraction - 1, std::numbers::log10e, exponent * log10_2.low));
}

// 1 + x is rounded, so it gives only the exponent. The fraction comes from x itself.
Lanes log1p(Lanes x) {
  const Lanes sum = x + 1;
  Lanes exponent = split_normal(sum).exponent;
  const Lanes scale = power_of_two(-exponent);
  Lanes f = mul_add(x, scale, scale - 1);
  constexpr double large = 0x1p100;
  mend_unless({{sum, 1 / large, large}}, {&f, &exponent}, [&] {
    const Split any = split_any(sum);
    f = select(abs(x) < large, select(x > -1, f, x.number(0)), any.fraction - 1);
    exponent = any.exponent;
  });
  return copy_sign(natural(f, exponent), x);
}

Lanes softplus(Lanes x) {
  const Lanes small = exp_of_nonpositive(-abs(x));
  if (x.type == DType::f32) return mul_add(small, polynomial(small, log1p_terms), at_least(x, 0));
  const Lanes halves = small > std::numbers::sqrt2 - 1;
  return at_least(x, 0) +
         natural(select(halves, mul_add(small, 0.5, -0.5), small), select(halves, 1, x.number(0)));
}

// The special cases are those of C's pow.
Lanes pow(Lanes x, Lanes y) {
  constexpr double huge = 0x1p100;
  const Lanes a = abs(x);
  Lanes result = plain_pow(a, y);
  mend_unless({{x, format_of(x).smallest_normal, infinity}, {abs(y), 0, huge}}, {&result}, [&] {
    const Lanes direction = (a - 1) * y;
    const Lanes limit = select(direction > 0, infinity, select(direction < 0, 0, direction));
    Lanes size = select(a > 0, select(a < infinity, result, limit), limit);
    size = select(abs(y) < huge, size, limit);
    size = select((y == 0) | (x == 1) | ((a == 1) & ~is_nan(y)), 1, size);
    const Lanes whole = round(y) == y;
    const Lanes odd = whole & (round(y * 0.5) != y * 0.5);
    const Lanes complex = (x < 0) & (x > -infinity) & ~whole;
    result = select(complex, not_a_number, select(odd, copy_sign(size, x), size));
  });
  return result;
}

}  // namespace tilewright::detail::math
