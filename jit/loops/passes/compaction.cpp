// A store under a mask, to a position that a running count of that mask gives, puts the live
// elements one after another. A vector of them can then be packed together and stored at once.
#include <algorithm>
#include <unordered_map>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"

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

  [[nodiscard]] bool counts_up(const Store& store) const {
    std::int64_t total = 0;
    for (const Atom leaf : program_.indices().leaves(store.to.offset)) {
      const auto step = step_of(leaf.a, store.mask);
      const auto scale = program_.indices().coefficient(store.to.offset, leaf);
      if (!step || (*step != 0 && scale != 1)) return false;
      total += *step;
    }
    return total == 1;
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

}  // namespace

void find_compaction(Program& program) {
  for_each_body(program.body, [&](Body& body) {
    for (Statement& loop : body) {
      const auto is_flat = [](const Statement& statement) { return statement.body.empty(); };
      if (loop.as<For>() == nullptr || loop.as<For>()->shape.lanes == 1 ||
          !std::ranges::all_of(loop.body, is_flat))
        continue;
      for (Statement& statement : loop.body) {
        auto* store = statement.as<Store>();
        if (store == nullptr || store->mask == none || store->is_volatile) continue;
        store->is_compact = program.options.machine.x86 && program.options.machine.masked_words &&
                            size_of(program[store->value].type) >= 4 &&
                            Counter(program, loop).counts_up(*store);
      }
    }
  });
}

}  // namespace tilewright::detail::loops
