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

TEST_CASE("narrow: a buffer that is gathered from is as narrow as what it holds") {
  const auto body = [](In<std::uint8_t> x, In<int> ids, Out<int> y) {
    const Tile t = cast<int>(load(x(new_axis, all))) * 3;
    store(y(new_axis, all), gather(t(all, load(ids(new_axis, all)))));
  };
  const Tensor words = Tensor::empty<int>({64});
  const detail::Graph graph =
      traced(kernel("picked", body), {Tensor::empty<std::uint8_t>({64}), words, words.clone()})
          .graph;
  check_text(specialised_then(detail::narrow_integers, graph), R"(
    %0 = load arg0[a1] : u8[1, 64] in sbuf
    %2 = literal 3 : i32[1, 1]
    %9 = cast %0 : i16[1, 64]
    %10 = cast %2 : i16[1, 1]
    %11 = mul %9, %10 : i16[1, 64] in sbuf
    declare buffer3 : i16[1, 64] in sbuf
    store buffer3[0, a1], %11 : i16[1, 64]
    %6 = load arg1[a1] : i32[1, 64] in sbuf
    %7 = load buffer3[0, address] address %6 : i16[1, 64] in sbuf
    %13 = cast %7 : i32[1, 64]
    store arg2[a1], %13 : i32[1, 64]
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

TEST_CASE("unassemble: a gather from a table that fits a register becomes a look-up") {
  const auto looked_up = kernel("looked_up",
                                [](In<std::uint8_t> x, Out<std::uint8_t> y) {
                                  const Tile table = constant<std::uint8_t>(
                                      {1, 4}, std::array<std::uint8_t, 4>{7, 5, 3, 2});
                                  store(y(), gather(table(0, load(x()) & 3)));
                                },
                                {.target = Target::cpu()});
  const Tensor bytes = Tensor::empty<std::uint8_t>({2, 64});
  detail::Graph graph = traced(looked_up, {bytes, bytes.clone()}).graph;
  detail::unassemble(graph);
  detail::verify(graph);
  check_text(detail::print(graph), R"(
    declare buffer2 : u8[1, 4] in sbuf
    %3 = load arg0[a0, a1] : u8[2, 64] in sbuf
    %4 = literal 3 : u8[1, 1]
    %5 = bit_and %3, %4 : u8[2, 64]
    %8 = constant of 4 bytes at %5 : u8[2, 64] in sbuf
    store arg1[a0, a1], %8 : u8[2, 64]
  )");
}

TEST_CASE("channels: stores that work out each channel alike become one") {
  const auto gains = kernel("gains", [](In<float> x, Out<float> y) {
    for (int c = 0; c < y.shape(1); ++c) store(y(all, c), load(x(all, c)) * (c + 2));
  });
  detail::Graph graph = traced(gains, {floats({64, 2}), floats({64, 2})}).graph;
  check_text(specialised_then(detail::join_channels, graph), R"(
    %0 = load arg0[a1, 0] : f32[1, 64] in sbuf
    %1 = literal 2 : f32[1, 1]
    %4 = load arg0[a1, 1] : f32[1, 64] in sbuf
    %5 = literal 3 : f32[1, 1]
    %8 = load arg0[a1, a2] : f32[1, 64, 2] in sbuf
    %9 = view %1[0, 0] : f32[1, 1, 1]
    %10 = view %5[0, 0] : f32[1, 1, 1]
    %11 = index equal(1, a2) : bool[1, 1, 2]
    %12 = select %11, %10, %9 : f32[1, 1, 2]
    %13 = mul %8, %12 : f32[1, 64, 2]
    store arg1[a1, a2], %13 : f32[1, 64, 2]
  )");
}

TEST_CASE("private-tables: an iteration counts in a table of its own, and then adds that") {
  const auto histogram = kernel("histogram",
                                [](In<int> x, InOut<int> counts) {
                                  parallel_for(tiles(x.shape(0), 128), [&](Slice some) {
                                    atomic_add(counts(load(x(some)) % counts.shape(0)), 1);
                                  });
                                },
                                {.target = Target::cpu()});
  const auto graph_for = [&](std::int64_t entries) {
    return traced(histogram, {Tensor::empty<int>({1024}), Tensor::empty<int>({entries})}).graph;
  };
  check_text(specialised_then(detail::privatise_tables, graph_for(8)), R"(
    parallel_for i0 in tiles(0, 1024, 128)
      declare own : i32[1, 8] in sbuf
      %7 = literal 0 : i32[1, 8]
      store own[0, a1], %7 : i32[1, 8]
      %1 = load arg0[i0 + a1] : i32[1, 128] in sbuf
      %2 = literal 8 : i32[1, 1]
      %3 = rem %1, %2 : i32[1, 128]
      %4 = literal 1 : i32[1, 1]
      atomic_add own[0, address], %4 address %3 : i32[1, 128]
      %9 = load own[0, a1] : i32[1, 8]
      atomic_add arg1[a1], %9 : i32[1, 8]
  )");
  // An entry of this one is updated too seldom to repay a copy.
  check_text(specialised_then(detail::privatise_tables, graph_for(100)),
             specialised_then([](detail::Graph&) {}, graph_for(100)));
}

}  // namespace tilewright::test
