#include "jit/tools/measure/sampling.hpp"

#include <algorithm>
#include <deque>

#include "jit/tools/measure/clock.hpp"
#include "jit/tools/measure/saved_outputs.hpp"

namespace tilewright::detail {
namespace {

constexpr double shortest_sample = 50e-6;  // Seconds; long beside the reading of the clock.
constexpr std::size_t fewest_samples = 3;
constexpr std::size_t fewest_for_spread = 10;

double time_batch(const Call& call, const SavedOutputs& saved, std::int64_t batch) {
  saved.restore_inputs();
  const double begin = now();
  for (std::int64_t i = 0; i < batch; ++i) call();
  return (now() - begin) / static_cast<double>(batch);
}

/// Returns the number of calls for one sample.
std::int64_t warm_up(const Call& call, const SavedOutputs& saved, double seconds) {
  const double end = now() + seconds;
  double fastest = time_batch(call, saved, 1);
  while (now() < end) fastest = std::min(fastest, time_batch(call, saved, 1));
  // A kernel that reads its own output gets the caller's data afresh for each call.
  if (saved.feeds_back()) return 1;
  return 1 + static_cast<std::int64_t>(shortest_sample / std::max(fastest, 1e-8));
}

bool mark_steady(std::vector<Samples>& all, double spread) {
  for (Samples& samples : all) {
    samples.steady =
        samples.seconds.size() >= fewest_for_spread && spread_of(samples.seconds) <= spread;
  }
  return std::ranges::all_of(all, &Samples::steady);
}

}  // namespace

std::vector<Samples> sample_in_turns(const std::vector<Call>& calls,
                                     const BenchmarkOptions& options) {
  // All are saved before any runs, since they may share outputs.
  const std::deque<SavedOutputs> saved(calls.begin(), calls.end());
  const double min_seconds = std::min(options.min_seconds, options.max_seconds);
  std::vector<Samples> all(calls.size());
  for (std::size_t i = 0; i < calls.size(); ++i) {
    all[i].batch = warm_up(calls[i], saved[i], min_seconds / 4);
  }

  const double begin = now();
  double next_look = min_seconds;
  for (std::size_t round = 1;; ++round) {
    for (std::size_t turn = 0; turn < calls.size(); ++turn) {
      // Rotating the order keeps any one call from always finding the caches as another left them.
      const std::size_t i = (turn + round) % calls.size();
      all[i].seconds.push_back(time_batch(calls[i], saved[i], all[i].batch));
    }
    const double elapsed = (now() - begin) / static_cast<double>(calls.size());
    const bool out_of_time = !(elapsed < options.max_seconds);
    if (round < fewest_samples || (elapsed < next_look && !out_of_time)) continue;
    if (mark_steady(all, options.spread) || out_of_time) return all;
    next_look = elapsed * 1.25;
  }
}

double percentile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  const double rank = fraction * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(rank);
  const std::size_t above = std::min(below + 1, values.size() - 1);
  return values[below] + ((rank - static_cast<double>(below)) * (values[above] - values[below]));
}

double spread_of(const std::vector<double>& values) {
  return (percentile(values, 0.75) - percentile(values, 0.25)) / percentile(values, 0.5);
}

}  // namespace tilewright::detail
