// Members that tiles, expressions and views have in common.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include <tilewright/detail/tracer.hpp>

namespace tilewright {

template <class T>
class Tile;
template <class T>
class Expression;
template <class T>
class MemrefTile;
template <class T>
class TensorRef;
template <class T, template <class> class Ref = TensorRef>
class TensorView;

namespace detail::lang {

/// Gives the tracer what is behind a tensor, view or tile.
struct Inside {
  template <class X>
  static decltype(auto) view(const X& x, Location where) {
    return x.as_view(where);
  }
};

/// Questions about shape. A negative `dim` counts from the last dimension.
template <class Self>
class Shaped {
 public:
  /// The number of dimensions.
  [[nodiscard]] int rank(Location where = Here::current()) const {
    return rank_of(whole(where), where);
  }
  /// A size as a constant: a tile's capacity, or an argument's size, on which this specialises.
  [[nodiscard]] std::int64_t shape(int dim, Location where = Here::current()) const {
    return size_at(whole(where), dim, where);
  }
  /// Every size, ragged ones included, for making a tile of the same shape.
  [[nodiscard]] TileShape shape(Location where = Here::current()) const {
    return shape_of(whole(where), where);
  }
  /// A size as a run-time value; for a tile, its live length.
  [[nodiscard]] Index extent(int dim, Location where = Here::current()) const {
    return extent_at(whole(where), dim, where);
  }
  /// The size of the partition dimension.
  [[nodiscard]] std::int64_t npartitions(Location where = Here::current()) const {
    return partitions_of(whole(where), where);
  }
  /// Bytes in each partition.
  [[nodiscard]] std::int64_t partition_size(Location where = Here::current()) const {
    return shape_2d(where)[1] * static_cast<std::int64_t>(sizeof(typename Self::element_type));
  }
  /// Partitions by all free elements.
  [[nodiscard]] std::array<std::int64_t, 2> shape_2d(Location where = Here::current()) const {
    return {npartitions(where), free_elements_of(whole(where), where)};
  }

 private:
  friend Self;
  template <class, class>
  friend class Computes;
  Shaped() = default;

  [[nodiscard]] ViewHandle whole(Location where) const {
    return Inside::view(static_cast<const Self&>(*this), where);
  }
};

/// What every operand with elements of type T can do.
template <class Self, class T>
class Computes : public Shaped<Self>, public Traced<Self> {
 public:
  using element_type = T;  ///< The type of one element.
  using tile_element = T;

  /// The same values, dead where `mask` is false. No later operation sees a dead element.
  [[nodiscard]] Expression<T> masked(const Operand& mask, Location where = Here::current()) const {
    return Expression<T>(lang::masked(self(), mask, where));
  }
  /// The same values, which a reduction then visits in index order.
  [[nodiscard]] Expression<T> in_order(Location where = Here::current()) const {
    return Expression<T>(lang::in_order(Operand(self()), where));
  }
  /// Repeats the dimensions of size 1 to fill `shape`, which has the same rank.
  [[nodiscard]] Expression<T> broadcast_to(const TileShape& shape,
                                           Location where = Here::current()) const {
    return Expression<T>(read(lang::broadcast_to(this->whole(where), shape, where)));
  }
  /// Adds a free dimension of size 1, which becomes dimension `axis`.
  [[nodiscard]] Expression<T> expand_dims(int axis, Location where = Here::current()) const {
    return Expression<T>(read(lang::expand_dims(this->whole(where), axis, where)));
  }

 private:
  friend Self;
  Computes() = default;

  [[nodiscard]] const Self& self() const { return static_cast<const Self&>(*this); }
};

/// Compound assignment: `a op= b` means `a = a op b`.
template <class Self, class T>
class Updates {
 public:
  Self& operator+=(const Source& b) { return update(Fn::add, b); }
  Self& operator-=(const Source& b) { return update(Fn::sub, b); }
  Self& operator*=(const Source& b) { return update(Fn::mul, b); }
  Self& operator/=(const Source& b) { return update(Fn::div, b); }
  Self& operator%=(const Source& b) { return update(Fn::rem, b); }
  Self& operator&=(const Source& b) { return update(Fn::bit_and, b); }
  Self& operator|=(const Source& b) { return update(Fn::bit_or, b); }
  Self& operator^=(const Source& b) { return update(Fn::bit_xor, b); }
  Self& operator<<=(const Source& b) { return update(Fn::shift_left, b); }
  Self& operator>>=(const Source& b) { return update(Fn::shift_right, b); }

 private:
  friend Self;
  Updates() = default;

  Self& update(Fn fn, const Source& b) {
    auto& self = static_cast<Self&>(*this);
    constexpr DType type = dtype_of<Computed<T>>;
    self.write(lang::apply(fn, type, type, {self, b.value}), b.where);
    return self;
  }
};

}  // namespace detail::lang
}  // namespace tilewright
