// Conversions. Each rounds once, and gives the same result on every machine.
#include <cmath>

#include "jit/llvm/math/functions.hpp"

namespace tilewright::detail::math {
namespace {

constexpr int f32_mantissa = 23;
constexpr int f32_bias = 127;
constexpr int f32_infinity = 0x7F800000;
constexpr int f32_quiet_nan = 0x7FC00000;

/// A float with a shorter exponent than f32's.
struct Format {
  DType storage;
  int mantissa;
  int bias;
  int first_special;  ///< The lowest magnitude that is not finite, which overflow gives.
  int nan;

  int width() const { return 8 * size_of(storage); }
  int dropped() const { return f32_mantissa - mantissa; }
  int rebias() const { return (f32_bias - bias) << f32_mantissa; }
  double smallest_normal() const { return std::ldexp(1.0, 1 - bias); }
};

Format format_of(DType type) {
  switch (type) {
    case DType::f16: return {DType::u16, 10, 15, 0x7C00, 0x7E00};
    case DType::f8e5m2: return {DType::u8, 2, 15, 0x7C, 0x7E};
    default: return {DType::u8, 3, 7, 0x7F, 0x7F};
  }
}

/// Shifts right, rounding to nearest even.
Lanes round_off(Lanes bits, int count) {
  return (bits + ((1 << (count - 1)) - 1) + ((bits >> count) & 1)) >> count;
}

Lanes widen_by_bits(Lanes x) {
  const Format format = format_of(x.type);
  const Lanes bits = x.as(format.storage).to(DType::i32);
  const Lanes size = bits & ((1 << (format.width() - 1)) - 1);
  const Lanes normal = (size << format.dropped()) + format.rebias();
  const Lanes subnormal =
      size.to(DType::f32) * std::ldexp(format.smallest_normal(), -format.mantissa);
  Lanes result = select(size < (1 << format.mantissa), subnormal.as_integer(), normal);
  if (format.first_special != format.nan) {
    result = select(size >= format.first_special, result | f32_infinity, result);
  }
  const int last_number = format.first_special - (format.first_special == format.nan ? 1 : 0);
  result = select(size > last_number, result | f32_quiet_nan, result);
  return (result | ((bits ^ size) << (32 - format.width()))).as(DType::f32);
}

Lanes narrow_by_bits(Lanes x, DType to) {
  const Format format = format_of(to);
  const Lanes a = abs(x);
  const Lanes size = a.as_integer();
  const Lanes normal =
      at_most(round_off(size - format.rebias(), format.dropped()), format.first_special);
  // The last place of `anchor` is the format's smallest subnormal, so the sum rounds to one.
  const Lanes anchor = a.number(std::ldexp(format.smallest_normal(), format.dropped()));
  const Lanes subnormal = (a + anchor).as_integer() - anchor.as_integer();
  const Lanes nan = ((size >> format.dropped()) & ((1 << format.mantissa) - 1)) | format.nan;
  const Lanes result =
      select(is_nan(x), nan, select(a < format.smallest_normal(), subnormal, normal));
  const Lanes sign_bit = (x.as_integer() ^ size) >> (32 - format.width());
  return (result | sign_bit).to(format.storage).as(to);
}

Lanes widen(Lanes x) {
  if (x.type == DType::bf16) return (x.as(DType::u16).to(DType::u32) << 16).as(DType::f32);
  if (x.type == DType::f8e4m3 || !x.machine().f16) return widen_by_bits(x);
  if (x.type == DType::f16) return convert_f16_in_hardware(x);
  return convert_f16_in_hardware((x.as(DType::u8).to(DType::u16) << 8).as(DType::f16));
}

Lanes narrow(Lanes x, DType to) {
  if (to == DType::bf16) {
    const Lanes bits = x.as(DType::u32);
    return select(is_nan(x), (bits >> 16) | 0x40, round_off(bits, 16)).to(DType::u16).as(to);
  }
  return to == DType::f16 && x.machine().f16 ? convert_f16_in_hardware(x) : narrow_by_bits(x, to);
}

// Rounding to odd (truncating, then setting the last bit if anything was lost) keeps all that a
// later rounding to at least two bits fewer needs to know.

Lanes to_odd_f64(Lanes x) {
  if (!is_integer(x.type) || size_of(x.type) < 8) return x.to(DType::f64);
  constexpr int excess = 0x7FF;
  const Lanes odd = (x | ((x & excess) + excess)) & ~excess;
  return select(magnitude(x).as(DType::u64) < 0x1p53, x, odd).to(DType::f64);
}

Lanes to_odd_f32(Lanes x) {
  if (x.type == DType::f32 || size_of(x.type) <= 2) return x.to(DType::f32);
  const Lanes wide = to_odd_f64(x);
  const Lanes nearest = wide.to(DType::f32);
  const Lanes back = nearest.to(DType::f64);
  const Lanes truncated = nearest.as_integer() - (abs(back) > abs(wide)).to(DType::i32);
  return (truncated | (back != wide).to(DType::i32)).as(DType::f32);
}

/// LLVM's own saturating conversion goes lane by lane on x86.
Lanes saturate(Lanes x, DType to) {
  const int value_bits = 8 * size_of(to) - (is_signed_integer(to) ? 1 : 0);
  const double limit = std::ldexp(1.0, value_bits);
  const double lowest = is_signed_integer(to) ? -limit : 0;
  if (size_of(to) <= 2) {
    const Lanes whole = clamp(select(is_nan(x), 0, x), lowest, limit - 1).to(DType::i32);
    // Clamping again changes nothing, but lets LLVM narrow with the instructions that saturate.
    const Lanes raised = intrinsic("llvm.smax", {whole, whole.number(lowest)});
    return intrinsic("llvm.smin", {raised, whole.number(limit - 1)}).to(to);
  }
  const Lanes inside = select(x < limit, at_least(x, lowest), x.number(0)).to(to);
  return select(x >= limit, inside.bits(~std::uint64_t{0} >> (64 - value_bits)), inside);
}

}  // namespace

Lanes cast(Lanes x, DType to) {
  if (x.type == to) return x;
  if (is_narrow_float(x.type)) return cast(widen(x), to);
  if (is_narrow_float(to)) return narrow(to_odd_f32(x), to);
  if (to == DType::boolean) return x != 0;
  return is_float(x.type) && is_integer(to) ? saturate(x, to) : x.to(to);
}

Lanes bitcast(Lanes x, DType to) {
  if (x.type == to) return x;
  if (x.type == DType::boolean) return x.to(DType::u8).as(to);
  return to == DType::boolean ? x.as(DType::u8) != 0 : x.as(to);
}

}  // namespace tilewright::detail::math
