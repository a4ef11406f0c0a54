#include "runtime/core/fork.hpp"

#include <pthread.h>

#include <array>

namespace tilewright::detail {
namespace {

constinit std::array<std::mutex, static_cast<std::size_t>(ProcessLock::spare_blocks) + 1> mutexes;

void lock_all() {
  for (std::mutex& mutex : mutexes) mutex.lock();
}

void unlock_all() {
  for (std::mutex& mutex : mutexes) mutex.unlock();
}

[[gnu::constructor]] void hold_locks_across_fork() {
  pthread_atfork(lock_all, unlock_all, unlock_all);
}

}  // namespace

std::mutex& mutex_for(ProcessLock lock) noexcept { return mutexes[static_cast<std::size_t>(lock)]; }

}  // namespace tilewright::detail
