// The passes that give a graph's tiles other shapes, types or addresses.
#include "dsl/graph/print.hpp"
#include "tests/jit/passes/sample_graphs.hpp"

namespace tilewright::test {
namespace {

template <class Pass>
std::string specialised_then(Pass pass, detail::Graph graph) {
  detail::specialise(graph);
  pass(graph);
  detail::verify(graph);
  return detail::print(graph);
}

template <class To>
detail::Graph sum_of_bytes(int factor) {
  const auto scaled = kernel("scaled", [=](In<std::uint8_t> x, Out<To> y) {
    const Tile wide = cast<int>(load(x(slice(0, 64))));
    store(y(slice(0, 64)), cast<To>((wide * factor + 2) >> 2));
  });
  return traced(scaled, {Tensor::empty<std::uint8_t>({64}), Tensor::empty<To>({64})}).graph;
}

}  // namespace

TEST_CASE("large-tiles: a whole tensor gets a parallel loop over its rows") {
  const auto doubled =
      kernel("doubled", [](In<float> x, Out<float> y) { store(y(), load(x()) * 2); },
             {.target = Target::cpu()});
  detail::Schedule schedule = traced(doubled, {floats({4096, 512}), floats({4096, 512})});
  detail::cut_large_tiles(schedule);
  detail::verify(schedule.graph);
  check_text(detail::print(schedule.graph), R"(
    %1 = literal 2 : f32[1, 1]
    parallel_for i0 in tiles(0, 4096, 128)
      %5 = load arg0[i0 + a0, a1] : f32[i0.len of 128, 512] in sbuf
      %6 = mul %5, %1 : f32[i0.len of 128, 512]
      store arg1[i0 + a0, a1], %6 : f32[i0.len of 128, 512]
  )");
}

TEST_CASE("positions: a clamped address becomes an index") {
  const auto shifted =
      kernel("shifted",
             [](In<float> x, Out<float> y) {
               store(y(slice(0, 64)), load(x(minimum(iota<int>({1, 64}, 1) + 1, 63))));
             },
             {.target = Target::cpu()});
  const detail::Graph graph = traced(shifted, {floats({64}), floats({64})}).graph;
  check_text(specialised_then(detail::index_positions, graph), R"(
    %5 = load arg0[min(a1 + 1, 63)] : f32[1, 64] in sbuf
    store arg1[a1], %5 : f32[1, 64]
  )");
}

TEST_CASE("narrow: arithmetic on bytes that fits 16 bits is done in them") {
  check_text(specialised_then(detail::narrow_integers, sum_of_bytes<std::uint8_t>(3)), R"(
    %0 = load arg0[a1] : u8[1, 64] in sbuf
    %2 = literal 3 : i32[1, 1]
    %10 = cast %0 : i16[1, 64]
    %11 = cast %2 : i16[1, 1]
    %12 = mul %10, %11 : i16[1, 64]
    %4 = literal 2 : i32[1, 1]
    %14 = cast %12 : i16[1, 64]
    %15 = cast %4 : i16[1, 1]
    %16 = add %14, %15 : i16[1, 64]
    %6 = literal 2 : i32[1, 1]
    %18 = cast %16 : i16[1, 64]
    %19 = cast %6 : i16[1, 1]
    %20 = shift_right %18, %19 : i16[1, 64]
    %8 = cast %20 : u8[1, 64]
    store arg1[a1], %8 : u8[1, 64]
  )");
}

TEST_CASE("narrow: arithmetic that may pass 16 bits is left alone") {
  const detail::Graph graph = sum_of_bytes<int>(1000);
  check_text(specialised_then(detail::narrow_integers, graph),
             specialised_then([](detail::Graph&) {}, graph));
}

TEST_CASE("ranks: a store takes the axes of the reduction that it writes") {
  const auto sums = kernel("sums", [](In<float> x, Out<float> y) {
    store(y(slice(0, 4), all), sum(load(x(slice(0, 4), all, all)), 1)(all, 0, all));
  });
  const detail::Graph graph = traced(sums, {floats({4, 3, 8}), floats({4, 8})}).graph;
  check_text(specialised_then(detail::align_ranks, graph), R"(
    %0 = load arg0[a0, a1, a2] : f32[4, 3, 8] in sbuf
    %1 = reduce add %0 over a1 : f32[4, 1, 8] in sbuf
    %2 = view %1[a0, 0, a1] : f32[4, 8]
    %4 = view %2[a0, a2] : f32[4, 1, 8]
    store arg1[a0, a2], %4 : f32[4, 1, 8]
  )");
}

}  // namespace tilewright::test
