// Views: they say where elements are, and hold no values.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <tilewright/detail/tile_base.hpp>
#include <tilewright/language/edge.hpp>

namespace tilewright {

/// What subscripting HBM gives: something to load or to store to. T is const for an input.
template <class T>
class TensorRef : public detail::lang::Shaped<TensorRef<T>> {
  using Here = detail::lang::Here;

 public:
  using element_type = std::remove_const_t<T>;  ///< The type of one element.
  using tile_element = element_type;
  using must_be_loaded = void;

  /// For the tracer.
  explicit TensorRef(detail::lang::ViewHandle view) : view_(std::move(view)) {}
  TensorRef(const TensorRef&) = default;
  ~TensorRef() = default;

  /// Stores, as `store` does, but refuses an indirect view.
  TensorRef& operator=(const detail::lang::Source& source) {
    static_assert(!std::is_const_v<T>, "cannot store to a tw::In: make it tw::Out or tw::InOut");
    assign(view_, source.value, source.where);
    return *this;
  }
  TensorRef& operator=(const TensorRef&) {  // NOLINT(bugprone-unhandled-self-assignment)
    return refuse();
  }

  /// The same elements, visited in index order, so that a sum over them is reproducible.
  [[nodiscard]] TensorRef in_order(detail::Location where = Here::current()) const {
    return TensorRef(detail::lang::in_order(view_, where));
  }
  /// Where an address is outside the tensor, a load gives its fill and a store does nothing.
  [[nodiscard]] TensorRef skip_out_of_range(detail::Location where = Here::current()) const {
    return TensorRef(detail::lang::skip_out_of_range(view_, where));
  }

  // What a TensorRef cannot do is declared, so that the compiler says why.
  template <class... Entries>
  TensorRef& operator()(const Entries&... /*entries*/) const {
    return refuse();
  }
  TensorRef& operator+=(const detail::lang::Source& /*value*/) const { return refuse(); }
  /// For the tracer.
  operator detail::lang::Operand() const {
    refuse();
    return {};
  }

 private:
  friend struct detail::lang::Inside;
  [[nodiscard]] const detail::lang::ViewHandle& as_view(detail::Location /*where*/) const {
    return view_;
  }
  TensorRef& refuse() const {  // NOLINT(*-use-nodiscard)
    static_assert(detail::lang::never<T>,
                  "a view of HBM cannot be computed on or subscripted: tw::load it first");
    return const_cast<TensorRef&>(*this);
  }

  detail::lang::ViewHandle view_;
};

/// A part of a KernelTensor or Tile. On chip it is an operand, and `=` writes its elements; in HBM
/// it has to be loaded.
template <class T>
class MemrefTile : public detail::lang::Computes<MemrefTile<T>, T>,
                   public detail::lang::Updates<MemrefTile<T>, T> {
  using Here = detail::lang::Here;

 public:
  /// For the tracer.
  explicit MemrefTile(detail::lang::ViewHandle view) : view_(std::move(view)) {}
  MemrefTile(const MemrefTile&) = default;
  ~MemrefTile() = default;

  /// Reads the right side in full, then writes these elements.
  MemrefTile& operator=(const detail::lang::Source& source) & {
    assign(view_, source.value, source.where);
    return *this;
  }
  MemrefTile& operator=(const detail::lang::Source& source) && { return *this = source; }
  // No call can choose this one, which leaves copying to the forms that know their line.
  MemrefTile& operator=(const MemrefTile&)
    requires detail::lang::never<T>
  = delete;

  /// A part of this part.
  template <class... Rest>
  MemrefTile operator()(detail::lang::Subscripts first, const Rest&... rest) const {
    return MemrefTile(subscript(view_, first.then(rest...)));
  }
  /// One block of a block tensor.
  MemrefTile operator[](const detail::lang::Subscripts& block) const {
    return MemrefTile(subscript(view_, block));
  }
  /// The same elements as a view that composes.
  [[nodiscard]] TensorView<T, tilewright::MemrefTile> view() const {
    return TensorView<T, tilewright::MemrefTile>(view_);
  }
  /// The dense leading corner of this shape.
  [[nodiscard]] MemrefTile subtensor(const TileShape& shape,
                                     detail::Location where = Here::current()) const {
    return MemrefTile(detail::lang::subtensor(view_, shape, where));
  }
  /// Repeats the dimensions of size 1 to fill `shape`, which has the same rank.
  [[nodiscard]] MemrefTile broadcast_to(const TileShape& shape,
                                        detail::Location where = Here::current()) const {
    return MemrefTile(detail::lang::broadcast_to(view_, shape, where));
  }
  /// Adds a dimension of size 1, which becomes dimension `axis`.
  [[nodiscard]] MemrefTile expand_dims(int axis, detail::Location where = Here::current()) const {
    return MemrefTile(detail::lang::expand_dims(view_, axis, where));
  }
  /// The same elements, visited in index order, so that a sum over them is reproducible.
  [[nodiscard]] MemrefTile in_order(detail::Location where = Here::current()) const {
    return MemrefTile(detail::lang::in_order(view_, where));
  }
  /// Where an address is outside the tensor, a gather gives zero and a scatter does nothing.
  [[nodiscard]] MemrefTile skip_out_of_range(detail::Location where = Here::current()) const {
    return MemrefTile(detail::lang::skip_out_of_range(view_, where));
  }

  /// For the tracer.
  operator detail::lang::Operand() const { return detail::lang::read(view_); }

 private:
  friend struct detail::lang::Inside;
  template <class>
  friend class KernelTensor;
  friend class detail::lang::Updates<MemrefTile, T>;
  void write(const detail::lang::Operand& value, detail::Location where) {
    assign(view_, value, where);
  }
  [[nodiscard]] const detail::lang::ViewHandle& as_view(detail::Location /*where*/) const {
    return view_;
  }

  detail::lang::ViewVariable view_;
};

/// A window on a tensor. Its members compose, and subscripting it gives a Ref.
template <class T, template <class> class Ref>
class TensorView : public detail::lang::Shaped<TensorView<T, Ref>> {
  using Here = detail::lang::Here;

 public:
  using element_type = std::remove_const_t<T>;  ///< The type of one element.

  /// For the tracer.
  explicit TensorView(detail::lang::ViewHandle view) : view_(std::move(view)) {}
  /// A view of HBM that can be written serves where one is only read.
  template <class U>
    requires(!std::is_const_v<U> && std::is_same_v<Ref<T>, TensorRef<const U>>)
  TensorView(const TensorView<U>& other) : view_(detail::lang::Inside::view(other, {})) {}

  /// The elements to load or store. Missing trailing entries are `all`.
  template <class... Rest>
  Ref<T> operator()(detail::lang::Subscripts first, const Rest&... rest) const {
    return Ref<T>(subscript(view_, first.then(rest...)));
  }
  /// Every element.
  Ref<T> operator()(detail::Location where = Here::current()) const {
    return Ref<T>(subscript(view_, detail::lang::Subscripts(where)));
  }
  /// The whole of this tensor as a view.
  [[nodiscard]] TensorView view() const { return *this; }
  /// Takes the entries of a subscript, but gives a view, in which `all` stays a run-time size.
  template <class... Rest>
  [[nodiscard]] TensorView slice(detail::lang::Subscripts first, const Rest&... rest) const {
    return TensorView(detail::lang::slice(view_, first.then(rest...)));
  }
  /// Dimension d of the result is dimension `order[d]` of this view.
  [[nodiscard]] TensorView permute(const detail::lang::Axes& order,
                                   detail::Location where = Here::current()) const {
    return TensorView(detail::lang::permute(view_, order.list, where));
  }
  /// Adds a dimension of size 1, which becomes dimension `axis`.
  [[nodiscard]] TensorView expand_dims(int axis, detail::Location where = Here::current()) const {
    return TensorView(detail::lang::expand_dims(view_, axis, where));
  }
  /// Repeats the dimensions of size 1 to fill `shape`, which has the same rank.
  [[nodiscard]] TensorView broadcast_to(const TileShape& shape,
                                        detail::Location where = Here::current()) const {
    return TensorView(detail::lang::broadcast_to(view_, shape, where));
  }
  /// The same elements in row-major order. Sizes may be extents, and one may be -1. On chip, only
  /// Target::cpu() allows it.
  [[nodiscard]] TensorView reshape(const TileShape& shape,
                                   detail::Location where = Here::current()) const {
    return TensorView(detail::lang::reshape(view_, shape, where));
  }
  /// Windows of `size` that start `step` apart: `dim` counts them, and a new last dimension runs
  /// along each.
  [[nodiscard]] TensorView windows(int dim, std::int64_t size, std::int64_t step = 1,
                                   detail::Location where = Here::current()) const {
    return TensorView(detail::lang::windows(view_, dim, size, step, where));
  }
  /// A view, for reading only, with more positions before and after those of `dim`, as numpy.pad.
  [[nodiscard]] TensorView padded(int dim, std::int64_t before, std::int64_t after,
                                  const Edge& edge,
                                  detail::Location where = Here::current()) const {
    return TensorView(detail::lang::padded(view_, dim, before, after, edge, where));
  }
  /// The same elements, visited in index order, so that a sum over them is reproducible.
  [[nodiscard]] TensorView in_order(detail::Location where = Here::current()) const {
    return TensorView(detail::lang::in_order(view_, where));
  }
  /// Gives the tensor a name in dumps and messages.
  TensorView named(std::string_view name,  // NOLINT(*-use-nodiscard)
                   detail::Location where = Here::current()) const {
    name_tensor(view_, name, where);
    return *this;
  }

 private:
  friend struct detail::lang::Inside;
  [[nodiscard]] const detail::lang::ViewHandle& as_view(detail::Location /*where*/) const {
    return view_;
  }

  detail::lang::ViewVariable view_;
};

}  // namespace tilewright
