// Moving elements between tensors and tiles.
#pragma once

#include <optional>
#include <string_view>
#include <type_traits>

#include <tilewright/language/tile.hpp>
#include <tilewright/language/view.hpp>

namespace tilewright {
namespace detail::lang {

template <class T>
const ViewHandle& source(const TensorRef<T>& ref) {
  return Inside::view(ref, {});
}
template <class T>
const ViewHandle& source(const MemrefTile<T>& ref) {
  return Inside::view(ref, {});
}
/// A TensorRef or a MemrefTile.
template <class X>
concept Reference = requires(const X& ref) { lang::source(ref); };

template <class X>
ViewHandle accessed(const X& ref) {
  static_assert(Reference<X>, "loads and stores take a subscripted tensor, such as x(rows, all)");
  if constexpr (Reference<X>) return source(ref);
  return {};
}

template <class X>
ViewHandle destination(const X& ref) {
  static_assert(!std::is_same_v<X, TensorRef<const typename X::element_type>>,
                "cannot store to a tw::In: make it tw::Out or tw::InOut");
  return accessed(ref);
}

}  // namespace detail::lang

/// Reads a view into a tile in SBUF.
template <class Ref>
Tile<typename Ref::element_type> load(const Ref& ref,
                                      detail::Location where = detail::lang::Here::current()) {
  return Tile<typename Ref::element_type>(
      detail::lang::load(detail::lang::accessed(ref), {}, {}, where));
}

/// Gives `fill` where `mask` is false. Those elements are not read, and may lie outside the tensor.
template <class Ref>
Tile<typename Ref::element_type> load(const Ref& ref, const detail::lang::Operand& mask,
                                      const detail::lang::Operand& fill = {},
                                      detail::Location where = detail::lang::Here::current()) {
  return Tile<typename Ref::element_type>(
      detail::lang::load(detail::lang::accessed(ref), mask, fill, where));
}

/// Writes the live elements of `value`, which broadcasts, where `mask` holds. Of two writes to one
/// element the last wins.
template <class Ref>
void store(const Ref& ref, const detail::lang::Operand& value,
           const detail::lang::Operand& mask = {},
           detail::Location where = detail::lang::Here::current()) {
  detail::lang::store(detail::lang::destination(ref), value, mask, std::nullopt, where);
}

/// Adds `value` to the view, atomically among one launch's iterations. Duplicates all count.
template <class Ref>
void atomic_add(const Ref& ref, const detail::lang::Operand& value,
                const detail::lang::Operand& mask = {},
                detail::Location where = detail::lang::Here::current()) {
  detail::lang::store(detail::lang::destination(ref), value, mask, detail::Fn::add, where);
}

/// An `atomic_add` that gives what each element held just before. Duplicates take their turns in
/// index order. The result is dead where nothing was to be added.
template <class Ref>
Tile<typename Ref::element_type> fetch_add(const Ref& ref, const detail::lang::Operand& value,
                                           const detail::lang::Operand& mask = {},
                                           detail::Location where = detail::lang::Here::current()) {
  return Tile<typename Ref::element_type>(
      detail::lang::fetch_add(detail::lang::destination(ref), value, mask, where));
}

/// Raises the view's elements to `value`, atomically among one launch's iterations.
template <class Ref>
void atomic_max(const Ref& ref, const detail::lang::Operand& value,
                const detail::lang::Operand& mask = {},
                detail::Location where = detail::lang::Here::current()) {
  detail::lang::store(detail::lang::destination(ref), value, mask, detail::Fn::max, where);
}

/// Lowers the view's elements to `value`, atomically among one launch's iterations.
template <class Ref>
void atomic_min(const Ref& ref, const detail::lang::Operand& value,
                const detail::lang::Operand& mask = {},
                detail::Location where = detail::lang::Here::current()) {
  detail::lang::store(detail::lang::destination(ref), value, mask, detail::Fn::min, where);
}

/// Reads an indirect view on chip, such as `tile(all, addresses)`.
template <class Ref>
Tile<typename Ref::element_type> gather(const Ref& view,
                                        detail::Location where = detail::lang::Here::current()) {
  return load(view, where);
}

/// Writes an indirect view on chip. Of two writes to one element the last wins.
template <class Ref>
void scatter(const Ref& view, const detail::lang::Operand& value,
             detail::Location where = detail::lang::Here::current()) {
  store(view, value, {}, where);
}

/// A new tile in `space` with the same values.
template <detail::lang::TileLike X>
Tile<typename X::element_type> copy(const X& value, Space space = sbuf,
                                    detail::Location where = detail::lang::Here::current()) {
  using T = typename X::element_type;
  if constexpr (detail::lang::Reference<X>) {
    return Tile<T>(copy_view(detail::lang::source(value), space, where));
  } else {
    return Tile<T>(detail::lang::make_tile(value, dtype_of<T>, space, where));
  }
}

/// Writes `label` and the live elements to standard output when the kernel runs.
template <detail::lang::Computable X>
void print(std::string_view label, const X& value,
           detail::Location where = detail::lang::Here::current()) {
  detail::lang::print(label, value, where);
}

/// Writes the live elements to standard output when the kernel runs.
template <detail::lang::Computable X>
void print(const X& value, std::string_view label = "",
           detail::Location where = detail::lang::Here::current()) {
  detail::lang::print(label, value, where);
}

}  // namespace tilewright
