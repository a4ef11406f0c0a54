// LLVM values with operators, so that a numerical recipe reads as its formula. It also keeps LLVM's
// slow headers out of the recipes.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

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

/// The C library's function of that name, on each lane in turn.
Lanes library_call(std::string_view name, std::initializer_list<Lanes> operands);

/// Between f16 and f32, with the machine's instructions.
Lanes convert_f16_in_hardware(Lanes x);

/// p * 2^n where `keep` holds, and zero elsewhere. Needs AVX-512.
Lanes scale_avx512(Lanes p, Lanes n, Lanes keep);

/// table[index mod 32] for i32 indices: one instruction on AVX-512, and a load a lane elsewhere.
Lanes look_up(std::span<const float, 32> table, Lanes index);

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

}  // namespace tilewright::detail::math
