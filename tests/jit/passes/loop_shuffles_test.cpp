// The passes that move lanes which do not adjoin in memory.
#include "tests/jit/passes/sample_loops.hpp"

namespace tilewright::detail::loops {

TEST_CASE_METHOD(Sample, "shuffle-loads: even and odd elements come from whole vectors") {
  const Integer lane = program.lane(4);
  const VarId even = load("even", x, lane * 2);
  const VarId odd = load("odd", x, (lane * 2) + 1);
  store(y, lane, b.apply(Fn::add, DType::f32, {even, odd}));
  check_pass(shuffle_loads, R"(
    even: f32x4 = bitcast<f32>(shuffle(x[lane], x[lane + 4]; 0, 2, 4, 6))
    odd: f32x4 = bitcast<f32>(shuffle(x[lane], x[lane + 4]; 1, 3, 5, 7))
    y[lane] = add(even, odd)
  )");
  CHECK(program.remarks.empty());
}

TEST_CASE_METHOD(Sample, "shuffle-loads: lanes with a run-time stride are loaded one by one") {
  const Integer lane = program.lane(4);
  store(y, lane, load("column", x, lane * n));
  check_pass(shuffle_loads, R"(
    column: f32x4 = bitcast<f32>(join(x[0], x[n], x[2*n], x[3*n]))
    y[lane] = column
  )");
  REQUIRE(program.remarks.size() == 1);
  CHECK(program.remarks[0].code == "gather");
}

TEST_CASE_METHOD(Sample, "shuffle-loads: dense loads and true gathers are left alone") {
  const Integer lane = program.lane(8);
  const VarId ids = load("id", tensor("ids", DType::i32), lane);
  store(y, lane, load("", x, program.value_of(ids)));
  check_left_alone(shuffle_loads);
}

TEST_CASE_METHOD(Sample, "shuffle-stores: two that fill each other's gaps are interleaved") {
  const Integer lane = program.lane(4);
  const VarId even = load("even", x, lane);
  const VarId odd = load("odd", x, lane + 4);
  store(y, lane * 2, even);
  store(y, (lane * 2) + 1, odd);
  check_pass(shuffle_stores, R"(
    even: f32x4 = x[lane]
    odd: f32x4 = x[lane + 4]
    even.part: f32x4 = shuffle(even, odd; 2, 6, 3, 7)
    y[lane] = shuffle(even, odd; 0, 4, 1, 5)
    y[lane + 4] = even.part
  )");
  CHECK(program.remarks.empty());
}

TEST_CASE_METHOD(Sample, "shuffle-stores: gaps that nothing fills are not written") {
  const Integer lane = program.lane(4);
  store(y, lane * 2, load("even", x, lane));
  check_pass(shuffle_stores, R"(
    even: f32x4 = x[lane]
    y[0] = even[0:1]
    y[2] = even[1:2]
    y[4] = even[2:3]
    y[6] = even[3:4]
  )");
  REQUIRE(program.remarks.size() == 1);
  CHECK(program.remarks[0].code == "scatter");
}

TEST_CASE_METHOD(Sample, "shuffle-stores: a dense store is left alone") {
  copy(y, x, program.lane(8));
  check_left_alone(shuffle_stores);
}

TEST_CASE_METHOD(Sample, "shuffle-loads: every other byte is cut from half words") {
  const VarId bytes = tensor("bytes", DType::u8);
  const Integer lane = program.lane(16);
  const VarId even = load("even", bytes, lane * 2);
  const VarId odd = load("odd", bytes, (lane * 2) + 1);
  store(tensor("sums", DType::u8), lane, b.apply(Fn::add, DType::u8, {even, odd}));
  check_pass(shuffle_loads, R"(
    even: u8x16 = bitcast<u8>(cast<u8>(shift_right(bytes[2*lane], 0)))
    odd: u8x16 = bitcast<u8>(cast<u8>(shift_right(bytes[2*lane], 8)))
    sums[lane] = add(even, odd)
  )");
}

TEST_CASE_METHOD(Sample, "shuffle-loads: two of four columns share their first permutes") {
  program.options.machine.masked_bytes = true;
  const Integer lane = program.lane(8);
  std::vector<VarId> columns;
  for (const int column : {0, 2, 3}) columns.push_back(load("column", x, (lane * 4) + column));
  store(y, lane, b.multiply_add(columns[0], columns[1], columns[2]));
  shuffle_loads(program);
  check_pass(simplify, R"(
    x.load: f32x8 = x[lane]
    x.load'1: f32x8 = x[lane + 8]
    x.load'2: f32x8 = x[lane + 16]
    x.load'3: f32x8 = x[lane + 24]
    x.part: f32x8 = shuffle(x.load, x.load'1; 0, 2, 4, 6, 8, 10, 12, 14)
    x.part'1: f32x8 = shuffle(x.load'2, x.load'3; 0, 2, 4, 6, 8, 10, 12, 14)
    x.part'2: f32x8 = shuffle(shuffle(x.load, x.load'1; 1, 3, 5, 7, 9, 11, 13, 15), shuffle(x.load'2, x.load'3; 1, 3, 5, 7, 9, 11, 13, 15); 1, 3, 5, 7, 9, 11, 13, 15)
    x.fma: f32x8 = fma(shuffle(x.part, x.part'1; 0, 2, 4, 6, 8, 10, 12, 14), shuffle(x.part, x.part'1; 1, 3, 5, 7, 9, 11, 13, 15), x.part'2)
    y[lane] = x.fma
  )");
}

TEST_CASE_METHOD(Sample, "shuffle-stores: a vector that may cross a panel's edge is two runs") {
  const Integer column = n + program.lane(8);
  store(y, (floor_div(column, 16) * 1000) + mod(column, 16), load("t", x, column));
  check_pass(shuffle_stores, R"(
    t: f32x8 = x[n + lane]
    v: i32x8 = lane
    v'1: i32 = min(-mod(n, 16) + 16, 8)
    y[lane + mod(n, 16) + 1000*floor_div(n, 16)] = t where less(v, v'1)
    if -mod(n, 16) + 16 < 8:
      y[lane + mod(n + 7, 16) + 1000*floor_div(n + 7, 16) - 7] = t where less_equal(v'1, v)
  )");
  CHECK(program.remarks.empty());
}

TEST_CASE_METHOD(Sample, "shuffle-stores: a vector that may cross two edges is left alone") {
  const Integer column = n + program.lane(8);
  store(y, (floor_div(column, 6) * 1000) + mod(column, 6), load("t", x, column));
  check_left_alone(shuffle_stores);
}

}  // namespace tilewright::detail::loops
