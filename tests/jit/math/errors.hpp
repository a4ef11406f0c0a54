// Measuring errors in units in the last place.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <map>
#include <string>

#include "tests/support/catch.hpp"

namespace tilewright::test {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::uint64_t usual_stride = 200003;

/// TILEWRIGHT_SWEEP=N tries every Nth f32 in place of a few, and more of other operands in
/// proportion, and prints the errors that it finds.
inline bool is_sweep() { return std::getenv("TILEWRIGHT_SWEEP") != nullptr; }
inline std::uint64_t sweep_stride() {
  return is_sweep() ? std::max(std::stoull(std::getenv("TILEWRIGHT_SWEEP")), 1ULL) : usual_stride;
}
/// How many batches of random operands to try.
inline std::uint64_t sweep_rounds() {
  return std::max<std::uint64_t>(usual_stride / sweep_stride() / 4, 1);
}

/// In last places of `unit`. A NaN, infinity or zero must be one, of the right sign.
template <class T, class Wide>
double ulps(T actual, Wide right, Wide unit) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(right) || std::isnan(actual))
    return std::isnan(right) == std::isnan(actual) ? 0 : infinity;
  if (std::signbit(right) != std::signbit(actual)) return infinity;
  const auto rounded = static_cast<T>(right);
  if (std::isinf(rounded) || right == 0) return actual == rounded ? 0 : infinity;
  const int exponent = std::max(std::ilogb(unit), Limits::min_exponent - 1);
  return static_cast<double>(std::ldexp(std::abs(actual - right), Limits::digits - 1 - exponent));
}

struct Worst {
  double error = 0;
  double argument = 0;
  double second = 0;  ///< For a function of two.

  void see(double seen, double at, double and_at = 0) {
    if (seen > error) *this = {seen, at, and_at};
  }
};

inline void check_bound(const std::string& name, const std::map<std::string, Worst>& by_place,
                        double bound) {
  for (const auto& [place, seen] : by_place) {
    const std::string line =
        fmt::format("{} ({}): {:.2f} ulp at {}{}", name, place, seen.error, seen.argument,
                    seen.second == 0 ? "" : fmt::format(", {}", seen.second));
    if (is_sweep()) fmt::print("{}\n", line);
    INFO(line);
    CHECK(seen.error <= bound);
  }
}

}  // namespace tilewright::test
