// Operations with exact results: signs, rounding, extremes, division and shifts.
#include <algorithm>

#include "jit/llvm/math/functions.hpp"

namespace tilewright::detail::math {
namespace {

int bit_count(Lanes x) { return 8 * size_of(x.type); }

/// SSE2 has no rounding instruction, and LLVM would call the C library for each lane.
bool rounds_in_hardware(Lanes x) {
  return !x.machine().x86 || x.machine().fma || x.site->has("sse4.1");
}

/// Adding 2^mantissa bits pushes the fraction out. Larger numbers have none.
Lanes round_by_adding(Lanes x) {
  const double whole = x.type == DType::f32 ? 0x1p23 : 0x1p52;
  const Lanes a = abs(x);
  return copy_sign(select(a < whole, (a + whole) - whole, a), x);
}

Lanes one_if(Lanes condition, Lanes like) { return select(condition, 1, like.number(0)); }

/// No vector unit divides integers, but a float quotient with enough bits truncates to the right
/// one. LLVM does better still for a constant divisor.
Lanes quotient_by_safe_divisor(Lanes a, Lanes b) {
  if (b.is_constant() || size_of(a.type) == 8 || a.type == DType::boolean) return a / b;
  if (size_of(a.type) == 4) return (a.to(DType::f64) / b.to(DType::f64)).to(a.type);
  return (a.to(DType::f32) / b.to(DType::f32)).to(DType::i32).to(a.type);
}

/// 1 in place of the divisors that can trap: 0, and -1 (of the lowest integer).
Lanes safe_divisor(Lanes b) {
  return select(is_signed_integer(b.type) ? (b == 0) | (b == -1) : b == 0, 1, b);
}

/// Where the truncated quotient, which left `remainder`, is one above the floor.
Lanes rounded_up(Lanes remainder, Lanes b) {
  return (remainder != 0) & ((remainder < 0) ^ (b < 0));
}

Lanes is_shift_count(Lanes count) {
  // Unsigned, so that one comparison also rules out negative counts.
  const DType unsigned_type = size_of(count.type) == 8 ? DType::u64 : DType::u32;
  return count.to(unsigned_type) < bit_count(count);
}

/// What is known of the constant folds away, which leaves two instructions for a ReLU.
Lanes maximum_with_constant(Lanes x, Lanes constant) {
  const Lanes larger = select(constant.as_integer() == 0, select(x <= constant, constant, x),
                              select(constant > x, constant, x));
  return select(is_nan(constant), constant, larger);
}

Lanes minimum_with_constant(Lanes x, Lanes constant) {
  const Lanes is_minus_zero = constant.as_integer() == constant.number(-0.0).as_integer();
  const Lanes smaller =
      select(is_minus_zero, select(x >= constant, constant, x), select(constant < x, constant, x));
  return select(is_nan(constant), constant, smaller);
}

/// With twice the bits, for an integer of up to 32.
Lanes widened(Lanes x) {
  const bool is_signed = is_signed_integer(x.type);
  if (size_of(x.type) == 1) return x.to(is_signed ? DType::i16 : DType::u16);
  if (size_of(x.type) == 2) return x.to(is_signed ? DType::i32 : DType::u32);
  return x.to(is_signed ? DType::i64 : DType::u64);
}

/// Vector units multiply 32 bits by 32 at most, so this is long multiplication.
Lanes mul_high_u64(Lanes a, Lanes b) {
  const auto low = [](Lanes x) { return x & 0xFFFF'FFFF; };
  const Lanes first = (a >> 32) * low(b) + ((low(a) * low(b)) >> 32);
  const Lanes second = low(a) * (b >> 32) + low(first);
  return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
}

}  // namespace

Lanes magnitude(Lanes x) {
  if (is_float(x.type)) return abs(x);
  return is_signed_integer(x.type) ? select(x < 0, -x, x) : x;
}

Lanes sign(Lanes x) {
  const Lanes capped = select(x > 0, 1, x);
  return is_float(x.type) || is_signed_integer(x.type) ? select(x < 0, -1, capped) : capped;
}

Lanes round(Lanes x) {
  if (!is_float(x.type)) return x;
  return rounds_in_hardware(x) ? intrinsic("llvm.roundeven", {x}) : round_by_adding(x);
}

Lanes floor(Lanes x) {
  if (!is_float(x.type)) return x;
  if (rounds_in_hardware(x)) return intrinsic("llvm.floor", {x});
  const Lanes nearest = round_by_adding(x);
  return nearest - one_if(nearest > x, x);
}

Lanes ceil(Lanes x) {
  if (!is_float(x.type)) return x;
  return rounds_in_hardware(x) ? intrinsic("llvm.ceil", {x}) : -floor(-x);
}

Lanes trunc(Lanes x) {
  if (!is_float(x.type)) return x;
  return rounds_in_hardware(x) ? intrinsic("llvm.trunc", {x}) : copy_sign(floor(abs(x)), x);
}

// x86's min and max give their second operand for a NaN or a pair of zeros, so taking both orders
// shows both operands in just those cases. Bit operations then pick, with no blend.
Lanes minimum(Lanes a, Lanes b) {
  if (!is_float(a.type)) return select(a < b, a, b);
  if (!a.machine().x86) return intrinsic("llvm.minimum", {a, b});
  if (a.is_constant()) return minimum_with_constant(b, a);
  if (b.is_constant()) return minimum_with_constant(a, b);
  return (select(a < b, a, b).as_integer() | select(b < a, b, a).as_integer()).as(a.type);
}

Lanes maximum(Lanes a, Lanes b) {
  if (!is_float(a.type)) return select(a > b, a, b);
  if (!a.machine().x86) return intrinsic("llvm.maximum", {a, b});
  if (a.is_constant()) return maximum_with_constant(b, a);
  if (b.is_constant()) return maximum_with_constant(a, b);
  const Lanes ordered = select(a > b, a, b).as_integer() & select(b > a, b, a).as_integer();
  return select(is_nan(a) | is_nan(b), -1, ordered).as(a.type);
}

// For three floats or more it is cheaper to take x86's max one way round, and then put right the
// sign, which is set only if all of theirs are, and the NaNs, of which it keeps only the last.
Lanes maximum(std::span<const Lanes> operands) {
  Lanes largest = operands[0];
  const bool by_pairs = operands.size() < 3 || !is_float(largest.type) || !largest.machine().x86 ||
                        std::ranges::any_of(operands, &Lanes::is_constant);
  if (by_pairs) {
    for (const Lanes& x : operands.subspan(1)) largest = maximum(largest, x);
    return largest;
  }
  Lanes signs = largest.as_integer();
  for (const Lanes& x : operands.subspan(1)) {
    largest = select(largest > x, largest, x);
    signs = signs & x.as_integer();
  }
  Lanes bits = largest.as_integer() & (signs | ~largest.number(-0.0).as_integer());
  for (std::size_t i = 0; i + 1 < operands.size(); i += 2)
    bits = select(is_nan(operands[i]) | is_nan(operands[i + 1]), -1, bits);
  return bits.as(largest.type);
}

Lanes divide(Lanes a, Lanes b) {
  if (is_float(a.type)) return a / b;
  const Lanes quotient = select(b == 0, 0, quotient_by_safe_divisor(a, safe_divisor(b)));
  return is_signed_integer(a.type) ? select(b == -1, -a, quotient) : quotient;
}

Lanes rem(Lanes a, Lanes b) {
  if (is_float(a.type)) return fmod(a, b);
  const Lanes divisor = safe_divisor(b);
  return a - quotient_by_safe_divisor(a, divisor) * divisor;
}

Lanes floor_div(Lanes a, Lanes b) {
  if (!is_float(a.type)) return divide(a, b) - one_if(rounded_up(rem(a, b), b), a);
  // The quotient may have been rounded up to a whole number. The sign of the exact remainder tells.
  const Lanes whole = floor(a / b);
  const bool widens = a.type == DType::f32 && !a.machine().fma;
  const Lanes rest =
      widens ? (a.to(DType::f64) - whole.to(DType::f64) * b.to(DType::f64)).to(DType::f32)
             : fma(-whole, b, a);
  const Lanes result = whole - one_if(rounded_up(select(whole == 0, a, rest), b), a);
  // As in NumPy, an infinity has no remainder and so no floor.
  return select(b == 0, whole, select(is_nan(a * 0), a * 0, result));
}

Lanes mod(Lanes a, Lanes b) {
  const Lanes remainder = rem(a, b);
  const Lanes result = select(rounded_up(remainder, b), remainder + b, remainder);
  return is_float(a.type) ? copy_sign(result, b) : result;
}

Lanes shift_left(Lanes x, Lanes count) {
  return select(is_shift_count(count), x << count, x.number(0));
}

Lanes shift_right(Lanes x, Lanes count) {
  if (!is_signed_integer(x.type)) return select(is_shift_count(count), x >> count, x.number(0));
  return x >> select(is_shift_count(count), count, x.number(bit_count(x) - 1));
}

Lanes mul_high(Lanes a, Lanes b) {
  if (size_of(a.type) < 8) return ((widened(a) * widened(b)) >> bit_count(a)).to(a.type);
  const Lanes high = mul_high_u64(a.as(DType::u64), b.as(DType::u64)).as(a.type);
  // Read as unsigned, a negative factor is 2^64 too large.
  return is_signed_integer(a.type) ? high - ((a >> 63) & b) - ((b >> 63) & a) : high;
}

Lanes add_sat(Lanes a, Lanes b) {
  return intrinsic(is_signed_integer(a.type) ? "llvm.sadd.sat" : "llvm.uadd.sat", {a, b});
}

Lanes sub_sat(Lanes a, Lanes b) {
  return intrinsic(is_signed_integer(a.type) ? "llvm.ssub.sat" : "llvm.usub.sat", {a, b});
}

Lanes average(Lanes a, Lanes b) {
  if (size_of(a.type) > 2) return (a | b) - ((a ^ b) >> 1);
  if (is_signed_integer(a.type) && a.machine().x86) {
    // x86 averages only unsigned numbers. Flipping the top bit shifts the range to theirs.
    const DType type = size_of(a.type) == 1 ? DType::u8 : DType::u16;
    const int top = 1 << (bit_count(a) - 1);
    return (average(a.as(type) ^ top, b.as(type) ^ top) ^ top).as(a.type);
  }
  return ((widened(a) + widened(b) + 1) >> 1).to(a.type);
}

}  // namespace tilewright::detail::math
