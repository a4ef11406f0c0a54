// Reductions and scans with a combiner of the user's own.
#pragma once

#include <cstddef>
#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <tilewright/language/tile.hpp>

namespace tilewright {
namespace detail::lang {

using TileHandles = std::vector<TileHandle>;

/// A `reduce` or a `scan`, with one entry in each list for each of its tiles.
struct Combining {
  std::vector<Operand> values;
  std::vector<Operand> initials;
  std::vector<DType> types;
  std::function<std::vector<Operand>(const TileHandles&, const TileHandles&)> combiner;
  int axis = 0;
  bool is_scan = false;
};
TileHandles combine(const Combining& job, Location where);

template <class... Xs>
std::vector<Operand> operands_in(const std::tuple<Xs...>& values) {
  return std::apply([](const auto&... one) { return std::vector<Operand>{Operand(one)...}; },
                    values);
}

template <class... Ts>
std::tuple<Tile<Ts>...> tiles_from(const TileHandles& handles) {
  return [&]<std::size_t... Numbers>(std::index_sequence<Numbers...>) {
    return std::tuple<Tile<Ts>...>(Tile<Ts>(handles[Numbers])...);
  }(std::index_sequence_for<Ts...>());
}

template <class... Xs, class... Initials, class Combiner>
std::tuple<Tile<Common<Xs>>...> combined(const std::tuple<Xs...>& values, int axis,
                                         const std::tuple<Initials...>& initials,
                                         Combiner& combiner, bool is_scan, Location where) {
  static_assert(sizeof...(Xs) > 0 && sizeof...(Xs) == sizeof...(Initials),
                "give one initial value for each tile");
  const auto erased = [&](const TileHandles& a, const TileHandles& b) {
    const auto results = combiner(tiles_from<Common<Xs>...>(a), tiles_from<Common<Xs>...>(b));
    static_assert(std::tuple_size_v<std::remove_const_t<decltype(results)>> == sizeof...(Xs),
                  "the combiner must give a tuple of as many tiles as it is given on each side");
    return operands_in(results);
  };
  return tiles_from<Common<Xs>...>(combine({operands_in(values),
                                            operands_in(initials),
                                            {dtype_of<Common<Xs>>...},
                                            erased,
                                            axis,
                                            is_scan},
                                           where));
}

template <class X, class Combiner>
Tile<Common<X>> combined(const X& value, int axis, const Operand& initial, Combiner& combiner,
                         bool is_scan, Location where) {
  using Result = Tile<Common<X>>;
  const auto erased = [&](const TileHandles& a, const TileHandles& b) {
    return std::vector<Operand>{Operand(combiner(Result(a[0]), Result(b[0])))};
  };
  return Result(
      combine({{value}, {initial}, {dtype_of<Common<X>>}, erased, axis, is_scan}, where)[0]);
}

}  // namespace detail::lang

/// `initial` and then the live elements along `axis`, combined in that order. The axis stays, with
/// size 1. The combiner must be associative; it is traced on tiles, and may be more than once.
template <detail::lang::TileLike X, class Combiner>
Tile<detail::lang::Common<X>> reduce(const X& value, int axis, const detail::lang::Operand& initial,
                                     Combiner&& combiner,
                                     detail::Location where = detail::lang::Here::current()) {
  return detail::lang::combined(value, axis, initial, combiner, false, where);
}

/// The same for several tiles that broadcast together. The combiner takes and gives tuples.
template <detail::lang::TileLike... Xs, class... Initials, class Combiner>
std::tuple<Tile<detail::lang::Common<Xs>>...> reduce(
    const std::tuple<Xs...>& values, int axis, const std::tuple<Initials...>& initials,
    Combiner&& combiner, detail::Location where = detail::lang::Here::current()) {
  return detail::lang::combined(values, axis, initials, combiner, false, where);
}

/// For each element, the `reduce` of those up to and including it.
template <detail::lang::TileLike X, class Combiner>
Tile<detail::lang::Common<X>> scan(const X& value, int axis, const detail::lang::Operand& initial,
                                   Combiner&& combiner,
                                   detail::Location where = detail::lang::Here::current()) {
  return detail::lang::combined(value, axis, initial, combiner, true, where);
}

/// The same for several tiles that broadcast together. The combiner takes and gives tuples.
template <detail::lang::TileLike... Xs, class... Initials, class Combiner>
std::tuple<Tile<detail::lang::Common<Xs>>...> scan(
    const std::tuple<Xs...>& values, int axis, const std::tuple<Initials...>& initials,
    Combiner&& combiner, detail::Location where = detail::lang::Here::current()) {
  return detail::lang::combined(values, axis, initials, combiner, true, where);
}

}  // namespace tilewright
