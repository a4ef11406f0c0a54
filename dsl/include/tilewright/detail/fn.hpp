// The part of the graph's vocabulary that the language's templates name.
#pragma once

#include <cstdint>

namespace tilewright::detail {

/// Elementwise functions. Apart from `cast`, `bitcast` and `select`, none sees a narrow float.
enum class Fn : std::uint8_t {
  // One operand.
  cast,
  bitcast,
  neg,
  abs,
  sign,
  bit_not,  // `bit_not` of a bool is logical.
  floor,
  ceil,
  trunc,
  round,  // `round` takes halves to even.
  sqrt,
  rsqrt,
  exp,
  exp2,
  log,
  sin,
  cos,
  atan,
  tanh,
  erf,
  sigmoid,
  gelu,
  gelu_tanh,
  silu,
  softplus,
  log1p,
  expm1,
  log2,
  log10,
  tan,
  asin,
  acos,
  sinh,
  cosh,
  cbrt,
  erfc,
  popcount,
  countl_zero,
  countr_zero,
  // Two operands of one type. A shift by a count outside [0, bits) shifts every bit out.
  add,
  sub,
  mul,
  div,
  rem,
  floor_div,
  mod,
  pow,
  max,
  min,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  atan2,
  hypot,
  copysign,
  rotl,
  mul_high,
  add_sat,
  sub_sat,
  average,
  equal,
  not_equal,
  less,
  less_equal,
  // A bool, then two operands of one type.
  select,
  // a * b + c, rounded once.
  fma,
};

}  // namespace tilewright::detail
