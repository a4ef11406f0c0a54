// The passes that move statements between loops, or make new loops.
#include "tests/jit/passes/sample_loops.hpp"

namespace tilewright::detail::loops {

TEST_CASE_METHOD(Sample, "hoist: a value leaves the loop, which need not run for it") {
  const VarId scale = load("scale", x, number(0));
  loop("i", n, [&](Integer i) { store(y, i, b.apply(Fn::exp, DType::f32, {scale}, "e")); });
  check_pass(hoist_invariants, R"(
    scale: f32 = x[0]
    e: f32 = exp(scale)
    for i in [0, n):
      y[i] = e
  )");
}

TEST_CASE_METHOD(Sample, "hoist: a load leaves the loop only if there is a trip") {
  loop("i", n, [&](Integer i) { store(y, i, load("first", x, number(0))); });
  check_pass(hoist_invariants, R"(
    if n > 0:
      first: f32 = x[0]
      for i in [0, n):
        y[i] = first
  )");
}

TEST_CASE_METHOD(Sample, "hoist: a load stays if the loop writes its memory") {
  loop("i", n, [&](Integer i) { store(y, i, load("first", y, number(0))); });
  check_left_alone(hoist_invariants);
}

TEST_CASE_METHOD(Sample, "hoist: a load stays behind a check") {
  loop("i", n, [&](Integer i) {
    check(i, number(100));
    store(y, i, load("first", x, number(0)));
  });
  check_left_alone(hoist_invariants);
}

TEST_CASE_METHOD(Sample, "pipeline: stages share a loop when all of them have work") {
  const VarId z = tensor("z");
  const Integer row = argument("row");
  const auto add_stage = [&](Integer has_work, VarId to, bool is_stage) {
    b.nest(If{.condition = has_work, .is_stage = is_stage}, [&] {
      const VarId total = sum();
      loop("i", n, [&](Integer i) {
        b.add(Accumulate{.accumulator = total, .operands = {load("", x, i)}});
      }).is_stage = is_stage;
      store(to, row, read(total));
    });
  };
  const bool are_stages = GENERATE(true, false);
  add_stage(less(row, 9), y, are_stages);
  add_stage(less(number(0), row), z, are_stages);
  if (!are_stages) return check_left_alone(fuse_stages);
  check_pass(fuse_stages, R"(
    if row < 9 and row > 0:
      sum: var f32 = 0
      sum'1: var f32 = 0
      for i in [0, n):
        sum add= x[i]
        sum'1 add= x[i]
      y[row] = sum
      z[row] = sum'1
    else:
      if row < 9:
        sum: var f32 = 0
        for i in [0, n):
          sum add= x[i]
        y[row] = sum
      if row > 0:
        sum: var f32 = 0
        for i in [0, n):
          sum add= x[i]
        z[row] = sum
  )");
}

TEST_CASE_METHOD(Sample, "cascade: a long sum of floats is cut into parts") {
  const VarId total = sum();
  loop("i", number(1000),
       [&](Integer i) { b.add(Accumulate{.accumulator = total, .operands = {load("", x, i)}}); });
  check_pass(cascade_sums, R"(
    sum: var f32 = 0
    for part in [0, 1000) step 128:
      partial: var f32 = -0
      for i in [part, part + min(-part + 1000, 128)):
        partial add= x[i]
      sum add= partial
  )");
}

TEST_CASE_METHOD(Sample, "cascade: a sum stays whole if it is short, in order or exact") {
  const auto add_sum = [&](VarId from, std::int64_t length, bool in_order) {
    const VarId total = sum(1, program[from].type);
    loop("i", number(length), [&](Integer i) {
      b.add(
          Accumulate{.accumulator = total, .operands = {load("", from, i)}, .in_order = in_order});
    });
  };
  add_sum(x, 128, false);
  add_sum(x, 1000, true);
  add_sum(tensor("counts", DType::i32), 1000, false);
  check_left_alone(cascade_sums);
}

TEST_CASE_METHOD(Sample, "vectorise: whole trips, then whole registers, then one that overlaps") {
  loop("i", number(45), [&](Integer i) { store(y, i, load("t", x, i)); }).shape = {16, 8};
  check_pass(vectorise, R"(
    for i in [0, 32) step 16:
      t: f32x16 = x[i + lane]
      y[i + lane] = t
    for i.tail in [32, 40) step 8:
      t: f32x8 = x[i.tail + lane]
      y[i.tail + lane] = t
    for i.tail'1 in [37, 45) step 8:
      t: f32x8 = x[lane + i.tail'1]
      y[lane + i.tail'1] = t
  )");
}

TEST_CASE_METHOD(Sample, "vectorise: a long row goes on from where its stores are aligned") {
  loop("i", number(998), [&](Integer i) { copy(y, x, i + 1); }).shape = {.lanes = 8,
                                                                         .register_lanes = 8};
  check_pass(vectorise, R"(
    for i.tail in [0, 8) step 8:
      y[i.tail + lane + 1] = x[i.tail + lane + 1]
    for i in [7, 991) step 8:
      y[lane + i + 1] = x[lane + i + 1]
    for i.tail'1 in [990, 998) step 8:
      y[lane + i.tail'1 + 1] = x[lane + i.tail'1 + 1]
  )");
}

TEST_CASE_METHOD(Sample, "vectorise: an update in place ends with single elements") {
  loop("i", number(13), [&](Integer i) {
    store(y, i, b.apply(Fn::neg, DType::f32, {load("t", y, i)}));
  }).shape = {8, 8};
  check_pass(vectorise, R"(
    for i in [0, 8) step 8:
      t: f32x8 = y[i + lane]
      y[i + lane] = neg(t)
    for i.tail in [8, 13):
      t: f32 = y[i.tail]
      y[i.tail] = neg(t)
  )");
}

TEST_CASE_METHOD(Sample, "vectorise: a masked tail guards loads and sums") {
  const VarId total = sum(8);
  loop("i", n, [&](Integer i) {
    b.add(Accumulate{.accumulator = total, .operands = {load("t", x, i)}});
  }).shape = {.lanes = 8, .register_lanes = 8, .tail = Tail::masked};
  check_pass(vectorise, R"(
    sum: var f32x8 = 0
    for i in [0, 8*floor_div(n, 8)) step 8:
      t: f32x8 = x[i + lane]
      sum add= t
    for i.tail in [8*floor_div(n, 8), n) step 8:
      live: boolx8 = less(lane, min(8, n - i.tail))
      t: f32x8 = x[lane + i.tail] where live
      sum add= t where live
  )");
}

TEST_CASE_METHOD(Sample, "vectorise: an outer loop gives each lane a sum of its own") {
  loop("i", number(16), [&](Integer i) {
    const VarId total = sum();
    loop("j", n, [&](Integer j) {
      b.add(Accumulate{.accumulator = total, .operands = {load("", x, (j * 16) + i)}});
    });
    store(y, i, read(total));
  }).shape = {8, 8};
  check_pass(vectorise, R"(
    for i in [0, 16) step 8:
      sum: var f32x8 = 0
      for j in [0, n):
        sum add= x[i + lane + 16*j]
      y[i + lane] = sum
  )");
}

TEST_CASE_METHOD(Sample, "vectorise: a loop with copies and no lanes is left alone") {
  loop("i", n, [&](Integer i) { copy(y, x, i); }).shape.copies = 4;
  check_left_alone(vectorise);
}

TEST_CASE_METHOD(Sample, "unroll: the copies share the loop inside them") {
  loop("i", number(4), [&](Integer i) {
    const VarId total = sum();
    loop("j", n, [&](Integer j) {
      b.add(Accumulate{.accumulator = total, .operands = {load("", x, (j * 4) + i)}});
    });
    store(y, i, b.let("result", DType::f32, 1, Read{}, {total}));
  }).shape.copies = 2;
  check_pass(unroll, R"(
    for i in [0, 4) step 2:
      sum: var f32 = 0
      sum'1: var f32 = 0
      for j in [0, n):
        sum add= x[i + 4*j]
        sum'1 add= x[i + 4*j + 1]
      result: f32 = sum
      result'1: f32 = sum'1
      y[i] = result
      y[i + 1] = result'1
  )");
}

TEST_CASE_METHOD(Sample, "unroll: what is left over has a loop of its own") {
  loop("i", number(11), [&](Integer i) { store(y, i, load("t", x, i)); }).shape.copies = 3;
  check_pass(unroll, R"(
    for i in [0, 9) step 3:
      t: f32 = x[i]
      t'1: f32 = x[i + 1]
      t'2: f32 = x[i + 2]
      y[i] = t
      y[i + 1] = t'1
      y[i + 2] = t'2
    for i'1 in [9, 11):
      t: f32 = x[i'1]
      y[i'1] = t
  )");
}

TEST_CASE_METHOD(Sample, "unroll: a clamped copy loads before any copy stores") {
  loop("i", n, [&](Integer i) {
    store(y, i, b.apply(Fn::neg, DType::f32, {load("", y, i)}, "t"));
  }).shape = {.copies = 2, .tail = Tail::clamped};
  check_pass(unroll, R"(
    for i in [0, n) step 2:
      t: f32 = neg(y[i])
      t'1: f32 = neg(y[min(i + 1, n - 1)])
      y[i] = t
      y[min(i + 1, n - 1)] = t'1
  )");
}

TEST_CASE_METHOD(Sample, "unroll: a loop with no copies is left alone, however short") {
  loop("i", number(2), [&](Integer i) { copy(y, x, i); });
  check_left_alone(unroll);
}

TEST_CASE_METHOD(Sample, "runs: a loop that divides its counter gets a trip for each quotient") {
  const std::int64_t length = GENERATE(48, 3);
  LoopShape& shape = loop("i", number(96), [&](Integer i) {
                       store(y, i, load("", x, (floor_div(i, length) * 100) + mod(i, length)));
                     }).shape;
  shape.lanes = shape.register_lanes = 8;
  shape.has_borders = true;
  if (length == 3) return check_left_alone(split_runs);
  check_pass(split_runs, R"(
    for run in [0, 2):
      for i in [0, 48) (8 lanes, borders apart):
        y[48*run + i] = x[100*run + i]
  )");
}

TEST_CASE_METHOD(Sample,
                 "compaction: a store at a running count of its mask goes through a buffer") {
  const bool counts_mask = GENERATE(true, false);
  const VarId count = sum(1, DType::i32);
  loop("i", number(64), [&](Integer i) {
    const VarId value = load("value", x, i);
    const VarId kept = b.apply(Fn::less, DType::boolean, {value, b.literal(DType::f32, 0)}, "kept");
    const VarId step = b.apply(Fn::cast, DType::i32, {counts_mask ? kept : value}, "step");
    const VarId place =
        b.let("place", DType::i32, 1, Apply{.fn = Fn::add, .is_scan = true}, {read(count), step});
    const Integer at = program.value_of(place);
    b.add(Check{.low = at, .high = at, .size = n, .mask = kept});
    store(y, at, value).mask = kept;
  }).shape.lanes = 8;
  if (!counts_mask) return check_left_alone(buffer_compaction);
  check_pass(buffer_compaction, R"(
    sum: var i32 = 0
    step: i32 = cast<i32>(1)
    place: i32 = add(sum, step)
    y.kept = allocate f32[72]
    kept: var i64 = 0
    for i in [0, 64) (8 lanes):
      value: f32 = x[i]
      kept'1: bool = less(value, 0)
      step'1: i32 = cast<i32>(kept'1)
      place'1: i32 = add(sum, step'1)
      append value to y.kept at kept where kept'1
    count: i64 = kept
    if count > 0:
      check place to min(n, place + count - 1) in [0, n)
      for copied in [0, count) (8 lanes, masked tail):
        y[place + copied] = y.kept[copied]
  )");
}

TEST_CASE_METHOD(Sample, "loop-checks: an index that moves evenly is tested at its ends") {
  const bool is_even = GENERATE(true, false);
  loop("i", number(100), [&](Integer i) {
    check(is_even ? i * 2 : i * i, n);
    copy(y, x, i);
  });
  if (!is_even) return check_left_alone(hoist_checks);
  check_pass(hoist_checks, R"(
    rarely if n - 1 < 0 or n - 1 < 198:
      for checked in [0, 100):
        check 2*checked in [0, n)
    for i in [0, 100):
      y[i] = x[i]
  )");
}

TEST_CASE_METHOD(Sample, "checks: a run of checks is tested by its extremes") {
  const Integer start = argument("start");
  const int count = GENERATE(4, 3);
  for (int i = 0; i < count; ++i) check(start + (10 * i), n);
  if (count == 3) return check_left_alone(merge_checks);
  check_pass(merge_checks, R"(
    rarely if n - 1 < start + 30:
      checks = data of 192 bytes
      for check in [0, 4):
        checks.load: i64 = checks[6*check]
        size: i64 = n*equal(0, checks.load)
        checks.load'1: i64 = checks[6*check + 1]
        low: i64 = start*equal(0, checks.load) + checks.load'1
        checks.load'2: i64 = checks[6*check + 2]
        high: i64 = start*equal(0, checks.load) + checks.load'2
        worst: i64 = high + low*max(less(size - 1, low), less(low, 0)) - high*max(less(size - 1, low), less(low, 0))
        if size - 1 < worst or worst < 0:
          checks.load'3: i64 = checks[6*check + 3]
          checks.load'4: i64 = checks[6*check + 4]
          checks.load'5: i64 = checks[6*check + 5]
          tw_rt_fault(worker, checks.load'3, checks.load'4, checks.load'5, worst, max(0, size))
          leave
  )");
}

}  // namespace tilewright::detail::loops
