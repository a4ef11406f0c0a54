// Element-by-element access to a tensor, for operators written in plain C++.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <tilewright/tensor.hpp>

namespace tilewright {

/// Copies `bytes` bytes out of HBM, through this thread's windows. Throws "unmapped-address".
void q7_memcpy(void* to, Q7Ptr from, std::size_t bytes,
               detail::Caller where = detail::Caller::current());
/// Copies into HBM.
void q7_memcpy(Q7Ptr to, const void* from, std::size_t bytes,
               detail::Caller where = detail::Caller::current());
/// Copies within HBM. The ranges must not overlap.
void q7_memcpy(Q7Ptr to, Q7Ptr from, std::size_t bytes,
               detail::Caller where = detail::Caller::current());

namespace detail {

/// Returns `tensor` if it has this type, can be written if need be, and has `rank` unless that is
/// negative.
Tensor accessed(Tensor tensor, DType type, bool writes, int rank, Location where);
[[noreturn]] void throw_outside(const Tensor& tensor, int dim, const LocatedIndex& index);

}  // namespace detail

/// Stands for one element. It holds an HBM address, and translates at each read and write.
template <Element T>
class ElementRef {
 public:
  using Value = std::remove_const_t<T>;  ///< What a read gives.

  /// The element at `pointer`.
  explicit ElementRef(Q7Ptr pointer) : pointer_(pointer) {}
  ElementRef(const ElementRef&) = default;

  /// Reads.
  operator Value() const {
    Value value;
    __builtin_memcpy(&value, host(), sizeof value);
    return value;
  }
  /// Writes.
  ElementRef& operator=(Value value) {
    static_assert(!std::is_const_v<T>, "this accessor only reads: its element type is const");
    __builtin_memcpy(host(), &value, sizeof value);
    return *this;
  }
  /// Copies the other's value, not its position.
  ElementRef& operator=(const ElementRef& other) {  // NOLINT(*-self-assignment)
    *this = static_cast<Value>(other);
    return *this;
  }
  /// Reads, computes and writes.
  ElementRef& operator+=(Value value) { return *this = static_cast<Value>(Value(*this) + value); }
  ElementRef& operator-=(Value value) { return *this = static_cast<Value>(Value(*this) - value); }
  ElementRef& operator*=(Value value) { return *this = static_cast<Value>(Value(*this) * value); }
  ElementRef& operator/=(Value value) { return *this = static_cast<Value>(Value(*this) / value); }

 private:
  [[nodiscard]] void* host() const {
    return detail::translate_object(pointer_, 0, sizeof(T), std::source_location::current());
  }

  Q7Ptr pointer_;
};

namespace detail {

/// A tensor with all but its last `Left` indices given.
template <class T, int Left>
struct Subscripted {
  const Tensor* tensor;
  Q7Ptr first;

  auto operator[](LocatedIndex index) const {
    const std::size_t dim = tensor->shape().size() - Left;
    if (index.value < 0 || index.value >= tensor->shape()[dim]) {
      throw_outside(*tensor, static_cast<int>(dim), index);
    }
    const Q7Ptr next = first.template advanced<T>(index.value * tensor->strides()[dim]);
    if constexpr (Left == 1) {
      return ElementRef<T>(next);
    } else {
      return Subscripted<T, Left - 1>{tensor, next};
    }
  }
};

}  // namespace detail

/// Indexes a tensor as `accessor[i][j]`, following its strides and checking its bounds. With a
/// `const` T it only reads. Threads may share one.
template <Element T, int Rank>
class TensorAccessor {
  static_assert(Rank >= 1 && Rank <= 8, "an accessor has a rank from 1 to 8");

 public:
  /// `tensor` must have type T and rank `Rank`.
  explicit TensorAccessor(Tensor tensor, detail::Caller where = detail::Caller::current())
      : tensor_(
            detail::accessed(std::move(tensor), dtype_of<T>, !std::is_const_v<T>, Rank, where)) {}

  /// Gives the first index. The last one gives an ElementRef.
  auto operator[](detail::LocatedIndex index) const {
    return detail::Subscripted<T, Rank>{&tensor_, tensor_.q7_data_ptr()}[index];
  }
  /// The size of a dimension.
  [[nodiscard]] std::int64_t shape(int dim,
                                   detail::Caller where = detail::Caller::current()) const {
    return tensor_.shape(dim, where);
  }

 private:
  Tensor tensor_;
};

}  // namespace tilewright
