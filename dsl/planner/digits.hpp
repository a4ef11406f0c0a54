// Division by constants, as constraints. A number that is divided by 2, 4 and 8 is written in
// digits, each a variable with limits of its own, and every quotient and remainder is a sum of
// those. The solver can then compare two rearrangements of the digits place by place.
#pragma once

#include <cstdint>
#include <map>

#include "dsl/planner/system.hpp"

namespace tilewright::detail::planner {

class Digits {
 public:
  // Both round down, and `divisor` is positive.
  Linear quotient(System& system, const Linear& a, std::int64_t divisor);
  Linear remainder(System& system, const Linear& a, std::int64_t divisor);

 private:
  /// The digits of `number` from the place worth `from` up to that worth `to`, or all if that is 0.
  struct Field {
    Linear number;
    std::int64_t from = 1;
    std::int64_t to = 0;
  };

  /// `a` as a field that `divisor` cuts in two.
  [[nodiscard]] Field field_of(const Linear& a, std::int64_t divisor) const;
  /// `number` over `place`, rounded down.
  Linear cut(System& system, const Linear& number, std::int64_t place);

  std::map<Linear, Field> fields_;
  /// For each number, its quotients by a chain of places, each of which divides the next.
  std::map<Linear, std::map<std::int64_t, Linear>> chains_;
  std::map<std::pair<Linear, std::int64_t>, Linear> off_chain_;
};

}  // namespace tilewright::detail::planner
