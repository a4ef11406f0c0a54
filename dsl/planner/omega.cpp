// Variables are eliminated one at a time, and get their values on the way back out.
#include "dsl/planner/omega.hpp"

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "dsl/graph/index.hpp"
#include "dsl/planner/radix.hpp"

namespace tilewright::detail::planner {
namespace {

struct GiveUp : std::exception {};

constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
constexpr std::size_t most_rows = 500;

/// a * b + c. Never the lowest int64, so that every result can be negated.
std::int64_t multiply_add(std::int64_t a, std::int64_t b, std::int64_t c) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result) ||
      result == lowest) {
    throw GiveUp();
  }
  return result;
}

std::int64_t floor_div(std::int64_t a, std::int64_t b) { return fold(AtomKind::floor_div, a, b); }

std::int64_t evaluate(const Row& row, const Row& values) {
  std::int64_t total = 0;
  for (std::size_t i = 0; i < row.size(); ++i) total = multiply_add(row[i], values[i], total);
  return total;
}

/// Divides rows by the common factor of their variables, rounding inequalities inwards, and drops
/// those with no variable. False on a contradiction.
bool normalise(std::vector<Row>& rows, bool equations) {
  for (Row& row : rows) {
    std::int64_t common = 0;
    for (std::size_t i = 1; i < row.size() && common != 1; ++i) {
      if (row[i] != 0) common = std::gcd(common, row[i]);
    }
    if (common == 0) {
      if (equations ? row[0] != 0 : row[0] < 0) return false;
      row.clear();
    } else if (common > 1) {
      if (equations && row[0] % common != 0) return false;
      for (std::int64_t& entry : row) entry = floor_div(entry, common);
    }
  }
  std::erase_if(rows, [](const Row& row) { return row.empty(); });
  return true;
}

bool parallel(const Row& a, const Row& b, std::int64_t sign) {
  for (std::size_t i = 1; i < a.size(); ++i) {
    if (a[i] != sign * b[i]) return false;
  }
  return true;
}

/// Keeps the tighter of parallel inequalities, and finds opposite ones that meet or cross.
bool merge_parallel(Problem& problem) {
  std::vector<Row>& rows = problem.non_negative;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = rows.size() - 1; j > i; --j) {
      if (parallel(rows[i], rows[j], 1)) {
        rows[i][0] = std::min(rows[i][0], rows[j][0]);
        std::swap(rows[j], rows.back());
        rows.pop_back();
      } else if (parallel(rows[i], rows[j], -1)) {
        if (rows[i][0] < -rows[j][0]) return false;
        if (rows[i][0] == -rows[j][0]) problem.zero.push_back(rows[i]);
      }
    }
  }
  return true;
}

/// The variable that is cheapest to eliminate, and whether its real shadow is exact.
std::pair<std::size_t, bool> choose_variable(const Problem& problem) {
  std::pair<std::size_t, bool> best{0, true};
  std::pair<std::int64_t, std::int64_t> least_cost;
  for (std::size_t x = 1; x < problem.width; ++x) {
    std::int64_t lower = 0;
    std::int64_t upper = 0;
    std::int64_t steepest_lower = 1;
    std::int64_t steepest_upper = 1;
    for (const Row& row : problem.non_negative) {
      if (row[x] == 0) continue;
      ++(row[x] > 0 ? lower : upper);
      std::int64_t& steepest = row[x] > 0 ? steepest_lower : steepest_upper;
      steepest = std::max(steepest, std::abs(row[x]));
    }
    const std::pair cost{std::min(steepest_lower, steepest_upper), lower * upper};
    if (lower + upper == 0 || (best.first != 0 && cost >= least_cost)) continue;
    best = {x, cost.first == 1};
    least_cost = cost;
  }
  return best;
}

/// What the other variables must satisfy for x to have a real value or, if `dark`, enough for it
/// to have an integer one.
Problem shadow(const Problem& problem, std::size_t x, bool dark) {
  Problem result{problem.width, {}, {}};
  for (const Row& lower : problem.non_negative) {
    if (lower[x] == 0) result.non_negative.push_back(lower);
    if (lower[x] <= 0) continue;
    for (const Row& upper : problem.non_negative) {
      if (upper[x] >= 0) continue;
      Row& row = result.non_negative.emplace_back(problem.width);
      for (std::size_t i = 0; i < row.size(); ++i) {
        row[i] = multiply_add(lower[x], upper[i], multiply_add(-upper[x], lower[i], 0));
      }
      if (dark) row[0] = multiply_add(lower[x] - 1, upper[x] + 1, row[0]);
    }
    if (result.non_negative.size() > most_rows) throw GiveUp();
  }
  return result;
}

/// Gives x the value nearest zero that suits the others' values, if there is one.
bool extend(const Problem& problem, std::size_t x, Row& values) {
  Interval room;
  values[x] = 0;
  for (const Row& row : problem.non_negative) {
    if (row[x] == 0) continue;
    const std::int64_t slack = floor_div(evaluate(row, values), std::abs(row[x]));
    if (row[x] > 0) room.low = std::max(room.low, -slack);
    if (row[x] < 0) room.high = std::min(room.high, slack);
  }
  if (room.low > room.high) return false;
  values[x] = std::clamp<std::int64_t>(0, room.low, room.high);
  return true;
}

class Search {
 public:
  explicit Search(std::int64_t& budget) : budget_(budget) {}

  std::optional<Row> run(Problem problem) {
    budget_ -= 1 + std::ssize(problem.non_negative);
    if (budget_ < 0) throw GiveUp();
    if (!normalise(problem.zero, true)) return std::nullopt;
    if (problem.zero.empty() &&
        !(normalise(problem.non_negative, false) && merge_parallel(problem))) {
      return std::nullopt;
    }
    if (!problem.zero.empty()) {
      split_last_equation(problem);
      return use_equation(std::move(problem));
    }
    const auto [x, exact] = choose_variable(problem);
    if (x == 0) {
      Row values(problem.width);
      values[0] = 1;
      return values;
    }
    auto values = run(shadow(problem, x, false));
    if (!values || extend(problem, x, *values) || exact) return values;
    values = run(shadow(problem, x, true));
    if (values && extend(problem, x, *values)) return values;
    return try_splinters(problem, x);
  }

 private:
  /// Solves the last equation for its smallest coefficient if that is 1, and otherwise changes
  /// variables to shrink the other coefficients, as a step of Euclid's algorithm does.
  std::optional<Row> use_equation(Problem problem) {
    Row replacement = problem.zero.back();
    std::size_t x = 0;
    for (std::size_t i = 1; i < replacement.size(); ++i) {
      if (replacement[i] != 0 && (x == 0 || std::abs(replacement[i]) < std::abs(replacement[x]))) {
        x = i;
      }
    }
    const std::int64_t pivot = replacement[x];
    for (std::int64_t& entry : replacement) entry = -(entry / pivot);
    replacement[x] = std::abs(pivot) == 1 ? 0 : 1;
    for (auto* rows : {&problem.zero, &problem.non_negative}) {
      for (Row& row : *rows) {
        const std::int64_t factor = std::exchange(row[x], 0);
        for (std::size_t i = 0; factor != 0 && i < row.size(); ++i) {
          row[i] = multiply_add(factor, replacement[i], row[i]);
        }
      }
    }
    auto values = run(std::move(problem));
    if (values) (*values)[x] = evaluate(replacement, *values);
    return values;
  }

  /// A solution outside the dark shadow lies close to one of x's lower limits.
  std::optional<Row> try_splinters(const Problem& problem, std::size_t x) {
    std::int64_t steepest = 1;
    for (const Row& row : problem.non_negative) steepest = std::max(steepest, -row[x]);
    for (const Row& lower : problem.non_negative) {
      if (lower[x] <= 0) continue;
      const std::int64_t last =
          floor_div(multiply_add(lower[x], steepest - 1, -steepest), steepest);
      for (std::int64_t gap = 0; gap <= last; ++gap) {
        Problem splinter = problem;
        splinter.zero.emplace_back(lower)[0] = multiply_add(gap, -1, lower[0]);
        if (auto values = run(std::move(splinter))) return values;
      }
    }
    return std::nullopt;
  }

  std::int64_t& budget_;
};

}  // namespace

Solution solve(Problem problem, std::int64_t& budget) {
  try {
    auto values = Search(budget).run(std::move(problem));
    if (!values) return {Verdict::impossible, {}};
    return {Verdict::possible, std::move(*values)};
  } catch (const GiveUp&) {
    return {Verdict::unknown, {}};
  }
}

}  // namespace tilewright::detail::planner
