// Measures the peak FMA rate and the streaming bandwidth.
#include <algorithm>
#include <bit>
#include <cstring>
#include <ctime>
#include <functional>
#include <map>
#include <mutex>
#include <numeric>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include <tilewright/benchmark.hpp>

#include "jit/kernel/machines.hpp"
#include "jit/tools/measure/clock.hpp"
#include "jit/tools/measure/probes.hpp"
#include "runtime/core/immortal.hpp"
#include "runtime/launch/launch.hpp"

namespace tilewright {
namespace detail {
namespace {

constexpr double smallest_working_set = 16 << 10;
constexpr double largest_working_set = 256 << 20;

/// Does a piece of work on one thread, and returns its size.
using Burst = std::function<double(int thread)>;

double thread_seconds() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + (1e-9 * static_cast<double>(time.tv_nsec));
}

// All threads start at one moment, so that the sum is what they can do together. Each counts only
// the time that it ran for: other programs must not lower the limit, and so flatter a kernel.
double rate_of_round(int threads, const Burst& burst) {
  constexpr double seconds = 0.003;
  constexpr double seconds_to_start_a_thread = 0.0002;
  const double begin = now() + (seconds_to_start_a_thread * (threads - 1));
  std::vector<double> rates(threads);
  const auto work = [&](int thread) {
    while (now() < begin) std::this_thread::yield();
    const double start = thread_seconds();
    double done = 0;
    double spent = 0;
    while (spent < seconds) {
      done += burst(thread);
      spent = thread_seconds() - start;
    }
    rates[thread] = done / spent / 1e9;
  };
  {
    std::vector<std::jthread> others;
    for (int thread = 1; thread < threads; ++thread) others.emplace_back(work, thread);
    work(0);
  }
  return std::accumulate(rates.begin(), rates.end(), 0.0);
}

// The first rounds wake the vector units and fill the caches.
double best_rate(int threads, int rounds, const Burst& burst) {
  double best = 0;
  for (int round = 0; round < rounds; ++round) best = std::max(best, rate_of_round(threads, burst));
  return best;
}

// Which of reading, adding and copying streams fastest differs between machines and caches.
double measure_bandwidth(const Probes& probes, int threads, std::size_t working_set) {
  struct alignas(64) Granule {
    float values[probe_granule / sizeof(float)];
  };
  const std::size_t granules = std::max<std::size_t>(working_set / threads / probe_granule, 1);
  const std::size_t bytes = granules * probe_granule;
  std::vector<Granule> memory(granules * threads);
  // A burst must be long beside the reading of the clock.
  const std::size_t passes = std::max<std::size_t>((16 << 20) / bytes, 1);
  const auto copy = [](float* data, std::size_t size) {
    std::memcpy(data + (size / sizeof(float) / 2), data, size / 2);
  };
  double best = 0;
  for (const auto stream : {probes.read, probes.add, +copy}) {
    best = std::max(best, best_rate(threads, 3, [&](int thread) {
                      for (std::size_t pass = 0; pass < passes; ++pass) {
                        stream(memory[granules * thread].values, bytes);
                      }
                      return static_cast<double>(passes * bytes);
                    }));
  }
  return best;
}

/// A working set of zero stands for the FMA rate.
double remembered_limit(Isa isa, int threads, std::size_t working_set) {
  static std::mutex mutex;
  auto& limits = immortal<std::map<std::tuple<Isa, int, std::size_t>, double>>();
  const std::scoped_lock lock(mutex);
  double& limit = limits[{isa, threads, working_set}];
  if (limit == 0) {
    const Probes probes = probes_for(machine_for(isa));
    limit = working_set == 0 ? best_rate(threads, 6, [&](int) { return probes.multiply_add(); })
                             : measure_bandwidth(probes, threads, working_set);
  }
  return limit;
}

}  // namespace
}  // namespace detail

MachineLimits machine_limits(const Options& options, double working_set, detail::Location where) {
  if (!runs_here(options.isa)) {
    throw Error("bad-argument",
                "this CPU cannot run " + std::string(name_of(options.isa)) +
                    " code, so its limits cannot be measured; choose another Isa",
                where);
  }
  if (!(working_set >= 0)) throw Error("bad-argument", "a working set is 0 bytes or more", where);
  const int threads = detail::worker_count(options.threads);
  const std::size_t bytes = std::bit_floor(static_cast<std::size_t>(
      std::clamp(working_set, detail::smallest_working_set, detail::largest_working_set)));
  return {.gflops = detail::remembered_limit(options.isa, threads, 0),
          .gbytes_per_second = detail::remembered_limit(options.isa, threads, bytes)};
}

}  // namespace tilewright
