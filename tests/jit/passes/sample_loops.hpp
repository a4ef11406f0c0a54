// A small program of loops to give to one pass.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"
#include "jit/machine/detect.hpp"
#include "tests/jit/passes/text.hpp"

namespace tilewright::detail::loops {

/// A fixture for AVX2, with the f32 tensors `x` and `y` and a count `n`.
class Sample {
 public:
  using Pass = void (*)(Program&);

  Sample() { program.options.machine = machine_with(cpu::sse2 | cpu::sse4 | cpu::avx2, "x86-64"); }

  Integer number(std::int64_t value) { return program.constant(value); }

  /// A number that comes at run time.
  Integer argument(std::string name, Interval range = {0, 1 << 20}) {
    return program.value_of(
        program.add({.name = std::move(name), .role = Role::argument, .range = range, .slot = 0}));
  }

  /// A pointer to memory that no other reaches. Its definition is not printed.
  VarId tensor(const std::string& name, DType type = DType::f32) {
    const Integer address = argument(name + ".address", {});
    tensors_.push_back(pointer(name, type, false));
    b.add(Let{tensors_.back(), FromIndex{address}});
    return tensors_.back();
  }

  VarId allocate(const std::string& name, std::int64_t elements) {
    const VarId memory = pointer(name, DType::f32, true);
    b.add(Allocate{memory, elements});
    return memory;
  }

  VarId load(std::string name, VarId from, Integer offset) {
    return b.let(std::move(name), program[from].type, offset.lanes(), Load{{from, offset}});
  }

  Store& store(VarId to, Integer offset, VarId value) {
    return *b.add(Store{.to = {to, offset}, .value = value, .lanes = offset.lanes()}).as<Store>();
  }

  void copy(VarId to, VarId from, Integer offset) { store(to, offset, load("", from, offset)); }

  void check(Integer index, Integer size) { b.add(Check{index, index, size}); }

  /// An accumulator that starts at zero.
  VarId sum(int lanes = 1, DType type = DType::f32) {
    return b.accumulator("sum", b.literal(type, 0), lanes);
  }

  VarId read(VarId accumulator) {
    return b.let("", program[accumulator].type, program[accumulator].lanes, Read{}, {accumulator});
  }

  /// Adds a loop from zero to `end`.
  For& loop(std::string name, Integer end, const std::function<void(Integer)>& body) {
    const For made = b.loop(std::move(name), number(0), end, 1, INT64_MAX);
    b.nest(made, [&] { body(program.value_of(made.counter)); });
    return *b.body().back().as<For>();
  }

  /// Runs the pass, which must be given a sound program and leave one.
  void check_pass(Pass pass, const std::string& expected,
                  Location caller = std::source_location::current()) {
    verify(program, false);
    pass(program);
    verify(program, false);
    test::check_text(text(), expected, caller);
  }

  void check_left_alone(Pass pass, Location caller = std::source_location::current()) {
    check_pass(pass, text(), caller);
  }

 private:
  VarId pointer(const std::string& name, DType type, bool in_arena) {
    return program.add({.name = name,
                        .type = type,
                        .role = Role::pointer,
                        .memory = program.variable_count(),
                        .in_arena = in_arena});
  }

  [[nodiscard]] std::string text() const {
    Program shown = program;
    std::erase_if(shown.body, [&](const Statement& statement) {
      return std::ranges::count(tensors_, defined_by(statement)) > 0;
    });
    return print(shown);
  }

  std::vector<VarId> tensors_;

 public:
  Program program;
  Builder b{program, program.body};
  VarId x = tensor("x");
  VarId y = tensor("y");
  Integer n = argument("n");
};

}  // namespace tilewright::detail::loops
