// Linear constraints on integer variables, with alternatives.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "dsl/planner/omega.hpp"

namespace tilewright::detail::planner {

/// A constant plus multiples of variables, over the integers: it never wraps.
class Linear {
 public:
  Linear(std::int64_t constant = 0);  // NOLINT(*-explicit-*)
  static Linear variable(std::size_t number);

  /// This plus `factor` times `other`.
  [[nodiscard]] Linear plus(const Linear& other, std::int64_t factor) const;
  friend Linear operator+(const Linear& a, const Linear& b) { return a.plus(b, 1); }
  friend Linear operator-(const Linear& a, const Linear& b) { return a.plus(b, -1); }
  friend Linear operator*(const Linear& a, std::int64_t factor) { return Linear().plus(a, factor); }
  auto operator<=>(const Linear&) const = default;

  /// False once a coefficient has outgrown 64 bits; such a value says nothing.
  [[nodiscard]] bool valid() const { return !row_.empty(); }
  [[nodiscard]] std::optional<std::int64_t> as_constant() const;
  [[nodiscard]] std::optional<std::int64_t> at(const Solution& solution) const;
  [[nodiscard]] const Row& row() const { return row_; }

 private:
  Row row_;  ///< Has no trailing zero coefficient.
};

/// `value` is zero, or is not negative.
struct Constraint {
  Linear value;
  bool is_equation = false;
};

inline Constraint same(const Linear& a, const Linear& b) { return {a - b, true}; }
inline Constraint at_most(const Linear& a, const Linear& b) { return {b - a}; }
inline Constraint below(const Linear& a, const Linear& b) { return {b - a - 1}; }

/// Constraints that hold together.
using Case = std::vector<Constraint>;

class System {
 public:
  Linear new_variable() { return Linear::variable(width_++); }
  void require(Constraint constraint) { always_.push_back(std::move(constraint)); }
  /// Requires a == b. The solver uses these first, in order, each to replace its oldest variable.
  void define(const Linear& a, const Linear& b) {
    definitions_.insert(definitions_.begin(), same(a, b));
  }
  void require_one_of(std::vector<Case> cases) { choices_.push_back(std::move(cases)); }
  /// Solves with `extra` required too. The work is bounded; past that the verdict is `unknown`.
  [[nodiscard]] Solution solve(const Case& extra = {}) const;

 private:
  Solution search(const Problem& problem, std::int64_t& budget) const;

  std::size_t width_ = 1;
  Case always_;
  Case definitions_;  ///< Latest first, since the solver starts from the last equation.
  std::vector<std::vector<Case>> choices_;
};

}  // namespace tilewright::detail::planner
