#include "runtime/memory/reservation.hpp"

#include <array>
#include <mutex>

#include "runtime/core/fork.hpp"
#include "runtime/core/immortal.hpp"
#include "runtime/memory/free_ranges.hpp"
#include "runtime/memory/page_table.hpp"

namespace tilewright::detail {
namespace {

/// Most borrows take one frame, and each call may make some. Those frames wait in a ring, which is
/// quick, and which leaves a stale pointer unmapped for a good while before its address is reused.
class Addresses {
 public:
  Addresses() { free_.give({heap_end, mappable_end - heap_end}); }

  std::optional<std::uint64_t> take(std::uint64_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (bytes == frame_bytes && tail_ - head_ > ring_.size() / 2) {
      return ring_[head_++ % ring_.size()];
    }
    return free_.take(bytes, frame_bytes);
  }

  void give(AddressRange range) {
    const std::scoped_lock lock(mutex_);
    if (range.bytes == frame_bytes && tail_ - head_ < ring_.size()) {
      ring_[tail_++ % ring_.size()] = range.address;
    } else {
      free_.give(range);
    }
  }

 private:
  std::mutex& mutex_ = mutex_for(ProcessLock::addresses);
  FreeRanges free_;
  std::array<std::uint64_t, 512> ring_{};
  std::uint64_t head_ = 0;
  std::uint64_t tail_ = 0;
};

}  // namespace

Reservation::~Reservation() {
  if (reserved_ == 0) return;
  unmap_frames(address_, backed_);
  immortal<Addresses>().give({address_, reserved_});
}

void Reservation::reserve(std::uint64_t bytes, Location where) {
  const std::uint64_t span = round_up(bytes == 0 ? 1 : bytes, frame_bytes);
  const auto address = immortal<Addresses>().take(span);
  if (!address) {
    throw Error("out-of-memory", "HBM has no addresses left; drop some borrowed or growing tensors",
                where);
  }
  address_ = *address;
  reserved_ = span;
}

void Reservation::append(std::byte* host, std::uint64_t bytes, std::uint64_t shuffle) {
  map_frames(address_ + backed_, bytes, host, shuffle);
  backed_ += bytes;
}

}  // namespace tilewright::detail
