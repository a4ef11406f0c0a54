#include <algorithm>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"

namespace tilewright::detail::loops {
namespace {

bool is_stage(const Statement& statement) {
  return statement.as<If>() != nullptr && statement.as<If>()->is_stage;
}

/// The columns that a stage has past those of the others.
void add_rest(Program& program, const Statement& statement, Integer begin, Copier copier,
              Body& to) {
  Builder b(program, to);
  b.where = statement.where;
  const For& loop = *statement.as<For>();
  For rest = b.loop(program[loop.counter].name, begin, program.integer(loop.end), 1, loop.most);
  copier.rename(loop.counter, rest.counter);
  b.add(rest).body = copier.copy(statement.body);
}

/// What each stage does before its loop, then one loop for all, then what each does after.
Body fused(Program& program, std::span<const Statement> stages) {
  Body before;
  Body after;
  std::optional<Statement> shared;
  std::optional<Integer> end;
  for (const Statement& stage : stages) {
    for (const Statement& statement : stage.body) {
      if (const auto* loop = statement.as<For>(); loop != nullptr && loop->is_stage)
        end = min(end.value_or(program.integer(loop->end)), program.integer(loop->end));
    }
  }
  for (const Statement& stage : stages) {
    Copier copier(program);
    Body* target = &before;
    for (const Statement& statement : stage.body) {
      const auto* loop = statement.as<For>();
      if (loop == nullptr || !loop->is_stage) {
        copier.copy(statement, *target);
        continue;
      }
      if (!shared) copier.redefine(shared.emplace(copier.uses_replaced(statement)));
      copier.rename(loop->counter, defined_by(*shared));
      for (const Statement& inner : statement.body) copier.copy(inner, shared->body);
      target = &after;
      if (end && loop->end != end->id) {
        shared->as<For>()->end = *end;
        add_rest(program, statement, *end, copier.forked(), after);
      }
    }
  }
  if (shared) before.push_back(std::move(*shared));
  std::ranges::move(after, std::back_inserter(before));
  return before;
}

}  // namespace

void fuse_stages(Program& program) {
  for_each_body(program.body, [&](Body& body) {
    const auto first = std::ranges::find_if(body, is_stage);
    const auto last = std::find_if_not(first, body.end(), is_stage);
    if (first == last) return;
    Integer all_work = program.constant(1);
    for (Statement& stage : std::span(first, last)) {
      all_work = both(all_work, program.integer(stage.as<If>()->condition));
      stage.as<If>()->is_stage = false;
    }
    Statement choice{If{all_work}, first->where, fused(program, {first, last})};
    std::move(first, last, std::back_inserter(choice.otherwise));
    *first = std::move(choice);
    body.erase(first + 1, last);
  });
}

}  // namespace tilewright::detail::loops
