// Putting the elements of a tile in order.
#pragma once

#include <cstdint>

#include <tilewright/language/tile.hpp>

namespace tilewright {
namespace detail::lang {

Ranking sort(const Operand& value, int axis, bool descending, Location where);

}  // namespace detail::lang

/// What `sort` gives.
template <class T>
struct Sorted {
  Tile<T> values;              ///< In order.
  Tile<std::int32_t> indices;  ///< Where each value was.
};

/// Sorts along an axis. Equal elements keep their order, NaN is largest, and dead ones come last.
template <detail::lang::TileLike X>
Sorted<detail::lang::ElementOf<X>> sort(const X& value, int axis = -1, bool descending = false,
                                        detail::Location where = detail::lang::Here::current()) {
  using T = detail::lang::ElementOf<X>;
  const detail::lang::Ranking ranking = detail::lang::sort(value, axis, descending, where);
  return Sorted<T>{Tile<T>(ranking.values), Tile<std::int32_t>(ranking.indices)};
}

}  // namespace tilewright
