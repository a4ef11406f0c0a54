// Operators and functions that work element by element, with NumPy's broadcasting. Operands are
// tiles, expressions, on-chip views, numbers, Scalars and Indexes.
#pragma once

#include <limits>
#include <type_traits>

#include <tilewright/language/tile.hpp>

namespace tilewright {
namespace detail::lang {

/// Arithmetic on Scalars alone stays a Scalar, which can still take a tile's type.
template <class A, class B = A>
using Result = std::conditional_t<TileLike<A> || TileLike<B> || std::is_integral_v<Common<A, B>>,
                                  Expression<Common<A, B>>, Scalar<Common<A, B>>>;

template <class A>
Result<A> unary(Fn fn, const A& a) {
  return Result<A>(lang::apply(fn, dtype_of<Common<A>>, dtype_of<Common<A>>, {a}));
}

template <class A, class B>
Result<A, B> binary(Fn fn, const A& a, const B& b) {
  constexpr DType type = dtype_of<Common<A, B>>;
  return Result<A, B>(lang::apply(fn, type, type, {a, b}));
}

template <class A, class B>
Expression<bool> compare(Fn fn, const A& a, const B& b) {
  return Expression<bool>(lang::apply(fn, dtype_of<Common<A, B>>, DType::boolean, {a, b}));
}

inline Expression<bool> logic(Fn fn, std::initializer_list<Operand> operands) {
  return Expression<bool>(lang::apply(fn, DType::boolean, DType::boolean, operands));
}

/// No integer is infinite, but nor can one be compared with infinity.
template <class A>
Expression<bool> is_infinite(const A& a) {
  if constexpr (Floating<A>) {
    return compare(Fn::equal, unary(Fn::abs, a), std::numeric_limits<float>::infinity());
  } else {
    return compare(Fn::not_equal, a, a);
  }
}

/// Of two operands, the one whose type they meet in.
template <class A, class B>
using Stronger = std::conditional_t<(claim<A> >= claim<B>), A, B>;

/// Three operands that make an elementwise operation.
template <class A, class B, class C>
concept Elementwise3 = Computable<A> && Computable<B> && Computable<C> &&
                       (Elementwise<A, B> || Elementwise<A, C> || Elementwise<B, C>);

/// Choosing between two tiles of one type computes nothing, so narrow floats stay narrow.
template <class A, class B>
using Chosen =
    std::conditional_t<TileLike<A> && TileLike<B> && std::is_same_v<ElementOf<A>, ElementOf<B>>,
                       ElementOf<A>, Common<A, B>>;

}  // namespace detail::lang

// The operations differ only in name, so two macros spell them. The result is an Expression.
#define TILEWRIGHT_UNARY(name, result)                      \
  template <class A>                                        \
    requires detail::lang::Elementwise<A>                   \
  auto name(const A& a) -> decltype(detail::lang::result) { \
    return detail::lang::result;                            \
  }
#define TILEWRIGHT_BINARY(name, result)                                 \
  template <class A, class B>                                           \
    requires detail::lang::Elementwise<A, B>                            \
  auto name(const A& a, const B& b) -> decltype(detail::lang::result) { \
    return detail::lang::result;                                        \
  }

/// Sum. Integers wrap.
TILEWRIGHT_BINARY(operator+, binary(detail::Fn::add, a, b))
/// Difference.
TILEWRIGHT_BINARY(operator-, binary(detail::Fn::sub, a, b))
/// Product.
TILEWRIGHT_BINARY(operator*, binary(detail::Fn::mul, a, b))
/// Quotient. For integers it rounds towards zero, and is 0 when `b` is.
TILEWRIGHT_BINARY(operator/, binary(detail::Fn::div, a, b))
/// Remainder with the sign of `a`.
TILEWRIGHT_BINARY(operator%, binary(detail::Fn::rem, a, b))
/// Quotient rounded down.
TILEWRIGHT_BINARY(floor_div, binary(detail::Fn::floor_div, a, b))
/// Remainder with the sign of `b`.
TILEWRIGHT_BINARY(mod, binary(detail::Fn::mod, a, b))
/// `a` to the power `b`.
TILEWRIGHT_BINARY(pow, binary(detail::Fn::pow, a, b))
/// The larger operand, or NaN if either is.
TILEWRIGHT_BINARY(maximum, binary(detail::Fn::max, a, b))
/// The smaller operand, or NaN if either is.
TILEWRIGHT_BINARY(minimum, binary(detail::Fn::min, a, b))
/// Bits set in both.
TILEWRIGHT_BINARY(operator&, binary(detail::Fn::bit_and, a, b))
/// Bits set in either.
TILEWRIGHT_BINARY(operator|, binary(detail::Fn::bit_or, a, b))
/// Bits set in exactly one.
TILEWRIGHT_BINARY(operator^, binary(detail::Fn::bit_xor, a, b))
/// Shifts left. A count outside the type's width shifts every bit out.
TILEWRIGHT_BINARY(operator<<, binary(detail::Fn::shift_left, a, b))
/// Shifts right, keeping the sign.
TILEWRIGHT_BINARY(operator>>, binary(detail::Fn::shift_right, a, b))
/// Comparisons give tiles of bool.
TILEWRIGHT_BINARY(operator==, compare(detail::Fn::equal, a, b))
TILEWRIGHT_BINARY(operator!=, compare(detail::Fn::not_equal, a, b))
TILEWRIGHT_BINARY(operator<, compare(detail::Fn::less, a, b))
TILEWRIGHT_BINARY(operator<=, compare(detail::Fn::less_equal, a, b))
TILEWRIGHT_BINARY(operator>, compare(detail::Fn::less, b, a))
TILEWRIGHT_BINARY(operator>=, compare(detail::Fn::less_equal, b, a))
/// Logic on bools. Both operands are always computed.
TILEWRIGHT_BINARY(operator&&, logic(detail::Fn::bit_and, {a, b}))
TILEWRIGHT_BINARY(operator||, logic(detail::Fn::bit_or, {a, b}))
TILEWRIGHT_UNARY(operator!, logic(detail::Fn::bit_not, {a}))
/// Flips every bit.
TILEWRIGHT_UNARY(operator~, unary(detail::Fn::bit_not, a))
/// Negation.
TILEWRIGHT_UNARY(operator-, unary(detail::Fn::neg, a))
/// `maximum(a, 0)`.
TILEWRIGHT_UNARY(relu, binary(detail::Fn::max, a, 0))
/// Magnitude.
TILEWRIGHT_UNARY(abs, unary(detail::Fn::abs, a))
/// -1, 0 or 1.
TILEWRIGHT_UNARY(sign, unary(detail::Fn::sign, a))
/// Rounds down.
TILEWRIGHT_UNARY(floor, unary(detail::Fn::floor, a))
/// Rounds up.
TILEWRIGHT_UNARY(ceil, unary(detail::Fn::ceil, a))
/// Rounds towards zero.
TILEWRIGHT_UNARY(trunc, unary(detail::Fn::trunc, a))
/// Rounds to nearest, halves to even.
TILEWRIGHT_UNARY(round, unary(detail::Fn::round, a))
/// `1 / a`, of floats. Multiplying a row by it is cheaper than dividing, but rounds twice.
TILEWRIGHT_UNARY(reciprocal, binary(detail::Fn::div, 1.0F, a))
/// Square root.
TILEWRIGHT_UNARY(sqrt, unary(detail::Fn::sqrt, a))
/// `1 / sqrt(a)`.
TILEWRIGHT_UNARY(rsqrt, unary(detail::Fn::rsqrt, a))
/// e to the power `a`.
TILEWRIGHT_UNARY(exp, unary(detail::Fn::exp, a))
/// 2 to the power `a`.
TILEWRIGHT_UNARY(exp2, unary(detail::Fn::exp2, a))
/// Natural logarithm.
TILEWRIGHT_UNARY(log, unary(detail::Fn::log, a))
/// Sine, in radians.
TILEWRIGHT_UNARY(sin, unary(detail::Fn::sin, a))
/// Cosine, in radians.
TILEWRIGHT_UNARY(cos, unary(detail::Fn::cos, a))
/// Arc tangent.
TILEWRIGHT_UNARY(atan, unary(detail::Fn::atan, a))
/// Hyperbolic tangent.
TILEWRIGHT_UNARY(tanh, unary(detail::Fn::tanh, a))
/// The error function.
TILEWRIGHT_UNARY(erf, unary(detail::Fn::erf, a))
/// `1 / (1 + exp(-a))`.
TILEWRIGHT_UNARY(sigmoid, unary(detail::Fn::sigmoid, a))
/// `a` times the normal distribution's integral up to `a`.
TILEWRIGHT_UNARY(gelu, unary(detail::Fn::gelu, a))
/// The approximation of `gelu` by `tanh`.
TILEWRIGHT_UNARY(gelu_tanh, unary(detail::Fn::gelu_tanh, a))
/// `a * sigmoid(a)`.
TILEWRIGHT_UNARY(silu, unary(detail::Fn::silu, a))
/// `log(1 + exp(a))`.
TILEWRIGHT_UNARY(softplus, unary(detail::Fn::softplus, a))
/// `log(1 + a)`, accurate for a small `a` too.
TILEWRIGHT_UNARY(log1p, unary(detail::Fn::log1p, a))
/// `exp(a) - 1`, accurate for a small `a` too.
TILEWRIGHT_UNARY(expm1, unary(detail::Fn::expm1, a))
/// Logarithm to base 2.
TILEWRIGHT_UNARY(log2, unary(detail::Fn::log2, a))
/// Logarithm to base 10.
TILEWRIGHT_UNARY(log10, unary(detail::Fn::log10, a))
/// Tangent, in radians.
TILEWRIGHT_UNARY(tan, unary(detail::Fn::tan, a))
/// Arc sine.
TILEWRIGHT_UNARY(asin, unary(detail::Fn::asin, a))
/// Arc cosine.
TILEWRIGHT_UNARY(acos, unary(detail::Fn::acos, a))
/// The angle of the point whose y is `a` and whose x is `b`, from -pi to pi.
TILEWRIGHT_BINARY(atan2, binary(detail::Fn::atan2, a, b))
/// Hyperbolic sine.
TILEWRIGHT_UNARY(sinh, unary(detail::Fn::sinh, a))
/// Hyperbolic cosine.
TILEWRIGHT_UNARY(cosh, unary(detail::Fn::cosh, a))
/// Cube root.
TILEWRIGHT_UNARY(cbrt, unary(detail::Fn::cbrt, a))
/// `sqrt(a * a + b * b)`, with no overflow or underflow on the way.
TILEWRIGHT_BINARY(hypot, binary(detail::Fn::hypot, a, b))
/// `1 - erf(a)`, accurate for a large `a` too.
TILEWRIGHT_UNARY(erfc, unary(detail::Fn::erfc, a))
/// The magnitude of `a` with the sign of `b`.
TILEWRIGHT_BINARY(copysign, binary(detail::Fn::copysign, a, b))
/// Whether `a` is NaN. No integer is.
TILEWRIGHT_UNARY(isnan, compare(detail::Fn::not_equal, a, a))
/// Whether `a` is an infinity. No integer is.
TILEWRIGHT_UNARY(isinf, is_infinite(a))
/// How many bits are set.
TILEWRIGHT_UNARY(popcount, unary(detail::Fn::popcount, a))
/// How many zero bits lie above the highest one: all of them, for 0.
TILEWRIGHT_UNARY(countl_zero, unary(detail::Fn::countl_zero, a))
/// How many zero bits lie below the lowest one: all of them, for 0.
TILEWRIGHT_UNARY(countr_zero, unary(detail::Fn::countr_zero, a))
/// Rotates left by `b` modulo the type's width, so a negative count rotates right.
TILEWRIGHT_BINARY(rotl, binary(detail::Fn::rotl, a, b))
/// The upper half of the product in twice the width.
TILEWRIGHT_BINARY(mul_high, binary(detail::Fn::mul_high, a, b))
/// Sum, held to the type's range.
TILEWRIGHT_BINARY(add_sat, binary(detail::Fn::add_sat, a, b))
/// Difference, held to the type's range.
TILEWRIGHT_BINARY(sub_sat, binary(detail::Fn::sub_sat, a, b))
/// `(a + b + 1) >> 1`, with no overflow.
TILEWRIGHT_BINARY(average, binary(detail::Fn::average, a, b))

#undef TILEWRIGHT_UNARY
#undef TILEWRIGHT_BINARY

/// `a * b + c`, rounded once on every instruction set.
template <class A, class B, class C>
  requires detail::lang::Elementwise3<A, B, C>
detail::lang::Result<detail::lang::Stronger<A, B>, C> fma(const A& a, const B& b, const C& c) {
  using AB = detail::lang::Stronger<A, B>;
  constexpr DType type = dtype_of<detail::lang::Common<AB, C>>;
  return detail::lang::Result<AB, C>(detail::lang::apply(detail::Fn::fma, type, type, {a, b, c}));
}

/// `minimum(maximum(a, low), high)`, so NaN if any of them is.
template <class A, class B, class C>
  requires detail::lang::Elementwise3<A, B, C>
detail::lang::Result<detail::lang::Stronger<A, B>, C> clamp(const A& a, const B& low,
                                                            const C& high) {
  using AB = detail::lang::Stronger<A, B>;
  constexpr DType type = dtype_of<detail::lang::Common<AB, C>>;
  const auto raised = detail::lang::apply(detail::Fn::max, type, type, {a, low});
  return detail::lang::Result<AB, C>(
      detail::lang::apply(detail::Fn::min, type, type, {raised, high}));
}

/// The same of Indexes and whole numbers, which gives an Index. Numbers alone are left to `std`.
template <class A, class B, class C>
  requires(!detail::lang::Elementwise3<A, B, C> &&
           (detail::lang::Conditions<A, B> || detail::lang::Conditions<A, C>))
Index clamp(const A& a, const B& low, const C& high) {
  return minimum(maximum(Index(a), Index(low)), Index(high));
}

/// `a` where `condition` holds, and `b` elsewhere.
template <detail::lang::Computable A, detail::lang::Computable B>
Expression<detail::lang::Chosen<A, B>> where(const detail::lang::Operand& condition, const A& a,
                                             const B& b) {
  using T = detail::lang::Chosen<A, B>;
  return Expression<T>(
      detail::lang::apply(detail::Fn::select, dtype_of<T>, dtype_of<T>, {condition, a, b}));
}

/// Converts to T. Floats round to nearest even; float to integer truncates and saturates.
template <class T, detail::lang::Computable A>
Expression<T> cast(const A& a) {
  return Expression<T>(detail::lang::apply(detail::Fn::cast, dtype_of<detail::lang::ElementOf<A>>,
                                           dtype_of<T>, {a}));
}

/// The same bits as a T. If that has another size, the last axis grows or shrinks (little-endian).
template <class T, detail::lang::Computable A>
Expression<T> bitcast(const A& a) {
  return Expression<T>(detail::lang::apply(detail::Fn::bitcast,
                                           dtype_of<detail::lang::ElementOf<A>>, dtype_of<T>, {a}));
}

}  // namespace tilewright
