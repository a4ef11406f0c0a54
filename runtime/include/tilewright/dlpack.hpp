// DLPack in and out, with no copies. It is all inline, so that it follows the version of
// <dlpack/dlpack.h> that the program has: bool needs 0.8, versioned tensors 1.0, 8-bit floats 1.1.
#pragma once

#include <dlpack/dlpack.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <tilewright/host_data.hpp>
#include <tilewright/tensor.hpp>

namespace tilewright {
namespace detail {

inline std::optional<std::uint8_t> dlpack_code(DType type) {
  if (is_integer(type)) return is_signed_integer(type) ? kDLInt : kDLUInt;
  switch (type) {
    case DType::f16:
    case DType::f32:
    case DType::f64: return kDLFloat;
    case DType::bf16: return kDLBfloat;
#if defined(DLPACK_MAJOR_VERSION) || DLPACK_VERSION >= 80
    case DType::boolean: return kDLBool;
#endif
#if defined(DLPACK_MAJOR_VERSION) && (DLPACK_MAJOR_VERSION > 1 || DLPACK_MINOR_VERSION >= 1)
    case DType::f8e4m3: return kDLFloat8_e4m3fn;
    case DType::f8e5m2: return kDLFloat8_e5m2;
#endif
    default: return std::nullopt;
  }
}

inline DType dtype_from_dlpack(DLDataType given, Location where) {
  for (int number = 0; number <= static_cast<int>(DType::boolean); ++number) {
    const auto type = static_cast<DType>(number);
    if (dlpack_code(type) == given.code && 8 * size_of(type) == given.bits && given.lanes == 1) {
      return type;
    }
  }
  throw Error("dtype-mismatch",
              "no element type has DLPack code " + std::to_string(given.code) + " with " +
                  std::to_string(given.bits) + " bits and " + std::to_string(given.lanes) +
                  " lanes",
              where);
}

inline Tensor import_dlpack(const DLTensor& source, bool read_only,
                            std::shared_ptr<const void> owner, Location where) {
  if (source.device.device_type != kDLCPU) {
    throw Error("bad-argument", "the DLPack tensor is not in CPU memory; move it there", where);
  }
  if (source.ndim < 0 || (source.ndim > 0 && source.shape == nullptr)) {
    throw Error("bad-argument", "the DLPack tensor has no shape", where);
  }
  const auto rank = static_cast<std::size_t>(source.ndim);
  const IntList shape = std::span(source.shape, rank);
  const IntList strides = std::span(source.strides, source.strides != nullptr ? rank : 0);
  const auto* data = static_cast<const char*>(source.data);
  return borrow_memory({data != nullptr ? data + source.byte_offset : nullptr,
                        dtype_from_dlpack(source.dtype, where), read_only, std::move(owner)},
                       shape, source.strides != nullptr ? &strides : nullptr, where);
}

/// Calls a producer's deleter, once it has been given one to call.
template <class Managed>
struct DlpackOwner {
  Managed* managed = nullptr;

  ~DlpackOwner() {
    if (managed != nullptr && managed->deleter != nullptr) managed->deleter(managed);
  }
};

template <class Managed>
Tensor adopt_dlpack(Managed* managed, bool read_only, Location where) {
  if (managed == nullptr) throw Error("bad-argument", "the DLPack tensor is null", where);
  const auto owner = std::make_shared<DlpackOwner<Managed>>();
  Tensor tensor = import_dlpack(managed->dl_tensor, read_only, owner, where);
  owner->managed = managed;
  return tensor;
}

template <class Managed>
Managed* export_dlpack(const Tensor& tensor, Location where) {
  struct Export {
    Managed managed;
    Tensor tensor;
    IntList shape;
    IntList strides;
  };
  const auto code = dlpack_code(tensor.dtype());
  if (!code) {
    throw Error("dtype-mismatch",
                "this version of dlpack.h has no " + std::string(name_of(tensor.dtype())), where);
  }
  void* data = checked_host_data(tensor, tensor.dtype(), false, where);
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the device is set below.
  auto* result = new Export{{}, tensor, tensor.shape(), tensor.strides()};
  DLTensor& out = result->managed.dl_tensor;
  out.data = data;
  out.device = {kDLCPU, 0};
  out.ndim = tensor.rank();
  out.dtype = {*code, static_cast<std::uint8_t>(8 * size_of(tensor.dtype())), 1};
  out.shape = &result->shape[0];
  out.strides = &result->strides[0];
  result->managed.manager_ctx = result;
  result->managed.deleter = [](Managed* self) { delete static_cast<Export*>(self->manager_ctx); };
  return &result->managed;
}

}  // namespace detail

/// Borrows the memory that `source` describes, which must outlive the tensor.
inline Tensor borrow(const DLTensor& source, detail::Caller where = detail::Caller::current()) {
  return detail::import_dlpack(source, false, nullptr, where);
}

/// Takes over `managed`: its deleter runs when the last view goes. After an error it is still the
/// caller's.
inline Tensor from_dlpack(DLManagedTensor* managed,
                          detail::Caller where = detail::Caller::current()) {
  return detail::adopt_dlpack(managed, false, where);
}

/// Shares `tensor`, under the rules of `host_data`, until the result's deleter is called. This form
/// cannot mark memory as read-only, so it refuses such a tensor.
inline DLManagedTensor* to_dlpack(const Tensor& tensor,
                                  detail::Caller where = detail::Caller::current()) {
  detail::checked_host_data(tensor, tensor.dtype(), true, where);
  return detail::export_dlpack<DLManagedTensor>(tensor, where);
}

#ifdef DLPACK_MAJOR_VERSION

/// As for the unversioned form; the read-only flag is kept.
inline Tensor from_dlpack(DLManagedTensorVersioned* managed,
                          detail::Caller where = detail::Caller::current()) {
  if (managed != nullptr && managed->version.major != DLPACK_MAJOR_VERSION) {
    throw Error("bad-argument",
                "cannot read DLPack major version " + std::to_string(managed->version.major),
                where);
  }
  const bool read_only =
      managed != nullptr && (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0;
  return detail::adopt_dlpack(managed, read_only, where);
}

/// As `to_dlpack`, but a read-only tensor is shared and flagged.
inline DLManagedTensorVersioned* to_dlpack_versioned(
    const Tensor& tensor, detail::Caller where = detail::Caller::current()) {
  auto* managed = detail::export_dlpack<DLManagedTensorVersioned>(tensor, where);
  managed->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  managed->flags = tensor.is_read_only() ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
  return managed;
}

#endif

}  // namespace tilewright
