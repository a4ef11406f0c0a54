// Running part of a test in a forked process.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>

namespace tilewright::test {

/// Whether a forked child finds `condition` true, without throwing, crashing or hanging.
inline bool holds_in_child(const std::function<bool()>& condition) {
  const pid_t child = fork();
  if (child == 0) {
    // Catch2's handlers would report from the child too.
    for (const int number : {SIGABRT, SIGSEGV}) std::signal(number, SIG_DFL);
    alarm(60);
    [&]() noexcept { _exit(condition() ? 0 : 1); }();
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace tilewright::test
