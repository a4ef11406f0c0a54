// Unrolling and jamming. The copies take turns at each run of statements, and all of them load
// before any stores. That keeps accesses to neighbouring elements together, and lets a copy past
// the end repeat the last iteration, even one that updates memory.
#include <algorithm>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"

namespace tilewright::detail::loops {
namespace {

bool ends_turn(const Statement& statement) {
  return statement.as<Fence>() != nullptr && statement.as<Fence>()->ends_turn;
}

/// Whether the statement is a loop or a branch that goes the same way in all the copies.
bool is_shared(const Statement& statement, std::vector<Copier>& copies) {
  bool same = statement.as<For>() != nullptr || statement.as<If>() != nullptr;
  if (!same) return false;
  for_each_part(
      statement, [](VarId) {},
      [&](IndexId id) {
        for (Copier& copy : copies) same = same && copy.index(id).id == copies[0].index(id).id;
      });
  return same;
}

void jam(const Body& body, std::vector<Copier>& copies, const LoopShape& shape, Body& to) {
  for (auto first = body.begin(); first != body.end();) {
    if (ends_turn(*first)) {
      to.push_back(*first++);
      continue;
    }
    if (is_shared(*first, copies)) {
      Statement shared = copies[0].uses_replaced(*first);
      copies[0].redefine(shared);
      if (const auto* loop = first->as<For>()) {
        for (Copier& copy : copies) copy.rename(loop->counter, defined_by(shared));
      }
      jam(first->body, copies, shape, shared.body);
      jam(first->otherwise, copies, shape, shared.otherwise);
      to.push_back(std::move(shared));
      ++first;
      continue;
    }
    const bool stores = first->as<Store>() != nullptr;
    const auto last = std::find_if(first + 1, body.end(), [&](const Statement& next) {
      return shape.interleaved || (next.as<Store>() != nullptr) != stores || !next.body.empty() ||
             ends_turn(next);
    });
    for (Copier& copy : copies) {
      if (shape.fenced) to.push_back({Fence{}, first->where});
      for (const Statement& statement : std::span(first, last)) copy.copy(statement, to);
    }
    first = last;
  }
}

/// Whether a loop or a branch that the copies cannot share would see what a repeated copy stored.
bool updates_apart(Program& program, const Statement& loop) {
  std::set<VarId> own = {defined_by(loop)};
  bool found = false;
  for_each_statement(loop.body, [&](const Statement& statement) {
    if (statement.as<For>() == nullptr) own.insert(defined_by(statement));
    bool is_apart = false;
    if (!statement.body.empty())
      for_each_use(program, statement, [&](VarId id) { is_apart = is_apart || own.contains(id); });
    if (!is_apart) return;
    std::set<VarId> loaded;
    for (const Body* body : {&statement.body, &statement.otherwise}) {
      for_each_statement(*body, [&](const Statement& inner) {
        if (const auto* load = inner.computes<Load>()) loaded.insert(load->from.pointer);
        // A paged tensor's load and store each have a pointer of their own.
        if (const auto* store = inner.as<Store>())
          found = found || program.options.paged || loaded.contains(store->to.pointer);
      });
    }
  });
  return found;
}

void unroll_loop(Builder& builder, const Statement& statement) {
  Program& program = builder.program;
  const For loop = *statement.as<For>();
  const Integer begin = program.integer(loop.begin);
  const Integer end = program.integer(loop.end);
  const auto add_trip = [&](Integer first, std::int64_t count, bool clamps) {
    std::vector<Copier> copies(count, Copier(program));
    for (std::int64_t i = 0; i < count; ++i) {
      const Integer own = first + (i * loop.step);
      copies[i].bind(loop.counter, clamps && i > 0 ? min(own, end - 1) : own);
    }
    jam(statement.body, copies, loop.shape, builder.body());
  };
  const auto add_loop = [&](Integer from, Integer to, int copies, std::int64_t most, bool clamps) {
    const For made = builder.loop(program[loop.counter].name, from, to, copies * loop.step, most);
    if (made.most > 0)
      builder.nest(made, [&] { add_trip(program.value_of(made.counter), copies, clamps); });
  };
  builder.where = statement.where;
  const std::int64_t width = loop.shape.copies * loop.step;
  const Integer span = end - begin;
  if (const auto known = span.constant(); known && *known <= width) {
    if (*known > 0) add_trip(begin, ceil_div(*known, loop.step), false);
  } else if (const bool is_even = span.multiple() % width == 0;
             is_even || (loop.shape.tail == Tail::clamped && !updates_apart(program, statement))) {
    add_loop(begin, end, loop.shape.copies, loop.most, !is_even);
  } else {
    const Integer split = begin + round_down(span, width);
    if (loop.most >= width)
      add_loop(begin, split, loop.shape.copies, loop.most / width * width, false);
    const auto left = (end - split).constant();
    const int rest = loop.shape.interleaved && left > 1 ? static_cast<int>(left.value_or(1))
                                                        : loop.shape.tail_copies;
    add_loop(split, end, rest, std::min(loop.most, rest > 1 ? rest * loop.step : width - 1), false);
  }
}

/// Unrolls the chosen loops, outer ones first.
void unroll_where(Program& program, Body& body, const std::function<bool(const For&)>& chosen) {
  const auto is_chosen = [&](const Statement& statement) {
    const auto* loop = statement.as<For>();
    return loop != nullptr && loop->shape.copies > 1 && chosen(*loop);
  };
  while (std::ranges::any_of(body, is_chosen)) {
    rebuild(program, body, [&](Builder& builder) {
      for (Statement& statement : body) {
        if (is_chosen(statement)) {
          unroll_loop(builder, statement);
        } else {
          builder.add(std::move(statement));
        }
      }
    });
  }
  for (Statement& statement : body) {
    unroll_where(program, statement.body, chosen);
    unroll_where(program, statement.otherwise, chosen);
  }
}

}  // namespace

void unroll(Program& program) {
  // Vectors go first, so that a register block takes one row across all of them before the next,
  // and only one row's factor needs a register.
  unroll_where(program, program.body, [](const For& loop) { return loop.step > 1; });
  for_each_body(program.body, [](Body& body) {
    std::erase_if(body, [](const Statement& statement) {
      return ends_turn(statement) && statement.as<Fence>()->is_for_vectors;
    });
  });
  unroll_where(program, program.body, [](const For&) { return true; });
}

}  // namespace tilewright::detail::loops
