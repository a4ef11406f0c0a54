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
  )");
}

TEST_CASE("positions: a clamped address becomes an index") {
  const auto shifted = kernel("shifted", [](In<float> x, Out<float> y) {
    store(y(slice(0, 64)), load(x(minimum(iota<int>({1, 64}, 1) + 1, 63))));
  });
  const detail::Graph graph = traced(shifted, {floats({64}), floats({64})}).graph;
  check_text(specialised_then(detail::index_positions, graph), R"(
  )");
}

TEST_CASE("narrow: arithmetic on bytes that fits 16 bits is done in them") {
  check_text(specialised_then(detail::narrow_integers, sum_of_bytes<std::uint8_t>(3)), R"(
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
  )");
}

}  // namespace tilewright::test
