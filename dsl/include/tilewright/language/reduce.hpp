// Operations across elements: along free axes, and across partitions. They see only live elements.
#pragma once

#include <cstdint>
#include <type_traits>

#include <tilewright/language/tile.hpp>

namespace tilewright {
namespace detail::lang {

template <class X>
using SumOf = Summed<ElementOf<X>>;
template <class X>
using MeanOf = std::conditional_t<std::is_same_v<ElementOf<X>, double>, double, float>;

template <class T>
Tile<T> reduced(Reduction kind, const Operand& value, const Axes& axes, Location where) {
  return Tile<T>(lang::reduce(kind, value, axes.list, dtype_of<T>, where));
}

}  // namespace detail::lang

// Each gives a Tile of `type` in which the reduced axes stay, with size 1.
#define TILEWRIGHT_REDUCTION(name, type)                                                   \
  template <detail::lang::TileLike X>                                                      \
  Tile<type> name(const X& value, const detail::lang::Axes& axes,                          \
                  detail::Location where = detail::lang::Here::current()) {                \
    return detail::lang::reduced<type>(detail::lang::Reduction::name, value, axes, where); \
  }

/// The sum along free axes. Narrow floats sum as float; narrow integers and bools as int32.
TILEWRIGHT_REDUCTION(sum, detail::lang::SumOf<X>)
/// The product, in the type of `sum`.
TILEWRIGHT_REDUCTION(prod, detail::lang::SumOf<X>)
/// The largest element, or NaN if there is one.
TILEWRIGHT_REDUCTION(max, detail::lang::Common<X>)
/// The smallest element, or NaN if there is one.
TILEWRIGHT_REDUCTION(min, detail::lang::Common<X>)
/// The mean, as float unless the elements are double.
TILEWRIGHT_REDUCTION(mean, detail::lang::MeanOf<X>)
/// The population's variance, from centred values.
TILEWRIGHT_REDUCTION(variance, detail::lang::MeanOf<X>)
/// The row-major position of the first NaN, else of the first largest element; -1 if none is live.
TILEWRIGHT_REDUCTION(argmax, std::int32_t)
/// The same for the smallest element.
TILEWRIGHT_REDUCTION(argmin, std::int32_t)
/// Whether some element is not zero.
TILEWRIGHT_REDUCTION(any_of, bool)
/// Whether no element is zero.
TILEWRIGHT_REDUCTION(all_of, bool)

#undef TILEWRIGHT_REDUCTION

/// The sum of the partitions, as one partition.
template <detail::lang::TileLike X>
Tile<detail::lang::SumOf<X>> partition_sum(const X& value,
                                           detail::Location where = detail::lang::Here::current()) {
  return detail::lang::reduced<detail::lang::SumOf<X>>(detail::lang::Reduction::partition_sum,
                                                       value, 0, where);
}

/// The largest of the partitions' elements, as one partition.
template <detail::lang::TileLike X>
Tile<detail::lang::Common<X>> partition_max(
    const X& value, detail::Location where = detail::lang::Here::current()) {
  return detail::lang::reduced<detail::lang::Common<X>>(detail::lang::Reduction::partition_max,
                                                        value, 0, where);
}

/// The smallest of the partitions' elements, as one partition.
template <detail::lang::TileLike X>
Tile<detail::lang::Common<X>> partition_min(
    const X& value, detail::Location where = detail::lang::Here::current()) {
  return detail::lang::reduced<detail::lang::Common<X>>(detail::lang::Reduction::partition_min,
                                                        value, 0, where);
}

/// The running sum along a free axis, in the type of `sum`.
template <detail::lang::TileLike X>
Tile<detail::lang::SumOf<X>> cumsum(const X& value, int axis = -1,
                                    detail::Location where = detail::lang::Here::current()) {
  using T = detail::lang::SumOf<X>;
  return Tile<T>(detail::lang::cumsum(value, axis, dtype_of<T>, where));
}

/// Every state of `s = a * s + b` along a free axis, on which `initial` has size 1.
template <class A, class B>
  requires detail::lang::Elementwise<A, B>
Tile<detail::lang::Common<A, B>> linear_scan(
    const A& a, const B& b, const detail::lang::Operand& initial = 0, int axis = -1,
    detail::Location where = detail::lang::Here::current()) {
  using T = detail::lang::Common<A, B>;
  return Tile<T>(detail::lang::linear_scan(a, b, initial, axis, dtype_of<T>, where));
}

/// What `top_k` gives.
template <class T>
struct TopK {
  Tile<T> values;              ///< Largest first.
  Tile<std::int32_t> indices;  ///< Where each value was.
};

/// The `k` largest elements along a free axis. NaN is largest, and the first of equals wins.
template <detail::lang::TileLike X>
TopK<detail::lang::ElementOf<X>> top_k(const X& value, std::int64_t k, int axis = -1,
                                       detail::Location where = detail::lang::Here::current()) {
  using T = detail::lang::ElementOf<X>;
  const detail::lang::Ranking ranking = detail::lang::top_k(value, k, axis, where);
  return TopK<T>{Tile<T>(ranking.values), Tile<std::int32_t>(ranking.indices)};
}

/// The same along the last axis, for a wrapper that passes on its caller's line.
template <detail::lang::TileLike X>
TopK<detail::lang::ElementOf<X>> top_k(const X& value, std::int64_t k, detail::Location where) {
  return top_k(value, k, -1, where);
}

/// [M, K] by [K, N], into PSUM. Floats of up to 32 bits give float, and narrow integers int32.
/// [P, M, K] by [P, K, N] is one product in each partition; either P may be 1.
template <detail::lang::TileLike A, detail::lang::TileLike B>
Tile<detail::lang::SumOf<A>> matmul(const A& a, const B& b,
                                    detail::Location where = detail::lang::Here::current()) {
  using T = detail::lang::SumOf<A>;
  return Tile<T>(detail::lang::matmul(a, b, dtype_of<T>, where));
}

/// The product of bytes `a` [M, K] and `b` [K, N], each with a scale for every block along K:
/// `a_scales` is [M, K / block] and `b_scales` is [K / block, N]. The two block sizes may differ,
/// where one divides the other. A block's products add exactly, and the scaled blocks as floats.
template <detail::lang::TileLike A, detail::lang::TileLike ScalesOfA, detail::lang::TileLike B,
          detail::lang::TileLike ScalesOfB>
Tile<float> scaled_matmul(const A& a, const ScalesOfA& a_scales, const B& b,
                          const ScalesOfB& b_scales,
                          detail::Location where = detail::lang::Here::current()) {
  return Tile<float>(detail::lang::scaled_matmul(a, a_scales, b, b_scales, where));
}

/// Swaps the two axes of a tile. It costs nothing as an operand of `matmul`.
template <detail::lang::TileLike X>
Tile<detail::lang::ElementOf<X>> transpose(const X& value,
                                           detail::Location where = detail::lang::Here::current()) {
  return Tile<detail::lang::ElementOf<X>>(detail::lang::transpose(value, where));
}

}  // namespace tilewright
