// Run-time integers, and the slices and shapes made of them.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include <tilewright/detail/operand.hpp>

namespace tilewright {

class Index;

namespace detail::lang {

/// What an Index holds: nothing, a constant, or an expression of one trace.
struct IndexValue {
  enum class State : std::uint8_t { unset, constant, traced, too_complex };
  State state = State::unset;
  std::int32_t scope = 0;   ///< The block that it must not outlive.
  std::int64_t number = 0;  ///< The constant, or the expression's id.
  std::uint64_t trace = 0;
};

enum class IndexFn : std::uint8_t {
  add,
  sub,
  mul,
  div,
  rem,
  floor_div,
  mod,
  min,
  max,
  less,
  equal
};

/// An operand that is unset or out of scope passes its fault on to the result.
Index combine(IndexFn fn, const Index& a, const Index& b);

struct Sizes;

/// A vector, array or other container of integers.
template <class Range>
concept Integers = std::integral<typename Range::value_type> && requires(Range r) { r.begin(); };

}  // namespace detail::lang

/// A 64-bit integer that is known when the kernel runs. Comparisons give 0 or 1.
class Index : public detail::lang::Traced<Index> {
  using Fn = detail::lang::IndexFn;

 public:
  using scalar_element = std::int64_t;  ///< Its type as a tile, where no other tile decides.

  /// An Index that must be assigned before it is used.
  Index();
  /// A constant.
  template <std::integral T>
  Index(T number)
      : Index({detail::lang::IndexValue::State::constant, 0, static_cast<std::int64_t>(number)}) {}
  /// For the tracer.
  explicit Index(detail::lang::IndexValue value);
  Index(const Index& other);
  ~Index() = default;
  /// Loops do not carry an Index: one that a loop assigns lasts as long as the iteration.
  Index& operator=(const Index& other);

  /// For the tracer.
  operator detail::lang::Operand() const;
  /// For the tracer.
  [[nodiscard]] detail::lang::IndexValue traced() const;

  /// Arithmetic wraps.
  friend Index operator+(const Index& a, const Index& b) { return combine(Fn::add, a, b); }
  friend Index operator-(const Index& a, const Index& b) { return combine(Fn::sub, a, b); }
  friend Index operator*(const Index& a, const Index& b) { return combine(Fn::mul, a, b); }
  /// Rounds towards zero, as in C++; `floor_div` is cheaper where a sign is unknown.
  friend Index operator/(const Index& a, const Index& b) { return combine(Fn::div, a, b); }
  friend Index operator%(const Index& a, const Index& b) { return combine(Fn::rem, a, b); }
  friend Index operator-(const Index& a) { return Index(0) - a; }
  /// Comparisons give 0 or 1.
  friend Index operator<(const Index& a, const Index& b) { return combine(Fn::less, a, b); }
  friend Index operator>(const Index& a, const Index& b) { return b < a; }
  friend Index operator<=(const Index& a, const Index& b) { return Index(1) - (b < a); }
  friend Index operator>=(const Index& a, const Index& b) { return b <= a; }
  friend Index operator==(const Index& a, const Index& b) { return combine(Fn::equal, a, b); }
  friend Index operator!=(const Index& a, const Index& b) { return Index(1) - (a == b); }
  friend Index operator!(const Index& a) { return a == Index(0); }

  /// Each means `a = a op b`.
  Index& operator+=(const Index& b) { return *this = *this + b; }
  Index& operator-=(const Index& b) { return *this = *this - b; }
  Index& operator*=(const Index& b) { return *this = *this * b; }
  Index& operator/=(const Index& b) { return *this = *this / b; }
  Index& operator%=(const Index& b) { return *this = *this % b; }

 private:
  detail::lang::IndexValue value_;
  // Where the C++ variable was made and last read, to tell when a loop is meant to carry it.
  std::uint64_t home_trace_ = 0;
  std::int32_t home_ = 0;
  mutable std::int32_t read_in_ = 0;
};

namespace detail::lang {

template <class A, class B>
concept Conditions =
    Computable<A> && Computable<B> && !Elementwise<A, B> && (ScalarLike<A> || ScalarLike<B>);

/// 1 where `index` is not zero, else 0.
Index truth(const Index& index);

}  // namespace detail::lang

/// The quotient rounded down; zero when `b` is zero.
Index floor_div(const Index& a, const Index& b);
/// The remainder with the sign of `b`; zero when `b` is zero.
Index mod(const Index& a, const Index& b);
/// The smaller of two indices.
Index minimum(const Index& a, const Index& b);
/// The larger of two indices.
Index maximum(const Index& a, const Index& b);

/// Whether both conditions hold. Both are always evaluated.
template <class A, class B>
  requires detail::lang::Conditions<A, B>
Index operator&&(const A& a, const B& b) {
  return minimum(detail::lang::truth(a), detail::lang::truth(b));
}
/// Whether either condition holds. Both are always evaluated.
template <class A, class B>
  requires detail::lang::Conditions<A, B>
Index operator||(const A& a, const B& b) {
  return maximum(detail::lang::truth(a), detail::lang::truth(b));
}

/// The positions start, start + step, ...: `length()` of them, and at most `capacity()`.
class Slice {
 public:
  /// A Slice that must be assigned before it is used.
  Slice() = default;
  /// For the tracer, which sees to it that 0 <= length <= capacity.
  Slice(detail::lang::IndexValue start, detail::lang::IndexValue length, std::int64_t capacity,
        std::int64_t step)
      : start_(start), length_(length), capacity_(capacity), step_(step) {}

  /// The first position.
  [[nodiscard]] Index start() const { return start_; }
  /// How many positions are live.
  [[nodiscard]] Index length() const { return length_; }
  /// The size of a tile over this slice.
  [[nodiscard]] std::int64_t capacity() const { return capacity_; }
  /// The distance between positions.
  [[nodiscard]] std::int64_t step() const { return step_; }
  /// The first `count` positions, or as many as there are, with the same capacity.
  [[nodiscard]] Slice take(const Index& count) const;
  /// The slice with so many more positions at its start and its end, in capacity and in length.
  [[nodiscard]] Slice grown(std::int64_t before, std::int64_t after,
                            detail::Location where = detail::lang::Here::current()) const;

  /// Shifts every position.
  friend Slice operator+(const Slice& slice, const Index& shift) {
    return {(slice.start_ + shift).traced(), slice.length_.traced(), slice.capacity_, slice.step_};
  }
  friend Slice operator+(const Index& shift, const Slice& slice) { return slice + shift; }
  friend Slice operator-(const Slice& slice, const Index& shift) { return slice + -shift; }

 private:
  Index start_;
  Index length_;
  std::int64_t capacity_ = 0;
  std::int64_t step_ = 1;
};

/// `length` positions from `start`, as in std::slice. Only the start may be a run-time value.
Slice slice(const Index& start, const Index& length, std::int64_t step = 1,
            detail::Location where = detail::lang::Here::current());

/// One dimension of a shape: a number, an Index, or a Slice, which gives a ragged one.
class TileSize {
 public:
  /// A fixed size.
  template <std::integral T>
  TileSize(T size) : TileSize(Index(size)) {}
  /// A run-time size, which only views of HBM can have.
  TileSize(const Index& size) : length_(size.traced()) {}
  /// The slice's capacity and live length.
  TileSize(const Slice& slice) : length_(slice.length().traced()), capacity_(slice.capacity()) {}

 private:
  friend struct detail::lang::Sizes;
  friend TileSize par_dim(TileSize size);

  detail::lang::IndexValue length_;
  std::int64_t capacity_ = -1;  ///< Negative unless it came from a Slice.
  bool partition_ = false;
};

/// Marks the partition dimension of an allocation. The dimensions before it count blocks.
inline TileSize par_dim(TileSize size) {
  size.partition_ = true;
  return size;
}

/// The dimensions of a tile, such as `{rows, 64}`.
class TileShape {
 public:
  /// From one size for each dimension.
  TileShape(std::initializer_list<TileSize> sizes) : sizes_(sizes) {}
  TileShape(std::vector<TileSize> sizes) : sizes_(std::move(sizes)) {}
  template <detail::lang::Integers Range>
  TileShape(const Range& sizes) : sizes_(sizes.begin(), sizes.end()) {}
  TileShape(const std::vector<Index>& sizes);

  /// One entry for each dimension.
  [[nodiscard]] const std::vector<TileSize>& sizes() const { return sizes_; }

 private:
  std::vector<TileSize> sizes_;
};

}  // namespace tilewright
