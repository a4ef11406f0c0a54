// A parallel loop whose iterations each give a tile.
#pragma once

#include <functional>
#include <type_traits>

#include <tilewright/language/control.hpp>
#include <tilewright/language/tile.hpp>

namespace tilewright {
namespace detail::lang {

/// `body` opens the parallel loops in the scope that it is given, and traces one iteration.
TileHandle parallel_reduce(const Operand& initial, DType type,
                           const std::function<Operand(Scope&)>& body,
                           const std::function<Operand(TileHandle, TileHandle)>& combiner,
                           Location where);

}  // namespace detail::lang

/// Runs independent iterations as `parallel_for` does, and combines `initial` and then the tiles
/// that they give, in order. `combiner` must be associative, and need not commute. The grouping is
/// fixed by the range and the tile, so the result does not depend on the number of threads.
template <class Range, detail::lang::TileLike X, class Body, class Combiner>
Tile<detail::lang::ElementOf<X>> parallel_reduce(
    const Range& range, const X& initial, Body&& body, Combiner&& combiner,
    detail::Location where = detail::lang::Here::current()) {
  namespace lang = detail::lang;
  using T = lang::ElementOf<X>;
  const auto iteration = [&](lang::Scope& scope) -> lang::Operand {
    auto point = scope.loop(range, true);
    constexpr bool gives_tile = std::is_invocable_r_v<lang::Operand, Body&, decltype(point)&>;
    static_assert(gives_tile,
                  "the body of a parallel_reduce takes what that of a parallel_for does, and "
                  "returns a tile");
    if constexpr (gives_tile) return body(point);
    return {};
  };
  const auto combine = [&](lang::TileHandle earlier, lang::TileHandle later) -> lang::Operand {
    return combiner(Tile<T>(earlier), Tile<T>(later));
  };
  return Tile<T>(lang::parallel_reduce(initial, dtype_of<T>, iteration, combine, where));
}

}  // namespace tilewright
