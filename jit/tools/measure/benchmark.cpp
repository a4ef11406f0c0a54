#include <tilewright/benchmark.hpp>

#include <algorithm>
#include <cmath>
#include <vector>

#include "jit/tools/measure/sampling.hpp"
#include "jit/tools/measure/saved_outputs.hpp"
#include "runtime/launch/launch.hpp"

namespace tilewright {
namespace {

using detail::percentile;

void add_times(BenchmarkResult& result, const detail::Samples& samples) {
  result.median_seconds = percentile(samples.seconds, 0.5);
  result.min_seconds = percentile(samples.seconds, 0);
  result.p10_seconds = percentile(samples.seconds, 0.1);
  result.p90_seconds = percentile(samples.seconds, 0.9);
  result.p99_seconds = percentile(samples.seconds, 0.99);
  result.spread = detail::spread_of(samples.seconds);
  result.steady = samples.steady;
  result.samples = std::ssize(samples.seconds);
  result.calls = result.samples * samples.batch;
}

void add_rates(BenchmarkResult& result, const Call& call, bool measure_limits) {
  result.work = count_work(call);
  result.gflops = result.work.flops / result.median_seconds / 1e9;
  result.gbytes_per_second = result.work.bytes / result.median_seconds / 1e9;
  const Options& options = call.kernel().options();
  if (!measure_limits || !runs_here(options.isa)) return;
  const MachineLimits limits = machine_limits(options, result.work.bytes);
  result.limits = limits;
  result.share_of_limit =
      std::max(result.gflops / limits.gflops, result.gbytes_per_second / limits.gbytes_per_second);
}

BenchmarkResult summarise(const Call& call, const detail::Samples& samples,
                          const BenchmarkOptions& options) {
  const Compiled compiled = call.compile();
  const bool is_jit = call.kernel().options().engine == Engine::jit;
  BenchmarkResult result;
  result.name = compiled.name();
  result.threads = is_jit ? detail::worker_count(call.kernel().options().threads) : 1;
  result.compile_seconds = compiled.compile_seconds();
  result.code_source = compiled.source();
  add_times(result, samples);
  add_rates(result, call, options.measure_limits);
  if (options.count_windows && is_jit) {
    const detail::SavedOutputs saved(call);
    result.windows = call.kernel().count_windows(call.arguments());
  }
  return result;
}

}  // namespace

BenchmarkResult benchmark(const Call& call, const BenchmarkOptions& options) {
  return summarise(call, detail::sample_in_turns({call}, options).front(), options);
}

Comparison compare(const Call& first, const Call& second, const BenchmarkOptions& options) {
  const std::vector<detail::Samples> samples = detail::sample_in_turns({first, second}, options);
  std::vector<double> ratios = samples[0].seconds;
  for (std::size_t i = 0; i < ratios.size(); ++i) ratios[i] /= samples[1].seconds[i];
  // How many ratios lie under the true median is binomial, whatever their distribution.
  const double margin = std::min(0.5, 0.98 / std::sqrt(static_cast<double>(ratios.size())));
  return {.first = summarise(first, samples[0], options),
          .second = summarise(second, samples[1], options),
          .speedup = percentile(ratios, 0.5),
          .speedup_low = percentile(ratios, 0.5 - margin),
          .speedup_high = percentile(ratios, 0.5 + margin)};
}

}  // namespace tilewright
