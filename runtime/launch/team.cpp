#include "runtime/launch/team.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <sched.h>

#include <algorithm>

#include "runtime/launch/launch.hpp"

// Defined only in a program that is built with ThreadSanitizer.
extern "C" [[gnu::weak]] void __tsan_acquire(void* address);
extern "C" [[gnu::weak]] void __tsan_release(void* address);

namespace tilewright::detail {
namespace {

/// oneTBB orders its hand-offs inside a library that ThreadSanitizer cannot see into. So this file
/// is never instrumented, and tells it of each one.
class HandOff {
 public:
  void send() {
    if (__tsan_release != nullptr) __tsan_release(this);
  }
  void receive() {
    if (__tsan_acquire != nullptr) __tsan_acquire(this);
  }
};

}  // namespace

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
  HandOff start;
  HandOff finish;
  start.send();
  // Isolation keeps a waiting caller from starting an unrelated task in the middle of a launch,
  // and the separate context keeps a cancelled outer group from dropping members.
  tbb::this_task_arena::isolate([&] {
    tbb::task_group_context context(tbb::task_group_context::isolated);
    // The static partitioner sends each member to the thread that had it last, where its data is.
    tbb::parallel_for(
        0, members,
        [&](int member) {
          start.receive();
          job(state, member);
          finish.send();
        },
        tbb::static_partitioner(), context);
  });
  finish.receive();
}

}  // namespace tilewright::detail
