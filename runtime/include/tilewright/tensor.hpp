// Host tensors: what kernels are called with.
#pragma once

#include <cstdint>
#include <memory>
#include <source_location>
#include <span>
#include <vector>

#include <tilewright/element.hpp>
#include <tilewright/error.hpp>
#include <tilewright/int_list.hpp>
#include <tilewright/q7_ptr.hpp>

namespace tilewright {
namespace detail {
struct TensorStorage;
struct TensorInternals;
using Caller = std::source_location;
}  // namespace detail

/// A shared handle on elements in HBM: a type, a shape, strides and an offset over a storage that
/// it keeps alive. Copies and views share the elements. A negative `dim` counts from the end.
class Tensor {
  using Caller = detail::Caller;

 public:
  /// An f32 tensor of shape [0].
  Tensor() = default;

  /// A dense tensor with undefined contents.
  static Tensor empty(DType type, const IntList& shape, Caller where = Caller::current());
  /// The same, with elements of type T.
  template <Element T>
  static Tensor empty(const IntList& shape, Caller where = Caller::current()) {
    return empty(dtype_of<T>, shape, where);
  }
  /// A dense tensor of zeros.
  static Tensor zeros(DType type, const IntList& shape, Caller where = Caller::current());
  /// The same, with elements of type T.
  template <Element T>
  static Tensor zeros(const IntList& shape, Caller where = Caller::current()) {
    return zeros(dtype_of<T>, shape, where);
  }
  /// A dense tensor that holds a copy of `values`, taken in row-major order.
  template <Element T>
  static Tensor from_vector(const std::vector<T>& values, const IntList& shape,
                            Caller where = Caller::current()) {
    if constexpr (std::is_same_v<T, bool>) {
      const std::vector<std::uint8_t> bytes(values.begin(), values.end());
      return from_host(DType::boolean, bytes.data(), bytes.size(), shape, where);
    } else {
      return from_host(dtype_of<T>, values.data(), values.size(), shape, where);
    }
  }
  /// A dense tensor of zeros that `grow_to` can lengthen. `shape[0]` may be 0.
  static Tensor growing(DType type, const IntList& shape, Caller where = Caller::current());
  /// The same, with elements of type T.
  template <Element T>
  static Tensor growing(const IntList& shape, Caller where = Caller::current()) {
    return growing(dtype_of<T>, shape, where);
  }

  /// The element type.
  [[nodiscard]] DType dtype() const noexcept { return type_; }
  /// The number of dimensions, from 0 to 8.
  [[nodiscard]] int rank() const noexcept { return static_cast<int>(shape_.size()); }
  /// The size of each dimension.
  [[nodiscard]] const IntList& shape() const noexcept { return shape_; }
  /// The size of one dimension.
  [[nodiscard]] std::int64_t shape(int dim, Caller where = Caller::current()) const;
  /// The distance between neighbours along each dimension, in elements.
  [[nodiscard]] const IntList& strides() const noexcept { return strides_; }
  /// The stride of one dimension.
  [[nodiscard]] std::int64_t stride(int dim, Caller where = Caller::current()) const;
  /// The distance from the start of the storage to the first element, in elements.
  [[nodiscard]] std::int64_t offset() const noexcept;
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const noexcept;
  /// Whether the elements lie in row-major order with no gaps.
  [[nodiscard]] bool is_dense() const noexcept { return dense_; }
  /// Whether writing is refused.
  [[nodiscard]] bool is_read_only() const noexcept { return read_only_; }
  /// Whether this is a result of `pack` that has panels for matmul. No view of one has.
  [[nodiscard]] bool is_packed() const noexcept { return packing_ != 0; }
  /// The first element.
  [[nodiscard]] Q7Ptr q7_data_ptr() const noexcept { return Q7Ptr(address_); }

  /// A view whose dimension d is this tensor's dimension `order[d]`.
  [[nodiscard]] Tensor permute(const IntList& order, Caller where = Caller::current()) const;
  /// A view of `length` positions of `dim`, from `start`, `step` apart. The step may be negative.
  [[nodiscard]] Tensor slice(int dim, std::int64_t start, std::int64_t length,
                             std::int64_t step = 1, Caller where = Caller::current()) const;
  /// A view of one position of `dim`, without that dimension.
  [[nodiscard]] Tensor select(int dim, std::int64_t index, Caller where = Caller::current()) const;
  /// A view of the same elements in the same order; one size may be -1. It never copies: where the
  /// strides allow no such view it throws "bad-argument".
  [[nodiscard]] Tensor reshape(const IntList& shape, Caller where = Caller::current()) const;
  /// A view with a new dimension of size 1 at `dim`.
  [[nodiscard]] Tensor expand_dims(int dim, Caller where = Caller::current()) const;
  /// A view that repeats elements by NumPy's rules, with strides of zero.
  [[nodiscard]] Tensor broadcast_to(const IntList& shape, Caller where = Caller::current()) const;

  /// Lengthens dimension 0 of a `growing` tensor with zeros. No element moves, so earlier copies
  /// and views stay valid, with the shapes that they had.
  void grow_to(std::int64_t rows, Caller where = Caller::current());

  /// A dense, writable copy.
  [[nodiscard]] Tensor clone(Caller where = Caller::current()) const;
  /// A dense, writable copy in another element type, converted as `cast` does in a kernel.
  [[nodiscard]] Tensor cast(DType type, Caller where = Caller::current()) const;
  /// The same, to elements of type T.
  template <Element T>
  [[nodiscard]] Tensor cast(Caller where = Caller::current()) const {
    return cast(dtype_of<T>, where);
  }
  /// Overwrites the elements with those of `source`, of the same type and shape. They may overlap.
  void copy_from(const Tensor& source, Caller where = Caller::current()) const;
  /// The elements in row-major order. T must be the element type.
  template <Element T>
  [[nodiscard]] std::vector<T> to_vector(Caller where = Caller::current()) const {
    using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
    expect(dtype_of<T>, where);
    std::vector<Stored> values(static_cast<std::size_t>(size()));
    to_host(values.data());
    if constexpr (std::is_same_v<T, bool>) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }

 private:
  friend struct detail::TensorInternals;

  static Tensor from_host(DType type, const void* values, std::size_t count, const IntList& shape,
                          Caller where);
  void to_host(void* values) const;
  void expect(DType type, Caller where) const;
  void set_layout(const IntList& shape, const IntList& strides) noexcept;

  std::shared_ptr<detail::TensorStorage> storage_;
  std::uint64_t address_ = 0;
  std::uint64_t panels_ = 0;
  IntList shape_ = {0};
  IntList strides_ = {1};
  DType type_ = DType::f32;
  bool read_only_ = false;
  // What each call asks of the layout. The masks have a bit for each dimension.
  bool dense_ = true;
  std::uint8_t unit_strides_ = 1;
  std::uint8_t long_dims_ = 0;
  std::uint32_t packing_ = 0;
};

namespace detail {

/// Host memory to borrow, without its C++ type.
struct HostMemory {
  const void* data = nullptr;  ///< The first element.
  DType type = DType::f32;
  bool read_only = false;
  std::shared_ptr<const void> owner = nullptr;  ///< Kept for as long as the storage.
};

/// With no `strides` the tensor is dense.
Tensor borrow_memory(HostMemory memory, const IntList& shape, const IntList* strides,
                     Location where);
/// Also checks that `shape` has `count` elements.
Tensor borrow_counted(HostMemory memory, std::size_t count, const IntList& shape, Location where);
Tensor borrow_blocks(std::span<const void* const> blocks, DType type, bool read_only,
                     const IntList& shape, Location where);

}  // namespace detail

/// A dense tensor over the caller's memory, which must outlive it. Nothing is copied. A `const`
/// pointer gives a read-only tensor.
template <Element T>
Tensor borrow(T* data, const IntList& shape, detail::Caller where = detail::Caller::current()) {
  return detail::borrow_memory({data, dtype_of<T>, std::is_const_v<T>}, shape, nullptr, where);
}

/// The same with strides, in elements, which may be negative or zero. `data` is the first element.
template <Element T>
Tensor borrow(T* data, const IntList& shape, const IntList& strides,
              detail::Caller where = detail::Caller::current()) {
  return detail::borrow_memory({data, dtype_of<T>, std::is_const_v<T>}, shape, &strides, where);
}

/// Borrows a span as `shape`, which must have as many elements.
template <Element T, std::size_t Extent>
Tensor borrow(std::span<T, Extent> values, const IntList& shape,
              detail::Caller where = detail::Caller::current()) {
  return detail::borrow_counted({values.data(), dtype_of<T>, std::is_const_v<T>}, values.size(),
                                shape, where);
}

/// Borrows a span as one dimension.
template <Element T, std::size_t Extent>
Tensor borrow(std::span<T, Extent> values, detail::Caller where = detail::Caller::current()) {
  return borrow(values, {values.size()}, where);
}

namespace detail {
/// A vector or array that outlives the call: a temporary one would leave the tensor dangling.
template <class Container>
concept Lendable = std::is_lvalue_reference_v<Container> &&
                   Element<typename std::remove_cvref_t<Container>::value_type> &&
                   !requires { typename std::remove_cvref_t<Container>::StorageKind; } &&
                   requires(Container values) { std::span(values); };
}  // namespace detail

/// Borrows a `std::vector` or `std::array` as `shape`, which must have as many elements.
template <detail::Lendable Container>
Tensor borrow(Container&& values, const IntList& shape,
              detail::Caller where = detail::Caller::current()) {
  return borrow(std::span(values), shape, where);
}

/// Borrows a `std::vector` or `std::array` as one dimension.
template <detail::Lendable Container>
Tensor borrow(Container&& values, detail::Caller where = detail::Caller::current()) {
  return borrow(std::span(values), where);
}

/// One dense tensor over separate blocks of 16 MiB each; the last need only hold what is left.
template <Element T>
Tensor borrow_pages(const std::vector<T*>& pages, const IntList& shape,
                    detail::Caller where = detail::Caller::current()) {
  const std::vector<const void*> blocks(pages.begin(), pages.end());
  return detail::borrow_blocks(blocks, dtype_of<T>, std::is_const_v<T>, shape, where);
}

/// How `pack` lays a matrix out for the right side of a product.
struct Packing {
  /// The dimension that the product sums over: 0 for [K, N], and 1 for [N, K], which a kernel
  /// transposes.
  int axis = 0;
  /// For bytes in a block format, the size of a block, up to 4,096. Otherwise 0.
  int block = 0;
  /// The bytes of a block that come before its first group of four, such as a scale: 0 to 3.
  int head = 0;
  /// If not, only the panels are kept, which halves the memory. Kernels and copies still read the
  /// result, but it has no views, and no elements for the host to reach in place.
  bool keep_unpacked = true;

  bool operator==(const Packing&) const = default;
};

/// A read-only, dense copy, for weights. A matrix is also laid out in panels for the right side of
/// a matmul, so that no call has to pack it again.
Tensor pack(const Tensor& tensor, detail::Caller where = detail::Caller::current());
/// The same for a matrix, in any layout.
Tensor pack(const Tensor& matrix, const Packing& packing,
            detail::Caller where = detail::Caller::current());

}  // namespace tilewright
