// Launches of hand-written entries, in place of compiled code.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <set>
#include <thread>

#include "runtime/launch/launch.hpp"
#include "runtime/launch/team.hpp"

namespace tilewright::test {

using detail::Footprint;
using detail::LaunchResult;
using detail::Worker;

using Body = std::function<void(Worker*, std::byte* root_arena)>;
using Point = std::function<int(Worker*, std::int64_t)>;

constexpr std::int64_t heavy = 1'000'000;

inline LaunchResult run_entry(const Body& body, const Footprint& footprint = {},
                              detail::Windows windows = detail::Windows::counted) {
  const auto slot = reinterpret_cast<std::int64_t>(&body);
  const auto entry = [](Worker* worker, const std::int64_t* arguments, std::byte* root) {
    (*reinterpret_cast<const Body*>(*arguments))(worker, root);
    return 0;
  };
  return detail::launch(entry, footprint, &slot, 0, windows);
}

inline LaunchResult run_grid(std::int64_t count, std::int64_t work, const Point& point,
                             const Footprint& footprint = {}, int threads = 0) {
  const std::array<std::int64_t, 3> slots = {reinterpret_cast<std::int64_t>(&point), count, work};
  static constexpr auto task = [](Worker* worker, const std::int64_t* arguments, std::byte*,
                                  std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      if ((*reinterpret_cast<const Point*>(arguments[0]))(worker, i) != 0) return 1;
    }
    return 0;
  };
  const auto entry = [](Worker* worker, const std::int64_t* arguments, std::byte*) {
    return detail::tw_rt_parallel(worker, task, arguments[1], arguments[2]);
  };
  return detail::launch(entry, footprint, slots.data(), threads);
}

/// Waits for something that another worker must do. False if it never does.
inline bool eventually(const std::function<bool()>& done) {
  for (int tries = 0; tries < 20'000 && !done(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return done();
}

/// Runs two points at the same time, if the machine can.
inline void run_side_by_side(const Point& point, const Footprint& footprint = {}) {
  std::atomic<int> arrived = 0;
  const int workers = detail::worker_count(2);
  const auto meet = [&](Worker* worker, std::int64_t i) {
    ++arrived;
    return eventually([&] { return arrived >= workers; }) ? point(worker, i) : 1;
  };
  run_grid(2, heavy, meet, footprint);
}

inline std::size_t threads_used(std::int64_t work, int threads = 0) {
  std::mutex mutex;
  std::set<std::thread::id> ids = {std::this_thread::get_id()};
  const auto point = [&](Worker*, std::int64_t) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    const std::scoped_lock lock(mutex);
    ids.insert(std::this_thread::get_id());
    return 0;
  };
  run_grid(50, work, point, {}, threads);
  return ids.size();
}

inline bool covers_each_point_once(std::int64_t count, std::int64_t work) {
  std::vector<int> visits(count);
  run_grid(count, work, [&](Worker*, std::int64_t i) { return visits[i]++; });
  return visits == std::vector<int>(count, 1);
}

}  // namespace tilewright::test
