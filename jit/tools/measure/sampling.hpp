// Timing calls, alone or in turns.
#pragma once

#include <cstdint>
#include <vector>

#include <tilewright/benchmark.hpp>

namespace tilewright::detail {

struct Samples {
  std::vector<double> seconds;  ///< Of one call, for each sample in the order taken.
  std::int64_t batch = 1;       ///< Calls in one sample.
  bool steady = false;
};

/// Warms up, then takes one sample of each call in every round. What they write is put back.
std::vector<Samples> sample_in_turns(const std::vector<Call>& calls,
                                     const BenchmarkOptions& options);

/// The value that `fraction` of the others lie below, interpolated. There must be one at least.
double percentile(std::vector<double> values, double fraction);
/// The interquartile range over the median.
double spread_of(const std::vector<double>& values);

}  // namespace tilewright::detail
