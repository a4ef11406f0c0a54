// LLVM values with operators, so that a numerical recipe reads as its formula. It also keeps LLVM's
// slow headers out of the recipes.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>

#include <tilewright/dtype.hpp>

#include "jit/machine/machine.hpp"

namespace llvm {
class IRBuilderBase;
class Value;
}  // namespace llvm

namespace tilewright::detail::math {

/// Where instructions go.
struct Site {
  llvm::IRBuilderBase& builder;
  const Machine& machine;

  /// Whether the machine's feature string turns on `feature`, such as "avx512f".
  bool has(std::string_view feature) const;
};

/// A scalar or a vector, with the element type that gives its bits their meaning. A narrow float
/// has no arithmetic: it can only be reinterpreted or selected.
struct Lanes {
  const Site* site;
  llvm::Value* value;
  DType type;

  const Machine& machine() const { return site->machine; }
  bool is_constant() const;
  /// A constant of this type and width. `bits` is for integers that a double cannot hold.
  Lanes number(double number) const;
  Lanes bits(std::uint64_t bits) const;
  /// The same bits as another type of the same size.
  Lanes as(DType other) const;
  /// The same bits as a signed integer.
  Lanes as_integer() const;
  /// C++'s conversion, but for bool and narrow floats; a float must fit the integer type.
  Lanes to(DType other) const;
};

// C++'s operators, but that integers wrap. Nothing is contracted or reordered.
#define TILEWRIGHT_LANES_OPERATOR(op)                                      \
  Lanes operator op(Lanes a, Lanes b);                                     \
  inline Lanes operator op(Lanes a, double b) { return a op a.number(b); } \
  inline Lanes operator op(double a, Lanes b) { return b.number(a) op b; }
TILEWRIGHT_LANES_OPERATOR(+)
TILEWRIGHT_LANES_OPERATOR(-)
TILEWRIGHT_LANES_OPERATOR(*)
TILEWRIGHT_LANES_OPERATOR(/)
TILEWRIGHT_LANES_OPERATOR(%)
TILEWRIGHT_LANES_OPERATOR(&)
TILEWRIGHT_LANES_OPERATOR(|)
TILEWRIGHT_LANES_OPERATOR(^)
TILEWRIGHT_LANES_OPERATOR(<<)
TILEWRIGHT_LANES_OPERATOR(>>)
TILEWRIGHT_LANES_OPERATOR(==)
TILEWRIGHT_LANES_OPERATOR(!=)
TILEWRIGHT_LANES_OPERATOR(<)
TILEWRIGHT_LANES_OPERATOR(<=)
TILEWRIGHT_LANES_OPERATOR(>)
TILEWRIGHT_LANES_OPERATOR(>=)
#undef TILEWRIGHT_LANES_OPERATOR
Lanes operator-(Lanes x);
Lanes operator~(Lanes x);

Lanes select(Lanes condition, Lanes if_true, Lanes if_false);
inline Lanes select(Lanes condition, double if_true, Lanes if_false) {
  return select(condition, if_false.number(if_true), if_false);
}

/// a * b + c, rounded once if the machine has FMA.
Lanes mul_add(Lanes a, Lanes b, Lanes c);
inline Lanes mul_add(Lanes a, double b, Lanes c) { return mul_add(a, a.number(b), c); }
inline Lanes mul_add(Lanes a, Lanes b, double c) { return mul_add(a, b, a.number(c)); }
inline Lanes mul_add(Lanes a, double b, double c) { return mul_add(a, b, a.number(c)); }

/// LLVM's intrinsic of that name, such as "llvm.sqrt", whose result and operands have one type.
Lanes intrinsic(std::string_view name, std::initializer_list<Lanes> operands);

/// "llvm.ctlz" or "llvm.cttz", which give the width for 0.
Lanes count_zeros(std::string_view name, Lanes x);

/// Between f16 and f32, with the machine's instructions.
Lanes convert_f16_in_hardware(Lanes x);

/// A logical shift of 32 bits, which gives zero if the count is negative or too large. Needs AVX2.
Lanes shift_right_avx2(Lanes x, Lanes count);

/// p * 2^n where `keep` holds, and zero elsewhere. Needs AVX-512.
Lanes scale_avx512(Lanes p, Lanes n, Lanes keep);

/// table[index mod 32] for i32 indices: one instruction on AVX-512, and a load a lane elsewhere.
Lanes look_up(std::span<const float, 32> table, Lanes index);

/// table[2 * row] and table[2 * row + 1], with one load a lane, as floats of the size of `row`. The
/// kernel holds a copy of the table, and every lane's row must lie in it.
std::pair<Lanes, Lanes> look_up_pair(std::string_view name, std::span<const double> table,
                                     Lanes row);

/// low <= x < high, for an f32 or f64. Each bound is +0, a power of two or infinity. -0 and NaN
/// are within nothing.
struct Within {
  Lanes x;
  double low;
  double high;
};

/// For rare operands. If any lane is not within all of `usual`, the code that `mend` makes is run,
/// and what it assigns to `values` stands. It must give the other lanes the values that they had.
void mend_unless(std::initializer_list<Within> usual, std::initializer_list<Lanes*> values,
                 const std::function<void()>& mend);

/// A loop round the code that `step` makes, which assigns to `state` and says which lanes are done.
void repeat_until(Lanes& state, const std::function<Lanes()>& step);

// Clamps that take one instruction, and that let a NaN in x through.
inline Lanes at_least(Lanes x, double low) {
  if (is_float(x.type) && !x.machine().x86) return intrinsic("llvm.maximum", {x, x.number(low)});
  return select(low > x, low, x);
}
inline Lanes at_most(Lanes x, double high) {
  if (is_float(x.type) && !x.machine().x86) return intrinsic("llvm.minimum", {x, x.number(high)});
  return select(high < x, high, x);
}
inline Lanes clamp(Lanes x, double low, double high) { return at_most(at_least(x, low), high); }

inline Lanes is_nan(Lanes x) { return x != x; }  // NOLINT(misc-redundant-expression)
inline Lanes abs(Lanes x) { return intrinsic("llvm.fabs", {x}); }
inline Lanes copy_sign(Lanes x, Lanes sign) { return intrinsic("llvm.copysign", {x, sign}); }

/// The sum of terms[i] * x^i. Horner's rule takes the fewest instructions, and the caller hides its
/// latency by passing several registers at once.
template <class Terms>
Lanes polynomial(Lanes x, const Terms& terms, double factor = 1) {
  Lanes sum = x.number(factor * terms.back());
  for (auto i = terms.size() - 1; i-- > 0;) sum = mul_add(sum, x, factor * terms[i]);
  return sum;
}

/// The same for long polynomials, whose one chain would leave the machine waiting: the odd and the
/// even terms make a chain each. The first, which decides the error, is added last.
template <class Terms>
Lanes long_polynomial(Lanes x, const Terms& terms) {
  if (terms.size() < 10) return polynomial(x, terms);
  const Lanes square = x * x;
  auto i = terms.size() - 2;
  Lanes chains[] = {x.number(terms[i]), x.number(terms[i + 1])};  // NOLINT(*-c-arrays)
  if (i % 2 != 0) std::swap(chains[0], chains[1]);
  while (i-- > 1) chains[i % 2] = mul_add(chains[i % 2], square, terms[i]);
  return mul_add(mul_add(chains[0], x, chains[1]), x, terms[0]);
}

/// The first terms for f32, and the second for f64.
template <class Narrow, class Wide>
Lanes polynomial(Lanes x, const std::pair<Narrow, Wide>& terms) {
  return x.type == DType::f32 ? polynomial(x, terms.first) : long_polynomial(x, terms.second);
}

}  // namespace tilewright::detail::math
