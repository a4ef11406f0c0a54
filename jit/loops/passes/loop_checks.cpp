// Where each trip of a loop does little, its bounds checks are much of that. An index that moves in
// even steps is inside if its first and last values are. If they are not, a loop of the checks
// alone finds the one that fails first.
#include <algorithm>
#include <cmath>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"
#include "jit/machine/tuning.hpp"

namespace tilewright::detail::loops {
namespace {

/// Roughly how many statements a body runs. It has no limit if it may leave early, or print.
double length_of(Program& program, const Body& body) {
  double length = 0;
  for (const Statement& statement : body) {
    if (statement.as<Break>() != nullptr || statement.as<Call>() != nullptr) return INFINITY;
    double trips = 1;
    if (const auto* loop = statement.as<For>()) {
      const auto count = (program.integer(loop->end) - program.integer(loop->begin)).constant();
      trips = count ? static_cast<double>(ceil_div(*count, loop->step * loop->shape.lanes)) : 2;
    }
    length += 1 + std::max(std::max(trips, 1.0) * length_of(program, statement.body),
                           length_of(program, statement.otherwise));
  }
  return length;
}

/// Takes out of the loop the checks that need nothing from it but its counter.
Body take_checks(Program& program, Statement& loop) {
  const Atom counter{AtomKind::variable, defined_by(loop)};
  const Indices& indices = program.indices();
  Copier spelled(program);
  std::set<VarId> inner;
  const auto is_outer = [&](IndexId id) {
    return program.facts(id).lanes == 1 && std::ranges::none_of(indices.leaves(id), [&](Atom one) {
             return inner.contains(one.a);
           });
  };
  const auto is_even = [&](IndexId id) {
    return is_outer(id) && indices.coefficient(id, counter) &&
           program.facts(id).range.low > INT64_MIN;
  };
  Body taken;
  std::erase_if(loop.body, [&](const Statement& statement) {
    const VarId result = defined_by(statement);
    const auto* from = statement.computes<FromIndex>();
    if (from != nullptr && program[result].role == Role::value &&
        program[result].type == DType::i64 && is_outer(spelled.index(from->index))) {
      spelled.bind(result, spelled.index(from->index));
      return false;
    }
    inner.insert(result);
    if (statement.as<Check>() == nullptr) return false;
    Statement made = spelled.uses_replaced(statement);
    const Check& check = *made.as<Check>();
    if (check.mask != none || !is_even(check.low) || !is_even(check.high) || !is_even(check.size) ||
        indices.coefficient(check.size, counter) != 0)
      return false;
    taken.push_back(std::move(made));
    return true;
  });
  return taken;
}

void add_early_checks(Builder& b, Statement& statement) {
  Program& program = b.program;
  const For loop = *statement.as<For>();
  const Body checks = take_checks(program, statement);
  const Integer begin = program.integer(loop.begin);
  const Integer end = program.integer(loop.end);
  std::set<IndexId> failures;
  for (const Integer trip : {begin, begin + round_down(end - begin - 1, loop.step)}) {
    Copier at(program);
    at.bind(loop.counter, trip);
    for (const Statement& one : checks) {
      const Check& check = *one.as<Check>();
      for (const Integer index : {at.index(check.low), at.index(check.high)})
        failures.insert({less(index, 0), less(program.integer(check.size) - 1, index)});
    }
  }
  Integer fails = program.constant(0);
  for (const IndexId one : failures) fails = max(fails, program.integer(one));
  b.when({fails, true}, [&] {
    const For search = b.loop("checked", begin, end, loop.step, loop.most);
    Copier copier(program);
    copier.rename(loop.counter, search.counter);
    b.add(search).body = copier.copy(checks);
  });
}

void hoist(Program& program, Body& body) {
  rebuild(program, body, [&](Builder& b) {
    for (Statement& statement : body) {
      const auto* loop = statement.as<For>();
      // The lanes of a vector cannot branch apart.
      if (loop == nullptr || loop->shape.lanes == 1) {
        hoist(program, statement.body);
        hoist(program, statement.otherwise);
      }
      b.where = statement.where;
      if (loop != nullptr && loop->shape == LoopShape() && loop->most > tuning::usual_trips &&
          length_of(program, statement.body) <= tuning::short_trip)
        add_early_checks(b, statement);
      b.add(std::move(statement));
    }
  });
}

}  // namespace

void hoist_checks(Program& program) { hoist(program, program.body); }

}  // namespace tilewright::detail::loops
