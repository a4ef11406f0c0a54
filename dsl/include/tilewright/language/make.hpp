// Making tiles, and changing their shapes.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>

#include <tilewright/language/tile.hpp>

namespace tilewright {

/// A tile of `value`: a number, Scalar or Index, or a tile that broadcasts.
template <class T>
Tile<T> full(const TileShape& shape, const detail::lang::Operand& value, Space space = sbuf,
             detail::Location where = detail::lang::Here::current()) {
  return Tile<T>(detail::lang::fill(shape, value, dtype_of<T>, space, where));
}

/// A tile of zeros.
template <class T>
Tile<T> zeros(const TileShape& shape, Space space = sbuf,
              detail::Location where = detail::lang::Here::current()) {
  return full<T>(shape, 0, space, where);
}

/// Each element is its own position along `axis`, from 0.
template <class T = std::int32_t>
Tile<T> iota(const TileShape& shape, int axis,
             detail::Location where = detail::lang::Here::current()) {
  return Tile<T>(detail::lang::iota(shape, axis, dtype_of<T>, where));
}

/// A slice's absolute positions along `axis`; every other dimension has size 1.
template <class T = std::int32_t>
Tile<T> positions(const Slice& slice, int axis,
                  detail::Location where = detail::lang::Here::current()) {
  return Tile<T>(detail::lang::positions(slice, axis, dtype_of<T>, where));
}

/// A tile of host data in row-major order, which becomes part of the kernel.
template <class T, class Values = std::initializer_list<T>>
Tile<T> constant(const TileShape& shape, const Values& values,
                 detail::Location where = detail::lang::Here::current()) {
  std::string bytes;
  for (const auto& value : values) {
    using Given = std::remove_cvref_t<decltype(value)>;
    if constexpr (detail::is_integer(dtype_of<T>) && Element<Given> && !std::is_same_v<Given, T>) {
      detail::lang::check_holds(dtype_of<T>, value, where);
    }
    const auto element = static_cast<T>(value);
    bytes.append(reinterpret_cast<const char*>(&element), sizeof(T));
  }
  return Tile<T>(detail::lang::constant(shape, std::move(bytes), dtype_of<T>, where));
}

/// 32 random bits for each element of an integer tile: Threefry-2x32 of the seed and that counter.
template <detail::lang::TileLike X>
Tile<std::uint32_t> random_bits(const Index& seed, const X& counter,
                                detail::Location where = detail::lang::Here::current()) {
  return Tile<std::uint32_t>(random(detail::lang::Distribution::bits, seed, counter, where));
}

/// A number in [0, 1) for each counter.
template <detail::lang::TileLike X>
Tile<float> random_uniform(const Index& seed, const X& counter,
                           detail::Location where = detail::lang::Here::current()) {
  return Tile<float>(random(detail::lang::Distribution::uniform, seed, counter, where));
}

/// A number of mean 0 and variance 1 for each counter.
template <detail::lang::TileLike X>
Tile<float> random_normal(const Index& seed, const X& counter,
                          detail::Location where = detail::lang::Here::current()) {
  return Tile<float>(random(detail::lang::Distribution::normal, seed, counter, where));
}

/// Repeats the dimensions of size 1 to fill `shape`, which has the same rank.
template <class X>
auto broadcast_to(const X& value, const TileShape& shape,
                  detail::Location where = detail::lang::Here::current()) {
  return value.broadcast_to(shape, where);
}

/// Adds a dimension of size 1, which becomes dimension `axis`.
template <class X>
auto expand_dims(const X& value, int axis, detail::Location where = detail::lang::Here::current()) {
  return value.expand_dims(axis, where);
}

}  // namespace tilewright
