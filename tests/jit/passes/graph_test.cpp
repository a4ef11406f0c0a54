// The passes that change the graph, and its verifier. A statement here has one load at most, since
// C++ compilers evaluate operands in different orders.
#include "dsl/graph/print.hpp"
#include "tests/jit/passes/sample_graphs.hpp"
#include "tests/support/throws.hpp"

namespace tilewright::test {
namespace {

using detail::Graph;
using detail::Op;
using detail::Schedule;
using Sizes = std::vector<std::int64_t>;

std::string after(void (*pass)(Graph&), Graph graph) {
  pass(graph);
  detail::verify(graph);
  return detail::print(graph);
}

void check_left_alone(void (*pass)(Graph&), const Graph& graph,
                      detail::Location caller = std::source_location::current()) {
  check_text(after(pass, graph), detail::print(graph), caller);
}

/// The graph of a kernel from one 4 x 8 tensor to another.
Graph graph_of(const std::function<void(In<float>, Out<float>)>& body) {
  const auto sample = kernel("sample", [&](In<float> x, Out<float> y) { body(x, y); });
  return traced(sample, {floats({4, 8}), floats({4, 8})}).graph;
}

/// The size that the pass gives each loop, outermost first.
Sizes tile_sizes(Schedule schedule, int threads = 1) {
  schedule.options.threads = threads;
  detail::choose_tile_sizes(schedule);
  detail::verify(schedule.graph);
  Sizes sizes;
  for (const detail::Loop& loop : schedule.graph.loops) sizes.push_back(loop.step);
  return sizes;
}

/// One product of [rows, 64] by [64, 64], after its contraction is chosen.
template <class A = float, class B = A, class C = float>
Schedule contracted(std::int64_t rows, detail::CpuFeatures features = with_avx2) {
  const auto product = kernel("product", [](In<A> a, In<B> b, Out<C> c) {
    const Tile left = load(a(all, all));
    store(c(all, all), matmul(left, load(b(all, all))));
  });
  Schedule schedule = traced(
      product,
      {Tensor::empty<A>({rows, 64}), Tensor::empty<B>({64, 64}), Tensor::empty<C>({rows, 64})},
      features);
  detail::choose_contractions(schedule);
  detail::verify(schedule.graph);
  REQUIRE_FALSE(schedule.contractions.empty());
  return schedule;
}

detail::Contraction contraction_in(const Schedule& schedule) {
  return schedule.contractions.begin()->second;
}

}  // namespace

TEST_CASE("batched-products: a matmul of rank 3 becomes a sum along K") {
  const auto products = kernel("products", [](In<int> a, In<int> b, Out<int> c) {
    const Tile left = load(a());
    store(c(), matmul(left, load(b())));
  });
  const auto ints = [](const IntList& shape) { return Tensor::empty<int>(shape); };
  const Graph graph = traced(products, {ints({5, 2, 3}), ints({1, 3, 4}), ints({5, 2, 4})}).graph;
  check_text(after(detail::expand_batched_products, graph), R"(
    %0 = load arg0[a0, a1, a2] : i32[5, 2, 3] in sbuf
    %1 = load arg1[0, a1, a2] : i32[1, 3, 4] in sbuf
    %4 = view %0[a0, a1, a2] : i32[5, 2, 3, 1]
    %5 = view %1[a0, a2, a3] : i32[1, 1, 3, 4]
    %6 = mul %4, %5 : i32[5, 2, 3, 4]
    %7 = reduce add %6 over a2 : i32[5, 2, 1, 4]
    %8 = view %7[a0, a1, 0, a2] : i32[5, 2, 4]
    store arg2[a0, a1, a2], %8 : i32[5, 2, 4]
  )");
}

TEST_CASE("remove-dead-values: a value that nothing needs goes, and so do its inputs") {
  const Graph graph = graph_of([](In<float> x, Out<float> y) {
    const Tile t = load(x(all, all));
    [[maybe_unused]] const Tile unused = sum(exp(t), 1);
    store(y(all, all), t);
  });
  REQUIRE(nodes_of(graph, Op::reduce).size() == 1);
  check_text(after(detail::remove_dead_values, graph), R"(
    %0 = load arg0[a0, a1] : f32[4, 8] in sbuf
    store arg1[a0, a1], %0 : f32[4, 8]
  )");
}

TEST_CASE("remove-dead-values: a load that may fault stays") {
  const auto probe = kernel("probe", [](In<float> x, In<std::int32_t> ids) {
    [[maybe_unused]] const Tile unused = load(x(load(ids(all, new_axis)), all));
  });
  const Graph graph = traced(probe, {floats({4, 8}), Tensor::empty<std::int32_t>({4})}).graph;
  REQUIRE(nodes_of(graph, Op::load).size() == 2);
  check_left_alone(detail::remove_dead_values, graph);
}

TEST_CASE("tile-sizes: a matmul's block of B fills half of the second-level cache") {
  Schedule schedule = traced(plain_matmul({}, {32, 32, 32}),
                             {floats({60, 512}), floats({512, 1024}), floats({60, 1024})});
  // M, N and K, where N * K floats are 256 KiB and then 512 KiB.
  CHECK(tile_sizes(schedule) == Sizes{60, 128, 512});
  schedule.options.machine.l2_bytes *= 2;
  CHECK(tile_sizes(schedule) == Sizes{60, 256, 512});
}

TEST_CASE("tile-sizes: one tile is cut so that each worker has four") {
  const Schedule schedule = traced(plain_softmax(), {floats({128, 512}), floats({128, 512})});
  CHECK(tile_sizes(schedule, 1) == Sizes{128});
  CHECK(tile_sizes(schedule, 4) == Sizes{8});
}

TEST_CASE("tile-sizes: a few tiles are made equal, and as many for each worker") {
  const Schedule schedule = traced(plain_softmax(), {floats({1080, 512}), floats({1080, 512})});
  CHECK(tile_sizes(schedule, 1) == Sizes{128});
  CHECK(tile_sizes(schedule, 2) == Sizes{108});
}

TEST_CASE("tile-sizes: a loop whose results depend on its size is left alone") {
  const auto centre = kernel("centre", [](In<float> x, Out<float> y) {
    parallel_for(tiles(x.shape(0), 100), [&](Slice rows) {
      const Tile t = load(x(rows, all));
      store(y(rows, all), t - partition_max(t));
    });
  });
  CHECK(tile_sizes(traced(centre, {floats({200, 8}), floats({200, 8})}), 4) == Sizes{100});
}

TEST_CASE("specialise: a loop of one trip dissolves, and what it carried is a value again") {
  const Graph graph = graph_of([](In<float> x, Out<float> y) {
    Tile total = zeros<float>({4, 1});
    serial_for(tiles(8, 100), [&](Slice columns) { total += sum(load(x(all, columns)), 1); });
    store(y(all, all), total);
  });
  REQUIRE(nodes_of(graph, Op::loop).size() == 1);
  check_text(after(detail::specialise, graph), R"(
    %0 = literal 0 : f32[4, 1]
    declare tile2 : f32[4, 1] in sbuf carried
    %4 = load arg0[a0, a1] : f32[4, 8] in sbuf
    %5 = reduce add %4 over a1 : f32[4, 1] in sbuf
    %7 = add %0, %5 : f32[4, 1]
    store arg1[a0, a1], %7 : f32[4, 8]
  )");
}

TEST_CASE("specialise: a ragged loop of several trips is left alone") {
  const Graph graph = graph_of([](In<float> x, Out<float> y) {
    serial_for(tiles(8, 3), [&](Slice part) { store(y(all, part), load(x(all, part))); });
  });
  check_left_alone(detail::specialise, graph);
}

TEST_CASE("simplify-graph: values that are worked out alike become one") {
  const Graph graph = graph_of([](In<float> x, Out<float> y) {
    const Tile first = exp(load(x(all, all)));
    const Tile second = exp(load(x(all, all)));
    store(y(all, all), first + second);
  });
  check_text(after(detail::simplify, graph), R"(
    %0 = load arg0[a0, a1] : f32[4, 8] in sbuf
    %1 = exp %0 : f32[4, 8] in sbuf
    %4 = add %1, %1 : f32[4, 8]
    store arg1[a0, a1], %4 : f32[4, 8]
  )");
}

TEST_CASE("simplify-graph: loads of a tensor that is written stay apart") {
  const auto twice = kernel("twice", [](InOut<float> x) {
    store(x(all, all), exp(load(x(all, all))));
    store(x(all, all), exp(load(x(all, all))));
  });
  check_left_alone(detail::simplify, traced(twice, {floats({4, 8})}).graph);
}

TEST_CASE("multiply-adds: a product that only a difference reads joins it") {
  const Graph graph = graph_of([](In<float> x, Out<float> y) {
    const Tile t = load(x(all, all));
    store(y(all, all), (t * t) - t);
  });
  check_text(after(detail::fuse_multiply_adds, graph), R"(
    %0 = load arg0[a0, a1] : f32[4, 8] in sbuf
    %4 = neg %0 : f32[4, 8]
    %2 = fma %0, %0, %4 : f32[4, 8]
    store arg1[a0, a1], %2 : f32[4, 8]
  )");
}

TEST_CASE("multiply-adds: a product that is also compared stays rounded, however it is spelled") {
  const Graph graph = graph_of([](In<float> x, Out<float> y) {
    const Tile t = load(x(all, all));
    const Tile largest = max(t * t, 1);
    store(y(all, all), (t * t) - largest);
  });
  check_left_alone(detail::fuse_multiply_adds, graph);
}

TEST_CASE("contractions: many rows get a packed copy of B") {
  const Schedule schedule = contracted(12);
  check_text(detail::print(schedule.graph), R"(
    %0 = load arg0[a0, a1] : f32[12, 64] in sbuf
    %1 = load arg1[a0, a1] : f32[64, 64] in sbuf
    %4 = cast %1 : f32[64, 64]
    %2 = matmul %0, %4 : f32[12, 64] in psum
    store arg2[a0, a1], %2 : f32[12, 64]
  )");
  CHECK(contraction_in(schedule).is_blocked);
  const detail::Node& product = schedule.graph.nodes[schedule.contractions.begin()->first];
  CHECK(schedule.in_panels == std::set{product.operands[1]});
}

TEST_CASE("contractions: one row reads B where it is") {
  const Schedule schedule = contracted(1);
  CHECK_FALSE(contraction_in(schedule).is_blocked);
  CHECK(schedule.in_panels.empty());
  CHECK(nodes_of(schedule.graph, Op::map).empty());
}

TEST_CASE("contractions: bytes get the best instruction that the CPU has") {
  const auto product = [](detail::CpuFeatures features) {
    const detail::Product chosen =
        contraction_in(contracted<std::int8_t, std::int8_t, std::int32_t>(12, features)).product;
    return std::string(chosen.instruction == nullptr ? "none" : chosen.instruction->name) +
           (chosen.flipped ? ", flipped" : "");
  };
  CHECK(product(with_avx2) == "vpmaddwd");
  CHECK(product(with_avx2 | detail::cpu::avx_vnni) == "vpdpbusd, flipped");
  CHECK(product(detail::cpu::neon) == "none");
  CHECK(product(detail::cpu::neon | detail::cpu::neon_dot) == "sdot");
}

TEST_CASE("The verifier of graphs refuses a broken one") {
  Graph graph = graph_of([](In<float> x, Out<float> y) {
    store(y(all, all), exp(load(x(all, all))));  // Every node has this line.
  });
  const int line = __LINE__ - 2;
  const auto check_refused = [&](std::string_view fault) {
    check_throws([&] { detail::verify(graph); }, "internal-error", line, {fault});
  };
  std::vector<detail::NodeId>& order = graph.blocks[0].nodes;
  SECTION("order") {
    std::ranges::reverse(order);
    check_refused("reads out of scope");
  }
  SECTION("repeats") {
    order.push_back(nodes_of(graph, Op::load).at(0));
    check_refused("is in two places");
  }
  SECTION("ranks") {
    graph.nodes[nodes_of(graph, Op::map).at(0)].dims.push_back({1, graph.indices.constant(1)});
    check_refused("differs in rank from an input");
  }
  SECTION("masks") {
    graph.nodes[nodes_of(graph, Op::store).at(0)].mask = nodes_of(graph, Op::load).at(0);
    check_refused("has a bad mask");
  }
}

}  // namespace tilewright::test
