// How much CPU time the process's control group allows, as a container's `--cpus` sets it.
#pragma once

#include <optional>
#include <string>

namespace tilewright::detail {

/// The tightest quota on a process's cgroup and those above it, in CPUs and rounded up, under
/// version 1 or 2. `process` is its folder in /proc. What cannot be read counts as no quota.
std::optional<int> read_cpu_quota(const std::string& process);

/// This process's quota when it first asked, or INT_MAX.
int cpu_quota() noexcept;

}  // namespace tilewright::detail
