#include "runtime/launch/team.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <climits>

#include "runtime/core/immortal.hpp"
#include "runtime/launch/launch.hpp"

// Defined only in a program that is built with ThreadSanitizer.
extern "C" [[gnu::weak]] void __tsan_acquire(void* address);
extern "C" [[gnu::weak]] void __tsan_release(void* address);

namespace tilewright::detail {
namespace {

/// oneTBB orders its hand-offs inside a library that ThreadSanitizer cannot see into. So this file
/// is never instrumented, and tells it of each one.
void send(void* channel) {
  if (__tsan_release != nullptr) __tsan_release(channel);
}
void receive(void* channel) {
  if (__tsan_acquire != nullptr) __tsan_acquire(channel);
}

/// Tasks that nobody waits for, and that no outer group can cancel.
struct Detached {
  tbb::task_group_context context{tbb::task_group_context::isolated};
  tbb::task_group group{context};
};

}  // namespace

int worker_count(int threads) noexcept {
  if (threads == 1) return 1;
  const int available = std::max(tbb::this_task_arena::max_concurrency(), 1);
  return threads <= 0 ? available : std::min(threads, available);
}

int within_affinity(int workers) noexcept {
  // Asking takes about a microsecond, which is too long for every launch.
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point expiry;
  thread_local int cpus = 0;
  if (const Clock::time_point now = Clock::now(); now >= expiry) {
    cpu_set_t allowed;
    cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : INT_MAX;
    expiry = now + std::chrono::milliseconds(1);
  }
  return std::min(workers, cpus);
}

void run_team(int members, void (*job)(void*, int), void* state) {
  char start = 0;
  char finish = 0;
  send(&start);
  // Isolation keeps a waiting caller from starting an unrelated task in the middle of a launch,
  // and the separate context keeps a cancelled outer group from dropping members.
  tbb::this_task_arena::isolate([&] {
    tbb::task_group_context context(tbb::task_group_context::isolated);
    // The static partitioner sends each member to the thread that had it last, where its data is.
    tbb::parallel_for(
        0, members,
        [&](int member) {
          receive(&start);
          job(state, member);
          send(&finish);
        },
        tbb::static_partitioner(), context);
  });
  receive(&finish);
}

void start_task(void (*task)(void*), void* argument) {
  send(argument);
  immortal<Detached>().group.run([=] {
    receive(argument);
    task(argument);
  });
}

}  // namespace tilewright::detail
