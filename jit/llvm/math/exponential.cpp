// The exponential, and the activations made from it. Softmax and GELU are bound by these
// instruction counts, so each function has its own reduction and handles only the range it needs.
//
// All write e^x as 2^n * e^r with n whole and r small. Low inputs are clamped to where 2^n is
// encoded as exactly zero, so -inf and masking constants never take the CPU's slow subnormal path.
#include <array>
#include <cmath>
#include <numbers>
#include <optional>

#include "jit/llvm/math/coefficients.hpp"
#include "jit/llvm/math/exponent.hpp"
#include "jit/llvm/math/functions.hpp"

namespace tilewright::detail::math {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;

// Several recipes are for f32 alone.
constexpr double shifter = f32_format.shifter;
constexpr int bias = f32_format.bias;
constexpr int mantissa = f32_format.mantissa;

/// p * 2^n for n of up to twice a float's exponent range, rounded once.
Lanes scale_in_two_steps(Lanes p, const Exponent& exponent) {
  const Format format = format_of(p);
  const Lanes twice_biased = bits_of(exponent.held) + (format.bias - exponent.offset);
  const Lanes first = twice_biased >> 1;
  return p * (first << format.mantissa).as(p.type) *
         ((twice_biased - first) << format.mantissa).as(p.type);
}

Lanes exp_portable(Lanes x) {
  x = clamp(x, -170, 89);
  const Exponent exponent = nearest_product(x, log2e);
  const Lanes p = polynomial(reduce(x, exponent.n()), exp_terms);
  return scale_in_two_steps(select(x < -104, 0, p), exponent);
}

Lanes exp_avx512(Lanes x) {
  const Lanes capped = at_most(x, 89);
  const Lanes n = nearest_product(capped, log2e).n();
  return scale_avx512(polynomial(reduce(capped, n), exp_terms), n, ~(x < -104));
}

/// Builds 2^(n - 1), subnormal or not, with integer instructions, which leave the two FMA ports
/// free. The polynomial is doubled to match.
Lanes exp_avx2(Lanes x) {
  x = at_least(x, -104);
  Exponent exponent = nearest_product(x, log2e, -1);
  // Only n is capped: a larger x makes r large, and the product overflows as it should.
  const Lanes zero = x.number(shifter).as_integer();
  const Lanes held = minimum(exponent.held.as_integer(), zero + 2 * bias);
  exponent.held = held.as(DType::f32);
  const Lanes subnormal = shift_right_avx2(held.number(1 << (mantissa - 1)), zero - held);
  const Lanes power = maximum(exponent.power().as_integer(), subnormal);
  return polynomial(reduce(x, exponent.n()), exp_terms, 2) * power.as(DType::f32);
}

// A sigmoid is 2^n / (2^n + e^-r). Both terms are scaled up by 2^headroom, so that they stay normal
// and the division alone underflows. From `sigmoid_floor` down, the numerator is zero.
constexpr int headroom = 32;
constexpr double headroom_factor = 0x1p32;
constexpr double sigmoid_floor = -(bias + headroom) * ln2;

template <class Terms>
Lanes logistic(const Exponent& exponent, Lanes r, Terms terms) {
  for (std::size_t odd = 1; odd < terms.size(); odd += 2) terms[odd] = -terms[odd];
  const Lanes power = exponent.power();
  return power / (power + polynomial(r, terms, headroom_factor));
}

Lanes sigmoid_from_floor(Lanes x) {
  x = at_most(x, 20);
  const Exponent exponent = nearest_product(x, log2e, headroom);
  return logistic(exponent, reduce(x, exponent.n()), exp_terms);
}

// Without FMA a term costs twice as much, so f64 takes 2^n from a table, for n in finer steps.
constexpr int step_bits = 8;

double steps_in_one(Lanes x) { return x.machine().fma ? 1 : 1 << step_bits; }

/// x * factor to the nearest step.
struct Steps {
  Lanes held;
  Lanes n;
};

Steps nearest_step(Lanes x, double factor) {
  const double zero = (f64_format.shifter / steps_in_one(x)) + f64_format.bias;
  const Lanes held = factor == 1 ? x + zero : mul_add(x, factor, zero);
  return {held, held - zero};
}

/// 2^n * e^(c * r), or zero where it `vanishes`.
Lanes exp_by_table(const Steps& steps, double c, Lanes r, Lanes vanishes) {
  static const auto table = [] {
    std::array<double, 2 << step_bits> pairs{};
    for (std::size_t i = 0; i < pairs.size(); i += 2)
      pairs.at(i) = static_cast<double>(std::exp2(static_cast<long double>(i) / pairs.size()));
    return pairs;
  }();
  const Lanes bits = bits_of(steps.held);
  const Lanes power = look_up_pair("exp2", table, bits & ((1 << step_bits) - 1)).first;
  const Lanes tail = polynomial(r, std::array{c, c * c / 2, c * c * c / 6, c * c * c * c / 24});
  return scale_in_two_steps(select(vanishes, 0, mul_add(power * r, tail, power)),
                            {(bits >> step_bits).as(DType::f64)});
}

/// e^(x + low)
Lanes exp_wide(Lanes x, std::optional<Lanes> low = {}) {
  const Lanes clamped = clamp(x, -746, 710);
  const Steps steps = nearest_step(clamped, log2e);
  const Parts parts = ln2_parts(x);
  const Lanes r = low ? mul_add(steps.n, -parts.high, clamped) + mul_add(steps.n, -parts.low, *low)
                      : reduce(clamped, steps.n);
  if (!x.machine().fma) return exp_by_table(steps, 1, r, x < -746);
  return scale_in_two_steps(select(x < -746, 0, exp_tail(r) + 1), {steps.held});
}

Lanes exp2_wide(Lanes x) {
  const Lanes clamped = clamp(x, -1076, 1025);
  const Steps steps = nearest_step(clamped, 1);
  const Lanes r = clamped - steps.n;
  if (!x.machine().fma) return exp_by_table(steps, ln2, r, x < -1076);
  const Lanes p = mul_add(r, long_polynomial(r, wide_exp2_terms), 1);
  return scale_in_two_steps(select(x < -1076, 0, p), {steps.held});
}

Lanes tanh_wide(Lanes x) {
  const Lanes a = at_most(abs(x), 20);
  const Exponent exponent = nearest_product(a, 2 * log2e);
  const Lanes power = exponent.power();
  const Lanes m = mul_add(exp_tail(reduce(a + a, exponent.n())), power, power - 1);
  return copy_sign(m / (m + 2), x);
}

// With a = n ln 2 + r, sinh a = sinh(n ln 2) cosh r + cosh(n ln 2) sinh r, and cosh a likewise.
// That needs no division, and cancels nothing near zero.
Lanes hyperbolic(Lanes a, bool is_sine) {
  const Format format = format_of(a);
  a = at_most(a, by_type(a, 90, 711));
  const Exponent exponent = nearest_product(a, log2e, -1);
  const Lanes r = reduce(a, exponent.n());
  const Lanes square = r * r;
  const Lanes odd = mul_add(r * square, polynomial(square, sinh_terms), r);
  const Lanes even = square * polynomial(square, cosh_terms);
  // Past 2^64, 2^-n no longer counts. The rest of 2^n waits until last, where it may overflow.
  const Exponent capped{at_most(exponent.held, format.shifter + format.bias + 64), -1};
  const Lanes rest = (bits_of(exponent.held) - bits_of(capped.held) + format.bias)
                     << format.mantissa;
  const Lanes up = capped.power();
  const Lanes down = (bits_of(a.number(0.5)) + bits_of(a.number(0.5)) - bits_of(up)).as(a.type);
  const Lanes own = is_sine ? up - down : up + down;
  const Lanes other = is_sine ? up + down : up - down;
  return (own + mul_add(other, odd, own * even)) * rest.as(a.type);
}

}  // namespace

Lanes exp(Lanes x) {
  if (x.type == DType::f64) return exp_wide(x);
  if (x.site->has("avx512f")) return exp_avx512(x);
  return x.machine().x86 && x.machine().fma ? exp_avx2(x) : exp_portable(x);
}

Lanes exp_of_sum(Lanes x, Lanes low) { return exp_wide(x, select(abs(x) < 746, low, x.number(0))); }

// With no overflow to catch, 2^n has room to be scaled up until it is normal.
Lanes exp_of_nonpositive(Lanes x) {
  if (x.type == DType::f64) return exp(x);
  x = at_least(x, sigmoid_floor);
  const Exponent exponent = nearest_product(x, log2e, headroom);
  return polynomial(reduce(x, exponent.n()), exp_terms, 1 / headroom_factor) * exponent.power();
}

Lanes exp2(Lanes x) {
  if (x.type == DType::f64) return exp2_wide(x);
  const Lanes clamped = clamp(x, -151, 129);
  const Exponent exponent = nearest(clamped);
  const Lanes n = exponent.n();
  const Lanes p = polynomial(clamped - n, exp2_terms);
  if (x.site->has("avx512f")) return scale_avx512(p, n, ~(x < -151));
  return scale_in_two_steps(select(x < -151, 0, p), exponent);
}

Lanes exp2_of_nonpositive(Lanes x) {
  if (x.type == DType::f64) return exp2(x);
  x = at_least(x, -(bias + headroom));
  const Exponent exponent = nearest(x, headroom);
  return polynomial(x - exponent.n(), exp2_terms, 1 / headroom_factor) * exponent.power();
}

// Half of the result is worked out, since 2^n overflows a little before it does.
Lanes expm1(Lanes x) {
  const Lanes clamped = clamp(x, -40, by_type(x, 89, 710));
  const Exponent exponent = nearest_product(clamped, log2e, -1);
  const Lanes power = exponent.power();
  const Lanes half = mul_add(exp_tail(reduce(clamped, exponent.n())), power, power - 0.5);
  return select(abs(x) < 0x1p-60, x, half + half);
}

Lanes sinh(Lanes x) { return flip_sign(hyperbolic(abs(x), true), bits_of(x)); }

Lanes cosh(Lanes x) { return hyperbolic(abs(x), false); }

// m / (m + 2), where m = e^2x - 1. The result flattens faster than the error of a one-part ln 2
// grows.
Lanes tanh(Lanes x) {
  if (x.type == DType::f64) return tanh_wide(x);
  x = clamp(x, -10, 10);
  const Exponent exponent = nearest_product(x, 2 * log2e);
  const Lanes r = mul_add(exponent.n(), -ln2 / 2, x);
  const Lanes m = minus_one(exponent, r, polynomial(r, tanh_terms));
  return m / (m + 2);
}

Lanes sigmoid(Lanes x) {
  if (x.type == DType::f32) return sigmoid_from_floor(at_least(x, sigmoid_floor));
  const Lanes small = exp(-abs(x));
  return select(x > 0, 1, small) / (1 + small);
}

Lanes silu(Lanes x) {
  if (x.type == DType::f64) {
    // Far down, the gate is raised by e^64, since a subnormal one would have too few digits.
    const Lanes far = x < -700;
    return gated(x, sigmoid(select(far, x + 64, x))) * select(far, std::exp(-64.0), x.number(1));
  }
  x = at_least(x, sigmoid_floor);
  return x * sigmoid_from_floor(x);
}

// (1 + tanh u) / 2 is the sigmoid of 2u.
Lanes gelu_tanh(Lanes x) {
  constexpr double linear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double cubic = 0.044715 * linear;
  if (x.type == DType::f64) return gated(x, sigmoid(x * mul_add(x * x, cubic, linear)));
  x = at_least(x, -10.91515);  // Where 2u reaches `sigmoid_floor`.
  const Lanes z = at_most(x * mul_add(x * x, cubic * log2e, linear * log2e), 30);
  const Exponent exponent = nearest(z, headroom);
  return x * logistic(exponent, z - exponent.n(), exp2_terms);
}

}  // namespace tilewright::detail::math
