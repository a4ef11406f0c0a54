#include <fmt/core.h>

#include <algorithm>
#include <array>

#include <tilewright/accessor.hpp>
#include <tilewright/host_data.hpp>

#include "runtime/memory/box_copy.hpp"
#include "runtime/memory/translator.hpp"
#include "runtime/tensor/copy.hpp"
#include "runtime/tensor/panels.hpp"
#include "runtime/tensor/storage.hpp"

namespace tilewright {
namespace {

void copy_bytes(Q7Ptr pointer, void* local, std::size_t bytes, detail::Direction direction,
                detail::Location where) {
  if (bytes == 0) return;
  if (!pointer) detail::throw_null_access(where);
  if (local == nullptr) throw Error("bad-argument", "the local buffer is null", where);
  detail::BoxCopy copy(&detail::thread_translator(pointer.ctx, where), direction);
  if (!copy.bytes(pointer.hbm_addr, static_cast<std::byte*>(local), bytes)) {
    detail::throw_unmapped(copy.unmapped(), where);
  }
}

}  // namespace

void q7_memcpy(void* to, Q7Ptr from, std::size_t bytes, detail::Caller where) {
  copy_bytes(from, to, bytes, detail::Direction::from_hbm, where);
}

void q7_memcpy(Q7Ptr to, const void* from, std::size_t bytes, detail::Caller where) {
  copy_bytes(to, const_cast<void*>(from), bytes, detail::Direction::to_hbm, where);
}

void q7_memcpy(Q7Ptr to, Q7Ptr from, std::size_t bytes, detail::Caller where) {
  std::array<std::byte, 4096> buffer;
  while (bytes > 0) {
    const std::size_t run = std::min(bytes, buffer.size());
    q7_memcpy(buffer.data(), from, run, where);
    q7_memcpy(to, buffer.data(), run, where);
    from.hbm_addr += run;
    to.hbm_addr += run;
    bytes -= run;
  }
}

namespace detail {

Tensor accessed(Tensor tensor, DType type, bool writes, int rank, Location where) {
  if (tensor.dtype() != type) {
    throw Error("dtype-mismatch",
                fmt::format("the tensor holds {}, not {}", name_of(tensor.dtype()), name_of(type)),
                where);
  }
  if (rank >= 0 && tensor.rank() != rank) {
    throw Error("rank-mismatch",
                fmt::format("an accessor of rank {} cannot index shape {}", rank,
                            to_string(tensor.shape())),
                where);
  }
  if (writes) check_writable(tensor, where);
  require_elements(tensor, where);
  return tensor;
}

void throw_outside(const Tensor& tensor, int dim, const LocatedIndex& index) {
  throw Error("out-of-bounds",
              fmt::format("index {} is outside dimension {} of shape {}", index.value, dim,
                          to_string(tensor.shape())),
              index.where);
}

void* checked_host_data(const Tensor& tensor, DType type, bool writes, Location where) {
  std::byte* host = host_address(accessed(tensor, type, writes, -1, where));
  if (tensor.size() == 0) return host;
  if (host == nullptr) {
    throw Error("bad-argument", "the tensor's pages lie apart in host memory; clone it first",
                where);
  }
  if (reinterpret_cast<std::uintptr_t>(host) % static_cast<std::uintptr_t>(size_of(type)) != 0) {
    throw Error(
        "bad-argument",
        fmt::format("the tensor's memory is not aligned for {}; clone it first", name_of(type)),
        where);
  }
  return host;
}

}  // namespace detail
}  // namespace tilewright
