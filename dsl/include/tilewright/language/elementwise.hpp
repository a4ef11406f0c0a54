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
#define TILEWRIGHT_UNARY(name, result)    \
  template <class A>                      \
    requires detail::lang::Elementwise<A> \
  auto name(const A& a) {                 \
    using detail::Fn;                     \
    return detail::lang::result;          \
  }
#define TILEWRIGHT_BINARY(name, result)      \
  template <class A, class B>                \
    requires detail::lang::Elementwise<A, B> \
  auto name(const A& a, const B& b) {        \
    using detail::Fn;                        \
    return detail::lang::result;             \
  }

/// Sum. Integers wrap.
TILEWRIGHT_BINARY(operator+, binary(Fn::add, a, b))
/// Difference.
TILEWRIGHT_BINARY(operator-, binary(Fn::sub, a, b))
/// Product.
TILEWRIGHT_BINARY(operator*, binary(Fn::mul, a, b))
/// Quotient. For integers it rounds towards zero, and is 0 when `b` is.
TILEWRIGHT_BINARY(operator/, binary(Fn::div, a, b))
/// Remainder with the sign of `a`.
TILEWRIGHT_BINARY(operator%, binary(Fn::rem, a, b))
/// Quotient rounded down.
TILEWRIGHT_BINARY(floor_div, binary(Fn::floor_div, a, b))
/// Remainder with the sign of `b`.
TILEWRIGHT_BINARY(mod, binary(Fn::mod, a, b))
/// `a` to the power `b`.
TILEWRIGHT_BINARY(pow, binary(Fn::pow, a, b))
/// The larger operand, or NaN if either is.
TILEWRIGHT_BINARY(maximum, binary(Fn::max, a, b))
/// The smaller operand, or NaN if either is.
TILEWRIGHT_BINARY(minimum, binary(Fn::min, a, b))
/// Bits set in both.
TILEWRIGHT_BINARY(operator&, binary(Fn::bit_and, a, b))
/// Bits set in either.
TILEWRIGHT_BINARY(operator|, binary(Fn::bit_or, a, b))
/// Bits set in exactly one.
TILEWRIGHT_BINARY(operator^, binary(Fn::bit_xor, a, b))
/// Shifts left. A count outside the type's width shifts every bit out.
TILEWRIGHT_BINARY(operator<<, binary(Fn::shift_left, a, b))
/// Shifts right, keeping the sign.
TILEWRIGHT_BINARY(operator>>, binary(Fn::shift_right, a, b))
/// Comparisons give tiles of bool.
TILEWRIGHT_BINARY(operator==, compare(Fn::equal, a, b))
TILEWRIGHT_BINARY(operator!=, compare(Fn::not_equal, a, b))
TILEWRIGHT_BINARY(operator<, compare(Fn::less, a, b))
TILEWRIGHT_BINARY(operator<=, compare(Fn::less_equal, a, b))
TILEWRIGHT_BINARY(operator>, compare(Fn::less, b, a))
TILEWRIGHT_BINARY(operator>=, compare(Fn::less_equal, b, a))
/// Logic on bools. Both operands are always computed.
TILEWRIGHT_BINARY(operator&&, logic(Fn::bit_and, {a, b}))
TILEWRIGHT_BINARY(operator||, logic(Fn::bit_or, {a, b}))
TILEWRIGHT_UNARY(operator!, logic(Fn::bit_not, {a}))
/// Flips every bit.
TILEWRIGHT_UNARY(operator~, unary(Fn::bit_not, a))
/// Negation.
TILEWRIGHT_UNARY(operator-, unary(Fn::neg, a))
/// `maximum(a, 0)`.
TILEWRIGHT_UNARY(relu, binary(Fn::max, a, 0))
/// Magnitude.
TILEWRIGHT_UNARY(abs, unary(Fn::abs, a))
/// -1, 0 or 1.
TILEWRIGHT_UNARY(sign, unary(Fn::sign, a))
/// Rounds down.
TILEWRIGHT_UNARY(floor, unary(Fn::floor, a))
/// Rounds up.
TILEWRIGHT_UNARY(ceil, unary(Fn::ceil, a))
/// Rounds towards zero.
TILEWRIGHT_UNARY(trunc, unary(Fn::trunc, a))
/// Rounds to nearest, halves to even.
TILEWRIGHT_UNARY(round, unary(Fn::round, a))
/// Square root.
TILEWRIGHT_UNARY(sqrt, unary(Fn::sqrt, a))
/// `1 / sqrt(a)`.
TILEWRIGHT_UNARY(rsqrt, unary(Fn::rsqrt, a))
/// e to the power `a`.
TILEWRIGHT_UNARY(exp, unary(Fn::exp, a))
/// 2 to the power `a`.
TILEWRIGHT_UNARY(exp2, unary(Fn::exp2, a))
/// Natural logarithm.
TILEWRIGHT_UNARY(log, unary(Fn::log, a))
/// Sine, in radians.
TILEWRIGHT_UNARY(sin, unary(Fn::sin, a))
/// Cosine, in radians.
TILEWRIGHT_UNARY(cos, unary(Fn::cos, a))
/// Arc tangent.
TILEWRIGHT_UNARY(atan, unary(Fn::atan, a))
/// Hyperbolic tangent.
TILEWRIGHT_UNARY(tanh, unary(Fn::tanh, a))
/// The error function.
TILEWRIGHT_UNARY(erf, unary(Fn::erf, a))
/// `1 / (1 + exp(-a))`.
TILEWRIGHT_UNARY(sigmoid, unary(Fn::sigmoid, a))
/// `a` times the normal distribution's integral up to `a`.
TILEWRIGHT_UNARY(gelu, unary(Fn::gelu, a))
/// The approximation of `gelu` by `tanh`.
TILEWRIGHT_UNARY(gelu_tanh, unary(Fn::gelu_tanh, a))
/// `a * sigmoid(a)`.
TILEWRIGHT_UNARY(silu, unary(Fn::silu, a))
/// `log(1 + exp(a))`.
TILEWRIGHT_UNARY(softplus, unary(Fn::softplus, a))

#undef TILEWRIGHT_UNARY
#undef TILEWRIGHT_BINARY

/// `a` where `condition` holds, and `b` elsewhere.
template <detail::lang::Computable A, detail::lang::Computable B>
auto where(const detail::lang::Operand& condition, const A& a, const B& b) {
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
