// The passes that drop statements and place memory, and the verifier of loops.
#include "tests/jit/passes/sample_loops.hpp"
#include "tests/support/throws.hpp"

namespace tilewright::detail::loops {

TEST_CASE_METHOD(Sample, "simplify: equal values are worked out once") {
  const VarId first = b.apply(Fn::exp, DType::f32, {load("t", x, n)}, "first");
  const VarId second = b.apply(Fn::exp, DType::f32, {load("again", x, n)}, "second");
  store(y, n, b.apply(Fn::add, DType::f32, {first, second}));
  check_pass(simplify, R"(
    t: f32 = x[n]
    first: f32 = exp(t)
    y[n] = add(first, first)
  )");
}

TEST_CASE_METHOD(Sample, "simplify: what is known is settled") {
  loop("i", number(1), [&](Integer i) {
    check(i + 5, number(6));
    check(n, number(6));
    check(n, number(6));
    b.nest(If{number(0)}, [&] { copy(x, y, i); }, [&] { copy(y, x, i + 5); });
  });
  check_pass(simplify, R"(
    check n in [0, 6)
    y[5] = x[5]
  )");
}

TEST_CASE_METHOD(Sample, "simplify: a load takes its value from the store before it") {
  const VarId row = allocate("row", 8);
  store(row, number(3), load("t", x, n));
  store(row, number(4), load("other", x, n + 1));
  store(y, n, load("back", row, number(3)));
  check_pass(simplify, R"(
    row = allocate f32[8]
    t: f32 = x[n]
    row[3] = t
    other: f32 = x[n + 1]
    row[4] = other
    y[n] = t
  )");
}

TEST_CASE_METHOD(Sample, "simplify: a load stays if a later store may have changed its element") {
  const VarId row = allocate("row", 8);
  store(row, number(3), load("t", x, n));
  store(row, n, load("other", x, n + 1));
  store(y, n, load("back", row, number(3)));
  check_left_alone(simplify);
}

TEST_CASE_METHOD(Sample, "remove-unused: memory that nothing loads goes, with all that fills it") {
  const VarId row = allocate("row", 8);
  loop("i", number(8), [&](Integer i) { copy(row, x, i); });
  const VarId t = load("t", x, n);
  b.apply(Fn::exp, DType::f32, {t}, "unused");
  store(y, n, t);
  check_pass(remove_unused, R"(
    t: f32 = x[n]
    y[n] = t
  )");
}

TEST_CASE_METHOD(Sample, "remove-unused: checks and volatile accesses stay") {
  check(n, number(8));
  const VarId row = allocate("row", 8);
  store(row, n, load("", x, n)).is_volatile = true;
  b.let("unused", DType::f32, 1, Load{.from = {x, n}, .is_volatile = true});
  check_left_alone(remove_unused);
}

TEST_CASE_METHOD(Sample, "allocate: memory that is dead is used again") {
  const VarId first = allocate("first", 20);
  const VarId second = allocate("second", 16);
  const VarId third = allocate("third", 32);
  copy(first, x, n);
  copy(second, x, n);
  copy(y, first, n);
  copy(third, x, n);
  copy(y, second, n);
  check_pass(place_allocations, R"(
    first = allocate f32[20] at root + 0
    second = allocate f32[16] at root + 128
    third = allocate f32[32] at root + 0
    first[n] = x[n]
    second[n] = x[n]
    y[n] = first[n]
    third[n] = x[n]
    y[n] = second[n]
  )");
}

TEST_CASE_METHOD(Sample, "allocate: what a loop uses is live for all of it") {
  loop("task", n, [&](Integer /*task*/) {
    const VarId first = allocate("first", 16);
    const VarId second = allocate("second", 16);
    loop("i", number(16), [&](Integer i) {
      copy(y, first, i);
      copy(second, x, i);
    });
  }).work = 1000;
  check_pass(place_allocations, R"(
    parallel for task in [0, n):
      first = allocate f32[16] at worker + 0
      second = allocate f32[16] at worker + 64
      for i in [0, 16):
        y[i] = first[i]
        second[i] = x[i]
  )");
  CHECK(program.footprint.arena >= 128);
}

TEST_CASE_METHOD(Sample, "The verifier of loops refuses a broken program") {
  VarId inner = none;
  loop("i", n, [&](Integer i) { inner = load("t", x, i); });
  const VarId vector = load("vector", x, program.lane(8));
  verify(program, true);
  b.where = std::source_location::current();
  const auto check_refused = [&](std::string_view fault) {
    test::check_throws([&] { verify(program, false); }, "internal-error", b.where.line, {fault});
  };
  SECTION("scope") {
    store(y, n, inner);
    check_refused("uses a variable out of scope");
  }
  SECTION("definitions") {
    b.add(Let{inner, Literal{}});
    check_refused("defines a variable again");
  }
  SECTION("lanes") {
    store(y, program.lane(4), vector);
    check_refused("mixes numbers of lanes");
  }
  SECTION("types") {
    store(y, n, b.literal(DType::i32, 1));
    check_refused("stores another type");
  }
  SECTION("shuffles") {
    b.shuffle({vector}, {0, 8});
    check_refused("picks a lane that is not there");
  }
}

TEST_CASE_METHOD(Sample, "The verifier of loops lets nothing unfinished reach the emitter") {
  b.where = std::source_location::current();
  const auto check_refused = [&](std::string_view fault) {
    verify(program, false);
    test::check_throws([&] { verify(program, true); }, "internal-error", b.where.line, {fault});
  };
  SECTION("shapes") {
    loop("i", n, [&](Integer i) { copy(y, x, i); }).shape = {8, 8};
    check_refused("still has a shape");
  }
  SECTION("sums") {
    b.add(Accumulate{.accumulator = sum(), .operands = {load("", x, n)}});
    check_refused("accumulates");
  }
  SECTION("allocations") {
    allocate("row", 8);
    check_refused("has no place");
  }
}

}  // namespace tilewright::detail::loops
