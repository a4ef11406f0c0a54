// Bulk copies between a tensor and a core's tightly coupled memory (TCM).
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include <tilewright/accessor.hpp>

namespace tilewright {

/// The size of each core's pool of TCM.
inline constexpr std::size_t tcm_bytes = std::size_t{16} << 10;

namespace detail {
std::shared_ptr<void> allocate_tcm(std::size_t count, std::size_t element_bytes, Location where);
Tensor require_dense(Tensor tensor, Location where);
/// The address of elements [offset, offset + count), if the dense tensor has them.
Q7Ptr dense_range(const Tensor& tensor, std::int64_t offset, std::size_t count, Location where);
}  // namespace detail

/// Elements in this core's TCM, aligned to 64 bytes. They go back to the pool with the last copy.
template <Element T>
class TcmBuffer {
 public:
  /// Throws "out-of-memory" if the pool has no room for `count` elements.
  explicit TcmBuffer(std::size_t count, detail::Caller where = detail::Caller::current())
      : memory_(detail::allocate_tcm(count, sizeof(T), where)), count_(count) {}

  /// The elements, which start undefined.
  [[nodiscard]] std::span<T> span() const { return {static_cast<T*>(memory_.get()), count_}; }

 private:
  std::shared_ptr<void> memory_;
  std::size_t count_;
};

/// Copies runs of a dense tensor by their HBM address, with `q7_memcpy`. With a `const` T it only
/// reads.
template <Element T>
class TensorTcmAccessor {
 public:
  using Value = std::remove_const_t<T>;  ///< The type of a local element.

  /// `tensor` must be dense and have type T.
  explicit TensorTcmAccessor(Tensor tensor, detail::Caller where = detail::Caller::current())
      : tensor_(detail::require_dense(
            detail::accessed(std::move(tensor), dtype_of<T>, !std::is_const_v<T>, -1, where),
            where)) {}

  /// Fills `local` with the elements from `offset` on.
  void tensor_to_tcm(std::span<Value> local, std::int64_t offset,
                     detail::Caller where = detail::Caller::current()) const {
    q7_memcpy(local.data(), detail::dense_range(tensor_, offset, local.size(), where),
              local.size_bytes(), where);
  }
  /// Overwrites the elements from `offset` on with `local`.
  void tcm_to_tensor(std::span<const Value> local, std::int64_t offset,
                     detail::Caller where = detail::Caller::current()) const {
    static_assert(!std::is_const_v<T>, "this accessor only reads: its element type is const");
    q7_memcpy(detail::dense_range(tensor_, offset, local.size(), where), local.data(),
              local.size_bytes(), where);
  }

 private:
  Tensor tensor_;
};

}  // namespace tilewright
