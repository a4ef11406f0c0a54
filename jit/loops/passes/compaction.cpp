// A store under a mask, to a position that a running count of that mask gives, puts the live
// elements one after another. The loop can then append whole vectors of them to a buffer, with no
// positions or checks, and the buffer is copied afterwards.
#include <algorithm>
#include <unordered_map>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"
#include "jit/machine/tuning.hpp"

namespace tilewright::detail::loops {
namespace {

/// Follows the statements of a loop's body, which has none inside it.
class Counter {
 public:
  Counter(const Program& program, const Statement& loop)
      : program_(program), counter_(defined_by(loop)) {
    for (const Statement& statement : loop.body) {
      if (statement.as<Let>() != nullptr) definitions_[defined_by(statement)] = &statement;
    }
  }

  [[nodiscard]] bool counts_up(IndexId index, VarId mask) const {
    std::int64_t total = 0;
    for (const Atom leaf : program_.indices().leaves(index)) {
      const auto step = step_of(leaf.a, mask);
      const auto scale = program_.indices().coefficient(index, leaf);
      if (!step || (*step != 0 && scale != 1)) return false;
      total += *step;
    }
    return total == 1;
  }

  /// Adds, before the loop, what two such indices are where the mask first holds.
  std::pair<Integer, Integer> firsts_of(Builder& b, IndexId one, IndexId other, VarId mask) const {
    Copier copier(b.program);
    std::set<VarId> copied = {mask};
    copier.rename(mask, b.literal(DType::boolean, 1));
    const auto copy = [&](const auto& self, VarId id) -> void {
      if (!definitions_.contains(id) || !copied.insert(id).second) return;
      for (const VarId input : definitions_.at(id)->as<Let>()->operands) self(self, input);
      copier.copy(*definitions_.at(id), b.body());
    };
    for (const IndexId index : {one, other}) {
      for (const Atom leaf : program_.indices().leaves(index)) copy(copy, leaf.a);
    }
    return {copier.index(one), copier.index(other)};
  }

 private:
  [[nodiscard]] const Apply* applied(VarId id) const {
    return definitions_.contains(id) ? definitions_.at(id)->computes<Apply>() : nullptr;
  }
  [[nodiscard]] VarId operand(VarId id, std::size_t number) const {
    return definitions_.at(id)->as<Let>()->operands[number];
  }

  /// Whether the value is 1 where the mask holds, and 0 elsewhere.
  [[nodiscard]] bool is_mask(VarId id, VarId mask) const {
    return id == mask ||
           (applied(id) != nullptr && applied(id)->fn == Fn::cast && is_mask(operand(id, 0), mask));
  }

  /// How much the value grows from one trip where the mask holds to the next.
  [[nodiscard]] std::optional<std::int64_t> step_of(VarId id, VarId mask, int depth = 0) const {
    constexpr int deepest = 8;
    if (id == counter_ || depth > deepest) return {};
    if (!definitions_.contains(id) || is_mask(id, mask) ||
        definitions_.at(id)->computes<Literal>() != nullptr)
      return 0;
    const Apply* apply = applied(id);
    // A signed count that wraps round fails its check before anything is stored.
    if (apply == nullptr || !is_signed_integer(program_[id].type) || size_of(program_[id].type) < 4)
      return {};
    if (apply->is_scan)
      return apply->fn == Fn::add && is_mask(operand(id, 1), mask) ? std::optional(1)
                                                                   : std::nullopt;
    const auto first = step_of(operand(id, 0), mask, depth + 1);
    if (apply->fn == Fn::cast) return first;
    if (apply->fn != Fn::add && apply->fn != Fn::sub) return {};
    const auto second = step_of(operand(id, 1), mask, depth + 1);
    if (!first || !second) return {};
    return apply->fn == Fn::add ? *first + *second : *first - *second;
  }

  const Program& program_;
  VarId counter_;
  std::unordered_map<VarId, const Statement*> definitions_;
};

/// Drops the scans that only gave positions, with what they are made from.
void drop_unused_scans(const Program& program, Body& body) {
  std::set<VarId> used;
  for (auto statement = body.end(); statement-- != body.begin();) {
    if (statement->as<Assign>() != nullptr ||
        (statement->as<Let>() != nullptr && !used.contains(defined_by(*statement))))
      continue;
    for_each_use(program, *statement, [&](VarId id) { used.insert(id); });
  }
  std::erase_if(body, [&](const Statement& statement) {
    return statement.as<Assign>() != nullptr && !used.contains(statement.as<Assign>()->accumulator);
  });
}

bool add_buffered(Builder& b, Statement& statement) {
  Program& program = b.program;
  const auto* loop = statement.as<For>();
  const auto is_flat = [](const Statement& one) { return one.body.empty(); };
  const auto is_masked_store = [](const Statement& one) {
    const auto* store = one.as<Store>();
    return store != nullptr && store->mask != none && !store->is_volatile;
  };
  if (loop == nullptr || loop->shape.lanes == 1 || loop->shape.copies > 1 || loop->is_stage ||
      loop->most > tuning::longest_compaction || !std::ranges::all_of(statement.body, is_flat) ||
      std::ranges::none_of(statement.body, is_masked_store))
    return false;
  const Counter counter(program, statement);
  Body body = statement.body;
  Body after;
  for (auto one = body.begin(); one != body.end(); ++one) {
    auto* store = one->as<Store>();
    if (!is_masked_store(*one) || !counter.counts_up(store->to.offset, store->mask)) continue;
    const auto is_own = [&](const Statement& other) {
      const auto* check = other.as<Check>();
      return check != nullptr && check->mask == store->mask && check->low == check->high &&
             counter.counts_up(check->low, store->mask);
    };
    const auto check = std::ranges::find_if(body.begin(), one, is_own);
    if (check == one) continue;
    const auto firsts =
        counter.firsts_of(b, store->to.offset, check->as<Check>()->low, store->mask);
    const Integer first = firsts.first;
    const Integer low = firsts.second;
    const DType type = program[store->value].type;
    const VarId buffer = program.add({.name = program[store->to.pointer].name + ".kept",
                                      .type = type,
                                      .role = Role::pointer,
                                      .memory = none - program.variable_count(),
                                      .in_arena = true});
    b.add(Allocate{buffer, loop->most + loop->shape.lanes});
    const VarId cursor = b.accumulator("kept", b.literal(DType::i64, 0), 1);

    Builder c(program, after);
    c.where = one->where;
    const VarId total = program.add({.name = "count", .range = {0, loop->most}});
    c.add(Let{total, Read{}, {cursor}});
    const Integer count = program.value_of(total);
    c.when({less(program.constant(0), count)}, [&] {
      Check whole = *check->as<Check>();
      whole.low = low;
      whole.high = min(low + count - 1, program.integer(whole.size));
      whole.mask = none;
      c.add(whole);
      For copy = c.loop("copied", program.constant(0), count, 1, loop->most);
      const int lanes = program.options.machine.vector_bytes / size_of(type);
      const bool masks = program.options.machine.has_masked_moves(size_of(type));
      copy.shape = {lanes, lanes, 1, 1, masks ? Tail::masked : Tail::separate};
      c.nest(copy, [&] {
        const Integer at = program.value_of(copy.counter);
        c.add(Store{{store->to.pointer, first + at}, c.let("", type, 1, Load{{buffer, at}})});
      });
    });
    store->to = {buffer, program.constant(0)};
    store->cursor = cursor;
    const auto gap = one - check;
    one = body.erase(check) + (gap - 1);
  }
  if (after.empty()) return false;
  drop_unused_scans(program, body);
  statement.body = std::move(body);
  b.add(std::move(statement));
  std::ranges::move(after, std::back_inserter(b.body()));
  return true;
}

}  // namespace

void buffer_compaction(Program& program) { rewrite_statements(program, add_buffered); }

}  // namespace tilewright::detail::loops
