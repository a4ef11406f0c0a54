// Joining tiles, and moving their elements about. Axis 0 takes part only on Target::cpu().
#pragma once

#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <vector>

#include <tilewright/language/tile.hpp>
#include <tilewright/language/view.hpp>

namespace tilewright {
namespace detail::lang {

TileHandle concat(const std::vector<Operand>& parts, int axis, DType type, Location where);
Operand reshape_tile(const Operand& value, const TileShape& shape, Location where);
Operand flip(const Operand& value, int axis, Location where);

/// A tile, expression or on-chip view of T; of any type if T is void.
template <class T>
struct Part {
  template <TileLike X>
    requires(std::is_void_v<T> ||
             dtype_of<ElementOf<X>> == dtype_of<std::conditional_t<std::is_void_v<T>, float, T>>)
  Part(const X& part) : value(part) {}

  Operand value;
};

template <class T, class Listed>
Tile<T> joined(std::initializer_list<Part<Listed>> parts, int axis, Location where) {
  std::vector<Operand> values;
  for (const Part<Listed>& part : parts) values.push_back(part.value);
  return Tile<T>(lang::concat(values, axis, dtype_of<T>, where));
}

}  // namespace detail::lang

// No type can be deduced from a list that mixes tiles and expressions, so each has an overload.
#define TILEWRIGHT_CONCAT(T)                                                          \
  inline Tile<T> concat(std::initializer_list<detail::lang::Part<T>> parts, int axis, \
                        detail::Location where = detail::lang::Here::current()) {     \
    return detail::lang::joined<T>(parts, axis, where);                               \
  }

/// The parts' live elements, end to end along `axis`. Their other capacities must be equal.
TILEWRIGHT_CONCAT(float)
TILEWRIGHT_CONCAT(double)
TILEWRIGHT_CONCAT(bf16)
TILEWRIGHT_CONCAT(f16)
TILEWRIGHT_CONCAT(f8e4m3)
TILEWRIGHT_CONCAT(f8e5m2)
TILEWRIGHT_CONCAT(std::int8_t)
TILEWRIGHT_CONCAT(std::int16_t)
TILEWRIGHT_CONCAT(std::int32_t)
TILEWRIGHT_CONCAT(std::int64_t)
TILEWRIGHT_CONCAT(std::uint8_t)
TILEWRIGHT_CONCAT(std::uint16_t)
TILEWRIGHT_CONCAT(std::uint32_t)
TILEWRIGHT_CONCAT(std::uint64_t)
TILEWRIGHT_CONCAT(bool)

#undef TILEWRIGHT_CONCAT

/// The same for parts of several types, which must all compute as float.
template <class = void>
Tile<float> concat(std::initializer_list<detail::lang::Part<void>> parts, int axis,
                   detail::Location where = detail::lang::Here::current()) {
  return detail::lang::joined<float>(parts, axis, where);
}

/// The same for any number of parts.
template <detail::lang::TileLike X>
Tile<detail::lang::ElementOf<X>> concat(const std::vector<X>& parts, int axis,
                                        detail::Location where = detail::lang::Here::current()) {
  using T = detail::lang::ElementOf<X>;
  return Tile<T>(detail::lang::concat({parts.begin(), parts.end()}, axis, dtype_of<T>, where));
}

/// The same elements in row-major order, counted at full capacity; each stays live or dead. One
/// size may be -1.
template <detail::lang::TileLike X>
Expression<detail::lang::ElementOf<X>> reshape(
    const X& value, const TileShape& shape,
    detail::Location where = detail::lang::Here::current()) {
  return Expression<detail::lang::ElementOf<X>>(detail::lang::reshape_tile(value, shape, where));
}

/// Axis d of the result is axis `order[d]` of `value`.
template <detail::lang::TileLike X>
Expression<detail::lang::ElementOf<X>> permute(
    const X& value, const detail::lang::Axes& order,
    detail::Location where = detail::lang::Here::current()) {
  const detail::lang::ViewHandle whole = view_of(detail::lang::Operand(value), where);
  return Expression<detail::lang::ElementOf<X>>(
      detail::lang::read(detail::lang::permute(whole, order.list, where)));
}

/// The live length of `axis` in reverse order.
template <detail::lang::TileLike X>
Expression<detail::lang::ElementOf<X>> flip(
    const X& value, int axis, detail::Location where = detail::lang::Here::current()) {
  return Expression<detail::lang::ElementOf<X>>(detail::lang::flip(value, axis, where));
}

}  // namespace tilewright
