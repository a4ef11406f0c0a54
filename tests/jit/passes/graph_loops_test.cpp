// The passes that change a graph's loops, and what those carry.
#include "dsl/graph/print.hpp"
#include "tests/jit/passes/sample_graphs.hpp"

namespace tilewright::test {
namespace {

std::string text_of(const detail::Graph& graph) {
  detail::verify(graph);
  return detail::print(graph);
}

/// A polynomial of each element of 256 rows, with so many terms.
detail::Schedule polynomial(std::int64_t terms) {
  const auto body = [=](In<float> x, In<float> c, Out<float> y) {
    parallel_for(tiles(256, 128), [&](Slice rows) {
      Tile total = zeros<float>({rows, 96});
      serial_for(terms, [&](Index k) { total = total * load(x(rows, slice(0, 96))) + load(c(k)); });
      store(y(rows, slice(0, 96)), total);
    });
  };
  return traced(kernel("polynomial", body),
                {floats({256, 96}), floats({terms}), floats({256, 96})});
}

}  // namespace

TEST_CASE("batch-iterations: a loop over tiny tiles takes a slice of them") {
  const std::int64_t width = GENERATE(3, 64);
  const auto body = [=](In<float> x, Out<float> y) {
    parallel_for(1000, [&](Index i) { store(y(i), sum(load(x(i, slice(0, width))), 1)); });
  };
  detail::Graph graph = traced(kernel("sums", body), {floats({1000, width}), floats({1000})}).graph;
  const std::string before = text_of(graph);
  detail::batch_iterations(graph);
  if (width == 64) {
    CHECK(text_of(graph) == before);
    return;
  }
  check_text(text_of(graph), R"(
    parallel_for i0 in tiles(0, 1000, 128)
      %1 = load arg0[i0 + a0, a2] : f32[i0.len of 128, 1, 3] in sbuf
      %2 = reduce add %1 over a2 : f32[i0.len of 128, 1, 1] in sbuf
      store arg1[i0 + a0], %2 : f32[i0.len of 128, 1, 1]
  )");
}

TEST_CASE("unroll-serial: a short loop becomes one expression") {
  detail::Schedule schedule = polynomial(2);
  detail::unroll_serial_loops(schedule);
  check_text(text_of(schedule.graph), R"(
    parallel_for i0 in tiles(0, 256, 128)
      %1 = literal 0 : f32[i0.len of 128, 96]
      declare tile3 : f32[i0.len of 128, 96] in sbuf carried
      %13 = load arg1[0] : f32[1, 1] in sbuf
      %14 = load arg0[i0 + a0, a1] : f32[i0.len of 128, 96] in sbuf
      %16 = mul %1, %14 : f32[i0.len of 128, 96]
      %17 = add %16, %13 : f32[i0.len of 128, 96]
      %19 = load arg1[1] : f32[1, 1] in sbuf
      %20 = load arg0[i0 + a0, a1] : f32[i0.len of 128, 96] in sbuf
      %22 = mul %17, %20 : f32[i0.len of 128, 96]
      %23 = add %22, %19 : f32[i0.len of 128, 96]
      store arg2[i0 + a0, a1], %23 : f32[i0.len of 128, 96]
  )");
}

TEST_CASE("unroll-serial: a long loop over whole rows stays") {
  detail::Schedule schedule = polynomial(100);
  const std::string before = text_of(schedule.graph);
  detail::unroll_serial_loops(schedule);
  CHECK(text_of(schedule.graph) == before);
}

TEST_CASE("unroll-serial: a loop along columns takes those that move together") {
  const auto body = [](In<double> x, Out<double> y) {
    Tile total = zeros<double>({16, 1});
    serial_for(101, [&](Index j) { total += load(x(slice(0, 16), j, new_axis)); });
    store(y(slice(0, 16), new_axis), total);
  };
  detail::Schedule schedule = traced(
      kernel("columns", body), {Tensor::empty<double>({16, 101}), Tensor::empty<double>({16})});
  detail::unroll_serial_loops(schedule);
  check_text(text_of(schedule.graph), R"(
    %0 = literal 0 : f64[16, 1]
    declare tile2 : f64[16, 1] in sbuf carried
    store tile2[a0, 0], %0 : f64[16, 1]
    serial_for i1 in range(0, 100, 2)
      %11 = load arg0[a0, i1] : f64[16, 1] in sbuf
      %12 = load tile2[a0, 0] : f64[16, 1]
      %13 = add %12, %11 : f64[16, 1]
      %15 = load arg0[a0, i1 + 1] : f64[16, 1] in sbuf
      %17 = add %13, %15 : f64[16, 1]
      store tile2[a0, 0], %17 : f64[16, 1]
    serial_for i0 in range(100, 101)
      %4 = load arg0[a0, i0] : f64[16, 1] in sbuf
      %5 = load tile2[a0, 0] : f64[16, 1]
      %6 = add %5, %4 : f64[16, 1]
      store tile2[a0, 0], %6 : f64[16, 1]
    %8 = load tile2[a0, 0] : f64[16, 1]
    store arg1[a0], %8 : f64[16, 1]
  )");
}

TEST_CASE("tile-sizes: a tile that a long loop carries is cut to fit the registers") {
  detail::Schedule schedule = polynomial(100);
  detail::choose_tile_sizes(schedule);
  check_text(text_of(schedule.graph), R"(
    parallel_for i0 in tiles(0, 256, 2)
      parallel_for i2 in tiles(0, 96, 32)
        %1 = literal 0 : f32[i0.len of 2, i2.len of 32]
        declare tile3 : f32[i0.len of 2, i2.len of 32] in sbuf carried
        store tile3[a0, a1], %1 : f32[i0.len of 2, i2.len of 32]
        serial_for i1 in range(0, 100)
          %5 = load arg1[i1] : f32[1, 1] in sbuf
          %6 = load arg0[i0 + a0, i2 + a1] : f32[i0.len of 2, i2.len of 32] in sbuf
          %7 = load tile3[a0, a1] : f32[i0.len of 2, i2.len of 32]
          %8 = mul %7, %6 : f32[i0.len of 2, i2.len of 32]
          %9 = add %8, %5 : f32[i0.len of 2, i2.len of 32]
          store tile3[a0, a1], %9 : f32[i0.len of 2, i2.len of 32]
        %11 = load tile3[a0, a1] : f32[i0.len of 2, i2.len of 32]
        store arg2[i0 + a0, i2 + a1], %11 : f32[i0.len of 2, i2.len of 32]
  )");
}

TEST_CASE("gather-in-place: a gather reads the tensor, unless that changes") {
  const bool changes = GENERATE(false, true);
  const auto body = [=](InOut<float> x, In<int> ids, Out<float> y) {
    const Tile t = load(x(slice(0, 8), slice(2, 50)));
    if (changes) store(x(0, 3), 1);
    store(y(slice(0, 8), new_axis), gather(t(all, load(ids(slice(0, 8), new_axis)))));
  };
  detail::Graph graph =
      traced(kernel("picked", body), {floats({8, 60}), Tensor::empty<int>({8}), floats({8})}).graph;
  const std::string before = text_of(graph);
  detail::gather_in_place(graph);
  if (changes) {
    CHECK(text_of(graph) == before);
    return;
  }
  check_text(text_of(graph), R"(
    %0 = load arg0[a0, a1 + 2] : f32[8, 50] in sbuf
    declare buffer3 : f32[8, 50] in sbuf
    %3 = load arg1[a0] : i32[8, 1] in sbuf
    %4 = load arg0[a0, address + 2] address %3 : f32[8, 1] in sbuf
    store arg2[a0], %4 : f32[8, 1]
  )");
}

TEST_CASE("gather-in-place: a tile that is worked out and gathered from is read from its copy") {
  const auto body = [](In<float> x, In<int> ids, Out<float> y) {
    const Tile t = abs(load(x(slice(0, 8), all)));
    store(y(slice(0, 8), all), gather(t(all, load(ids(new_axis, all)))) + t);
  };
  detail::Graph graph =
      traced(kernel("picked", body), {floats({8, 60}), Tensor::empty<int>({60}), floats({8, 60})})
          .graph;
  detail::gather_in_place(graph);
  check_text(text_of(graph), R"(
    %0 = load arg0[a0, a1] : f32[8, 60] in sbuf
    %1 = abs %0 : f32[8, 60] in sbuf
    declare buffer3 : f32[8, 60] in sbuf
    store buffer3[a0, a1], %1 : f32[8, 60]
    %8 = load buffer3[a0, a1] : f32[8, 60]
    %4 = load arg1[a1] : i32[1, 60] in sbuf
    %5 = load buffer3[a0, address] address %4 : f32[8, 60] in sbuf
    %6 = add %5, %8 : f32[8, 60]
    store arg2[a0, a1], %6 : f32[8, 60]
  )");
}

TEST_CASE("short-reductions: narrow rows are summed with their sums, and wide ones are not") {
  const std::int64_t width = GENERATE(10, 17);
  const auto body = [](In<float> x, Out<float> y) {
    store(y(0), partition_sum(sum(load(x(slice(0, 8), all)), 1)));
  };
  detail::Graph graph = traced(kernel("total", body), {floats({8, width}), floats({1})}).graph;
  const std::string before = text_of(graph);
  detail::spell_out_reductions(graph);
  if (width == 17) {
    CHECK(text_of(graph) == before);
    return;
  }
  check_text(text_of(graph), R"(
    %0 = load arg0[a0, a1] : f32[8, 10] in sbuf
    %2 = reduce add %0 over a0, a1 : f32[1, 1] in sbuf
    store arg1[0], %2 : f32[1, 1]
  )");
}

TEST_CASE("short-reductions: a sum of a few terms is spelled out") {
  const std::int64_t terms = GENERATE(2, 5);
  const auto body = [=](In<float> x, Out<float> y) {
    store(y(slice(0, 8), new_axis), sum(abs(load(x(slice(0, 8), slice(0, terms)))), 1));
  };
  detail::Graph graph = traced(kernel("sums", body), {floats({8, terms}), floats({8})}).graph;
  const std::string before = text_of(graph);
  detail::spell_out_reductions(graph);
  if (terms == 5) {
    CHECK(text_of(graph) == before);
    return;
  }
  check_text(text_of(graph), R"(
    %0 = load arg0[a0, a1] : f32[8, 2] in sbuf
    %4 = view %0[a0, 0] : f32[8, 1]
    %5 = abs %4 : f32[8, 1]
    %6 = view %0[a0, 1] : f32[8, 1]
    %7 = abs %6 : f32[8, 1]
    %8 = add %5, %7 : f32[8, 1]
    store arg1[a0], %8 : f32[8, 1]
  )");
}

}  // namespace tilewright::test
