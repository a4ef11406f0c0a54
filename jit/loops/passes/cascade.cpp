#include <algorithm>
#include <bit>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"
#include "jit/machine/tuning.hpp"

namespace tilewright::detail::loops {
namespace {

/// For each sum of floats that is defined further out, the most additions that one lane gets.
using Chains = std::map<VarId, std::int64_t>;

/// Puts a loop over parts of `trips` around the loop. Each part has sums of its own.
void split(Program& program, Statement& statement, const Chains& sums, std::int64_t trips) {
  For loop = *statement.as<For>();
  const std::int64_t size = trips * loop.step * loop.shape.lanes;
  Body outer;
  Builder builder(program, outer);
  builder.where = statement.where;
  const Integer end = program.integer(loop.end);
  const For parts = builder.loop("part", program.integer(loop.begin), end, size, loop.most);
  builder.nest(parts, [&] {
    Copier copier(program);
    std::map<VarId, VarId> partials;
    for (const auto& [sum, length] : sums) {
      // NOLINTNEXTLINE(*-copy-initialization): adding another may move the original.
      const Variable whole = program[sum];
      partials[sum] = builder.accumulator(
          "partial", builder.literal(whole.type, identity_of(Fn::add, whole.type)), whole.lanes);
      copier.rename(sum, partials[sum]);
    }
    const Integer start = program.value_of(parts.counter);
    loop.begin = start;
    loop.end = start + min(end - start, size);
    loop.most = size;
    builder.add(loop).body = copier.copy(statement.body);
    for (const auto& [sum, partial] : partials) {
      const int lanes = program[sum].lanes;
      const VarId value = builder.let("", program[sum].type, lanes, Read{}, {partial});
      builder.add(Accumulate{.accumulator = sum, .operands = {value}, .lanes = lanes});
    }
  });
  statement = std::move(outer.back());
}

Chains cascade(Program& program, Body& body);

Chains cascade_loop(Program& program, Statement& statement) {
  Chains chains = cascade(program, statement.body);
  while (!chains.empty()) {
    const For loop = *statement.as<For>();
    const std::int64_t trips = ceil_div(loop.most, loop.step * loop.shape.lanes);
    const std::int64_t each =
        std::ranges::max_element(chains, {}, &Chains::value_type::second)->second;
    const std::int64_t fitting = std::max<std::int64_t>(tuning::longest_chain / each, 1);
    if (trips <= fitting) {
      for (auto& [sum, length] : chains) length *= trips;
      break;
    }
    split(program, statement, chains,
          static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(fitting)));
    for (auto& [sum, length] : chains) length = 1;
  }
  return chains;
}

Chains cascade(Program& program, Body& body) {
  Chains chains;
  for (Statement& statement : body) {
    const auto* step = statement.as<Accumulate>();
    if (step != nullptr && step->fn == Fn::add && !step->in_order &&
        is_float(program[step->accumulator].type))
      chains[step->accumulator] = 1;
    chains.merge(statement.as<For>() != nullptr ? cascade_loop(program, statement)
                                                : cascade(program, statement.body));
    chains.merge(cascade(program, statement.otherwise));
  }
  for (const Statement& statement : body) chains.erase(defined_by(statement));
  return chains;
}

}  // namespace

void cascade_sums(Program& program) { cascade(program, program.body); }

}  // namespace tilewright::detail::loops
