#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "jit/loops/walk.hpp"

namespace tilewright::detail::loops {
namespace {

class Verifier {
 public:
  Verifier(const Program& program, bool finished)
      : program_(program), finished_(finished), states_(program.variable_count(), undefined) {}

  void visit(const Body& body) {
    for (const Statement& statement : body) {
      where_ = statement.where;
      for_each_use(program_, statement, [&](VarId id) {
        const Role role = program_[id].role;
        const bool is_global = role == Role::lane || role == Role::argument || role == Role::worker;
        require(is_global || states_[id] == in_scope, "uses a variable out of scope");
      });
      std::visit([&](const auto& what) { check(what); }, statement.what);
      const VarId result = defined_by(statement);
      if (result != none) {
        require(std::exchange(states_[result], in_scope) == undefined, "defines a variable again");
        require(std::has_single_bit<unsigned>(program_[result].lanes),
                "has a strange number of lanes");
      }
      require(
          statement.body.empty() || statement.as<For>() != nullptr || statement.as<If>() != nullptr,
          "has a body");
      require(statement.otherwise.empty() || statement.as<If>() != nullptr, "has an alternative");
      visit(statement.body);
      visit(statement.otherwise);
      if (statement.as<For>() != nullptr) states_[result] = ended;
    }
    for (const Statement& statement : body) {
      if (defined_by(statement) != none) states_[defined_by(statement)] = ended;
    }
  }

 private:
  enum State : std::uint8_t { undefined, in_scope, ended };

  void require(bool holds, const char* fault) const {
    if (!holds) internal_error(fmt::format("a statement of the loops {}", fault), where_);
  }

  void fits(int own, int lanes) const {
    require(own == 1 || own == lanes, "mixes numbers of lanes");
  }
  void is_scalar(IndexId id) const { fits(program_.facts(id).lanes, 1); }

  void is_value(VarId id, int lanes) const {
    require(program_[id].role == Role::value, "takes what is no value");
    fits(program_[id].lanes, lanes);
  }

  void is_mask(VarId mask, int lanes) const {
    if (mask == none) return;
    is_value(mask, lanes);
    require(program_[mask].type == DType::boolean, "has a mask that is no bool");
  }

  void is_address(Address address, int lanes) const {
    require(program_[address.pointer].role == Role::pointer, "has an address with no pointer");
    fits(program_.facts(address.offset).lanes, lanes);
  }

  void check(const Let& let) const {
    const Variable& result = program_[let.result];
    const auto operand = [&](std::size_t i) -> const Variable& {
      return program_[let.operands.at(i)];
    };
    std::visit(
        Overloaded{
            [&](const Literal&) { fits(result.lanes, 1); },
            [&](const FromIndex& from) { fits(program_.facts(from.index).lanes, result.lanes); },
            [&](const Load& load) {
              is_address(load.from, result.lanes);
              is_mask(load.mask, result.lanes);
            },
            [&](const loops::Read&) {
              require(operand(0).role == Role::accumulator && operand(0).lanes == result.lanes,
                      "reads no accumulator of its width");
            },
            [&](const Fold&) {
              require(
                  operand(0).lanes > result.lanes && (!finished_ || operand(0).role == Role::value),
                  "has nothing to fold");
            },
            [&](const Shuffle& shuffle) {
              for (const VarId id : let.operands)
                require(program_[id].lanes == operand(0).lanes, "shuffles vectors that differ");
              require(
                  std::ssize(shuffle.lanes) == result.lanes &&
                      std::ranges::max(shuffle.lanes) < operand(0).lanes * std::ssize(let.operands),
                  "picks a lane that is not there");
            },
            [&](const Apply& apply) {
              for (std::size_t i = apply.fn == Fn::select ? 1 : 0; i < let.operands.size(); ++i)
                require(operand(i).type == program_[let.operands.back()].type, "mixes types");
              for (const VarId id : let.operands) is_value(id, result.lanes);
            },
            [&](const auto& /*dot_or_look_up*/) {
              for (const VarId id : let.operands) is_value(id, result.lanes);
            }},
        let.operation);
  }

  void check(const Assign& assign) const {
    const Variable& accumulator = program_[assign.accumulator];
    require(
        accumulator.role == Role::accumulator && accumulator.type == program_[assign.value].type,
        "assigns to no accumulator of its type");
    is_value(assign.value, accumulator.lanes);
  }

  void check(const Accumulate& step) const {
    require(!finished_ && program_[step.accumulator].role == Role::accumulator, "accumulates");
    for (const VarId id : step.operands) is_value(id, step.lanes);
    is_mask(step.mask, step.lanes);
  }

  void check(const Store& store) const {
    is_address(store.to, store.lanes);
    is_value(store.value, store.lanes);
    is_mask(store.mask, store.lanes);
    require(program_[store.value].type == program_[store.to.pointer].type, "stores another type");
  }

  void check(const For& loop) const {
    is_scalar(loop.begin);
    is_scalar(loop.end);
    require(loop.step > 0 && (loop.shape.lanes == 1 || loop.step == 1), "has a bad step");
    require(!finished_ || loop.shape.lanes * loop.shape.copies == 1, "still has a shape");
  }

  void check(const If& branch) const { is_scalar(branch.condition); }
  void check(const Allocate& memory) const {
    require(!finished_ || memory.offset >= 0, "has no place");
  }
  void check(const Prefetch& prefetch) const {
    is_address(prefetch.address, finished_ ? 1 : program_.facts(prefetch.address.offset).lanes);
  }
  void check(const Call& call) const {
    std::ranges::for_each(call.arguments, [&](IndexId id) { is_scalar(id); });
  }

  void check(const Check& bounds) const {
    is_scalar(bounds.size);
    require(bounds.low == bounds.high || program_.facts(bounds.low).lanes == 1,
            "checks a span of vectors");
  }

  static void check(const auto& /*other*/) {}

  const Program& program_;
  bool finished_;
  std::vector<State> states_;
  Location where_;
};

}  // namespace

void verify(const Program& program, bool finished) {
  Verifier(program, finished).visit(program.body);
}

}  // namespace tilewright::detail::loops
