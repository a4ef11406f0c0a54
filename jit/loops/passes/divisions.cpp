// With r the rounded reciprocal of b, and q the rounded a * r, q + (a - q * b) * r rounds to the
// true quotient (Brisebarre, Muller and Raina, 2004), unless something overflows or underflows.
#include <algorithm>
#include <numeric>

#include "dsl/graph/functions.hpp"
#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"
#include "jit/machine/tuning.hpp"

namespace tilewright::detail::loops {
namespace {

/// Added to a float's bits, this sets bit 30 just if its magnitude is in [2^-63, 2^65).
constexpr std::uint64_t exponent_shift = 0x2000'0000;
constexpr std::uint64_t moderate_bit = 0x4000'0000;

/// Gives the accumulator that holds the quotients.
VarId add_corrected(Builder& b, VarId a, VarId divisor) {
  constexpr DType real = DType::f32;
  constexpr DType word = DType::u32;
  const int lanes = b.program[a].lanes;
  const auto shifted = [&](VarId value) {
    return b.apply(Fn::add, word,
                   {b.apply(Fn::bitcast, word, {value}), b.literal(word, exponent_shift)});
  };
  const VarId reciprocal =
      b.apply(Fn::div, real, {b.literal(real, 0x3F80'0000), divisor}, "reciprocal");
  const VarId rough = b.apply(Fn::mul, real, {a, reciprocal});
  const VarId rest = b.multiply_add(rough, b.apply(Fn::neg, real, {divisor}), a);
  const VarId quotient = b.accumulator("quotient", b.multiply_add(rest, reciprocal, rough), lanes);
  // A divisor whose square is moderate keeps the quotient of a moderate number far from the limits.
  const VarId wanted =
      b.apply(Fn::bit_and, word,
              {shifted(b.apply(Fn::mul, real, {divisor, divisor})), b.literal(word, moderate_bit)});
  const int register_lanes = b.program.options.machine.vector_bytes / size_of(real);
  const VarId all = b.let("", word, register_lanes, Fold{Fn::bit_and}, {shifted(a)});
  const VarId fails = b.apply(Fn::equal, DType::boolean,
                              {b.apply(Fn::bit_and, word, {all, wanted}), b.literal(word, 0)});
  const VarId any = b.let("is_extreme", DType::boolean, 1, Fold{Fn::max}, {fails});
  b.nest(If{b.program.value_of(any), true},
         [&] { b.add(Assign{quotient, b.apply(Fn::div, real, {a, divisor})}); });
  return quotient;
}

void add_division(Builder& b, const Let& division) {
  const VarId a = division.operands[0];
  const VarId divisor = division.operands[1];
  const int half = b.program[a].lanes / 2;
  if (!tuning::shares_divisions(b.program.options.machine, half)) {
    b.add(Let{division.result, Read{}, {add_corrected(b, a, divisor)}});
    return;
  }
  const VarId low = b.apply(Fn::div, DType::f32, {b.part(a, 0, half), divisor});
  const VarId high =
      b.let("", DType::f32, half, Read{}, {add_corrected(b, b.part(a, half, half), divisor)});
  std::vector<int> both(std::size_t{2} * half);
  std::iota(both.begin(), both.end(), 0);
  b.add(Let{division.result, Shuffle{both}, {low, high}});
}

/// LLVM multiplies by the reciprocal of each of `exact` already.
void rewrite_loop(Program& program, Body& body, const std::set<VarId>& exact) {
  std::set<VarId> own;
  std::size_t operations = 0;
  for (const Statement& statement : body) {
    if (statement.as<For>() != nullptr) return;
    const auto* apply = statement.computes<Apply>();
    if (apply != nullptr && is_transcendental(apply->fn)) return;
    operations += apply != nullptr ? 1 : 0;
    own.insert(defined_by(statement));
  }
  if (operations > tuning::most_beside_division) return;
  rebuild(program, body, [&](Builder& builder) {
    for (Statement& statement : body) {
      const auto* apply = statement.computes<Apply>();
      const Let* let = statement.as<Let>();
      if (apply != nullptr && apply->fn == Fn::div && program[let->result].type == DType::f32 &&
          program[let->operands[0]].lanes * size_of(DType::f32) >
              program.options.machine.vector_bytes &&
          program[let->operands[1]].lanes == 1 && !own.contains(let->operands[1]) &&
          !exact.contains(let->operands[1])) {
        builder.where = statement.where;
        add_division(builder, *let);
      } else {
        builder.add(std::move(statement));
      }
    }
  });
}

}  // namespace

void multiply_by_reciprocals(Program& program) {
  if (!program.options.machine.fma) return;
  std::set<VarId> exact;
  for_each_statement(program.body, [&](const Statement& statement) {
    constexpr std::uint64_t fraction = 0x7F'FFFF;
    const auto* literal = statement.computes<Literal>();
    if (literal != nullptr && (literal->bits & fraction) == 0) exact.insert(defined_by(statement));
  });
  for_each_body(program.body, [&](Body& body) {
    for (Statement& statement : body) {
      if (statement.as<For>() != nullptr) rewrite_loop(program, statement.body, exact);
    }
  });
}

}  // namespace tilewright::detail::loops
