// The C face of exported kernels: no exception gets past it.
#include <algorithm>
#include <array>
#include <cstdio>
#include <new>
#include <string_view>
#include <utility>

#include <tilewright/export.h>

#include "runtime/export/call.hpp"
#include "runtime/tensor/overlap.hpp"
#include "runtime/tensor/panels.hpp"
#include "runtime/tensor/storage.hpp"

namespace tilewright::detail {
namespace {

static_assert(TW_BOOL == static_cast<int>(DType::boolean) && TW_I8 == static_cast<int>(DType::i8));

// Not a string, so that running out of memory can be reported too.
thread_local std::array<char, 1024> last_error{};

std::int32_t fail(tw_status status, const char* message) {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

tw_status status_for(std::string_view code) {
  constexpr std::array<std::pair<std::string_view, tw_status>, 10> statuses = {{
      {"unsupported-cpu", TW_UNSUPPORTED_CPU},
      {"dtype-mismatch", TW_DTYPE_MISMATCH},
      {"shape-mismatch", TW_SHAPE_MISMATCH},
      {"bad-destination", TW_BAD_DESTINATION},
      {"aliased-arguments", TW_ALIASED_ARGUMENTS},
      {"out-of-memory", TW_OUT_OF_MEMORY},
      {"out-of-bounds", TW_OUT_OF_BOUNDS},
      {"index-out-of-range", TW_INDEX_OUT_OF_RANGE},
      {"unmapped-address", TW_UNMAPPED_ADDRESS},
      {"internal-error", TW_INTERNAL_ERROR},
  }};
  for (const auto& [known, status] : statuses) {
    if (code == known) return status;
  }
  return TW_BAD_ARGUMENT;
}

template <class Work>
std::int32_t status_of(const Work& work) noexcept {
  try {
    work();
    last_error[0] = '\0';
    return TW_OK;
  } catch (const Error& error) {
    return fail(status_for(error.code()), error.what());
  } catch (const std::bad_alloc& error) {
    return fail(TW_OUT_OF_MEMORY, error.what());
  } catch (const std::exception& error) {
    return fail(TW_INTERNAL_ERROR, error.what());
  }
}

/// A C caller's request to pack a matrix.
struct PackRequest {
  PackRequest(const tw_tensor* given, tw_packing how, const void* result)
      : matrix(read_tensor(given, 0, call)),
        packing{how.axis, how.block, how.head, false},
        count(count_in_panels(matrix.dtype(), matrix.shape(), packing, call.where)) {
    if (result == nullptr) throw Error("bad-argument", "the pointer for the result is null");
  }

  CallSite call{"tw_pack", {}};
  Tensor matrix;
  Packing packing;
  std::int64_t count;
};

}  // namespace

std::int32_t tw_rt_call(const Descriptor* descriptor, Entry entry,
                        const void* const* arguments) noexcept {
  if (descriptor->version == 0 || descriptor->version > descriptor_version) {
    return fail(TW_UNSUPPORTED_VERSION,
                "the kernel was exported by a newer Tilewright. Update the runtime library");
  }
  return status_of([&] { call_exported(*descriptor, entry, arguments); });
}

}  // namespace tilewright::detail

const char* tw_last_error() { return tilewright::detail::last_error.data(); }

// A rank, size or pointer that makes no sense is passed on, for the call to refuse.
tw_tensor tw_dense(const void* data, int32_t dtype, int32_t rank, const int64_t* shape) {
  tw_tensor tensor{
      const_cast<void*>(data), dtype, shape == nullptr && rank != 0 ? -1 : rank, {}, {}};
  if (tensor.rank < 0 || tensor.rank > tilewright::detail::max_rank) return tensor;
  std::uint64_t stride = 1;
  for (int d = rank - 1; d >= 0; --d) {
    tensor.shape[d] = shape[d];
    tensor.strides[d] = static_cast<int64_t>(stride);
    stride *= std::max<int64_t>(shape[d], 1);
  }
  return tensor;
}

int32_t tw_packed_bytes(const tw_tensor* matrix, tw_packing packing, int64_t* bytes) {
  using namespace tilewright::detail;
  return status_of([&] {
    const PackRequest request(matrix, packing, bytes);
    *bytes = request.count * size_of(request.matrix.dtype());
  });
}

int32_t tw_pack(const tw_tensor* matrix, tw_packing packing, void* memory, tw_tensor* packed) {
  using namespace tilewright::detail;
  return status_of([&] {
    const PackRequest request(matrix, packing, packed);
    const tilewright::DType type = request.matrix.dtype();
    const tilewright::Tensor panels = borrow_memory({memory, type}, {request.count}, nullptr, {});
    if (overlaps(panels, request.matrix))
      throw tilewright::Error("aliased-arguments", "the panels would overlap the matrix");
    fill_panels(panels, request.matrix, request.packing);
    *packed = tw_dense(memory, static_cast<int32_t>(type), 2, matrix->shape);
    packed->dtype |= packed_flag;
    packed->strides[packing_stride] = code_of(request.packing);
  });
}
