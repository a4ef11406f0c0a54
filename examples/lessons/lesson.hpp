// What every lesson needs besides its subject: some data, a check and a timer.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

#include <tilewright/tilewright.hpp>

namespace tw = tilewright;

namespace lesson {

/// Values in [-1, 1) that are the same on every run.
inline std::vector<float> random_values(std::int64_t count, std::uint64_t seed = 0) {
  std::vector<float> values(count);
  for (float& value : values) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    value = std::ldexp(static_cast<float>(seed >> 40), -23) - 1;
  }
  return values;
}

/// Ends the lesson with a failure unless `holds`.
inline void require(bool holds, const std::string& claim) {
  if (!holds) throw std::runtime_error("not true: " + claim);
  std::printf("ok: %s\n", claim.c_str());
}

/// Compares a tensor with values from plain loops, to `tolerance`, absolute plus relative.
inline void check(const std::string& name, const tw::Tensor& actual,
                  const std::vector<double>& expected, double tolerance = 1e-5) {
  const std::vector<float> values = actual.to_vector<float>();
  bool close = values.size() == expected.size();
  for (std::size_t i = 0; close && i < values.size(); ++i) {
    close = std::abs(values[i] - expected[i]) <= tolerance * (1 + std::abs(expected[i]));
  }
  require(close, name + " agrees with plain loops");
}

/// Times a call briefly, and prints its rates.
inline void time(const tw::Call& call) {
  const tw::BenchmarkResult result = tw::benchmark(
      call,
      {.min_seconds = 0.02, .max_seconds = 0.1, .measure_limits = false, .count_windows = false});
  std::printf("%s: %.1f us, %.1f GFLOP/s, %.1f GB/s\n", result.name.c_str(),
              1e6 * result.median_seconds, result.gflops, result.gbytes_per_second);
}

/// Runs a lesson, and gives the exit status.
inline int run(void (*body)()) {
  try {
    body();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace lesson
