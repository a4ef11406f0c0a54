#include "jit/tools/measure/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include <tilewright/benchmark.hpp>

namespace tilewright {
namespace detail {

std::string figure(double value) {
  if (value == 0 || !std::isfinite(value)) return fmt::format("{}", value);
  const int magnitude = static_cast<int>(std::floor(std::log10(std::abs(value))));
  return fmt::format("{:.{}f}", value, std::clamp(2 - magnitude, 0, 9));
}

std::string duration_text(double seconds) {
  if (seconds >= 1) return figure(seconds) + " s";
  if (seconds >= 1e-3) return figure(seconds * 1e3) + " ms";
  if (seconds >= 1e-6) return figure(seconds * 1e6) + " us";
  return figure(seconds * 1e9) + " ns";
}

std::string quantity_text(double value, std::string_view unit) {
  if (value < 1000) return fmt::format("{:.0f} {}", value, unit);
  for (const char* prefix : {"k", "M", "G"}) {
    value /= 1000;
    if (value < 1000) return fmt::format("{} {}{}", figure(value), prefix, unit);
  }
  return fmt::format("{} T{}", figure(value / 1000), unit);
}

std::string type_text(const Tensor& tensor) {
  return std::string(name_of(tensor.dtype())) + to_string(tensor.shape());
}

std::string arguments_text(const Call& call) {
  std::string text;
  for (const Argument& argument : call.arguments()) {
    if (const Tensor* tensor = argument.tensor()) {
      text += (text.empty() ? "" : ", ") + type_text(*tensor);
    }
  }
  return text;
}

}  // namespace detail

namespace {

using detail::duration_text;
using detail::figure;
using detail::quantity_text;

std::string limit_line(const BenchmarkResult& result, const MachineLimits& limits) {
  const bool by_arithmetic =
      result.gflops / limits.gflops > result.gbytes_per_second / limits.gbytes_per_second;
  return fmt::format("  limit    {:.0f}% of the {} (peak {} GFLOP/s; {} GB/s at this size)\n",
                     100 * result.share_of_limit, by_arithmetic ? "FMA rate" : "bandwidth",
                     figure(limits.gflops), figure(limits.gbytes_per_second));
}

}  // namespace

std::string to_string(const BenchmarkResult& result) {
  std::string text =
      fmt::format("{}: {} on {} thread{}\n", result.name, duration_text(result.median_seconds),
                  result.threads, result.threads == 1 ? "" : "s");
  text += fmt::format("  time     min {}, p10 {}, p90 {}, p99 {}\n",
                      duration_text(result.min_seconds), duration_text(result.p10_seconds),
                      duration_text(result.p90_seconds), duration_text(result.p99_seconds));
  text += fmt::format("  spread   {:.1f}% over {} samples{}\n", 100 * result.spread, result.samples,
                      result.steady ? "" : " (not steady)");
  text +=
      fmt::format("  rate     {} GFLOP/s, {} GB/s ({}{}, {})\n", figure(result.gflops),
                  figure(result.gbytes_per_second), result.work.exact ? "" : "about ",
                  quantity_text(result.work.flops, "FLOP"), quantity_text(result.work.bytes, "B"));
  if (result.limits) text += limit_line(result, *result.limits);
  if (result.windows) {
    text += fmt::format("  windows  {} hits, {} misses\n", result.windows->hits,
                        result.windows->misses);
  }
  const bool cached =
      result.code_source == CodeSource::disk || result.code_source == CodeSource::memory;
  return text + fmt::format("  compile  {}{}\n", duration_text(result.compile_seconds),
                            cached ? " (from the cache)" : "");
}

std::string to_string(const Comparison& comparison) {
  const char* verdict = "no clear difference";
  if (comparison.speedup_low > 1) verdict = "the second is faster";
  if (comparison.speedup_high < 1) verdict = "the first is faster";
  return fmt::format("{}{}speedup of the second: {:.3f} ({:.3f} to {:.3f}); {}\n",
                     to_string(comparison.first), to_string(comparison.second), comparison.speedup,
                     comparison.speedup_low, comparison.speedup_high, verdict);
}

}  // namespace tilewright
