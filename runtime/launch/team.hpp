// The one place that uses oneTBB.
#pragma once

#include <memory>

namespace tilewright::detail {

/// `workers`, cut down to the CPUs that this thread may run on, as of the last millisecond.
int within_affinity(int workers) noexcept;

/// Calls `job(state, member)` once for each member from 0 to `members` - 1, on the threads of the
/// caller's arena, and waits. The calling thread starts with member 0. Members may run one after
/// another, so none may wait for another to start. `job` must not throw.
void run_team(int members, void (*job)(void* state, int member), void* state);

/// Calls `action(state)`, which may start HelperTasks and wait for them. The caller runs no other
/// task meanwhile. If this throws, `action` was not called.
void with_helper_tasks(void (*action)(void*), void* state);

/// Keeps oneTBB to `most` threads from now on. The first launch that wants a worker passes the CPU
/// quota.
void limit_threads(int most);

/// A oneTBB task that can be started again and again. It must never be destroyed while it runs.
class HelperTask {
 public:
  HelperTask();
  ~HelperTask();

  /// Has a thread call `task(argument)` when one is free, which may be never.
  void start(void (*task)(void*), void* argument);
  /// Waits for the task to end, and runs it here if no thread has taken it.
  void finish();

 private:
  struct Group;
  std::unique_ptr<Group> group_;
};

}  // namespace tilewright::detail
