#include <algorithm>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"

namespace tilewright::detail::loops {
namespace {

class Remover {
 public:
  explicit Remover(const Program& program)
      : program_(program),
        is_used_(program.variable_count()),
        is_only_written_(program.variable_count()) {
    for_each_statement(program.body, [&](const Statement& statement) {
      if (const auto* memory = statement.as<Allocate>()) is_only_written_[memory->pointer] = true;
      if (statement.as<Store>() == nullptr && statement.as<Prefetch>() == nullptr)
        for_each_use(program, statement, [&](VarId id) { is_only_written_[id] = false; });
    });
  }

  void sweep(Body& body) {
    Body kept;
    for (std::size_t i = body.size(); i-- > 0;) {
      sweep(body[i].otherwise);
      sweep(body[i].body);
      if (!has_effect(body[i])) continue;
      for_each_use(program_, body[i], [&](VarId id) { is_used_[id] = true; });
      kept.push_back(std::move(body[i]));
    }
    std::ranges::reverse(kept);
    body = std::move(kept);
  }

 private:
  [[nodiscard]] bool has_effect(const Statement& statement) const {
    if (statement.as<For>() != nullptr || statement.as<If>() != nullptr)
      return !statement.body.empty() || !statement.otherwise.empty();
    if (const auto* store = statement.as<Store>())
      return store->is_volatile || !is_only_written_[store->to.pointer];
    if (const auto* load = statement.computes<Load>(); load != nullptr && load->is_volatile)
      return true;
    const VarId result = defined_by(statement);
    return result == none || is_used_[result];
  }

  const Program& program_;
  std::vector<bool> is_used_;
  std::vector<bool> is_only_written_;
};

}  // namespace

void remove_unused(Program& program) { Remover(program).sweep(program.body); }

}  // namespace tilewright::detail::loops
