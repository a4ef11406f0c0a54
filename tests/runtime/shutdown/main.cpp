// Usage: runtime_shutdown SETTING
// Launches grids in that setting, and succeeds if they are right and oneTBB then shuts down.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <filesystem>
#include <optional>
#include <string_view>

#include "tests/runtime/child.hpp"
#include "tests/runtime/grids.hpp"

namespace tilewright::test {
namespace {

bool launches() {
  bool right = true;
  for (int i = 0; i < 20; ++i) right = right && covers_each_point_once(100, heavy);
  return right;
}

bool shuts_down(std::string_view setting) {
  tbb::task_scheduler_handle handle{tbb::attach{}};
  std::optional<tbb::global_control> control;
  const auto allow_one = [&] { control.emplace(tbb::global_control::max_allowed_parallelism, 1); };
  if (setting == "control") allow_one();
  bool right = false;
  if (setting == "arena_of_one") {
    right = tbb::task_arena(1).execute(launches);
  } else if (setting == "arena_without_workers") {
    right = tbb::task_arena(2, 2).execute(launches);
  } else if (setting == "quota") {
    control.emplace(tbb::global_control::max_allowed_parallelism, 16);
    detail::limit_threads(2);
    right = tbb::task_arena(16).execute(launches) && detail::worker_count(0) <= 2 &&
            std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}) <= 2;
  } else {
    right = launches();
  }
  if (setting == "late_control") allow_one();
  return right && tbb::finalize(handle, std::nothrow);
}

/// A child that is forked before there are any workers starts its own.
bool child_has_workers() {
  const int workers = detail::worker_count(0);
  return holds_in_child([&] {
    return detail::worker_count(0) == workers &&
           (workers == 1 || eventually([] { return threads_used(heavy) > 1; })) &&
           shuts_down("plain");
  });
}

}  // namespace
}  // namespace tilewright::test

int main(int count, char** arguments) {
  using namespace tilewright::test;
  if (count != 2) return 2;
  alarm(60);
  const std::string_view setting = arguments[1];
  return (setting == "early_fork" ? child_has_workers() : shuts_down(setting)) ? 0 : 1;
}
