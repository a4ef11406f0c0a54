// The one place that uses oneTBB.
#pragma once

namespace tilewright::detail {

/// `workers`, cut down to the CPUs that this thread may run on, as of the last millisecond.
int within_affinity(int workers) noexcept;

/// Calls `job(state, member)` once for each member from 0 to `members` - 1, on the threads of the
/// caller's arena, and waits. The calling thread starts with member 0. Members may run one after
/// another, so none may wait for another to start. `job` must not throw.
void run_team(int members, void (*job)(void* state, int member), void* state);

/// Has a thread of the caller's arena call `task(argument)` when one is free, which may be never.
void start_task(void (*task)(void*), void* argument);

}  // namespace tilewright::detail
