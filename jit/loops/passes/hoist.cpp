#include <algorithm>
#include <unordered_set>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"

namespace tilewright::detail::loops {
namespace {

/// What a body does, at any depth.
struct Effects {
  std::set<int> written;
  int depth = 0;           ///< Of the loops in it.
  bool is_opaque = false;  ///< It may write any memory, or nothing may move across it.
};

/// Moves the invariant statements of a loop to the end of `outside`.
void move_invariants(Program& program, Statement& statement, const Effects& effects,
                     Body& outside) {
  const For loop = *statement.as<For>();
  std::unordered_set<VarId> changing = {loop.counter};
  Body moved;
  Body kept;
  bool needs_trip = false;
  bool is_past_check = false;
  for (Statement& inner : statement.body) {
    const auto* load = inner.computes<Load>();
    const bool may_fault = load != nullptr || inner.as<Check>() != nullptr;
    bool moves = may_fault ? !is_past_check : inner.as<Let>() != nullptr;
    if (load != nullptr)
      moves = moves && !load->is_volatile &&
              !effects.written.contains(program[load->from.pointer].memory);
    if (moves) {
      for_each_use(program, inner, [&](VarId id) {
        moves = moves && !changing.contains(id) && program[id].role != Role::accumulator;
      });
    }
    needs_trip = needs_trip || (moves && may_fault);
    if (!moves) changing.insert(defined_by(inner));
    is_past_check =
        is_past_check || (!moves && (inner.as<Check>() != nullptr || !inner.body.empty()));
    (moves ? moved : kept).push_back(std::move(inner));
  }
  statement.body = std::move(kept);
  Builder builder(program, outside);
  builder.where = statement.where;
  moved.push_back(std::move(statement));
  const Integer runs = less(program.integer(loop.begin), program.integer(loop.end));
  builder.when({needs_trip ? runs : program.constant(1)},
               [&] { std::ranges::move(moved, std::back_inserter(builder.body())); });
}

Effects hoist(Program& program, Body& body) {
  Effects all;
  Body result;
  result.reserve(body.size());
  for (Statement& statement : body) {
    if (const auto* store = statement.as<Store>())
      all.written.insert(program[store->to.pointer].memory);
    all.is_opaque =
        all.is_opaque || statement.as<Call>() != nullptr || statement.as<Fence>() != nullptr;
    const auto* loop = statement.as<For>();
    Effects inner;
    for (Body* part : {&statement.otherwise, &statement.body}) {
      if (part->empty()) continue;
      inner = hoist(program, *part);
      all.written.insert(inner.written.begin(), inner.written.end());
      all.depth = std::max(all.depth, inner.depth + (loop != nullptr ? 1 : 0));
      all.is_opaque = all.is_opaque || inner.is_opaque;
    }
    // Further out, a value would only hold a register that the loops inside need more.
    if (loop != nullptr && loop->work == 0 && inner.depth <= 1 && !inner.is_opaque) {
      move_invariants(program, statement, inner, result);
    } else {
      result.push_back(std::move(statement));
    }
  }
  body = std::move(result);
  return all;
}

}  // namespace

void hoist_invariants(Program& program) { hoist(program, program.body); }

}  // namespace tilewright::detail::loops
