#include <algorithm>
#include <array>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"

namespace tilewright::detail::loops {
namespace {

// x86's maximum of floats drops NaN and the sign of zero, and mending each one is slow. These
// extremes of the bits are quick, and together tell all at the end. Among magnitudes, the first
// alone finds the largest.
struct Order {
  Fn fn;
  DType type;
};
constexpr std::array<Order, 3> bit_orders = {
    {{Fn::max, DType::i32}, {Fn::max, DType::u32}, {Fn::min, DType::u32}}};

/// An extreme of floats that is kept in that way.
struct ByBits {
  Fn fn = Fn::max;
  std::size_t orders = 1;
  std::vector<VarId> parts;
};

class Expander {
 public:
  explicit Expander(Program& program) : program_(program) {
    const Machine& machine = program.options.machine;
    std::set<VarId> magnitudes;
    for_each_statement(program.body, [&](const Statement& statement) {
      if (const auto* apply = statement.computes<Apply>(); apply != nullptr && apply->fn == Fn::abs)
        magnitudes.insert(defined_by(statement));
      const auto* step = statement.as<Accumulate>();
      if (step == nullptr || (step->fn != Fn::max && step->fn != Fn::min) || !machine.x86 ||
          !machine.fma || program[step->accumulator].type != DType::f32 ||
          program[step->accumulator].lanes == 1)
        return;
      ByBits& extreme = by_bits_[step->accumulator];
      extreme.fn = step->fn;
      if (step->fn != Fn::max || !magnitudes.contains(step->operands[0]))
        extreme.orders = bit_orders.size();
    });
  }

  void expand(Body& body) {
    rebuild(program_, body, [&](Builder& builder) {
      for (Statement& statement : body) {
        builder.where = statement.where;
        const auto* assign = statement.as<Assign>();
        const bool reads = statement.computes<Read>() != nullptr;
        if (const auto* step = statement.as<Accumulate>()) {
          accumulate(builder, *step);
        } else if (assign != nullptr && by_bits_.contains(assign->accumulator)) {
          start_by_bits(builder, *assign);
        } else if (statement.computes<Fold>() != nullptr ||
                   (reads && by_bits_.contains(statement.as<Let>()->operands[0]))) {
          finish(builder, *statement.as<Let>());
        } else {
          if (!statement.body.empty()) expand(statement.body);
          if (!statement.otherwise.empty()) expand(statement.otherwise);
          builder.add(std::move(statement));
        }
      }
    });
  }

 private:
  VarId read(Builder& b, VarId accumulator) {
    return b.let("", program_[accumulator].type, program_[accumulator].lanes, Read{},
                 {accumulator});
  }

  /// `value` stands for `from` lanes, though it may be a scalar.
  VarId fold(Builder& b, Fn fn, VarId value, int from, int to) {
    if (from <= to) return value;
    if (program_[value].lanes == 1) value = b.shuffle({value}, std::vector<int>(from));
    return b.let("", program_[value].type, to, Fold{fn}, {value});
  }

  void accumulate(Builder& b, const Accumulate& step) {
    const DType type = program_[step.accumulator].type;
    const int width = program_[step.accumulator].lanes;
    VarId value = step.operands[0];
    int lanes = step.lanes;
    if (step.operands.size() == 2 && lanes == width) {
      const VarId old = read(b, step.accumulator);
      const VarId sum = step.instruction == nullptr ? b.multiply_add(value, step.operands[1], old)
                                                    : b.let("", type, width, Dot{step.instruction},
                                                            {old, value, step.operands[1]});
      b.add(Assign{step.accumulator, b.select(step.mask, sum, old)});
      return;
    }
    // Folding first keeps all but one step off the chain that runs from trip to trip.
    if (step.operands.size() == 2) {
      lanes = std::min(lanes, width);
      for (int first = 0; first < step.lanes; first += lanes) {
        const VarId x = b.part(step.operands[0], first, lanes);
        const VarId y = b.part(step.operands[1], first, lanes);
        value = first == 0 ? b.apply(Fn::mul, type, {x, y}) : b.multiply_add(x, y, value);
      }
    }
    const VarId identity = b.literal(type, identity_of(step.fn, type));
    value = b.select(step.mask, value, identity);
    if (lanes < width) {
      std::vector<int> first_only(width, 1);
      first_only[0] = 0;
      value = b.shuffle({value, identity}, first_only);
    }
    const auto take = [&](VarId accumulator, Fn fn) {
      const DType own = program_[accumulator].type;
      const VarId folded = fold(b, fn, b.apply(Fn::bitcast, own, {value}), lanes, width);
      b.add(Assign{accumulator, b.apply(fn, own, {read(b, accumulator), folded})});
    };
    const auto found = by_bits_.find(step.accumulator);
    if (found == by_bits_.end()) return take(step.accumulator, step.fn);
    for (std::size_t i = 0; i < found->second.orders; ++i)
      take(found->second.parts[i], bit_orders.at(i).fn);
  }

  void start_by_bits(Builder& b, const Assign& assign) {
    ByBits& extreme = by_bits_.at(assign.accumulator);
    const Variable whole = program_[assign.accumulator];
    for (std::size_t i = 0; i < extreme.orders; ++i) {
      const VarId bits = b.apply(Fn::bitcast, bit_orders.at(i).type, {assign.value});
      extreme.parts.push_back(b.accumulator(whole.name + ".bits", bits, whole.lanes));
    }
  }

  static VarId float_from_orders(Builder& b, Fn fn, const std::vector<VarId>& parts) {
    if (parts.size() == 1) return parts[0];
    const auto below = [&](VarId x, VarId y) { return b.apply(Fn::less, DType::boolean, {x, y}); };
    const auto is_negative = [&](VarId x) {
      return below(b.apply(Fn::bitcast, DType::i32, {x}), b.literal(DType::i32, 0));
    };
    const VarId most_positive = b.apply(Fn::bitcast, DType::u32, {parts[0]});
    const VarId most_negative = parts[1];
    const VarId nearest_zero = parts[2];
    if (fn == Fn::max) {
      const VarId number = b.select(is_negative(parts[0]), nearest_zero, most_positive);
      return b.select(below(b.literal(DType::u32, 0xff800000), most_negative), most_negative,
                      number);
    }
    const VarId number = b.select(is_negative(most_negative), most_negative, nearest_zero);
    return b.select(below(b.literal(DType::i32, 0x7f800000), parts[0]), most_positive, number);
  }

  void finish(Builder& b, const Let& let) {
    const VarId accumulator = let.operands[0];
    const int from = program_[accumulator].lanes;
    const int to = program_[let.result].lanes;
    if (const auto found = by_bits_.find(accumulator); found != by_bits_.end()) {
      std::vector<VarId> parts = found->second.parts;
      for (std::size_t i = 0; i < parts.size(); ++i)
        parts[i] = fold(b, bit_orders.at(i).fn, read(b, parts[i]), from, to);
      b.apply(Fn::bitcast, DType::f32, {float_from_orders(b, found->second.fn, parts)});
    } else {
      fold(b, std::get<Fold>(let.operation).fn, read(b, accumulator), from, to);
    }
    b.body().back().as<Let>()->result = let.result;
  }

  Program& program_;
  std::map<VarId, ByBits> by_bits_;
};

}  // namespace

void expand_reductions(Program& program) { Expander(program).expand(program.body); }

}  // namespace tilewright::detail::loops
