// The inside of a Tensor.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include <tilewright/tensor.hpp>

#include "runtime/memory/host_block.hpp"
#include "runtime/memory/reservation.hpp"

namespace tilewright::detail {

/// The blocks that a growing storage has gained so far.
struct Growth {
  std::mutex mutex;
  std::vector<HostBlock> blocks;
  IntList row_shape;  ///< The shape that it was made with, but for 0 rows.
};

/// Members are destroyed last to first, so pages are unmapped before their memory goes.
struct TensorStorage {
  std::shared_ptr<const void> owner;  ///< A mapped file, or the producer of a DLPack tensor.
  std::unique_ptr<Growth> growth;
  Reservation reservation;  ///< Unused if `data` is the allocator's.
  UniqueQ7Ptr data;
  std::shared_ptr<const TensorStorage> panels;  ///< See `pack`.
  std::byte* host = nullptr;     ///< Of `data`, if the whole storage is one run of host memory.
  std::uint64_t host_bytes = 0;  ///< The length of that run.
  bool borrowed = false;         ///< Another storage may be over the same host memory.
};

/// The runtime's own access to a Tensor's members.
struct TensorInternals {
  static Tensor make(std::shared_ptr<TensorStorage> storage, std::uint64_t offset_bytes, DType type,
                     const IntList& shape, const IntList& strides, bool read_only);
  /// A view that starts `offset` elements after `tensor`. The caller has checked its bounds.
  static Tensor view(const Tensor& tensor, std::int64_t offset, const IntList& shape,
                     const IntList& strides);
  /// The same tensor, read-only.
  static Tensor frozen(Tensor tensor);
  /// The same for a fresh matrix, which keeps these panels beside its elements.
  static Tensor with_panels(Tensor matrix, const Tensor& panels, const Packing& packing);
  /// A matrix that has nothing but these panels. Its address is theirs.
  static Tensor of_panels(const Tensor& panels, const IntList& shape, Packing packing);

  static TensorStorage* storage(const Tensor& tensor) { return tensor.storage_.get(); }
  static std::uint64_t address(const Tensor& tensor) { return tensor.address_; }
  static std::uint64_t panels(const Tensor& tensor) { return tensor.panels_; }
  /// Its `code_of`, or 0 if it has no panels.
  static std::uint32_t packing(const Tensor& tensor) { return tensor.packing_; }
  /// Bit d: the stride of dimension d is 1.
  static unsigned unit_strides(const Tensor& tensor) { return tensor.unit_strides_; }
  /// Bit d: dimension d has more than one position.
  static unsigned long_dims(const Tensor& tensor) { return tensor.long_dims_; }
};

/// The host address of the first element, or null if the storage is in pieces.
std::byte* host_address(const Tensor& tensor) noexcept;

}  // namespace tilewright::detail
