// Tensors that own their storage, and what every tensor can say about itself.
#include <fmt/core.h>

#include <algorithm>

#include <tilewright/tensor.hpp>

#include "runtime/memory/heap.hpp"
#include "runtime/memory/page_table.hpp"
#include "runtime/tensor/layout.hpp"
#include "runtime/tensor/panels.hpp"
#include "runtime/tensor/storage.hpp"

namespace tilewright {
namespace {

using detail::HostBlock;
using detail::TensorInternals;
using detail::TensorStorage;

constexpr std::uint64_t max_growing_bytes = std::uint64_t{1} << 40;

Tensor allocate(DType type, const IntList& shape, HostBlock::Contents contents,
                detail::Location where) {
  const std::uint64_t bytes = detail::checked_bytes(type, shape, where, "out-of-memory");
  auto storage = std::make_shared<TensorStorage>();
  storage->data = detail::allocate_hbm(bytes, contents, where);
  const std::uint64_t address = storage->data.get().hbm_addr;
  storage->host = detail::find_adjoining(address, address + std::max<std::uint64_t>(bytes, 1) - 1);
  storage->host_bytes = bytes;
  return TensorInternals::make(std::move(storage), 0, type, shape, detail::dense_strides(shape),
                               false);
}

/// New blocks land anywhere in host memory; only their HBM addresses follow on.
void back_at_least(TensorStorage& storage, std::uint64_t bytes, detail::Location where) {
  const std::scoped_lock lock(storage.growth->mutex);
  if (bytes <= storage.reservation.backed()) return;
  const std::uint64_t more =
      detail::round_up(bytes - storage.reservation.backed(), detail::frame_bytes);
  try {
    const HostBlock& block = storage.growth->blocks.emplace_back(more, HostBlock::Contents::zeros);
    storage.reservation.append(block.data(), more, detail::owned_shuffle());
  } catch (const std::bad_alloc&) {
    detail::throw_out_of_memory(more, where);
  }
}

IntList with_rows(IntList shape, std::int64_t rows) {
  if (!shape.empty()) shape[0] = rows;
  return shape;
}

}  // namespace

Tensor Tensor::empty(DType type, const IntList& shape, Caller where) {
  return allocate(type, shape, HostBlock::Contents::any, where);
}

Tensor Tensor::zeros(DType type, const IntList& shape, Caller where) {
  return allocate(type, shape, HostBlock::Contents::zeros, where);
}

Tensor Tensor::growing(DType type, const IntList& shape, Caller where) {
  detail::checked_bytes(type, shape, where);
  if (shape.empty()) {
    throw Error("rank-mismatch", "a growing tensor needs a dimension 0 to grow along", where);
  }
  auto storage = std::make_shared<TensorStorage>();
  storage->growth = std::make_unique<detail::Growth>();
  storage->growth->row_shape = with_rows(shape, 0);
  storage->reservation.reserve(max_growing_bytes, where);
  storage->data.reset(Q7Ptr(storage->reservation.address()));
  Tensor tensor = TensorInternals::make(std::move(storage), 0, type, with_rows(shape, 0),
                                        detail::dense_strides(shape), false);
  tensor.grow_to(shape[0], where);
  return tensor;
}

void Tensor::grow_to(std::int64_t rows, Caller where) {
  if (!storage_ || !storage_->growth || offset() != 0 ||
      with_rows(shape_, 0) != storage_->growth->row_shape ||
      strides_ != detail::dense_strides(shape_)) {
    throw Error("bad-argument", "only a tensor from Tensor::growing, or its leading rows, can grow",
                where);
  }
  if (rows < shape_[0]) {
    throw Error("bad-argument",
                fmt::format("cannot grow from {} rows to {}; use slice for fewer", shape_[0], rows),
                where);
  }
  const std::uint64_t bytes = detail::checked_bytes(type_, with_rows(shape_, rows), where);
  if (bytes > max_growing_bytes) {
    throw Error("limit-exceeded",
                fmt::format("a growing tensor holds at most {} bytes, and {} rows take {}",
                            max_growing_bytes, rows, bytes),
                where);
  }
  back_at_least(*storage_, bytes, where);
  set_layout(with_rows(shape_, rows), strides_);
}

std::int64_t Tensor::shape(int dim, Caller where) const {
  return shape_[detail::checked_dim(dim, rank(), where)];
}

std::int64_t Tensor::stride(int dim, Caller where) const {
  return strides_[detail::checked_dim(dim, rank(), where)];
}

std::int64_t Tensor::offset() const noexcept {
  if (!storage_) return 0;
  return static_cast<std::int64_t>(address_ - storage_->data.get().hbm_addr) / size_of(type_);
}

std::int64_t Tensor::size() const noexcept {
  std::int64_t count = 1;
  for (const std::int64_t size : shape_) count *= size;
  return count;
}

void Tensor::set_layout(const IntList& shape, const IntList& strides) noexcept {
  shape_ = shape;
  strides_ = strides;
  dense_ = true;
  unit_strides_ = long_dims_ = 0;
  std::int64_t dense_stride = 1;
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    if (strides[dim] == 1) unit_strides_ |= 1U << dim;
    if (shape[dim] > 1) long_dims_ |= 1U << dim;
    if (shape[dim] != 1 && strides[dim] != dense_stride) dense_ = false;
    dense_stride *= shape[dim];
  }
  dense_ = dense_ || dense_stride == 0;
}

void Tensor::expect(DType type, Caller where) const {
  if (type == type_) return;
  throw Error("dtype-mismatch",
              fmt::format("the tensor holds {}, not {}; convert it with cast", name_of(type_),
                          name_of(type)),
              where);
}

namespace detail {

Tensor TensorInternals::make(std::shared_ptr<TensorStorage> storage, std::uint64_t offset_bytes,
                             DType type, const IntList& shape, const IntList& strides,
                             bool read_only) {
  Tensor tensor;
  tensor.address_ = storage->data.get().hbm_addr + offset_bytes;
  tensor.storage_ = std::move(storage);
  tensor.set_layout(shape, strides);
  tensor.type_ = type;
  tensor.read_only_ = read_only;
  return tensor;
}

Tensor TensorInternals::view(const Tensor& tensor, std::int64_t offset, const IntList& shape,
                             const IntList& strides) {
  Tensor view = tensor;
  view.panels_ = 0;
  view.packing_ = 0;
  view.set_layout(shape, strides);
  if (view.size() != 0) view.address_ += static_cast<std::uint64_t>(offset * size_of(view.type_));
  return view;
}

Tensor TensorInternals::frozen(Tensor tensor) {
  tensor.read_only_ = true;
  return tensor;
}

Tensor TensorInternals::with_panels(Tensor matrix, const Tensor& panels, const Packing& packing) {
  if (matrix.storage_ != panels.storage_) matrix.storage_->panels = panels.storage_;
  matrix.panels_ = panels.address_;
  matrix.packing_ = code_of(packing);
  return frozen(std::move(matrix));
}

Tensor TensorInternals::of_panels(const Tensor& panels, const IntList& shape, Packing packing) {
  packing.keep_unpacked = false;
  return with_panels(view(panels, 0, shape, dense_strides(shape)), panels, packing);
}

std::byte* host_address(const Tensor& tensor) noexcept {
  const TensorStorage* storage = TensorInternals::storage(tensor);
  if (storage == nullptr || storage->host == nullptr) return nullptr;
  return storage->host + (TensorInternals::address(tensor) - storage->data.get().hbm_addr);
}

}  // namespace detail
}  // namespace tilewright
