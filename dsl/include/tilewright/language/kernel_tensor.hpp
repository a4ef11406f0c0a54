// The roots that views are cut from: a kernel's arguments, and what it allocates.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <tilewright/language/view.hpp>

namespace tilewright {

/// A tensor in HBM that the kernel only reads.
template <class T>
class In : public TensorView<const T> {
 public:
  /// For `tw::kernel`.
  static constexpr detail::ParameterType parameter_type{detail::ParameterKind::in, dtype_of<T>};
  /// For the tracer.
  explicit In(detail::ParameterNumber number)
      : TensorView<const T>(detail::lang::tensor_parameter(number)) {}
};

/// A tensor in HBM that the kernel writes. Elements that it never stores keep their values.
template <class T>
class Out : public TensorView<T> {
 public:
  /// For `tw::kernel`.
  static constexpr detail::ParameterType parameter_type{detail::ParameterKind::out, dtype_of<T>};
  /// For the tracer.
  explicit Out(detail::ParameterNumber number)
      : TensorView<T>(detail::lang::tensor_parameter(number)) {}
};

/// A tensor in HBM that the kernel reads and writes.
template <class T>
class InOut : public TensorView<T> {
 public:
  /// For `tw::kernel`.
  static constexpr detail::ParameterType parameter_type{detail::ParameterKind::in_out, dtype_of<T>};
  /// For the tracer.
  explicit InOut(detail::ParameterNumber number)
      : TensorView<T>(detail::lang::tensor_parameter(number)) {}
};

/// The optional attributes of a KernelTensor.
struct TensorOptions {
  std::string name{};                     ///< For dumps and messages.
  detail::lang::Operand initial{};        ///< A number or tile to start from; not in HBM.
  std::optional<std::int64_t> address{};  ///< A fixed byte offset in each partition; on chip.
  std::int64_t alignment = 1;             ///< In bytes; a power of two.
  bool is_volatile = false;               ///< Its accesses are never removed or merged.
  /// In HBM: whether parallel iterations share it, or each has its own. By default it is shared
  /// unless it is allocated inside a `parallel_for`.
  std::optional<bool> shared{};
  /// For a block tensor: block i uses slot i mod this. By default each block has a slot.
  std::optional<std::int64_t> multi_buffer{};
};

/// A handle to a tensor that the kernel allocated, which lives until the end of the loop body or
/// `when` that made it. It serves as the MemrefTile of all its elements.
template <class T>
class KernelTensor : public MemrefTile<T> {
 public:
  /// A handle to nothing.
  KernelTensor() : MemrefTile<T>(nullptr) {}
  /// For the tracer.
  explicit KernelTensor(detail::lang::ViewHandle view) : MemrefTile<T>(std::move(view)) {}
  KernelTensor(const KernelTensor&) = default;
  ~KernelTensor() = default;

  /// Writes every element.
  KernelTensor& operator=(const detail::lang::Source& source) {
    assign(this->view_, source.value, source.where);
    return *this;
  }
  /// Makes this handle refer to the other's tensor; `a() = b` copies elements instead.
  KernelTensor& operator=(const KernelTensor& other) {  // NOLINT(*-unhandled-self-assignment)
    this->view_ = other.view_;
    return *this;
  }

  /// A part of the tensor.
  using MemrefTile<T>::operator();
  /// Every element.
  MemrefTile<T> operator()(detail::Location where = detail::lang::Here::current()) const {
    return MemrefTile<T>(subscript(this->view_, detail::lang::Subscripts(where)));
  }
};

/// A KernelTensor with block dimensions before the one marked `par_dim`. `tensor[i]`, or the first
/// entries of a subscript, choose the block.
template <class T>
using KernelBlockTensor = KernelTensor<T>;

/// Makes a tensor whose contents are undefined, unless `options` has an initial value.
template <class T>
KernelTensor<T> allocate(const TileShape& shape, Space space = sbuf,
                         const TensorOptions& options = {},
                         detail::Location where = detail::lang::Here::current()) {
  return KernelTensor<T>(detail::lang::allocate(shape, dtype_of<T>, space, options, where));
}

}  // namespace tilewright
