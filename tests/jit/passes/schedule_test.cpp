// The passes that make the schedule, and its verifier.
#include "dsl/graph/print.hpp"
#include "tests/jit/passes/sample_graphs.hpp"
#include "tests/support/throws.hpp"

namespace tilewright::test {
namespace {

using detail::RowGroup;
using detail::Schedule;

constexpr std::array schedule_passes = {detail::choose_contractions, detail::choose_outputs,
                                        detail::plan_stores,         detail::form_groups,
                                        detail::plan_groups,         detail::form_grids};

/// Runs the passes up to `last`, on a graph whose tiles have the sizes that the test wrote.
Schedule scheduled(Schedule schedule, void (*last)(Schedule&)) {
  detail::specialise(schedule.graph);
  for (const auto pass : schedule_passes) {
    pass(schedule);
    if (pass == last) break;
  }
  if (last == detail::plan_groups || last == detail::form_grids) detail::verify(schedule);
  return schedule;
}

/// A kernel from one tensor to another of the same shape.
Schedule sample(const IntList& shape, const std::function<void(In<float>, Out<float>)>& body) {
  return traced(kernel("sample", [&](In<float> x, Out<float> y) { body(x, y); }),
                {floats(shape), floats(shape)});
}

/// The nodes that are chosen as outputs, as text.
std::string outputs_in(const Schedule& given) {
  const Schedule schedule = scheduled(given, detail::choose_outputs);
  std::string text;
  for (const detail::NodeId id : detail::nodes_in(schedule.graph)) {
    if (schedule.is_output[id]) text += detail::print_node(schedule.graph, id) + '\n';
  }
  return text;
}

std::string text_after(const Schedule& given, void (*last)(Schedule&)) {
  return detail::print(scheduled(given, last));
}

/// docs/architecture.md follows this kernel through the compiler.
Schedule normalised(std::int64_t height, std::int64_t width) {
  auto normalise = kernel("normalise", [](In<float> x, Out<float> y) {
    parallel_for(tiles(x.shape(0), 128), [&](Slice rows) {
      Tile t = load(x(rows, all));
      store(y(rows, all), t / sum(abs(t), 1));
    });
  });
  return traced(normalise, {floats({height, width}), floats({height, width})});
}

}  // namespace

TEST_CASE("outputs: a dear value that is read twice is materialised") {
  const Schedule schedule = sample({4, 64}, [](In<float> x, Out<float> y) {
    const Tile e = exp(load(x(all, all)));
    store(y(all, all), e / sum(e, 1));
  });
  check_text(outputs_in(schedule), R"(
    %1 = exp %0 : f32[4, 64] in sbuf
    %2 = reduce add %1 over a1 : f32[4, 1] in sbuf
    store arg1[a0, a1], %3 : f32[4, 64]
  )");
}

TEST_CASE("outputs: a cheap value is worked out twice, and a dear one where it is used") {
  const Schedule schedule = sample({4, 64}, [](In<float> x, Out<float> y) {
    const Tile t = abs(load(x(all, all)));
    store(y(all, all), t / sum(exp(t), 1));
  });
  check_text(outputs_in(schedule), R"(
    %3 = reduce add %2 over a1 : f32[4, 1] in sbuf
    store arg1[a0, a1], %4 : f32[4, 64]
  )");
}

TEST_CASE("outputs: a load is copied if a store changes it before its last use") {
  const auto swap = kernel("swap", [](InOut<float> x, InOut<float> y) {
    const Tile first = load(x(all, all));
    store(x(all, all), load(y(all, all)));
    store(y(all, all), first);
  });
  check_text(outputs_in(traced(swap, {floats({4, 64}), floats({4, 64})})), R"(
    %0 = load arg0[a0, a1] : f32[4, 64] in sbuf
    store arg0[a0, a1], %1 : f32[4, 64]
    store arg1[a0, a1], %0 : f32[4, 64]
  )");
}

TEST_CASE("stores: only an output that no cache would hold may stream, and only on x86") {
  const auto streams = [](std::int64_t rows, detail::CpuFeatures features) {
    const auto fill = kernel("fill", [](Out<float> y) {
      parallel_for(tiles(y.shape(0), 16), [&](Slice part) { store(y(part, all), 1.0F); });
    });
    return scheduled(traced(fill, {floats({rows, 1024})}, features), detail::plan_stores)
        .streaming.size();
  };
  CHECK(streams(8192, with_avx2) == 1);
  CHECK(streams(64, with_avx2) == 0);
  CHECK(streams(8192, detail::cpu::neon) == 0);
}

TEST_CASE("stores: an atomic locks each row by its address, or all of a tile of single elements") {
  const auto has_one_lock = [](std::int64_t width) {
    const auto add = kernel("add", [](In<std::int32_t> ids, In<float> x, InOut<float> y) {
      const Tile t = load(x(all, all));
      atomic_add(y(load(ids(all, new_axis)), all), t);
    });
    const Schedule schedule = scheduled(
        traced(add, {Tensor::empty<std::int32_t>({4}), floats({4, width}), floats({9, width})}),
        detail::plan_stores);
    REQUIRE(schedule.lock_keys.size() == 1);
    return schedule.graph.indices.as_constant(schedule.lock_keys.begin()->second).has_value();
  };
  CHECK_FALSE(has_one_lock(64));
  CHECK(has_one_lock(1));
}

TEST_CASE("form groups: outputs of one shape share a nest, and nests share their rows") {
  const Schedule schedule = sample({4, 64}, [](In<float> x, Out<float> y) {
    const Tile e = exp(load(x(all, all)));
    store(y(all, all), e / sum(e, 1));
  });
  check_text(text_after(schedule, detail::form_groups), R"(
    row group, 1 at a time
      nest
        %0 = load arg0[a0, a1] : f32[4, 64] in sbuf  (in place)
        %1 = exp %0 : f32[4, 64] in sbuf
        %2 = reduce add %1 over a1 : f32[4, 1] in sbuf
      nest
        %3 = div %1, %2 : f32[4, 64]
        store arg1[a0, a1], %3 : f32[4, 64]
  )");
}

TEST_CASE("form groups: a nest that needs all the rows of another is kept apart") {
  const Schedule schedule = sample({4, 64}, [](In<float> x, Out<float> y) {
    const Tile t = load(x(all, all));
    store(y(all, all), t - partition_max(t));
  });
  check_text(text_after(schedule, detail::form_groups), R"(
    row group, 1 at a time
      nest
        %0 = load arg0[a0, a1] : f32[4, 64] in sbuf  (in place)
        %1 = reduce max %0 over a0 : f32[1, 64] in sbuf
    row group, 1 at a time
      nest
        %0 = load arg0[a0, a1] : f32[4, 64] in sbuf  (in place)
        %2 = sub %0, %1 : f32[4, 64]
        store arg1[a0, a1], %2 : f32[4, 64]
  )");
}

TEST_CASE(
    "form groups: a product's block is stored from registers to rows that are not evenly spaced") {
  const auto body = [](In<float> a, In<float> b, Out<float> y) {
    store(y.reshape({24, 32})(all, all), matmul(load(a(all, all)), load(b(all, all))));
  };
  const Schedule given =
      traced(kernel("product", body), {floats({24, 64}), floats({64, 32}), floats({8, 3, 32})});
  check_text(text_after(given, detail::form_groups), R"(
    whole of %4
      row group, 1 at a time
        nest
          %0 = load arg1[a0, a1] : f32[64, 32] in sbuf  (in place)
          %4 = cast %0 : f32[64, 32]
    row group, 1 at a time
      nest
        %1 = load arg0[a0, a1] : f32[24, 64] in sbuf  (in place)
        %2 = matmul %1, %4 : f32[24, 32] in psum
        then, for each result
        store arg2[floor_div(a0, 3), mod(a0, 3), a1], %2 : f32[24, 32]
  )");
}

Schedule whole_product(std::int64_t m, std::int64_t k, std::int64_t n) {
  const auto body = [](In<float> a, In<float> b, Out<float> y) {
    store(y(all, all), matmul(load(a(all, all)), load(b(all, all))));
  };
  return traced(kernel("product", body), {floats({m, k}), floats({k, n}), floats({m, n})});
}

TEST_CASE("plan groups: blocks have a row fewer where the last would have only one") {
  const auto [rows, block] = GENERATE(std::pair{48, "(6 copies"}, std::pair{49, "(5 copies"});
  const Schedule given = whole_product(rows, 64, 32);
  CHECK(text_after(given, detail::plan_groups).find(block) != std::string::npos);
}

TEST_CASE("plan groups: a small product is one block, with a version for its strides") {
  const Schedule given = whole_product(6, 8, 12);
  check_text(text_after(given, detail::plan_groups), R"(
    row group, 6 at a time, if arg0.stride0 is 8 and arg1.stride0 is 12 and arg2.stride0 is 12
      nest over a0 (6 copies, clamped), a1 (8 lanes in each of 2 copies, masked tail), a2 (8 copies)
        %1 = load arg0[a0, a1] : f32[6, 8] in sbuf  (in place)
        %0 = load arg1[a0, a1] : f32[8, 12] in sbuf  (in place)
        %2 = matmul %1, %0 : f32[6, 12] in psum  (kept for 6 rows)
        then, for each result
        store arg2[a0, a1], %2 : f32[6, 12]
    otherwise
      row group, 6 at a time
        nest over a0 (6 copies, clamped), a1 (8 lanes in each of 2 copies, masked tail), a2 (8 copies)
          %1 = load arg0[a0, a1] : f32[6, 8] in sbuf  (in place)
          %0 = load arg1[a0, a1] : f32[8, 12] in sbuf  (in place)
          %2 = matmul %1, %0 : f32[6, 12] in psum  (kept for 6 rows)
          then, for each result
          store arg2[a0, a1], %2 : f32[6, 12]
  )");
}

TEST_CASE("plan groups: short rows go a few at a time") {
  check_text(text_after(normalised(1024, 64), detail::plan_groups), R"(
    parallel_for i0 in tiles(0, 1024, 128)
      check bounds of store arg1[i0 + a0, a1], %4 : f32[128, 64]
      row group, 8 at a time
        nest over a0, a1 (32 lanes, masked tail)
          %1 = load arg0[i0 + a0, a1] : f32[128, 64] in sbuf  (in place)
          %2 = abs %1 : f32[128, 64]
          %3 = reduce add %2 over a1 : f32[128, 1] in sbuf  (kept for 8 rows)
        nest over a0, a1 (32 lanes, masked tail)
          %1 = load arg0[i0 + a0, a1] : f32[128, 64] in sbuf  (in place)
          %4 = div %1, %3 : f32[128, 64]
          store arg1[i0 + a0, a1], %4 : f32[128, 64]  (may stream)
  )");
}

TEST_CASE("plan groups: long rows with little work are software pipelined") {
  check_text(text_after(normalised(128, 1024), detail::plan_groups), R"(
    check bounds of store arg1[a0, a1], %4 : f32[128, 1024]
    row group, 1 at a time, software pipelined
      stage over a0, a1 (32 lanes, masked tail), 1 ahead
        %1 = load arg0[a0, a1] : f32[128, 1024] in sbuf  (in place)
        %2 = abs %1 : f32[128, 1024]
        %3 = reduce add %2 over a1 : f32[128, 1] in sbuf  (kept for 2 rows)
      stage over a0, a1 (32 lanes, masked tail)
        %1 = load arg0[a0, a1] : f32[128, 1024] in sbuf  (in place)
        %4 = div %1, %3 : f32[128, 1024]
        store arg1[a0, a1], %4 : f32[128, 1024]  (may stream)
  )");
}

TEST_CASE("plan groups: the lanes run across narrow rows, if the tensors are dense") {
  check_text(text_after(normalised(128, 3), detail::plan_groups), R"(
    check bounds of store arg1[a0, a1], %4 : f32[128, 3]
    row group, 24 at a time, if arg0.stride0 is 3 and arg1.stride0 is 3
      nest over a0 (8 lanes), a1 (3 copies)
        %1 = load arg0[a0, a1] : f32[128, 3] in sbuf  (in place)
        %2 = abs %1 : f32[128, 3]
        %3 = reduce add %2 over a1 : f32[128, 1] in sbuf  (kept for 24 rows)
      nest over a0 to a1 joined (8 lanes in each of 3 copies)
        %1 = load arg0[a0, a1] : f32[128, 3] in sbuf  (in place)
        %4 = div %1, %3 : f32[128, 3]
        store arg1[a0, a1], %4 : f32[128, 3]  (may stream)
    otherwise
      row group, 8 at a time
        nest over a0 (8 lanes), a1 (3 copies)
          %1 = load arg0[a0, a1] : f32[128, 3] in sbuf  (in place)
          %2 = abs %1 : f32[128, 3]
          %3 = reduce add %2 over a1 : f32[128, 1] in sbuf  (kept for 8 rows)
        nest over a0 (8 lanes), a1 (3 copies)
          %1 = load arg0[a0, a1] : f32[128, 3] in sbuf  (in place)
          %4 = div %1, %3 : f32[128, 3]
          store arg1[a0, a1], %4 : f32[128, 3]  (may stream)
  )");
}

TEST_CASE("plan groups: a stencil's producer runs ahead, into a line buffer") {
  const Schedule schedule = sample({32, 64}, [](In<float> x, Out<float> y) {
    const Tile e = exp(load(x(all, all)));
    const Tile upper = e(slice(0, 31), all);
    const Tile lower = e(slice(1, 31), all);
    store(y(slice(0, 31), all), upper + lower);
  });
  check_text(text_after(schedule, detail::plan_groups), R"(
    check bounds of store arg1[a0, a1], %4 : f32[31, 64]
    row group, 1 at a time
      nest over a0, a1 (32 lanes, masked tail), 1 ahead
        %0 = load arg0[a0, a1] : f32[32, 64] in sbuf  (in place)
        %1 = exp %0 : f32[32, 64] in sbuf  (kept for 2 rows)
      nest over a0, a1 (32 lanes, masked tail)
        %2 = view %1[a0, a1] : f32[31, 64] in sbuf
        %3 = view %1[a0 + 1, a1] : f32[31, 64] in sbuf
        %4 = add %2, %3 : f32[31, 64]
        store arg1[a0, a1], %4 : f32[31, 64]  (may stream)
  )");
}

TEST_CASE("grids: nested parallel loops join, with the one that B depends on outermost") {
  const Schedule schedule = traced(plain_matmul({}, {12, 64, 32}),
                                   {floats({24, 64}), floats({64, 64}), floats({24, 64})});
  check_text(text_after(schedule, detail::form_grids), R"(
grid: parallel_for i1 in tiles(0, 64, 32)
grid: parallel_for i0 in tiles(0, 24, 12)
  check bounds of %7 = load arg1[a0, i1 + a1] : f32[64, 32] in sbuf
  whole of %14, reused from 1 slot(s)
    row group, 64 at a time
      nest over a0, a1 (32 lanes, masked tail), prefetching
        %7 = load arg1[a0, i1 + a1] : f32[64, 32] in sbuf  (in place)
        %14 = cast %7 : f32[64, 32]  (packed)
  check bounds of store arg2[i0 + a0, i1 + a1], %10 : f32[12, 32]
  row group, 6 at a time
    nest over a0 (6 copies, clamped), a1 (8 lanes in each of 2 copies, masked tail), a2 (4 copies)
      %6 = load arg0[i0 + a0, a1] : f32[12, 64] in sbuf  (in place)
      %8 = matmul %6, %14 : f32[12, 32] in psum  (kept for 6 rows)
      then, for each result
      %10 = add %2, %8 : f32[12, 32]
      store arg2[i0 + a0, i1 + a1], %10 : f32[12, 32]
  )");
}

TEST_CASE("grids: an inner loop stays apart if the outer one sets its bounds") {
  const Schedule schedule = sample({4, 4, 8}, [](In<float> /*x*/, Out<float> y) {
    parallel_for(4, [&](Index i) {
      parallel_for(i, [&](Index j) { store(y(i, j, new_axis, all), 1.0F); });
    });
  });
  check_text(text_after(schedule, detail::form_grids), R"(
    grid: parallel_for i0 in range(0, 4)
      parallel_for i1 in range(0, i0)
        check bounds of store arg1[i0, i1, a1], %2 : f32[1, 8]
        row group, 1 at a time
          nest over a1 (8 lanes, masked tail)
            store arg1[i0, i1, a1], %2 : f32[1, 8]
  )");
}

TEST_CASE("The verifier of schedules refuses a broken one") {
  Schedule schedule = sample({4, 64}, [](In<float> x, Out<float> y) {
    store(y(all, all), sum(load(x(all, all)), 1) + iota<float>({1, 64}, 1));
  });
  const int line = __LINE__ - 2;
  schedule = scheduled(schedule, detail::form_grids);
  auto& group = std::get<RowGroup>(schedule.steps.at(0).what);
  REQUIRE(group.nests.size() == 2);
  const auto check_refused = [&](std::string_view fault) {
    check_throws([&] { detail::verify(schedule); }, "internal-error", line, {fault});
  };
  SECTION("order") {
    std::ranges::reverse(group.nests);
    check_refused("runs before what it reads");
  }
  SECTION("outputs") {
    group.nests.pop_back();
    check_refused("is in no step");
  }
  SECTION("leads") {
    group.height = 1;
    group.nests[1].lead = 1;
    check_refused("needs rows that are not ready");
  }
  SECTION("storage") {
    group.local.values.clear();
    check_refused("has no storage");
  }
  SECTION("loops") {
    group.nests[1].loops.pop_back();
    check_refused("has no loop over an axis");
  }
}

}  // namespace tilewright::test
