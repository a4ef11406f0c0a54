// The logarithm, and the functions made from it.
#include <array>
#include <limits>
#include <numbers>

#include "jit/llvm/math/coefficients.hpp"
#include "jit/llvm/math/functions.hpp"

namespace tilewright::detail::math {
namespace {

using std::numbers::ln2;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// A positive, finite f32 as fraction * 2^exponent, the fraction within a factor sqrt(2) of 1.
struct Split {
  Lanes fraction;
  Lanes exponent;
};

Split split(Lanes x) {
  const Lanes subnormal = x < 0x1p-126;
  const Lanes bits = select(subnormal, x * 0x1p23, x).as_integer();
  const Lanes exponent = (bits - x.number(std::numbers::sqrt2 / 2).as_integer()) >> 23;
  return {(bits - (exponent << 23)).as(DType::f32),
          (exponent - select(subnormal, 23, exponent.number(0))).to(DType::f32)};
}

// A power multiplies the logarithm's error by up to 150, so these two work in f64. There, plain
// series are short enough.

/// log2 of an f32 that is not negative, by ln m = 2 atanh((m - 1) / (m + 1)).
Lanes wide_log2(Lanes x) {
  constexpr std::array atanh_terms{1.0, 1.0 / 3, 1.0 / 5, 1.0 / 7, 1.0 / 9, 1.0 / 11};
  const auto [fraction, exponent] = split(x);
  const Lanes whole = select(x == 0, -infinity, select(x < infinity, exponent, x));
  const Lanes m = fraction.to(DType::f64);
  const Lanes s = (m - 1) / (m + 1);
  return mul_add(s, polynomial(s * s, atanh_terms, 2 / ln2), whole.to(DType::f64));
}

/// 2^z, rounded to f32.
Lanes narrow_exp2(Lanes z) {
  constexpr std::array terms{1.0,       1.0,       1.0 / 2,    1.0 / 6,    1.0 / 24,
                             1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320};
  constexpr double shifter = 0x1.8p52 + 1023;
  z = clamp(z, -200, 200);
  const Lanes held = z + shifter;
  const Lanes power = (held.as_integer() << 52).as(DType::f64);
  return (polynomial((z - (held - shifter)) * ln2, terms) * power).to(DType::f32);
}

// These two are for a positive, finite x.

Lanes log_of_f32(Lanes x) {
  const auto [fraction, exponent] = split(x);
  const Lanes f = fraction - 1;
  return mul_add(exponent, ln2, mul_add(f * f, polynomial(f, log_terms), f));
}

Lanes log_of_f64(Lanes x) {
  // Before AVX-512, x86 can neither shift a signed 64-bit integer down nor convert one. So the
  // exponent stays biased, and becomes a number as the low bits of 2^52.
  const Lanes subnormal = x < 0x1p-1022;
  const Lanes bits = select(subnormal, x * 0x1p52, x).as(DType::u64);
  const auto bits_of = [&](double number) { return x.number(number).as(DType::u64); };
  const Lanes biased = (bits + (bits_of(1) - bits_of(std::numbers::sqrt2 / 2))) >> 52;
  const Lanes f = (bits - (biased << 52) + bits_of(1)).as(DType::f64) - 1;
  const Lanes exponent = (biased | bits_of(0x1p52)).as(DType::f64) -
                         select(subnormal, 0x1p52 + 1023 + 52, x.number(0x1p52 + 1023));
  // ln(1 + f) = 2 atanh(s), of which 2s is f - s * f.
  constexpr std::array terms{1.0 / 3,  1.0 / 5,  1.0 / 7,  1.0 / 9,  1.0 / 11,
                             1.0 / 13, 1.0 / 15, 1.0 / 17, 1.0 / 19, 1.0 / 21};
  const Lanes s = f / (f + 2);
  const Lanes rest = mul_add(s * s, polynomial(s * s, terms, 2), -f);
  return mul_add(exponent, ln2, mul_add(s, rest, f));
}

}  // namespace

Lanes log(Lanes x) {
  const Lanes finite = x.type == DType::f64 ? log_of_f64(x) : log_of_f32(x);
  const Lanes special = select(x == 0, -infinity, select(x < 0, not_a_number, x));
  return select((x > 0) & (x < infinity), finite, special);
}

Lanes softplus(Lanes x) {
  const Lanes small = exp(-abs(x));
  if (x.type == DType::f64) return at_least(x, 0) + library_call("log1p", {small});
  return mul_add(small, polynomial(small, log1p_terms), at_least(x, 0));
}

// The special cases are those of C's pow.
Lanes pow(Lanes x, Lanes y) {
  if (x.type == DType::f64) return library_call("pow", {x, y});
  const Lanes a = abs(x);
  const Lanes size = select((y == 0) | (x == 1) | ((a == 1) & ~is_nan(y)), 1,
                            narrow_exp2(wide_log2(a) * y.to(DType::f64)));
  const Lanes whole = round(y) == y;
  const Lanes odd = whole & (round(y * 0.5) != y * 0.5);
  const Lanes complex = (x < 0) & (x > -infinity) & ~whole;
  return select(complex, not_a_number, select(odd, copy_sign(size, x), size));
}

}  // namespace tilewright::detail::math
