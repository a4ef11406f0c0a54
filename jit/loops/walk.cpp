#include "jit/loops/walk.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "dsl/graph/query.hpp"

namespace tilewright::detail::loops {
namespace {

/// A variable for the counter of a loop with these bounds.
Variable counter_for(std::string name, Integer begin, Integer end, std::int64_t step,
                     std::int64_t most, std::int64_t limit = INT64_MAX) {
  const Interval first = begin.range();
  const std::int64_t multiple = std::gcd(begin.multiple(), step);
  std::int64_t last = std::clamp(end.range().high, INT64_MIN + 1, limit) - 1;
  if (std::int64_t reach = 0; !__builtin_add_overflow(first.high, most - 1, &reach))
    last = std::min(last, reach);
  if (last > 0) last -= last % multiple;
  return {.name = std::move(name),
          .range = {first.low, std::max(last, first.low)},
          .multiple = multiple};
}

}  // namespace

void for_each_use(const Program& program, const Statement& statement,
                  const std::function<void(VarId)>& visit) {
  for_each_part(statement, visit, [&](IndexId id) {
    if (program.indices()[id].terms.empty()) return;
    for (const Atom leaf : program.indices().leaves(id)) visit(leaf.a);
  });
}

VarId* definition_in(Statement& statement) {
  return std::visit(
      Overloaded{[](Let& let) { return &let.result; }, [](For& loop) { return &loop.counter; },
                 [](Assign& assign) { return assign.defines ? &assign.accumulator : nullptr; },
                 [](Allocate& memory) { return &memory.pointer; },
                 [](Data& data) { return &data.pointer; }, [](Map& map) { return &map.pointer; },
                 [](auto&) -> VarId* { return nullptr; }},
      statement.what);
}

VarId defined_by(const Statement& statement) {
  const VarId* id = definition_in(const_cast<Statement&>(statement));
  return id == nullptr ? none : *id;
}

void for_each_statement(const Body& body, const std::function<void(const Statement&)>& visit) {
  for (const Statement& statement : body) {
    visit(statement);
    for_each_statement(statement.body, visit);
    for_each_statement(statement.otherwise, visit);
  }
}

void for_each_body(Body& body, const std::function<void(Body&, bool)>& visit, bool is_rare) {
  if (body.empty()) return;
  for (Statement& statement : body) {
    for_each_body(statement.body, visit,
                  is_rare || (statement.as<If>() != nullptr && statement.as<If>()->is_rare));
    for_each_body(statement.otherwise, visit, is_rare);
  }
  visit(body, is_rare);
}

void for_each_body(Body& body, const std::function<void(Body&)>& visit) {
  for_each_body(body, [&](Body& one, bool /*is_rare*/) { visit(one); });
}

LoopShape shape_of_part(LoopShape whole, const Body& body) {
  const auto scans = [](const Statement& statement) {
    const auto* apply = statement.computes<Apply>();
    return apply != nullptr && apply->is_scan;
  };
  if (std::ranges::any_of(body, scans)) whole.tail = Tail::separate;
  return whole;
}

void keep_stores_inside(Body& body) {
  for_each_body(body, [](Body& inner) {
    for (Statement& statement : inner) {
      if (auto* store = statement.as<Store>()) store->is_padded = false;
    }
  });
}

std::vector<VarId> captures_of(const Program& program, const Statement& loop) {
  std::set<VarId> known = {defined_by(loop)};
  std::vector<VarId> captures;
  for_each_statement(loop.body, [&](const Statement& statement) {
    for_each_use(program, statement, [&](VarId id) {
      const Role role = program[id].role;
      if ((role == Role::value || role == Role::pointer) && known.insert(id).second)
        captures.push_back(id);
    });
    known.insert(defined_by(statement));
  });
  return captures;
}

Statement& Builder::add(decltype(Statement::what) what) {
  return add(Statement{std::move(what), where});
}

VarId Builder::let(std::string name, DType type, int lanes, decltype(Let::operation) operation,
                   std::vector<VarId> operands) {
  const VarId result = program.add(
      {.name = std::move(name), .type = type, .lanes = lanes, .range = range_of_type(type)});
  add(Let{result, std::move(operation), std::move(operands)});
  return result;
}

VarId Builder::from_index(std::string name, DType type, Integer index) {
  return let(std::move(name), type, index.lanes(), FromIndex{index});
}

VarId Builder::apply(Fn fn, DType type, std::vector<VarId> operands, std::string name) {
  if ((fn == Fn::cast || fn == Fn::bitcast) && program[operands[0]].type == type)
    return operands[0];
  int lanes = 1;
  for (const VarId operand : operands) lanes = std::max(lanes, program[operand].lanes);
  return let(std::move(name), type, lanes, Apply{fn}, std::move(operands));
}

VarId Builder::multiply_add(VarId x, VarId y, VarId addend) {
  const DType type = program[addend].type;
  if (is_float(type) && program.options.machine.fma) return apply(Fn::fma, type, {x, y, addend});
  return apply(Fn::add, type, {apply(Fn::mul, type, {x, y}), addend});
}

VarId Builder::select(VarId condition, VarId chosen, VarId other) {
  if (condition == none) return chosen;
  return apply(Fn::select, program[chosen].type, {condition, chosen, other});
}

VarId Builder::both_masks(VarId first, VarId second) {
  if (first == none || second == none) return std::max(first, second);
  return apply(Fn::bit_and, DType::boolean, {first, second});
}

VarId Builder::shuffle(std::vector<VarId> operands, std::vector<int> lanes) {
  const Variable& first = program[operands[0]];
  const auto count = static_cast<int>(lanes.size());
  bool moves = count != first.lanes;
  for (int lane = 0; lane < count; ++lane) moves = moves || lanes[lane] != lane;
  if (!moves) return operands[0];
  return let("", first.type, count, Shuffle{std::move(lanes)}, std::move(operands));
}

VarId Builder::part(VarId vector, int first, int count) {
  if (vector == none || program[vector].lanes == 1) return vector;
  std::vector<int> lanes(count);
  std::iota(lanes.begin(), lanes.end(), first);
  return shuffle({vector}, std::move(lanes));
}

VarId Builder::concatenate(std::vector<VarId> parts) {
  std::vector<int> lanes(parts.size() * program[parts[0]].lanes);
  std::iota(lanes.begin(), lanes.end(), 0);
  return shuffle(std::move(parts), std::move(lanes));
}

VarId Builder::accumulator(std::string name, VarId initial, int lanes, bool is_spilled) {
  Variable variable{std::move(name), program[initial].type, Role::accumulator, lanes};
  variable.is_spilled = is_spilled;
  const VarId id = program.add(std::move(variable));
  add(Assign{id, initial, true});
  return id;
}

void Builder::leave() {
  const Integer one = program.constant(1);
  add(Check{one, one, one, FaultKind::none});
}

For Builder::loop(std::string name, Integer begin, Integer end, std::int64_t step,
                  std::int64_t most, std::int64_t limit) {
  most = std::clamp<std::int64_t>((end - begin).range().high, 0, most);
  return {program.add(counter_for(std::move(name), begin, end, step, most, limit)), begin, end,
          step, most};
}

void Builder::nest(decltype(Statement::what) what, const std::function<void()>& inside,
                   const std::function<void()>& otherwise) {
  Statement statement{std::move(what), where};
  Body* outer = std::exchange(body_, &statement.body);
  inside();
  body_ = &statement.otherwise;
  if (otherwise) otherwise();
  body_ = outer;
  where = statement.where;
  add(std::move(statement));
}

void Builder::when(If branch, const std::function<void()>& inside,
                   const std::function<void()>& otherwise) {
  const auto known = program.indices().as_constant(branch.condition);
  if (!known) return nest(branch, inside, otherwise);
  if (const auto& taken = *known != 0 ? inside : otherwise) taken();
}

void rebuild(Program& program, Body& body, const std::function<void(Builder&)>& build) {
  Body result;
  result.reserve(body.size());
  Builder builder(program, result);
  build(builder);
  body = std::move(result);
}

void rewrite_statements(Program& program, const std::function<bool(Builder&, Statement&)>& rule) {
  for_each_body(program.body, [&](Body& body) {
    rebuild(program, body, [&](Builder& builder) {
      for (Statement& statement : body) {
        builder.where = statement.where;
        if (!rule(builder, statement)) builder.add(std::move(statement));
      }
    });
  });
}

Integer Copier::index(IndexId id) {
  const auto leaf = [&](Atom atom) -> IndexId {
    if (const auto found = bound_.find(atom.a); found != bound_.end()) return found->second;
    const auto found = renamed_.find(atom.a);
    return program_->value_of(found == renamed_.end() ? atom.a : found->second);
  };
  return program_->substitute(program_->indices(), id, leaf, memo_);
}

Statement Copier::uses_replaced(const Statement& statement) {
  Statement copy{statement.what, statement.where};
  for_each_part(
      copy,
      [&](VarId& id) {
        if (const auto found = renamed_.find(id); found != renamed_.end()) id = found->second;
      },
      [&](IndexId& id) { id = index(id); });
  return copy;
}

void Copier::redefine(Statement& statement, int lanes) {
  VarId* id = definition_in(statement);
  if (id == nullptr) return;
  Variable variable = (*program_)[*id];
  if (lanes != 0) variable.lanes = lanes;
  const VarId fresh = program_->add(std::move(variable));
  rename(std::exchange(*id, fresh), fresh);
}

void Copier::copy(const Statement& statement, Body& to) {
  Statement made = uses_replaced(statement);
  redefine(made);
  made.body = copy(statement.body);
  made.otherwise = copy(statement.otherwise);
  to.push_back(std::move(made));
}

Body Copier::copy(const Body& body) {
  Body copied;
  copied.reserve(body.size());
  for (const Statement& statement : body) copy(statement, copied);
  return copied;
}

}  // namespace tilewright::detail::loops
