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

// The rest are for f32 and f64, which calls the C library.
// exponential.cpp
Lanes exp(Lanes x);
Lanes exp_of_nonpositive(Lanes x);
Lanes exp2(Lanes x);
Lanes exp2_of_nonpositive(Lanes x);
Lanes tanh(Lanes x);
Lanes erf(Lanes x);
Lanes sigmoid(Lanes x);
Lanes silu(Lanes x);
Lanes gelu(Lanes x);
Lanes gelu_tanh(Lanes x);

// logarithm.cpp
Lanes log(Lanes x);
Lanes softplus(Lanes x);
Lanes pow(Lanes x, Lanes y);

// trigonometry.cpp
Lanes sin(Lanes x);
Lanes cos(Lanes x);
Lanes atan(Lanes x);

}  // namespace tilewright::detail::math
