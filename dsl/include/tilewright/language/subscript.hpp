// What goes between a tensor's parentheses.
#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include <tilewright/detail/operand.hpp>
#include <tilewright/language/index.hpp>

namespace tilewright {
namespace detail::lang {

struct All {};
struct NewAxis {};
struct Entries;

/// A view of HBM, which cannot be an operand.
template <class X>
concept Unloaded = requires { typename X::must_be_loaded; };

}  // namespace detail::lang

inline constexpr detail::lang::All all;           ///< The whole of a dimension.
inline constexpr detail::lang::NewAxis new_axis;  ///< An extra dimension of size 1.

/// One point of a loop over `batches`. At the start of a subscript it stands for every dimension
/// that the other entries leave over; a tensor with fewer of those gets the last indices.
class Batch {
 public:
  /// The point with these indices, outermost first.
  explicit Batch(std::vector<Index> indices) : indices_(std::move(indices)) {}

  /// One index for each batch dimension.
  [[nodiscard]] const std::vector<Index>& indices() const { return indices_; }
  /// The same point for an input that broadcasts: where its size is 1, the index is 0.
  [[nodiscard]] Batch broadcast() const {
    Batch copy = *this;
    copy.broadcasts_ = true;
    return copy;
  }

 private:
  friend class Subscript;

  std::vector<Index> indices_;
  bool broadcasts_ = false;
};

/// One entry of a subscript. A std::vector of them makes a subscript of any length.
class Subscript {
 public:
  /// One position; drops the dimension.
  template <std::integral T>
  Subscript(T position) : Subscript(Index(position)) {}
  Subscript(const Index& position) : kind_(Kind::position), start_(position.traced()) {}
  /// A run of positions.
  Subscript(const Slice& slice);
  /// `all` or `new_axis`.
  Subscript(detail::lang::All /*all*/) {}
  Subscript(detail::lang::NewAxis /*new_axis*/) : kind_(Kind::new_axis) {}
  /// The leading dimensions.
  Subscript(const Batch& batch);
  /// An address tile, which makes the dimension indirect.
  template <detail::lang::TileLike X>
  Subscript(const X& addresses) : kind_(Kind::unloaded) {
    if constexpr (!detail::lang::Unloaded<X>) {
      kind_ = Kind::address;
      address_ = addresses;
    }
  }

 private:
  friend struct detail::lang::Entries;
  enum class Kind : std::uint8_t { all, new_axis, position, slice, batch, address, unloaded };

  Kind kind_ = Kind::all;
  bool broadcasts_ = false;
  detail::lang::IndexValue start_;
  detail::lang::IndexValue length_;
  std::int64_t capacity_ = 1;
  std::int64_t step_ = 1;
  std::vector<detail::lang::IndexValue> batch_;
  detail::lang::Operand address_;
};

namespace detail::lang {

/// A whole subscript. Made from its first entry, it learns the caller's line.
class Subscripts {
 public:
  explicit Subscripts(Location line) : where_(line) {}
  template <class X>
  Subscripts(const X& first, Location line = Here::current()) : where_(line) {
    add(first);
  }

  template <class... Rest>
  const Subscripts& then(const Rest&... rest) {
    (add(rest), ...);
    return *this;
  }
  [[nodiscard]] const std::vector<Subscript>& entries() const { return entries_; }
  [[nodiscard]] Location where() const { return where_; }

 private:
  void add(const Subscript& entry);
  void add(const std::vector<Subscript>& entries);
  void add(const std::vector<Index>& positions);

  std::vector<Subscript> entries_;
  Location where_;
};

}  // namespace detail::lang
}  // namespace tilewright
