// Anything that can be computed on, with its C++ type erased, and the rules for result types.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <source_location>
#include <type_traits>

#include <tilewright/detail/fn.hpp>
#include <tilewright/element.hpp>
#include <tilewright/error.hpp>

namespace tilewright::detail::lang {

using Here = std::source_location;

/// False, but only once a template is instantiated.
template <class>
inline constexpr bool never = false;

template <class Self, class T>
class Computes;

/// A base of every traced value: turns `if (value)` into an error that says what to write.
template <class Self>
class Traced {
 public:
  template <std::same_as<bool> Bool>
  operator Bool() const {
    static_assert(never<Self>,
                  "a traced value is not a bool: branch with tw::when, or select with tw::where");
    return false;
  }

 private:
  friend Self;
  template <class, class>
  friend class Computes;
  Traced() = default;
};

/// A Tile, an Expression or a view. Its type decides the result's.
template <class X>
concept TileLike = requires { typename X::tile_element; };
/// An Index or a Scalar. Like a number, it takes the type of the tile that it meets.
template <class X>
concept ScalarLike = requires { typename X::scalar_element; };
template <class X>
concept Computable = TileLike<X> || ScalarLike<X> || Element<X>;

/// It makes no X, because Clang 16 asks this of any operand of `+` or `<<`, even a stream.
template <class X>
constexpr auto find_element() {
  if constexpr (TileLike<X>) {
    return std::type_identity<typename X::tile_element>{};
  } else if constexpr (ScalarLike<X>) {
    return std::type_identity<typename X::scalar_element>{};
  } else {
    return std::type_identity<std::remove_cv_t<X>>{};
  }
}
template <class X>
using ElementOf = typename decltype(find_element<X>())::type;

/// The type in which elements of T are computed.
template <class T>
using Computed = std::conditional_t<is_narrow<T>, float, T>;
/// The type in which they are summed.
template <class T>
using Summed =
    std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4, std::int32_t, Computed<T>>;

template <class X>
concept Floating = Computable<X> && !std::is_integral_v<ElementOf<X>>;
/// Operands that make an elementwise operation; numbers and Indexes alone make an Index.
template <class A, class B = A>
concept Elementwise = Computable<A> && Computable<B> && !(Element<A> && Element<B>) &&
                      (TileLike<A> || TileLike<B> || Floating<A> || Floating<B>);

/// How strongly an operand claims the result's type.
template <class X>
inline constexpr int claim = TileLike<X> ? 5 : (Floating<X> ? 2 : 0) + (ScalarLike<X> ? 1 : 0);
template <ScalarLike X>
  requires std::same_as<typename X::scalar_element, double>
inline constexpr int claim<X> = 4;
/// The type in which A and B meet. Tracing refuses tiles that do not have it.
template <class A, class B = A>
using Common = Computed<ElementOf<std::conditional_t<(claim<A> >= claim<B>), A, B>>>;

struct Lazy;

/// A tree of operations that is not in the graph yet. Its leaves are snapshots.
class Operand {
 public:
  Operand() = default;  ///< Absent.
  explicit Operand(std::shared_ptr<const Lazy> tree);
  template <Element T>
  Operand(T number) : Operand(widen(number), dtype_of<T>) {}

  [[nodiscard]] const std::shared_ptr<const Lazy>& tree() const { return tree_; }

 private:
  template <class T>
  static auto widen(T number) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>(
          number);
    } else {
      return static_cast<double>(number);
    }
  }
  Operand(std::int64_t number, DType type);
  Operand(std::uint64_t number, DType type);
  Operand(double number, DType type);

  std::shared_ptr<const Lazy> tree_;
};

/// An argument that brings its caller's line to an operator, which can have no default argument.
struct Source {
  template <Computable X>
  Source(const X& operand, Location line = Here::current()) : value(operand), where(line) {}

  Operand value;
  Location where;
};

/// The same, for where only a number will do.
struct NumberSource {
  template <Element T>
  NumberSource(T number, Location line = Here::current()) : value(number), where(line) {}

  Operand value;
  Location where;
};

/// `fn` of operands that are brought to type `from`. Mistakes show when the result is consumed.
Operand apply(Fn fn, DType from, DType to, std::initializer_list<Operand> operands);

}  // namespace tilewright::detail::lang
