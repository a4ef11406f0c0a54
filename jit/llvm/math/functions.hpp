// The recipes that elementwise.cpp chooses from. docs/numerics.md has their rules and errors.
#pragma once

#include "jit/llvm/math/lanes.hpp"

namespace tilewright::detail::math {

// casts.cpp: between any two types.
Lanes cast(Lanes x, DType to);
Lanes bitcast(Lanes x, DType to);

// arithmetic.cpp: for f32, f64 and integers.
Lanes magnitude(Lanes x);
Lanes sign(Lanes x);
Lanes floor(Lanes x);
Lanes ceil(Lanes x);
Lanes trunc(Lanes x);
Lanes round(Lanes x);
Lanes maximum(Lanes a, Lanes b);
Lanes maximum(std::span<const Lanes> operands);
Lanes minimum(Lanes a, Lanes b);
Lanes divide(Lanes a, Lanes b);
Lanes rem(Lanes a, Lanes b);
Lanes floor_div(Lanes a, Lanes b);
Lanes mod(Lanes a, Lanes b);

// arithmetic.cpp: for integers.
Lanes shift_left(Lanes x, Lanes count);
Lanes shift_right(Lanes x, Lanes count);
Lanes mul_high(Lanes a, Lanes b);
Lanes add_sat(Lanes a, Lanes b);
Lanes sub_sat(Lanes a, Lanes b);
Lanes average(Lanes a, Lanes b);

// The rest are for f32 and f64.
// exact.cpp
Lanes fma(Lanes a, Lanes b, Lanes c);
Lanes fmod(Lanes a, Lanes b);

// roots.cpp
Lanes cbrt(Lanes x);
Lanes hypot(Lanes a, Lanes b);

// exponential.cpp
Lanes exp(Lanes x);
Lanes exp_of_nonpositive(Lanes x);
/// e^(x + low) in f64, where `low` is what rounding x lost.
Lanes exp_of_sum(Lanes x, Lanes low);
Lanes exp2(Lanes x);
Lanes exp2_of_nonpositive(Lanes x);
Lanes expm1(Lanes x);
Lanes sinh(Lanes x);
Lanes cosh(Lanes x);
Lanes tanh(Lanes x);
Lanes sigmoid(Lanes x);
Lanes silu(Lanes x);
Lanes gelu_tanh(Lanes x);

// normal.cpp
Lanes erf(Lanes x);
Lanes erfc(Lanes x);
Lanes gelu(Lanes x);

// logarithm.cpp
Lanes log(Lanes x);
Lanes log2(Lanes x);
Lanes log10(Lanes x);
Lanes log1p(Lanes x);
Lanes softplus(Lanes x);
Lanes pow(Lanes x, Lanes y);

// trigonometry.cpp
Lanes sin(Lanes x);
Lanes cos(Lanes x);
Lanes tan(Lanes x);

// arcs.cpp
Lanes asin(Lanes x);
Lanes acos(Lanes x);
Lanes atan(Lanes x);
Lanes atan2(Lanes y, Lanes x);

}  // namespace tilewright::detail::math
