// Visiting, building and copying statements.
#pragma once

#include <unordered_map>

#include "dsl/graph/functions.hpp"
#include "jit/loops/program.hpp"

namespace tilewright::detail::loops {

/// Calls `use` on each variable that the statement itself names, but for one that it defines, and
/// `index` on each of its expressions. Neither is given `none`.
template <class AnyStatement, class OnUse, class OnIndex>
void for_each_part(AnyStatement& statement, const OnUse& on_use, const OnIndex& on_index) {
  const auto uses = [&](auto&... ids) { ((ids == none ? void() : void(on_use(ids))), ...); };
  const auto indices = [&](auto&... ids) { ((ids == none ? void() : void(on_index(ids))), ...); };
  const auto address = [&](auto& place) { uses(place.pointer), indices(place.offset); };
  if (auto* let = statement.template as<Let>()) {
    for (auto& operand : let->operands) uses(operand);
    if (auto* from = std::get_if<FromIndex>(&let->operation)) indices(from->index);
    if (auto* load = std::get_if<Load>(&let->operation)) address(load->from), uses(load->mask);
  } else if (auto* store = statement.template as<Store>()) {
    address(store->to), uses(store->value, store->mask, store->cursor), indices(store->may_stream);
  } else if (auto* assign = statement.template as<Assign>()) {
    uses(assign->value);
    if (!assign->defines) uses(assign->accumulator);
  } else if (auto* step = statement.template as<Accumulate>()) {
    for (auto& operand : step->operands) uses(operand);
    uses(step->accumulator, step->mask);
  } else if (auto* loop = statement.template as<For>()) {
    indices(loop->begin, loop->end);
  } else if (auto* branch = statement.template as<If>()) {
    indices(branch->condition);
  } else if (auto* map = statement.template as<Map>()) {
    indices(map->first, map->last);
  } else if (auto* check = statement.template as<Check>()) {
    indices(check->low, check->high, check->size), uses(check->mask);
  } else if (auto* prefetch = statement.template as<Prefetch>()) {
    address(prefetch->address), indices(prefetch->is_wanted);
  } else if (auto* call = statement.template as<Call>()) {
    for (auto& argument : call->arguments) indices(argument);
    if (!call->table) return;
    for (auto& word : *call->table) indices(word);
  }
}

/// Calls `visit` on each variable that the statement itself uses, in its expressions too.
void for_each_use(const Program& program, const Statement& statement,
                  const std::function<void(VarId)>& visit);
/// The variable that the statement defines, or null.
VarId* definition_in(Statement& statement);
/// The same by value, or `none`.
VarId defined_by(const Statement& statement);
/// Calls `visit` on each statement, at any depth, before those inside it.
void for_each_statement(const Body& body, const std::function<void(const Statement&)>& visit);
/// Calls `visit` on each body, at any depth, after those inside it.
void for_each_body(Body& body, const std::function<void(Body&)>& visit);
/// The same, saying whether each is inside a rare branch.
void for_each_body(Body& body, const std::function<void(Body&, bool)>& visit, bool is_rare = false);
/// For the body of part of a loop, where a vector that ran past the end would land on the next.
void keep_stores_inside(Body& body);
/// The shape for such a part. A masked tail would add its dead lanes to a scan that goes on after
/// it.
LoopShape shape_of_part(LoopShape whole, const Body& body);
/// The variables that a loop's body uses and that are defined outside the loop.
std::vector<VarId> captures_of(const Program& program, const Statement& loop);

/// Appends statements to a body.
class Builder {
 public:
  Builder(Program& built, Body& body) : program(built), body_(&body) {}

  /// A reference to a statement lasts until the next is added.
  Statement& add(decltype(Statement::what) what);
  Statement& add(Statement statement) { return body_->emplace_back(std::move(statement)); }
  VarId let(std::string name, DType type, int lanes, decltype(Let::operation) operation,
            std::vector<VarId> operands = {});
  VarId literal(DType type, std::uint64_t bits) { return let("", type, 1, Literal{bits}); }
  VarId from_index(std::string name, DType type, Integer index);
  /// The result has as many lanes as any operand.
  VarId apply(Fn fn, DType type, std::vector<VarId> operands, std::string name = {});
  /// Rounded once, where the machine can.
  VarId multiply_add(VarId x, VarId y, VarId addend);
  VarId select(VarId condition, VarId chosen, VarId other);
  /// Where both masks hold. Either may be `none`.
  VarId both_masks(VarId first, VarId second);
  VarId shuffle(std::vector<VarId> operands, std::vector<int> lanes);
  /// `count` lanes of a vector, from `first` on. A scalar stays as it is.
  VarId part(VarId vector, int first, int count);
  VarId concatenate(std::vector<VarId> parts);
  VarId accumulator(std::string name, VarId initial, int lanes, bool is_spilled = false);

  /// Leaves the kernel, after a fault has been reported.
  void leave();

  /// A loop with a new counter, which has its range from the bounds. `limit` is an end that it is
  /// known to stay below, where the bounds do not show that.
  For loop(std::string name, Integer begin, Integer end, std::int64_t step, std::int64_t most,
           std::int64_t limit = INT64_MAX);
  /// Adds a For or an If, whose bodies get what the actions add.
  void nest(decltype(Statement::what) what, const std::function<void()>& inside,
            const std::function<void()>& otherwise = {});
  /// The same for an If, unless the condition is a constant.
  void when(If branch, const std::function<void()>& inside,
            const std::function<void()>& otherwise = {});
  [[nodiscard]] Body& body() const { return *body_; }

  Program& program;
  Location where;  ///< Of the statements that are added.

 private:
  Body* body_;
};

/// Replaces each statement, after those inside it, by what `rule` adds. If the rule returns false,
/// the statement stays, after anything that was added.
void rewrite_statements(Program& program, const std::function<bool(Builder&, Statement&)>& rule);
/// Gives the body what `build` adds, in place of its own statements.
void rebuild(Program& program, Body& body, const std::function<void(Builder&)>& build);

/// Copies statements, giving each definition a new variable.
class Copier {
 public:
  explicit Copier(Program& program) : program_(&program) {}

  /// From now on, expressions have `value` in place of the variable.
  void bind(VarId id, IndexId value) { bound_[id] = value; }
  void rename(VarId id, VarId to) { renamed_[id] = to; }
  /// One that goes on from here by itself, and whose bindings may differ.
  [[nodiscard]] Copier forked() const {
    Copier fork = *this;
    fork.memo_.clear();
    return fork;
  }
  Integer index(IndexId id);
  /// The statement with its uses replaced, with no bodies, and with its definition as it was.
  Statement uses_replaced(const Statement& statement);
  /// Gives the statement a new variable like the one that it defines, with so many lanes if not 0.
  void redefine(Statement& statement, int lanes = 0);
  void copy(const Statement& statement, Body& to);
  Body copy(const Body& body);

 private:
  Program* program_;
  std::unordered_map<VarId, IndexId> bound_;
  std::unordered_map<VarId, VarId> renamed_;
  Program::Memo memo_;
};

}  // namespace tilewright::detail::loops
