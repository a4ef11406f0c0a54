// Values on chip: tiles, and the expressions that operators build from them.
#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include <tilewright/detail/tile_base.hpp>

namespace tilewright {

/// What operators give. It holds its operands by value, so `auto` is safe, and joins the graph as
/// one fused computation when it is assigned, reduced or stored.
template <class T>
class Expression : public detail::lang::Computes<Expression<T>, T> {
 public:
  /// For the tracer.
  explicit Expression(detail::lang::Operand tree) : tree_(std::move(tree)) {}
  Expression(const Expression&) = default;
  ~Expression() = default;
  /// Loops carry only Tiles.
  Expression& operator=(const Expression&) {  // NOLINT(bugprone-unhandled-self-assignment)
    static_assert(detail::lang::never<T>,
                  "an expression cannot be assigned to: declare it as tw::Tile, not auto");
    return *this;
  }

  /// A part of the result, for reading.
  template <class... Rest>
  MemrefTile<T> operator()(detail::lang::Subscripts first, const Rest&... rest) const {
    return MemrefTile<T>(subscript(as_view(first.where()), first.then(rest...)));
  }

  /// For the tracer.
  operator detail::lang::Operand() const { return tree_; }

 private:
  friend struct detail::lang::Inside;
  [[nodiscard]] detail::lang::ViewHandle as_view(detail::Location where) const {
    return view_of(tree_, where);
  }

  detail::lang::Operand tree_;
};

/// A value on chip, of rank 2 or more; dimension 0 is the partition dimension. A copy is a
/// snapshot, and a tile that a loop or `when` assigns is carried by it.
template <class T>
class Tile : public detail::lang::Computes<Tile<T>, T>, public detail::lang::Updates<Tile<T>, T> {
  using Here = detail::lang::Here;

 public:
  /// A tile that must be assigned before it is used.
  Tile() = default;
  /// For the tracer.
  explicit Tile(detail::lang::TileHandle handle) : handle_(handle) {}
  /// Computes `value`, rounding it if T is a narrow float. A Scalar or Index gives a 1x1 tile.
  template <class X>
    requires detail::lang::TileLike<X> || detail::lang::ScalarLike<X>
  Tile(const X& value, detail::Location where = Here::current())
      : handle_(detail::lang::make_tile(value, dtype_of<T>, std::nullopt, where)) {}
  // There is no move: std::swap in a loop needs a snapshot, and the source to stay carried.
  Tile(const Tile& other, detail::Location where = Here::current())
      : handle_(copy_tile(other.handle_, where)) {}
  ~Tile() = default;

  /// Reads the right side in full, then writes. From inside a loop or `when`, the tile keeps its
  /// shape, and positions that are dead on the right keep their values.
  Tile& operator=(Tile source) & {  // By value, as making the argument records the caller's line.
    assign_tile(handle_, source.handle_);
    return *this;
  }
  /// Sets every element.
  Tile& operator=(const detail::lang::NumberSource& number) & {
    write(number.value, number.where);
    return *this;
  }

  /// A part of this tile, to read or to assign to.
  template <class... Rest>
  MemrefTile<T> operator()(detail::lang::Subscripts first, const Rest&... rest) {
    return MemrefTile<T>(subscript(view_of(handle_, true, first.where()), first.then(rest...)));
  }
  /// A part of this tile, to read.
  template <class... Rest>
  MemrefTile<T> operator()(detail::lang::Subscripts first, const Rest&... rest) const {
    return MemrefTile<T>(subscript(as_view(first.where()), first.then(rest...)));
  }
  /// The whole tile as a view that composes.
  [[nodiscard]] TensorView<T, MemrefTile> view(detail::Location where = Here::current()) {
    return TensorView<T, MemrefTile>(view_of(handle_, true, where));
  }
  [[nodiscard]] TensorView<T, MemrefTile> view(detail::Location where = Here::current()) const {
    return TensorView<T, MemrefTile>(as_view(where));
  }
  /// Gives the value a name in dumps and messages.
  const Tile& named(std::string_view name,  // NOLINT(*-use-nodiscard)
                    detail::Location where = Here::current()) const {
    name_tile(handle_, name, where);
    return *this;
  }

  /// For the tracer.
  operator detail::lang::Operand() const { return read_tile(handle_); }

 private:
  friend struct detail::lang::Inside;
  friend class detail::lang::Updates<Tile, T>;
  [[nodiscard]] detail::lang::ViewHandle as_view(detail::Location where) const {
    return view_of(handle_, false, where);
  }
  void write(const detail::lang::Operand& value, detail::Location where) {
    assign_tile(handle_, value, dtype_of<T>, where);
  }

  detail::lang::TileHandle handle_;
};

template <detail::lang::Computable X>
Tile(const X&) -> Tile<detail::lang::ElementOf<X>>;

/// A floating parameter, or arithmetic on such. A new value never recompiles the kernel.
template <class T>
class Scalar : public detail::lang::Traced<Scalar<T>> {
 public:
  using element_type = T;  ///< The type that a call passes.
  using scalar_element = T;
  /// For `tw::kernel`.
  static constexpr detail::ParameterType parameter_type{detail::ParameterKind::scalar, dtype_of<T>};

  /// For the tracer.
  explicit Scalar(detail::ParameterNumber number) : tree_(detail::lang::float_parameter(number)) {}
  /// For the tracer.
  explicit Scalar(detail::lang::Operand tree) : tree_(std::move(tree)) {}
  Scalar(const Scalar&) = default;
  ~Scalar() = default;
  Scalar& operator=(const Scalar&) = delete;  ///< Loops carry only Tiles.

  /// For the tracer.
  operator detail::lang::Operand() const { return tree_; }

 private:
  detail::lang::Operand tree_;
};

/// An integer or bool parameter, which is an Index. A new value never recompiles the kernel.
template <std::integral T>
class Scalar<T> : public Index {
 public:
  using element_type = T;  ///< The type that a call passes.
  /// For `tw::kernel`.
  static constexpr detail::ParameterType parameter_type{detail::ParameterKind::scalar, dtype_of<T>};

  /// For the tracer.
  explicit Scalar(detail::ParameterNumber number)
      : Index(detail::lang::integer_parameter(number)) {}
};

}  // namespace tilewright
