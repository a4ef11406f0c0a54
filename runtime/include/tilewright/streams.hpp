// Forward-only access to a tensor, in row-major order, through a 4 KiB buffer.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <tilewright/tensor.hpp>

namespace tilewright {
namespace detail {

/// Bytes [position, limit) of the buffer are waiting to be read, or free to be written.
class StreamBuffer {
 public:
  StreamBuffer(Tensor tensor, DType type, bool writes, Location where);
  StreamBuffer(const StreamBuffer&) = delete;
  StreamBuffer& operator=(const StreamBuffer&) = delete;
  ~StreamBuffer();

  /// The place of the next element.
  std::byte* next(std::size_t bytes, Location where) {
    if (position_ == limit_) turn_over(where);
    position_ += bytes;
    return &buffer_[position_ - bytes];
  }
  [[nodiscard]] std::int64_t remaining() const;
  void close() noexcept;

 private:
  void turn_over(Location where);
  void retire() noexcept;

  Tensor tensor_;
  std::int64_t first_ = 0;  ///< The element at the start of the buffer.
  std::size_t position_ = 0;
  std::size_t limit_ = 0;
  bool writes_;
  bool closed_ = false;
  alignas(8) std::array<std::byte, 4096> buffer_{};
};

}  // namespace detail

/// Reads a tensor's elements in turn.
template <Element T>
class TensorReadStream {
 public:
  /// `tensor` must have type T, and may have any strides.
  explicit TensorReadStream(const Tensor& tensor, detail::Caller where = detail::Caller::current())
      : buffer_(tensor, dtype_of<T>, false, where) {}

  /// The next element. Throws "out-of-bounds" past the last.
  T read(detail::Caller where = detail::Caller::current()) {
    T value;
    __builtin_memcpy(&value, buffer_.next(sizeof value, where), sizeof value);
    return value;
  }
  /// How many elements are left.
  [[nodiscard]] std::int64_t remaining() const { return buffer_.remaining(); }

 private:
  detail::StreamBuffer buffer_;
};

/// Writes a tensor's elements in turn. They are all visible once it is closed or destroyed.
template <Element T>
class TensorWriteStream {
 public:
  /// `tensor` must have type T, and may have any strides.
  explicit TensorWriteStream(const Tensor& tensor, detail::Caller where = detail::Caller::current())
      : buffer_(tensor, dtype_of<T>, true, where) {}

  /// Sets the next element. Throws "out-of-bounds" past the last.
  void write(T value, detail::Caller where = detail::Caller::current()) {
    __builtin_memcpy(buffer_.next(sizeof value, where), &value, sizeof value);
  }
  /// How many elements are left.
  [[nodiscard]] std::int64_t remaining() const { return buffer_.remaining(); }
  /// Writes out the buffer. Elements not reached keep their values.
  void close() noexcept { buffer_.close(); }

 private:
  detail::StreamBuffer buffer_;
};

}  // namespace tilewright
