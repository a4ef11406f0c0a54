// Timing kernels, and the limits to judge the times by.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <tilewright/call.hpp>

namespace tilewright {

/// What one call does, counted from its graph. Only live elements count.
struct Work {
  double flops = 0;       ///< 2MNK for a matmul; one for each element of other float arithmetic.
  double bytes = 0;       ///< Read from and written to arguments, a repeated element only once.
  double tile_bytes = 0;  ///< Loaded from and stored to HBM, with every repeat.
  bool exact = true;      ///< False if computed data, or a sample of a huge loop, decided a count.
};

/// Counts a call's work. It compiles the kernel, and does not run it.
Work count_work(const Call& call);

/// The most that this machine was seen to do.
struct MachineLimits {
  double gflops = 0;             ///< Of f32 multiply-adds in registers.
  double gbytes_per_second = 0;  ///< Streaming over the working set.
};

/// Measures the limits at the instruction set and thread count of `options`, once for a process.
/// A small `working_set`, in bytes, gives the bandwidth of a cache; the default, that of memory.
MachineLimits machine_limits(const Options& options = {}, double working_set = 1e12,
                             detail::Location where = std::source_location::current());

/// When timing stops, and what else is measured.
struct BenchmarkOptions {
  double min_seconds = 0.1;    ///< Sample for at least this long.
  double max_seconds = 1;      ///< Stop after this long, whatever the spread.
  double spread = 0.05;        ///< In between, stop once the spread is this small.
  bool measure_limits = true;  ///< Fill in `limits` and `share_of_limit`.
  bool count_windows = true;   ///< Fill in `windows`, which takes a second compilation.
};

/// The statistics of one kernel. Times are those of one call.
struct BenchmarkResult {
  std::string name;                           ///< The kernel's.
  double median_seconds = 0;                  ///< The figure to quote.
  double min_seconds = 0;                     ///< Of the fastest sample.
  double p10_seconds = 0;                     ///< The 10th percentile.
  double p90_seconds = 0;                     ///< The 90th.
  double p99_seconds = 0;                     ///< The 99th.
  double spread = 0;                          ///< The interquartile range over the median.
  bool steady = false;                        ///< Whether the spread came down as far as asked.
  std::int64_t samples = 0;                   ///< A sample of a short kernel is several calls.
  std::int64_t calls = 0;                     ///< In all samples.
  int threads = 1;                            ///< Most that a call could use.
  double compile_seconds = 0;                 ///< No part of the other times.
  CodeSource code_source = CodeSource::none;  ///< Whether a cache shortened that.
  Work work;                                  ///< Of one call.
  double gflops = 0;                          ///< At the median.
  double gbytes_per_second = 0;               ///< Of `work.bytes`, at the median.
  std::optional<MachineLimits> limits;        ///< For a working set of `work.bytes`.
  double share_of_limit = 0;                  ///< Of the limit that it comes nearer to.
  std::optional<WindowCounts> windows;        ///< Of one call; none on the interpreter.
};

/// Warms up, then times `call` until the spread is small. What the kernel writes is put back.
BenchmarkResult benchmark(const Call& call, const BenchmarkOptions& options = {});

namespace detail {
/// Takes the caller's line where a parameter pack leaves no room for a default argument.
struct KernelAt {
  KernelAt(const AnyKernel& called,  // NOLINT(*-explicit-*)
           Location caller = std::source_location::current())
      : kernel(called), where(caller) {}
  const AnyKernel& kernel;
  Location where;
};
}  // namespace detail

/// The same for a kernel and its arguments: `tw::benchmark(softmax, x, y)`.
template <class... A>
BenchmarkResult benchmark(detail::KernelAt kernel, const A&... arguments) {
  return benchmark(Call(kernel.kernel, {Argument(arguments)...}, kernel.where));
}

/// Two kernels, timed in turns.
struct Comparison {
  BenchmarkResult first;    ///< Of the first call.
  BenchmarkResult second;   ///< Of the second.
  double speedup = 0;       ///< The median of first's time over second's: above 1, second wins.
  double speedup_low = 0;   ///< The low end of its 95% confidence interval.
  double speedup_high = 0;  ///< The high end.
};

/// Times two calls in alternating samples, so that a change of clock speed or load hits both.
Comparison compare(const Call& first, const Call& second, const BenchmarkOptions& options = {});

/// A few lines for a person to read.
std::string to_string(const BenchmarkResult& result);
/// Both results, and which is faster.
std::string to_string(const Comparison& comparison);
/// A JSON object with a "version".
std::string to_json(const BenchmarkResult& result);
/// A JSON object with a "version", and both results.
std::string to_json(const Comparison& comparison);

}  // namespace tilewright
