// The exponential, and the activations made from it. Softmax and GELU are bound by these
// instruction counts, so each function has its own reduction and handles only the range it needs.
//
// All write e^x as 2^n * e^r with n whole and r small. Low inputs are clamped to where 2^n is
// encoded as exactly zero, so -inf and masking constants never take the CPU's slow subnormal path.
#include <array>
#include <cmath>
#include <numbers>

#include "jit/llvm/math/coefficients.hpp"
#include "jit/llvm/math/functions.hpp"

namespace tilewright::detail::math {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;

/// Adding this to a small float rounds it to a whole number, which lands in the sum's low bits.
constexpr double shifter = 0x1.8p23;
constexpr int bias = 127;
constexpr int mantissa = 23;

/// A whole number n, held as shifter + bias + offset + n.
struct Exponent {
  Lanes held;
  int offset = 0;

  Lanes n() const { return held - (shifter + bias + offset); }
  /// 2^(n + offset), where that is a normal number, and zero one step below.
  Lanes power() const { return (held.as_integer() << mantissa).as(DType::f32); }
};

Exponent nearest(Lanes x, int offset = 0) { return {x + (shifter + bias + offset), offset}; }

Exponent nearest_product(Lanes x, double factor, int offset = 0) {
  return {mul_add(x, factor, shifter + bias + offset), offset};
}

/// x - n ln 2. The first part of the constant is short, so that its product with n is exact.
Lanes reduce(Lanes x, Lanes n) {
  constexpr double high = 0x1.62e4p-1;
  return mul_add(n, high - ln2, mul_add(n, -high, x));
}

/// p * 2^n for n of up to twice a float's exponent range, rounded once.
Lanes scale_in_two_steps(Lanes p, const Exponent& exponent) {
  const Lanes twice_biased = exponent.held.as_integer() + (bias - exponent.offset);
  const Lanes first = twice_biased >> 1;
  return p * (first << mantissa).as(DType::f32) *
         ((twice_biased - first) << mantissa).as(DType::f32);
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
  const Lanes subnormal =
      shift_right(held.as(DType::u32).number(1 << (mantissa - 1)), (zero - held).as(DType::u32));
  const Lanes power = maximum(exponent.power().as_integer(), subnormal.as_integer());
  return polynomial(reduce(x, exponent.n()), exp_terms, 2) * power.as(DType::f32);
}

/// 2^n * (1 + r * q) - 1, with nothing lost when n is zero, not even the sign of a zero.
Lanes minus_one(const Exponent& exponent, Lanes r, Lanes q) {
  const Lanes power = exponent.power();
  return mul_add(r * power, q, -(1 - power));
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

/// x * gate, where the gate falls to zero faster than x grows.
Lanes gated(Lanes x, Lanes gate) { return select(gate == 0, -0.0, x * gate); }

/// a * Phi(-a) is subtracted from max(x, 0), which cancels nothing on either side of zero. The two
/// polynomials run side by side, so the chain is far shorter than one through an exponential.
Lanes gelu_by_ratio(Lanes x) {
  const Lanes a = at_most(abs(x), normal_tail_end);
  const Lanes p = mul_add(mul_add(a + normal_tail_p[2], a, normal_tail_p[1]), a, normal_tail_p[0]);
  const Lanes root = p * (normal_tail_end - a) / polynomial(a, normal_tail_q);
  // As unsigned integers, all the negative floats lie above -0.
  const Lanes positive_part =
      x.machine().vector_bytes > 16
          ? minimum(x.as(DType::u32), x.number(-0.0).as(DType::u32)).as(DType::f32)
          : at_least(x, -0.0);
  return mul_add(-(a * root), root, positive_part);
}

/// The same with Phi in cubic pieces, for machines that hold 32 coefficients in two registers.
Lanes gelu_by_pieces(Lanes x) {
  const Lanes a = at_most(abs(x), 31 * normal_tail_step);
  const Lanes held = mul_add(a, 1 / normal_tail_step, shifter);
  const Lanes r = mul_add(a, 1 / normal_tail_step, shifter - held);
  Lanes tail = look_up(normal_tail_pieces.back(), held.as_integer());
  for (std::size_t power = normal_tail_pieces.size() - 1; power-- > 0;) {
    tail = mul_add(tail, r, look_up(normal_tail_pieces[power], held.as_integer()));
  }
  return mul_add(-a, tail, at_least(x, -0.0));
}

/// In f64, x = n ln 2 + r, and e^r = 1 + r * q.
struct WideReduction {
  Lanes n;  ///< As an integer.
  Lanes r;
  Lanes q;
};

WideReduction reduce_wide(Lanes x) {
  constexpr double wide_shifter = 0x1.8p52;
  constexpr double ln2_high = 0x1.62e42feep-1;
  constexpr double ln2_low = 0x1.a39ef35793c76p-33;
  // Taylor's series is exact to 4e-18 by its term in r^13.
  constexpr auto terms = [] {
    std::array<double, 13> inverse_factorials{};
    double factorial = 1;
    for (int i = 0; i < 13; ++i) inverse_factorials.at(i) = 1 / (factorial *= i + 1);
    return inverse_factorials;
  }();
  const Lanes held = mul_add(x, log2e, wide_shifter);
  const Lanes n = held - wide_shifter;
  const Lanes r = mul_add(n, -ln2_low, mul_add(n, -ln2_high, x));
  return {held.as_integer() - x.number(wide_shifter).as_integer(), r, polynomial(r, terms)};
}

/// 2^(biased - 1023)
Lanes wide_power(Lanes biased) { return (biased << 52).as(DType::f64); }

Lanes exp_wide(Lanes x) {
  const auto [n, r, q] = reduce_wide(clamp(x, -746, 710));
  // 2^n may be out of range, so it is applied in two halves.
  const Lanes twice_biased = (n + (2 * 1023)).as(DType::u64);
  const Lanes half = twice_biased >> 1;
  return select(x < -746, 0, mul_add(r, q, 1)) * wide_power(half) * wide_power(twice_biased - half);
}

Lanes tanh_wide(Lanes x) {
  const auto [n, r, q] = reduce_wide(2 * at_most(abs(x), 20));
  const Lanes power = wide_power(n + 1023);
  const Lanes m = mul_add(r * power, q, power - 1);
  return copy_sign(m / (m + 2), x);
}

}  // namespace

Lanes exp(Lanes x) {
  if (x.type == DType::f64) return exp_wide(x);
  if (x.site->has("avx512f")) return exp_avx512(x);
  return x.machine().x86 && x.machine().fma ? exp_avx2(x) : exp_portable(x);
}

// With no overflow to catch, 2^n has room to be scaled up until it is normal.
Lanes exp_of_nonpositive(Lanes x) {
  if (x.type == DType::f64) return exp(x);
  x = at_least(x, sigmoid_floor);
  const Exponent exponent = nearest_product(x, log2e, headroom);
  return polynomial(reduce(x, exponent.n()), exp_terms, 1 / headroom_factor) * exponent.power();
}

Lanes exp2(Lanes x) {
  if (x.type == DType::f64) return library_call("exp2", {x});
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

// 1 - e^z with z = ln erfc |x|: one formula for small and large arguments alike.
Lanes erf(Lanes x) {
  if (x.type == DType::f64) return library_call("erf", {x});
  const Lanes a = at_most(abs(x), 4);
  const Lanes z = mul_add(polynomial(a, erf_terms), a, -a);
  const Exponent exponent = nearest_product(z, log2e);
  const Lanes r = mul_add(exponent.n(), -ln2, z);
  return copy_sign(minus_one(exponent, r, polynomial(r, expm1_terms)), x);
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

Lanes gelu(Lanes x) {
  if (x.type == DType::f64) return gated(x, library_call("erfc", {x / -std::numbers::sqrt2}) * 0.5);
  return x.machine().vector_bytes == 64 ? gelu_by_pieces(x) : gelu_by_ratio(x);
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
