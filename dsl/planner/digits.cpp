#include "dsl/planner/digits.hpp"

#include <iterator>

namespace tilewright::detail::planner {
namespace {

void require_digit(System& system, const Linear& digit, std::int64_t base) {
  system.require(at_most(0, digit));
  system.require(below(digit, base));
}

}  // namespace

Digits::Field Digits::field_of(const Linear& a, std::int64_t divisor) const {
  const auto found = fields_.find(a);
  std::int64_t place = 0;
  const bool cuts = found != fields_.end() &&
                    !__builtin_mul_overflow(found->second.from, divisor, &place) &&
                    found->second.to % place == 0;
  return cuts ? found->second : Field{a};
}

Linear Digits::cut(System& system, const Linear& number, std::int64_t place) {
  auto& chain = chains_[number];
  chain.try_emplace(1, number);
  const auto next = chain.lower_bound(place);
  const bool is_top = next == chain.end();
  if (!is_top && next->first == place) return next->second;
  const auto& [lower_place, lower] = *std::prev(next);
  if (place % lower_place != 0 || (!is_top && next->first % place != 0)) {
    const auto [entry, is_new] = off_chain_.try_emplace({number, place});
    if (is_new) {
      entry->second = system.new_variable();
      require_digit(system, number - (entry->second * place), place);
    }
    return entry->second;
  }
  const Linear digit = system.new_variable();
  require_digit(system, digit, place / lower_place);
  Linear result = system.new_variable();
  if (!is_top) {
    require_digit(system, result, next->first / place);
    result = result.plus(next->second, next->first / place);
  }
  system.define(lower, digit.plus(result, place / lower_place));
  return chain[place] = result;
}

Linear Digits::quotient(System& system, const Linear& a, std::int64_t divisor) {
  Field field = field_of(a, divisor);
  field.from *= divisor;
  Linear result = cut(system, field.number, field.from);
  if (field.to != 0) {
    result = result.plus(cut(system, field.number, field.to), -(field.to / field.from));
  }
  fields_.try_emplace(result, field);
  return result;
}

Linear Digits::remainder(System& system, const Linear& a, std::int64_t divisor) {
  Field field = field_of(a, divisor);
  field.to = field.from * divisor;
  Linear result = a.plus(quotient(system, a, divisor), -divisor);
  fields_.try_emplace(result, field);
  return result;
}

}  // namespace tilewright::detail::planner
