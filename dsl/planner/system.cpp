#include "dsl/planner/system.hpp"

#include <algorithm>
#include <limits>

namespace tilewright::detail::planner {
namespace {

/// Rows that one question may handle: tens of milliseconds, and a thousand times the usual need.
constexpr std::int64_t work_allowed = 200'000;
constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();

bool accumulate(std::int64_t& total, std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  return !__builtin_mul_overflow(a, b, &product) &&
         !__builtin_add_overflow(total, product, &total) && total != lowest;
}

/// False if a constraint had to be left out, which can only add solutions.
bool add(Problem& problem, const Case& constraints) {
  bool complete = true;
  for (const Constraint& constraint : constraints) {
    complete = complete && constraint.value.valid();
    if (!constraint.value.valid()) continue;
    Row row(problem.width);
    std::ranges::copy(constraint.value.row(), row.begin());
    (constraint.is_equation ? problem.zero : problem.non_negative).push_back(std::move(row));
  }
  return complete;
}

bool holds(const Case& constraints, const Solution& solution) {
  return std::ranges::all_of(constraints, [&](const Constraint& constraint) {
    const auto value = constraint.value.at(solution);
    return value && (constraint.is_equation ? *value == 0 : *value >= 0);
  });
}

}  // namespace

Linear::Linear(std::int64_t constant) {
  if (constant != lowest) row_.push_back(constant);
}

Linear Linear::variable(std::size_t number) {
  Linear result;
  result.row_.resize(number + 1);
  result.row_[number] = 1;
  return result;
}

Linear Linear::plus(const Linear& other, std::int64_t factor) const {
  if (!valid() || !other.valid()) return lowest;
  Linear result = *this;
  Row& row = result.row_;
  row.resize(std::max(row.size(), other.row_.size()));
  for (std::size_t i = 0; i < other.row_.size(); ++i) {
    if (!accumulate(row[i], other.row_[i], factor)) return lowest;
  }
  while (row.size() > 1 && row.back() == 0) row.pop_back();
  return result;
}

std::optional<std::int64_t> Linear::as_constant() const {
  return row_.size() == 1 ? std::optional(row_[0]) : std::nullopt;
}

std::optional<std::int64_t> Linear::at(const Solution& solution) const {
  if (!valid() || row_.size() > solution.values.size()) return std::nullopt;
  std::int64_t total = 0;
  for (std::size_t i = 0; i < row_.size(); ++i) {
    if (!accumulate(total, row_[i], solution.values[i])) return std::nullopt;
  }
  return total;
}

// Alternatives are tried only where a solution breaks them, so most are never opened.
Solution System::search(const Problem& problem, std::int64_t& budget) const {
  Problem whole = problem;
  const bool has_definitions = add(whole, definitions_);
  Solution solution = planner::solve(std::move(whole), budget);
  if (!has_definitions && solution.verdict == Verdict::possible) return {};
  if (solution.verdict != Verdict::possible) return solution;
  const auto broken = std::ranges::find_if(choices_, [&](const std::vector<Case>& cases) {
    return std::ranges::none_of(cases, [&](const Case& one) { return holds(one, solution); });
  });
  if (broken == choices_.end()) return solution;
  Verdict verdict = Verdict::impossible;
  for (const Case& one : *broken) {
    Problem narrowed = problem;
    // Opening an alternative that cannot be stated or checked would make no progress.
    const bool checkable = std::ranges::all_of(one, [&](const Constraint& constraint) {
      return constraint.value.at(solution).has_value();
    });
    Solution found = checkable && add(narrowed, one) ? search(narrowed, budget) : Solution{};
    if (found.verdict == Verdict::possible) return found;
    if (found.verdict == Verdict::unknown) verdict = Verdict::unknown;
  }
  return {verdict, {}};
}

Solution System::solve(const Case& extra) const {
  Problem problem{width_, {}, {}};
  const bool has_all = add(problem, always_);
  const bool has_extra = add(problem, extra);
  std::int64_t budget = work_allowed;
  Solution solution = search(problem, budget);
  return (has_all && has_extra) || solution.verdict == Verdict::impossible ? solution : Solution{};
}

}  // namespace tilewright::detail::planner
