#include "runtime/launch/launch.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <new>

#include "runtime/core/immortal.hpp"
#include "runtime/launch/cpu.hpp"
#include "runtime/launch/state.hpp"
#include "runtime/tensor/storage.hpp"

namespace tilewright::detail {
namespace {

static_assert(sizeof(Worker::table) == sizeof(TranslationContext) &&
              window_bytes == sizeof(TranslationRecord) &&
              window_tag_offset == offsetof(TranslationRecord, tag) &&
              window_mask_offset == offsetof(TranslationRecord, mask) &&
              window_host_offset == offsetof(TranslationRecord, reg_location));
static_assert(max_rank == IntList::capacity);

/// Compiled code may read whole vectors past the last tile.
constexpr std::uint64_t arena_slack = 256;
/// More scratch than this goes back to the system after each launch.
constexpr std::uint64_t kept_scratch = 256 << 20;

void ensure(HostBlock& block, std::uint64_t bytes) {
  if (bytes > heap_end) throw std::bad_alloc();
  if (block.size() >= bytes + arena_slack) return;
  block = {};
  block = HostBlock(bytes + arena_slack);
}

std::uint64_t lines(std::int64_t bytes) {
  return round_up(static_cast<std::uint64_t>(bytes), cache_line_pair);
}

/// A pool serves a launch from inside another, and one during exit, where thread-locals would not.
class IdleLaunches {
 public:
  std::unique_ptr<Launch> take() {
    {
      const std::scoped_lock lock(mutex_);
      if (first_) return std::exchange(first_, std::move(first_->next_idle));
    }
    auto launch = std::make_unique<Launch>();
    launch->seats.push_back(std::make_unique<Seat>());
    return launch;
  }

  void give(std::unique_ptr<Launch> launch) {
    const std::scoped_lock lock(mutex_);
    launch->next_idle = std::move(first_);
    first_ = std::move(launch);
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<Launch> first_;
};

void prepare(Launch& state, const Footprint& footprint, const std::int64_t* arguments,
             int threads) {
  ++state.serial;
  state.footprint = footprint;
  state.arguments = arguments;
  state.threads = footprint.private_scratch > 0 ? worker_count(threads) : threads;
  state.seats_used = 1;
  state.faulted.store(false, std::memory_order_relaxed);
  state.fault = {};
  ensure(state.root_arena, static_cast<std::uint64_t>(footprint.root_arena));

  const std::uint64_t each = lines(footprint.private_scratch);
  if (each > heap_end) throw std::bad_alloc();
  const std::uint64_t scratch =
      lines(footprint.shared_scratch) + (each * static_cast<std::uint64_t>(state.threads));
  ensure(state.scratch_block, scratch);
  state.scratch = {state.scratch_block.data(), scratch};
  state.join(0);
}

WindowCounts count_windows(const Launch& state) {
  WindowCounts counts;
  for (std::size_t index = 0; index < state.seats_used; ++index) {
    const Seat& seat = *state.seats[index];
    if (seat.serial != state.serial) continue;
    counts.hits += seat.hits + seat.translator.counts().hits;
    counts.misses += seat.translator.counts().misses;
  }
  return counts;
}

}  // namespace

Seat& Launch::join(std::size_t index) {
  Seat& seat = *seats[index];
  if (seat.serial == serial) return seat;
  ensure(seat.arena_block, static_cast<std::uint64_t>(footprint.arena));
  ensure(seat.packing_block, static_cast<std::uint64_t>(footprint.packing));
  seat.launch = this;
  seat.serial = serial;
  seat.hits = 0;
  seat.arena = seat.arena_block.data();
  seat.packing = seat.packing_block.data();
  seat.shared_scratch = scratch_address;
  seat.private_scratch = scratch_address + lines(footprint.shared_scratch) +
                         (index * lines(footprint.private_scratch));
  std::memset(seat.packing, 0, static_cast<std::size_t>(footprint.packing_tags));
  seat.translator.reset(*new (seat.table.data()) TranslationContext,
                        {seat.arena, static_cast<std::size_t>(footprint.arena)}, scratch);
  return seat;
}

LaunchResult launch(Entry entry, const Footprint& footprint, const std::int64_t* arguments,
                    int threads, Location where) {
  auto& idle = immortal<IdleLaunches>();
  std::unique_ptr<Launch> state;
  try {
    state = idle.take();
    prepare(*state, footprint, arguments, threads);
  } catch (const std::bad_alloc&) {
    throw_out_of_memory(lines(footprint.root_arena) + lines(footprint.arena) +
                            lines(footprint.packing) + lines(footprint.shared_scratch) +
                            lines(footprint.private_scratch),
                        where);
  }
  {
    const DefaultFloatMode mode;
    entry(state->seats[0].get(), arguments, state->root_arena.data());
  }
  const LaunchResult result = {state->fault, count_windows(*state)};
  if (state->scratch_block.size() > kept_scratch) state->scratch_block = {};
  idle.give(std::move(state));
  return result;
}

std::int64_t* write_slots(const Tensor& tensor, std::int64_t* slots) noexcept {
  const int rank = tensor.rank();
  slots[address_slot] = static_cast<std::int64_t>(TensorInternals::address(tensor));
  slots[panels_slot] = static_cast<std::int64_t>(TensorInternals::panels(tensor));
  for (int dim = 0; dim < rank; ++dim) {
    slots[size_slot(dim)] = tensor.shape()[static_cast<std::size_t>(dim)];
    slots[stride_slot(rank, dim)] = tensor.strides()[static_cast<std::size_t>(dim)];
  }
  return slots + tensor_slots(rank);
}

}  // namespace tilewright::detail
