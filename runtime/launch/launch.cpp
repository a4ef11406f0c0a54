#include "runtime/launch/launch.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <new>

#include "runtime/core/fork.hpp"
#include "runtime/core/immortal.hpp"
#include "runtime/launch/cpu.hpp"
#include "runtime/launch/state.hpp"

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

[[gnu::noinline]] void enlarge(HostBlock& block, std::uint64_t bytes) {
  if (bytes > heap_end) throw std::bad_alloc();
  block = {};
  block = HostBlock(bytes + arena_slack);
}

void ensure(HostBlock& block, std::uint64_t bytes) {
  if (bytes > heap_end || block.size() < bytes + arena_slack) enlarge(block, bytes);
}

std::uint64_t lines(std::int64_t bytes) {
  return round_up(static_cast<std::uint64_t>(bytes), cache_line_pair);
}

/// The launches that no thread holds.
class IdleLaunches {
 public:
  [[gnu::noinline]] Launch& take() {
    {
      const std::scoped_lock lock(mutex_);
      if (first_ != nullptr) return *std::exchange(first_, first_->next_idle);
    }
    auto launch = std::make_unique<Launch>();
    launch->seats.push_back(std::make_unique<Seat>());
    return *launch.release();
  }

  [[gnu::noinline]] void give(Launch& launch) {
    const std::scoped_lock lock(mutex_);
    launch.next_idle = std::exchange(first_, &launch);
  }

 private:
  std::mutex& mutex_ = mutex_for(ProcessLock::idle_launches);
  Launch* first_ = nullptr;
};

/// A thread keeps its last launch, whose arenas are in its own core's caches, and needs no lock to
/// have it back. The pool serves a launch from inside another, and one during the thread's exit.
class ThreadLaunch {
 public:
  Launch& take() { return kept_ != nullptr ? *std::exchange(kept_, nullptr) : take_from_pool(); }

  void give(Launch& launch) {
    if (kept_ == nullptr && !is_exiting_) {
      kept_ = &launch;
    } else {
      immortal<IdleLaunches>().give(launch);
    }
  }

 private:
  /// A separate object, because this one is still used after the thread's destructors have run.
  struct AtExit {
    ThreadLaunch* owner;
    ~AtExit() {
      owner->is_exiting_ = true;
      if (owner->kept_ != nullptr) owner->give(*std::exchange(owner->kept_, nullptr));
    }
  };

  [[gnu::noinline]] Launch& take_from_pool() {
    if (!is_exiting_) {
      thread_local const AtExit at_exit{this};
    }
    return immortal<IdleLaunches>().take();
  }

  Launch* kept_ = nullptr;
  bool is_exiting_ = false;
};

void prepare(Launch& state, const Footprint& footprint, const std::int64_t* arguments, int threads,
             Windows windows) {
  ++state.serial;
  state.windows = windows;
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
  seat.faulted = &faulted;
  seat.arena = seat.arena_block.data();
  seat.packing = seat.packing_block.data();
  seat.shared_scratch = scratch_address;
  seat.private_scratch = scratch_address + lines(footprint.shared_scratch) +
                         (index * lines(footprint.private_scratch));
  if (footprint.packing_tags > 0)
    std::memset(seat.packing, 0, static_cast<std::size_t>(footprint.packing_tags));
  const std::span sbuf(seat.arena, static_cast<std::size_t>(footprint.arena));
  if (windows == Windows::counted || !seat.translator.resume(sbuf, scratch)) {
    seat.translator.reset(*new (seat.table.data()) TranslationContext, sbuf, scratch);
  }
  return seat;
}

[[gnu::flatten]] LaunchResult launch(Entry entry, const Footprint& footprint,
                                     const std::int64_t* arguments, int threads, Windows windows,
                                     Location where) {
  constinit thread_local ThreadLaunch idle;
  Launch* state = nullptr;
  try {
    state = &idle.take();
    prepare(*state, footprint, arguments, threads, windows);
  } catch (const std::bad_alloc&) {
    if (state != nullptr) idle.give(*state);
    throw_out_of_memory(lines(footprint.root_arena) + lines(footprint.arena) +
                            lines(footprint.packing) + lines(footprint.shared_scratch) +
                            lines(footprint.private_scratch),
                        where);
  }
  {
    const DefaultFloatMode mode;
    entry(state->seats[0].get(), arguments, state->root_arena.data());
  }
  const LaunchResult result = {
      state->fault, windows == Windows::counted ? count_windows(*state) : WindowCounts{}};
  if (state->scratch_block.size() > kept_scratch) state->scratch_block = {};
  idle.give(*state);
  return result;
}

}  // namespace tilewright::detail
