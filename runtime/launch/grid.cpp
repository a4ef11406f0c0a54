// Sharing a grid among workers. Each starts with one long run of points, because neighbours share
// packed operands, and works from its front. One that runs out takes the back half of the longest
// run left, which evens out uneven points and makes up for a worker that is late or preempted.
#include <algorithm>
#include <new>

#include "runtime/launch/cpu.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/launch/state.hpp"
#include "runtime/launch/team.hpp"

namespace tilewright::detail {
namespace {

/// The least work that pays for one more worker: two share anything over about 10 microseconds.
constexpr std::int64_t cycles_per_worker = 15'000;
/// The least work that pays for claiming it.
constexpr std::int64_t cycles_per_claim = 3'000;

/// A run of units. A unit is one point unless the grid has more than 2^31.
struct Share {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  static Share from(std::uint64_t word) {
    return {static_cast<std::int64_t>(word & 0xFFFFFFFF), static_cast<std::int64_t>(word >> 32)};
  }
  [[nodiscard]] std::uint64_t word() const {
    return static_cast<std::uint64_t>(begin) | (static_cast<std::uint64_t>(end) << 32);
  }
  [[nodiscard]] std::int64_t size() const { return end - begin; }
};

class Grid {
 public:
  Grid(Launch& launch, Task task, std::int64_t count, std::int64_t work, int workers)
      : launch_(launch),
        seats_(std::span(launch.seats).first(static_cast<std::size_t>(workers))),
        task_(task),
        count_(count),
        unit_((count >> 31) + 1),
        least_(std::max<std::int64_t>(cycles_per_claim / work, 1)) {
    const std::int64_t units = ((count - 1) / unit_) + 1;
    for (std::int64_t index = 0; const auto& seat : seats_) {
      const Share share = {units * index / workers, units * (index + 1) / workers};
      seat->share.store(share.word(), std::memory_order_relaxed);
      ++index;
    }
  }

  void work_as(std::size_t index) {
    try {
      launch_.join(index);
    } catch (const std::bad_alloc&) {
      return;  // The calling thread has its memory, and will take this share.
    }
    Seat& seat = *seats_[index];
    const DefaultFloatMode mode;
    while (!failed()) {
      const Share claimed = claim(seat);
      if (claimed.size() == 0) {
        if (!steal_for(seat)) return;
      } else if (task_(&seat, launch_.arguments, launch_.root_arena.data(), point(claimed.begin),
                       point(claimed.end)) != 0) {
        failed_.store(true, std::memory_order_relaxed);
      }
    }
  }

  [[nodiscard]] bool failed() const { return failed_.load(std::memory_order_relaxed); }

 private:
  [[nodiscard]] std::int64_t point(std::int64_t unit) const {
    return unit > count_ / unit_ ? count_ : unit * unit_;
  }

  /// Takes a small part of the seat's own run, leaving the rest open to others.
  Share claim(Seat& seat) const {
    std::uint64_t word = seat.share.load(std::memory_order_relaxed);
    while (true) {
      const Share share = Share::from(word);
      const std::int64_t cut =
          share.begin + std::min(share.size(), std::max(least_, share.size() / 8));
      if (cut == share.begin ||
          seat.share.compare_exchange_weak(word, Share{cut, share.end}.word())) {
        return {share.begin, cut};
      }
    }
  }

  /// False once nothing is left anywhere.
  bool steal_for(Seat& thief) const {
    while (true) {
      Seat* victim = nullptr;
      Share longest;
      for (const auto& seat : seats_) {
        const Share share = Share::from(seat->share.load(std::memory_order_relaxed));
        if (share.size() <= longest.size()) continue;
        longest = share;
        victim = seat.get();
      }
      if (victim == nullptr) return false;
      const std::int64_t cut = longest.begin + (longest.size() > least_ ? longest.size() / 2 : 0);
      std::uint64_t word = longest.word();
      if (victim->share.compare_exchange_strong(word, Share{longest.begin, cut}.word())) {
        thief.share.store(Share{cut, longest.end}.word(), std::memory_order_relaxed);
        return true;
      }
    }
  }

  Launch& launch_;
  std::span<const std::unique_ptr<Seat>> seats_;
  Task task_;
  std::int64_t count_;
  std::int64_t unit_;
  std::int64_t least_;
  std::atomic<bool> failed_ = false;
};

/// How many workers the grid deserves, each with a seat.
int hire(Launch& launch, std::int64_t count, std::int64_t work) {
  std::int64_t cycles = 0;
  if (__builtin_mul_overflow(count, work, &cycles)) cycles = INT64_MAX;
  const std::int64_t useful = std::min(count, cycles / cycles_per_worker);
  if (useful < 2 || launch.in_grid) return 1;
  auto workers = static_cast<int>(std::min<std::int64_t>(useful, worker_count(launch.threads)));
  if (workers > 1) workers = within_affinity(workers);
  try {
    while (std::ssize(launch.seats) < workers) launch.seats.push_back(std::make_unique<Seat>());
  } catch (const std::bad_alloc&) {
    return 1;
  }
  return workers;
}

}  // namespace

std::int32_t tw_rt_parallel(Worker* worker, Task task, std::int64_t count, std::int64_t work) {
  if (count <= 0) return 0;
  Launch& launch = *seat_of(worker).launch;
  work = std::max<std::int64_t>(work, 1);
  const int workers = hire(launch, count, work);
  if (workers < 2) return task(worker, launch.arguments, launch.root_arena.data(), 0, count);

  Grid grid(launch, task, count, work, workers);
  launch.seats_used = std::max(launch.seats_used, static_cast<std::size_t>(workers));
  launch.in_grid = true;
  const auto job = [](void* state, int member) {
    static_cast<Grid*>(state)->work_as(static_cast<std::size_t>(member));
  };
  launch.crew.run(workers, job, &grid);
  launch.in_grid = false;
  return grid.failed() ? 1 : 0;
}

}  // namespace tilewright::detail
