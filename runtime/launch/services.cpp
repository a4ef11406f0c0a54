// What compiled code calls for translation, faults and locks.
#include "runtime/launch/cpu.hpp"
#include "runtime/launch/state.hpp"
#include "runtime/memory/box_copy.hpp"

namespace tilewright::detail {

std::byte* tw_rt_map(Worker* worker, std::uint64_t first, std::uint64_t last) {
  Seat& seat = seat_of(worker);
  std::byte* host = seat.translator.map(first, last);
  if (host != nullptr || seat.launch->windows != Windows::borrowed || first >= sbuf_address)
    return host;
  const HbmPage page = seat.translator.translate(first);
  return page.host == nullptr ? nullptr : page.host + (first - page.base);
}

std::int32_t tw_rt_copy(Worker* worker, std::int32_t node, std::int32_t to_hbm,
                        std::uint64_t address, std::byte* local, std::int64_t element_bytes,
                        std::int64_t rank, const CopyDim* dims) {
  BoxCopy copy(&seat_of(worker).translator, to_hbm != 0 ? Direction::to_hbm : Direction::from_hbm);
  if (copy.box(address, local, element_bytes, {dims, static_cast<std::size_t>(rank)})) return 0;
  tw_rt_fault(worker, static_cast<std::int32_t>(FaultKind::unmapped_address), node, 0,
              static_cast<std::int64_t>(copy.unmapped()), 0);
  return 1;
}

void tw_rt_fault(Worker* worker, std::int32_t kind, std::int32_t node, std::int32_t bound,
                 std::int64_t value, std::int64_t limit) {
  Launch& launch = *seat_of(worker).launch;
  if (!launch.faulted.exchange(true)) {
    launch.fault = {static_cast<FaultKind>(kind), node, bound, value, limit};
  }
  tw_rt_unlock(worker);
}

void tw_rt_lock(Worker* worker, std::int64_t key) {
  Seat& seat = seat_of(worker);
  Launch& launch = *seat.launch;
  if (!launch.in_grid) return;
  // Keys are often multiples of a power of two, which a multiplicative hash spreads.
  const std::uint64_t hash = static_cast<std::uint64_t>(key) * 0x9E3779B97F4A7C15;
  RowLock& lock = launch.locks[(hash >> 56) % launch.locks.size()];
  while (lock.held.exchange(true, std::memory_order_acquire)) {
    for (Backoff backoff; lock.held.load(std::memory_order_relaxed);) backoff.wait();
  }
  seat.lock = &lock;
}

void tw_rt_unlock(Worker* worker) {
  Seat& seat = seat_of(worker);
  if (seat.lock == nullptr) return;
  seat.lock->held.store(false, std::memory_order_release);
  seat.lock = nullptr;
}

}  // namespace tilewright::detail
