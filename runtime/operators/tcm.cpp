#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <mutex>

#include <tilewright/tcm.hpp>

#include "runtime/memory/free_ranges.hpp"
#include "runtime/memory/page_table.hpp"
#include "runtime/operators/tcm_pool.hpp"

namespace tilewright::detail {

/// Locked, because a buffer may be dropped on another thread than its own.
class TcmPool {
 public:
  TcmPool() { free_.give({0, tcm_bytes}); }

  /// Null if there is no room.
  std::byte* take(std::uint64_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto offset = free_.take(bytes, 1);
    return offset ? &memory_[*offset] : nullptr;
  }

  void give(const std::byte* data, std::uint64_t bytes) {
    const std::scoped_lock lock(mutex_);
    free_.give({static_cast<std::uint64_t>(data - memory_.data()), bytes});
  }

 private:
  alignas(64) std::array<std::byte, tcm_bytes> memory_{};
  std::mutex mutex_;
  FreeRanges free_;
};

namespace {
thread_local std::shared_ptr<TcmPool> thread_pool;
}  // namespace

std::shared_ptr<TcmPool> exchange_thread_tcm(std::shared_ptr<TcmPool> pool) noexcept {
  return std::exchange(thread_pool, std::move(pool));
}

std::shared_ptr<void> allocate_tcm(std::size_t count, std::size_t element_bytes, Location where) {
  if (!thread_pool) thread_pool = std::make_shared<TcmPool>();
  const std::uint64_t bytes =
      round_up(std::clamp<std::size_t>(count, 1, tcm_bytes + 1) * element_bytes, 64);
  std::byte* data = thread_pool->take(bytes);
  if (data == nullptr) {
    throw Error("out-of-memory",
                fmt::format("this core's {} bytes of TCM have no room for {} elements of {} bytes; "
                            "use a smaller buffer, or drop another",
                            tcm_bytes, count, element_bytes),
                where);
  }
  return {data, [pool = thread_pool, bytes](const std::byte* used) { pool->give(used, bytes); }};
}

Tensor require_dense(Tensor tensor, Location where) {
  if (tensor.is_dense()) return tensor;
  throw Error("bad-argument",
              fmt::format("bulk copies need a dense tensor, and shape {} has strides {}; use a "
                          "stream, or clone it",
                          to_string(tensor.shape()), to_string(tensor.strides())),
              where);
}

Q7Ptr dense_range(const Tensor& tensor, std::int64_t offset, std::size_t count, Location where) {
  const std::int64_t size = tensor.size();
  if (offset < 0 || offset > size || count > static_cast<std::size_t>(size - offset)) {
    throw Error("out-of-bounds",
                fmt::format("{} elements from offset {} leave a tensor of {}", count, offset, size),
                where);
  }
  return tensor.q7_data_ptr().advanced<std::byte>(offset * size_of(tensor.dtype()));
}

}  // namespace tilewright::detail
