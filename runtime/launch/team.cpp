#include "runtime/launch/team.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>

#include "runtime/launch/cpu_quota.hpp"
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

/// A child of `fork` gets oneTBB's locks as they were, but not the workers that held them. So once
/// there may be workers, a child keeps away from oneTBB.
enum class Workers : std::uint8_t { unused, started, left_in_parent };
constinit std::atomic<Workers> workers_are = Workers::unused;

[[gnu::constructor]] void notice_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    if (workers_are == Workers::started) workers_are = Workers::left_in_parent;
  });
}

/// Runs `action` where it may start tasks. Isolation keeps a waiting caller from starting an
/// unrelated task in the middle of a launch.
template <class Action>
void in_isolation(const Action& action) {
  if (workers_are.load() == Workers::unused) {
    limit_threads(cpu_quota());
    workers_are = Workers::started;
  }
  tbb::this_task_arena::isolate(action);
}

int threads_allowed() {
  const std::size_t allowed =
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  return static_cast<int>(std::min<std::size_t>(allowed, INT_MAX));
}

}  // namespace

// One task wakes all of an arena's workers, and their search for work would use up a quota. A
// narrow arena of our own would make `tbb::finalize` fail if kept, and wake as many if made for
// each call.
void limit_threads(int most) {
  if (most >= threads_allowed()) return;
  [[maybe_unused]] static const auto* const for_good = new tbb::global_control(
      tbb::global_control::max_allowed_parallelism, static_cast<std::size_t>(most));
}

int worker_count(int threads) noexcept {
  if (threads == 1 || workers_are.load(std::memory_order_relaxed) == Workers::left_in_parent) {
    return 1;
  }
  const int available =
      std::min({tbb::this_task_arena::max_concurrency(), threads_allowed(), cpu_quota()});
  return std::max(threads <= 0 ? available : std::min(threads, available), 1);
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
  if (members == 1) {
    job(state, 0);
    return;
  }
  char start = 0;
  char finish = 0;
  send(&start);
  in_isolation([&] {
    // The separate context keeps a cancelled outer group from dropping members.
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

void with_helper_tasks(void (*action)(void*), void* state) {
  in_isolation([&] { action(state); });
}

/// No outer group can cancel it.
struct HelperTask::Group {
  tbb::task_group_context context{tbb::task_group_context::isolated};
  tbb::task_group tasks{context};
};

HelperTask::HelperTask() = default;
HelperTask::~HelperTask() = default;

void HelperTask::start(void (*task)(void*), void* argument) {
  if (!group_) group_ = std::make_unique<Group>();
  send(argument);
  // A group that fails to start a task still counts it, and can be neither waited for nor freed.
  Group* group = group_.release();
  group->tasks.run([=] {
    receive(argument);
    task(argument);
  });
  group_.reset(group);
}

void HelperTask::finish() {
  if (group_) group_->tasks.wait();
}

}  // namespace tilewright::detail
