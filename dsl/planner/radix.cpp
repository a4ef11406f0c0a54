#include "dsl/planner/radix.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>

#include "dsl/graph/index.hpp"

namespace tilewright::detail::planner {
namespace {

/// Elimination makes short work of an equation with fewer variables.
constexpr std::size_t fewest_variables = 4;

using Limit = std::optional<std::int64_t>;

struct Limits {
  Limit low;
  Limit high;
};

/// total + factor * limit, if that is known and can be negated.
Limit add_multiple(Limit total, std::int64_t factor, Limit limit) {
  std::int64_t result = 0;
  if (!total || !limit || __builtin_mul_overflow(factor, *limit, &result) ||
      __builtin_add_overflow(result, *total, &result) || result == Interval().low) {
    return std::nullopt;
  }
  return result;
}

/// Tightens each variable's limits by how much the row's other terms can add up to.
void propagate(const Row& row, std::vector<Limits>& limits) {
  const auto end_of = [&](std::size_t x) { return row[x] > 0 ? limits[x].high : limits[x].low; };
  Limit most = row[0];
  std::size_t open = 0;  // The one term, if any, that has no upper limit.
  for (std::size_t x = 1; x < row.size() && most; ++x) {
    if (row[x] == 0) continue;
    if (!end_of(x) && open == 0) {
      open = x;
    } else {
      most = add_multiple(most, row[x], end_of(x));
    }
  }
  for (std::size_t x = 1; x < row.size() && most; ++x) {
    if (row[x] == 0 || (open != 0 && x != open)) continue;
    const Limit others = x == open ? most : add_multiple(most, -row[x], end_of(x));
    if (!others) continue;
    const std::int64_t slack = fold(AtomKind::floor_div, *others, std::abs(row[x]));
    Limits& own = limits[x];
    if (row[x] > 0) own.low = std::max(own.low.value_or(-slack), -slack);
    if (row[x] < 0) own.high = std::min(own.high.value_or(slack), slack);
  }
}

}  // namespace

void split_last_equation(Problem& problem) {
  Row rest = problem.zero.back();
  std::vector<std::size_t> order;
  for (std::size_t x = 1; x < rest.size(); ++x) {
    if (rest[x] != 0) order.push_back(x);
  }
  if (order.size() < fewest_variables) return;
  std::ranges::stable_sort(order, {}, [&](std::size_t x) { return std::abs(rest[x]); });
  std::vector<std::int64_t> places(order.size() + 1);  // The common factor from each term on.
  for (std::size_t i = order.size(); i-- > 0;) places[i] = std::gcd(places[i + 1], rest[order[i]]);

  std::vector<Limits> limits(problem.width);
  // The first pass limits the digits, and the second what is left of their number above them.
  for (int pass = 0; pass < 2; ++pass) {
    for (const Row& row : problem.non_negative) propagate(row, limits);
  }

  problem.zero.pop_back();
  for (std::size_t x = 1; x < problem.width; ++x) {
    if (!limits[x].low || limits[x].low != limits[x].high) continue;
    Row& known = problem.zero.emplace_back(problem.width);
    known[0] = limits[x].low.value_or(0);
    known[x] = -1;
  }
  std::size_t first = 0;
  Limits sum{rest[0], rest[0]};
  for (std::size_t i = 0; i + 1 < order.size(); ++i) {
    const std::int64_t factor = rest[order[i]];
    const auto [low, high] = limits[order[i]];
    sum = {add_multiple(sum.low, factor, factor > 0 ? low : high),
           add_multiple(sum.high, factor, factor > 0 ? high : low)};
    if (!sum.low || !sum.high) break;
    // The terms so far must add up to a multiple of the place. This is the largest that they can.
    const std::int64_t place = places[i + 1];
    const Limit carry = add_multiple(0, place, fold(AtomKind::floor_div, *sum.high, place));
    const Limit next_lower = add_multiple(carry, -1, place);
    const Limit constant = add_multiple(rest[0], -1, carry);
    if (!carry || !next_lower || !constant || *next_lower >= *sum.low) continue;
    Row& digit = problem.zero.emplace_back(problem.width);
    digit[0] = *constant;
    for (; first <= i; ++first) std::swap(digit[order[first]], rest[order[first]]);
    rest[0] = *carry;
    sum = {carry, carry};
  }
  problem.zero.push_back(std::move(rest));
}

}  // namespace tilewright::detail::planner
