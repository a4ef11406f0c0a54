// The passes that turn vector statements into ones that the CPU does well.
#include "tests/jit/passes/sample_loops.hpp"

namespace tilewright::detail::loops {

TEST_CASE_METHOD(Sample, "reductions: a product is one FMA, and the lanes are folded at the end") {
  const Integer lane = program.lane(8);
  const VarId total = sum(8);
  const VarId t = load("t", x, lane);
  b.add(Accumulate{.accumulator = total, .operands = {t, t}, .lanes = 8});
  store(y, number(0), b.let("", DType::f32, 1, Fold{Fn::add}, {total}));
  check_pass(expand_reductions, R"(
    sum: var f32x8 = 0
    t: f32x8 = x[lane]
    sum = fma(t, t, sum)
    y[0] = fold_add(sum)
  )");
}

TEST_CASE_METHOD(Sample, "reductions: a wide value is folded before it joins the chain") {
  const VarId total = sum(8);
  const VarId t = load("t", x, program.lane(32));
  b.add(Accumulate{.accumulator = total, .operands = {t}, .lanes = 32});
  check_pass(expand_reductions, R"(
    sum: var f32x8 = 0
    t: f32x32 = x[lane]
    v: f32 = -0
    sum = add(sum, fold_add(t))
  )");
}

TEST_CASE_METHOD(Sample, "reductions: a row of the table of instructions becomes a dot") {
  const Product product = best_product(program.options.machine, DType::i16, DType::i16, DType::i32);
  const VarId pairs = load("pairs", tensor("words", DType::u32), program.lane(8));
  b.add(Accumulate{.accumulator = sum(8, DType::i32),
                   .operands = {pairs, pairs},
                   .instruction = product.instruction,
                   .lanes = 8});
  check_pass(expand_reductions, R"(
    pairs: u32x8 = words[lane]
    sum: var i32x8 = 0
    sum = vpmaddwd(sum, pairs, pairs)
  )");
}

TEST_CASE_METHOD(Sample, "reductions: plain assignments are left alone") {
  const VarId total = sum();
  loop("i", n, [&](Integer i) { b.add(Assign{total, load("", x, i)}); });
  store(y, number(0), read(total));
  check_left_alone(expand_reductions);
}

TEST_CASE_METHOD(Sample, "borders: the interior has no clamp, mask or check") {
  loop("i", number(100), [&](Integer i) {
    const VarId inside =
        b.apply(Fn::cast, DType::boolean, {b.from_index("", DType::i32, less(i, 98))});
    check(i, number(99));
    store(y, i, load("", x, max(i - 1, 0))).mask = inside;
  }).shape = {.lanes = 8, .register_lanes = 8, .has_borders = true};
  check_pass(split_borders, R"(
    for i.border in [0, 1) (8 lanes):
      v: bool = cast<bool>(1)
      check i.border in [0, 99)
      y[i.border] = x[0] where v
    for i in [1, 98) (8 lanes):
      v: i32 = 1
      y[i] = x[i - 1] where 1
    for i.border'1 in [98, 100) (8 lanes):
      v: bool = cast<bool>(0)
      check i.border'1 in [0, 99)
      y[i.border'1] = x[i.border'1 - 1] where v
  )");
}

TEST_CASE_METHOD(Sample, "borders: rows go together only in the interior") {
  loop("row", number(8), [&](Integer row) {
    loop("i", number(20), [&](Integer i) {
      store(y, (row * 20) + i, load("", x, (row * 20) + max(i - 1, 0)));
    }).shape = {.lanes = 8, .register_lanes = 8, .has_borders = true};
  }).shape = {.copies = 4, .interleaved = true};
  check_pass(split_borders, R"(
    for rows in [0, 8) step 4:
      is_inside: u8 = 1
      if is_inside:
        for row in [rows, rows + 4) (4 copies, interleaved):
          v: bool = 1
          for i in [1, 17) (8 lanes):
            y[20*row + i] = x[20*row + i - 1]
      for row in [rows, rows + 4):
        for i.border in [0, 1) (8 lanes):
          y[20*row + i.border] = x[20*row]
        v: bool = 1
        for i in [16*is_inside + 1, 20) (8 lanes):
          y[20*row + i] = x[20*row + i - 1]
  )");
}

TEST_CASE_METHOD(Sample, "borders: addresses that come from data are left alone") {
  const VarId ids = tensor("ids", DType::i32);
  loop("i", n, [&](Integer i) {
    const Integer id = program.value_of(load("id", ids, i));
    check(id, n);
    store(y, i, load("", x, max(id, 0)));
  }).shape = {.lanes = 8, .register_lanes = 8, .has_borders = true};
  check_left_alone(split_borders);
}

TEST_CASE_METHOD(Sample, "gathers: two neighbours of each address come in one load") {
  const VarId ids = tensor("ids", DType::i32);
  const Integer id = program.value_of(load("id", ids, program.lane(2)));
  const VarId left = load("left", x, id);
  const VarId right = load("right", x, id + 1);
  store(y, program.lane(2), b.apply(Fn::add, DType::f32, {left, right}));
  check_pass(split_gathers, R"(
    id: i32x2 = ids[lane]
    ids.load: i32 = ids[0]
    ids.load'1: i32 = ids[1]
    x.part: f32x4 = join(x[lane + ids.load], x[lane + ids.load'1])
    left: f32x2 = bitcast<f32>(shuffle(x.part; 0, 2))
    right: f32x2 = bitcast<f32>(shuffle(x.part; 1, 3))
    y[lane] = add(left, right)
  )");
}

TEST_CASE_METHOD(Sample, "gathers: shuffled addresses are read where they lie") {
  const VarId ids = tensor("ids", DType::i32);
  const VarId odd = b.shuffle({load("pairs", ids, program.lane(4))}, {3, 1});
  store(y, program.lane(2), load("picked", x, program.value_of(odd)));
  check_pass(split_gathers, R"(
    pairs: i32x4 = ids[lane]
    pairs.part: i32x2 = shuffle(pairs; 3, 1)
    ids.load: i32 = ids[3]
    ids.load'1: i32 = ids[1]
    picked: f32x2 = bitcast<f32>(join(x[ids.load], x[ids.load'1]))
    y[lane] = picked
  )");
}

TEST_CASE_METHOD(Sample, "order: a load waits until it is needed") {
  program.options.machine.vector_registers = 2;
  const VarId late = load("late", x, program.lane(8));
  const VarId early = load("early", x, program.lane(8) + 8);
  const VarId square = b.apply(Fn::mul, DType::f32, {early, early});
  const VarId cube = b.apply(Fn::mul, DType::f32, {square, early});
  const VarId scaled = b.apply(Fn::mul, DType::f32, {late, late});
  store(y, program.lane(8), b.apply(Fn::add, DType::f32, {cube, scaled}));
  check_pass(order_for_registers, R"(
    early: f32x8 = x[lane + 8]
    late: f32x8 = x[lane]
    y[lane] = add(mul(mul(early, early), early), mul(late, late))
  )");
}

TEST_CASE_METHOD(Sample, "registers: a carried tile is loaded before its loop and stored after") {
  const VarId tile = allocate("tile", 8);
  b.body().back().as<Allocate>()->is_carried = true;
  loop("i", n, [&](Integer i) {
    const VarId term = load("term", x, (i * 8) + program.lane(8));
    store(tile, program.lane(8),
          b.apply(Fn::add, DType::f32, {load("old", tile, program.lane(8)), term}));
  });
  check_pass(keep_in_registers, R"(
    tile = allocate f32[8]
    tile'1: var f32x8 = tile[lane]
    for i in [0, n):
      term: f32x8 = x[8*i + lane]
      v: f32 = 0
      old: f32x8 = bitcast<f32>(tile'1)
      tile.part: f32x8 = tile'1
      tile'1 = add(old, term)
    tile[lane] = tile'1
  )");
}

TEST_CASE_METHOD(Sample, "registers: a tile that is indexed at run time is left alone") {
  const VarId tile = allocate("tile", 8);
  b.body().back().as<Allocate>()->is_carried = true;
  loop("i", n, [&](Integer i) { store(tile, mod(i, 8), load("", x, i)); });
  check_left_alone(keep_in_registers);
}

TEST_CASE_METHOD(Sample, "divisions: one divisor for a whole loop becomes a corrected reciprocal") {
  const VarId total = load("total", x, n);
  loop("i", n, [&](Integer i) {
    const Integer at = (i * 16) + program.lane(16);
    store(y, at, b.apply(Fn::div, DType::f32, {load("t", x, at), total}));
  });
  check_pass(multiply_by_reciprocals, R"(
    total: f32 = x[n]
    for i in [0, n):
      t: f32x16 = x[16*i + lane]
      reciprocal: f32 = div(1, total)
      t.mul: f32x16 = mul(t, reciprocal)
      quotient: var f32x16 = fma(fma(t.mul, neg(total), t), reciprocal, t.mul)
      total.bit_and: u32 = bit_and(add(bitcast<u32>(mul(total, total)), 536870912), 1073741824)
      t.bit_and: u32x8 = bit_and(fold_bit_and(add(bitcast<u32>(t), 536870912)), total.bit_and)
      is_extreme: bool = fold_max(equal(t.bit_and, 0))
      rarely if is_extreme:
        quotient = div(t, total)
      y[16*i + lane] = quotient
  )");
}

TEST_CASE_METHOD(Sample, "divisions: the divider takes two registers of four") {
  const VarId total = load("total", x, n);
  loop("i", n, [&](Integer i) {
    const Integer at = (i * 32) + program.lane(32);
    store(y, at, b.apply(Fn::div, DType::f32, {load("t", x, at), total}));
  });
  check_pass(multiply_by_reciprocals, R"(
    total: f32 = x[n]
    for i in [0, n):
      t: f32x32 = x[32*i + lane]
      t.part: f32x16 = t[16:32]
      reciprocal: f32 = div(1, total)
      t.mul: f32x16 = mul(t.part, reciprocal)
      t.div: f32x16 = div(t[0:16], total)
      quotient: var f32x16 = fma(fma(t.mul, neg(total), t.part), reciprocal, t.mul)
      total.bit_and: u32 = bit_and(add(bitcast<u32>(mul(total, total)), 536870912), 1073741824)
      t.bit_and: u32x8 = bit_and(fold_bit_and(add(bitcast<u32>(t.part), 536870912)), total.bit_and)
      is_extreme: bool = fold_max(equal(t.bit_and, 0))
      rarely if is_extreme:
        quotient = div(t.part, total)
      y[32*i + lane] = join(t.div, quotient)
  )");
}

TEST_CASE_METHOD(Sample, "divisions: a divisor that changes is left alone") {
  loop("i", n, [&](Integer i) {
    const Integer at = (i * 16) + program.lane(16);
    store(y, at, b.apply(Fn::div, DType::f32, {load("t", x, at), load("total", x, i)}));
  });
  check_left_alone(multiply_by_reciprocals);
}

TEST_CASE_METHOD(Sample, "cache-hints: each cache line is prefetched once") {
  b.add(Prefetch{{x, n + program.lane(32)}});
  b.add(Prefetch{{x, n + 8}});
  b.add(Prefetch{{y, n}, true});
  check_pass(place_cache_hints, R"(
    prefetch x[n]
    prefetch x[n + 16]
    prefetch y[n] to write
  )");
}

TEST_CASE_METHOD(Sample, "cache-hints: a large output streams where it is aligned") {
  const Integer lane = program.lane(8);
  const VarId t = load("t", x, lane);
  const Integer is_large = argument("is_large", {0, 1});
  store(y, n + lane, t).may_stream = is_large;
  store(y, n + lane + 8, t).may_stream = is_large;
  check_pass(place_cache_hints, R"(
    t: f32x8 = x[lane]
    streams: u8 = min(is_large, equal(0, mod(4*n + y, 16)))
    if streams:
      stream y[n + lane] = t
      stream y[n + lane + 8] = t
    else:
      y[n + lane] = t
      y[n + lane + 8] = t
  )");
}

TEST_CASE_METHOD(Sample, "cache-hints: one test, which needs no counter, serves two rows") {
  const Integer is_large = argument("is_large", {0, 1});
  const For columns = b.loop("i", number(1), number(801), 8, INT64_MAX);
  b.nest(columns, [&] {
    const Integer at = program.value_of(columns.counter) + program.lane(8);
    const VarId t = load("t", x, at);
    store(y, at, t).may_stream = is_large;
    store(y, at + n, t).may_stream = is_large;
  });
  check_pass(place_cache_hints, R"(
    for i in [1, 801) step 8:
      t: f32x8 = x[lane + i]
      streams: u8 = min(min(is_large, equal(0, mod(y + 4, 16))), equal(0, mod(4*n + y + 4, 16)))
      if streams:
        stream y[lane + i] = t
        stream y[n + lane + i] = t
      else:
        y[lane + i] = t
        y[n + lane + i] = t
  )");
}

TEST_CASE_METHOD(Sample, "cache-hints: small outputs and single elements do not stream") {
  copy(y, x, program.lane(8));
  store(y, n, load("", x, n)).may_stream = number(1);
  check_left_alone(place_cache_hints);
}

}  // namespace tilewright::detail::loops
