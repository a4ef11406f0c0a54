#include <algorithm>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"

namespace tilewright::detail::loops {

void shorten_checks(Program& program) {
  for_each_body(program.body, [&](Body& body) {
    for (Statement& statement : body) {
      const auto* check = statement.as<Check>();
      if (check == nullptr || check->low != check->high) continue;
      const Integer index = program.integer(check->low);
      const auto pattern = index.lanes() > 1 ? pattern_of(index, index.lanes()) : std::nullopt;
      if (!pattern || pattern->offsets.empty()) continue;
      const auto [low, high] = std::ranges::minmax(pattern->offsets);
      // Neither comparison has an operand that could wrap round.
      const Integer size = max(program.integer(check->size), 0);
      const Integer at_edge =
          max(less(pattern->first, -low), less(size - (high + 1), pattern->first));
      statement = {If{at_edge}, statement.where, {statement}};
    }
  });
}

}  // namespace tilewright::detail::loops
