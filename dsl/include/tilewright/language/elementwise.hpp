// Operators and functions that work element by element, with NumPy's broadcasting. Operands are
// tiles, expressions, on-chip views, numbers, Scalars and Indexes.
#pragma once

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

#undef TILEWRIGHT_UNARY
#undef TILEWRIGHT_BINARY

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

/// The same bits as a T, which has the same size.
template <class T, detail::lang::Computable A>
Expression<T> bitcast(const A& a) {
  return Expression<T>(detail::lang::apply(detail::Fn::bitcast,
                                           dtype_of<detail::lang::ElementOf<A>>, dtype_of<T>, {a}));
}

}  // namespace tilewright
