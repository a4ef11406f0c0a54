#include "runtime/launch/team.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <sched.h>

#include <algorithm>
#include <atomic>

#include "runtime/launch/launch.hpp"

namespace tilewright::detail {

int worker_count(int threads) noexcept {
  if (threads == 1) return 1;
  const int available = std::max(tbb::this_task_arena::max_concurrency(), 1);
  return threads <= 0 ? available : std::min(threads, available);
}

int within_affinity(int workers) noexcept {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return workers;
  return std::min(workers, CPU_COUNT(&allowed));
}

void run_team(int members, void (*job)(void*, int), void* state) {
  // oneTBB orders the hand-offs already, but inside a library that ThreadSanitizer cannot see.
  std::atomic<int> hand_off;
  hand_off.store(0, std::memory_order_release);
  // Isolation keeps a waiting caller from starting an unrelated task in the middle of a launch,
  // and the separate context keeps a cancelled outer group from dropping members.
  tbb::this_task_arena::isolate([&] {
    tbb::task_group_context context(tbb::task_group_context::isolated);
    // The static partitioner sends each member to the thread that had it last, where its data is.
    tbb::parallel_for(
        0, members,
        [&](int member) {
          static_cast<void>(hand_off.load(std::memory_order_acquire));
          job(state, member);
          hand_off.fetch_add(1, std::memory_order_release);
        },
        tbb::static_partitioner(), context);
  });
  static_cast<void>(hand_off.load(std::memory_order_acquire));
}

}  // namespace tilewright::detail
