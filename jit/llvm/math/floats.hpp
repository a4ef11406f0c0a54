// What the recipes share: the layout of f32 and f64, and arithmetic that loses nothing.
#pragma once

#include <limits>

#include "jit/llvm/math/lanes.hpp"

namespace tilewright::detail::math {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

struct Format {
  int mantissa;
  int bias;
  /// Adding this to a small float rounds it to a whole number, which lands in the sum's low bits.
  double shifter;
  double smallest_normal;
};
constexpr Format f32_format{23, 127, 0x1.8p23, 0x1p-126};
constexpr Format f64_format{52, 1023, 0x1.8p52, 0x1p-1022};

inline Format format_of(Lanes x) { return x.type == DType::f32 ? f32_format : f64_format; }
inline double by_type(Lanes x, double f32, double f64) { return x.type == DType::f32 ? f32 : f64; }

/// Unsigned, since x86 has no signed shift of 64 bits before AVX-512.
inline Lanes bits_of(Lanes x) { return x.as(size_of(x.type) == 4 ? DType::u32 : DType::u64); }

/// -x where the top bit of `bits` is set.
inline Lanes flip_sign(Lanes x, Lanes bits) {
  return (bits_of(x) ^ (bits & bits_of(x.number(-0.0)))).as(x.type);
}

/// 2^n for a whole n, where that is a normal number.
inline Lanes power_of_two(Lanes n) {
  const Format format = format_of(n);
  return (bits_of(n + (format.shifter + format.bias)) << format.mantissa).as(n.type);
}

/// x with the last `count` bits of its mantissa cleared.
inline Lanes shortened(Lanes x, int count) {
  return (bits_of(x) & bits_of(x).bits(~std::uint64_t{0} << count)).as(x.type);
}

/// A rounded result, and what rounding lost.
struct Exact {
  Lanes high;
  Lanes low;
};

/// For |a| >= |b|, or a zero `a`.
Exact ordered_sum(Lanes a, Lanes b);
Exact exact_sum(Lanes a, Lanes b);
/// Nothing may come near to overflow or underflow.
Exact exact_product(Lanes a, Lanes b);

/// fraction * 2^exponent, the fraction within a factor sqrt(2) of 1.
struct Split {
  Lanes fraction;
  Lanes exponent;
};

/// For a positive, normal x.
Split split_normal(Lanes x);
/// For any x. The exponent of a zero, a negative number, an infinity or NaN is its logarithm.
Split split_any(Lanes x);

}  // namespace tilewright::detail::math
