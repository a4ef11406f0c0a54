// The planner's integer solver, against trying every point.
#include <algorithm>
#include <numeric>
#include <random>

#include "dsl/planner/system.hpp"
#include "tests/support/catch.hpp"

namespace tilewright::detail::planner {
namespace {

constexpr std::int64_t reach = 4;

bool satisfies(const Problem& problem, const Row& values) {
  const auto value = [&](const Row& row) {
    return std::inner_product(row.begin(), row.end(), values.begin(), std::int64_t{0});
  };
  return std::ranges::all_of(problem.zero, [&](const Row& row) { return value(row) == 0; }) &&
         std::ranges::all_of(problem.non_negative, [&](const Row& row) { return value(row) >= 0; });
}

bool some_point_satisfies(const Problem& problem, Row values) {
  if (values.size() == problem.width) return satisfies(problem, values);
  for (values.push_back(-reach); values.back() <= reach; ++values.back()) {
    if (some_point_satisfies(problem, values)) return true;
  }
  return false;
}

/// Thin slabs, which often hold real points but no integer one.
Problem random_problem(std::mt19937& random) {
  Problem problem{4, {}, {}};
  for (unsigned slabs = 1 + (random() % 3); slabs > 0; --slabs) {
    Row row(problem.width);
    for (std::int64_t& entry : row) entry = static_cast<std::int64_t>(random() % 23) - 11;
    problem.non_negative.push_back(row);
    for (std::int64_t& entry : row) entry = -entry;
    row[0] += static_cast<std::int64_t>(random() % 8);
    problem.non_negative.push_back(row);
  }
  for (std::size_t x = 1; x < problem.width; ++x) {
    for (const int sign : {1, -1}) problem.non_negative.emplace_back(Row{reach, 0, 0, 0})[x] = sign;
  }
  return problem;
}

/// An equation whose factors are place values, over variables with little room.
Problem random_digits(std::mt19937& random) {
  const auto below = [&](int count) { return static_cast<std::int64_t>(random() % count); };
  Problem problem{5, {{below(41) - 20}}, {}};
  std::int64_t place = 1;
  for (std::size_t x = 1; x < problem.width; ++x) {
    problem.zero[0].push_back(below(2) == 0 ? place : -place);
    place *= 1 + below(4);
    for (const int sign : {1, -1}) {
      problem.non_negative.emplace_back(Row{below(3), 0, 0, 0, 0})[x] = sign;
    }
  }
  return problem;
}

TEST_CASE("the solver agrees with brute force, and its examples are solutions") {
  const auto make = GENERATE(&random_problem, &random_digits);
  std::mt19937 random(2);
  int solvable = 0;
  constexpr int rounds = 1200;
  for (int round = 0; round < rounds; ++round) {
    const Problem problem = make(random);
    std::int64_t budget = 1'000'000;
    const Solution solution = solve(problem, budget);
    const bool expected = some_point_satisfies(problem, {1});
    INFO("round " << round);
    REQUIRE(solution.verdict == (expected ? Verdict::possible : Verdict::impossible));
    if (expected) REQUIRE(satisfies(problem, solution.values));
    solvable += expected ? 1 : 0;
  }
  CHECK(solvable > rounds / 10);
  CHECK(solvable < rounds * 9 / 10);
}

TEST_CASE("alternatives are searched") {
  System system;
  const Linear x = system.new_variable();
  system.require_one_of({{same(x, 3)}, {same(x, 8)}});
  CHECK(x.at(system.solve({below(3, x)})) == 8);
  CHECK(system.solve({below(3, x), below(x, 8)}).verdict == Verdict::impossible);
}

TEST_CASE("an overflow gives no verdict") {
  System system;
  const Linear huge = system.new_variable() * (std::int64_t{1} << 62);
  CHECK(system.solve({below(huge * 4, 0)}).verdict == Verdict::unknown);
}

}  // namespace
}  // namespace tilewright::detail::planner
