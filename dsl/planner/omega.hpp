// Pugh's Omega test: whether linear equations and inequalities have a solution in integers.
#pragma once

#include <cstdint>
#include <vector>

namespace tilewright::detail::planner {

/// row[0] + row[1] * x1 + row[2] * x2 + ...
using Row = std::vector<std::int64_t>;

enum class Verdict : std::uint8_t { impossible, possible, unknown };

struct Solution {
  Verdict verdict = Verdict::unknown;
  Row values;  ///< If possible: 1, then x1, x2, ..., which tend to be near zero.
};

/// Rows all have `width` entries.
struct Problem {
  std::size_t width = 1;
  std::vector<Row> zero;
  std::vector<Row> non_negative;
};

/// Exact, but gives up with `unknown` when a number overflows or `budget`, which it spends, ends.
Solution solve(Problem problem, std::int64_t& budget);

}  // namespace tilewright::detail::planner
