// The tracer itself: its graphs, its limits, and the mistakes that only it can see.
#include <stdexcept>
#include <thread>

#include "dsl/graph/print.hpp"
#include "dsl/trace/trace.hpp"
#include "tests/dsl/language/common.hpp"
#include "tests/support/golden.hpp"

namespace {

namespace detail = tw::detail;
using Body = std::function<void(Input, Output)>;

/// The graph of `body` on two dense tensors of 300 by 8.
detail::Graph traced(const Body& body) {
  const detail::ArgumentFacts facts{{300, 8}, {8, 1}};
  return trace(detail::make_body(body), "test", {}, {facts, facts});
}

void check_graph(const std::string& name, const Body& body) {
  tw::test::check_golden(name, tw::test::without_positions(print(traced(body))));
}

int marked_line = 0;
/// The next line is where a mistake must be reported.
void mark(std::source_location where = std::source_location::current()) {
  marked_line = static_cast<int>(where.line()) + 1;
}

void check_refused(std::string_view code, std::initializer_list<std::string_view> parts,
                   const Body& body) {
  check_throws([&] { traced(body); }, code, marked_line, parts);
}

void nest(int depth) {
  mark();
  if (depth > 0) tw::serial_for(2, [&](tw::Index) { nest(depth - 1); });
}

tw::Expression<float> deep(const tw::Tile<float>& t, int depth) {
  return depth == 1 ? t + 1 : deep(t, depth - 1) + 1;
}

}  // namespace

TEST_CASE("Graphs match their golden files") {
  check_graph("softmax", [](Input x, Output y) {
    tw::parallel_for(tw::tiles(x.extent(0), 128), [&](tw::Slice rows) {
      const tw::Tile t = tw::load(x(rows, all)).named("t");
      const auto e = tw::exp(t - tw::max(t, 1));
      tw::store(y(rows, all), e / tw::sum(e, 1));
    });
  });
  check_graph("carried", [](Input x, Output y) {
    tw::Tile gram = tw::zeros<float>({8, 8}, tw::psum).named("gram");
    tw::serial_for(tw::tiles(x.shape(0), 128), [&](tw::Slice k) {
      const tw::Tile part = tw::load(x(k, all));
      gram = gram + tw::matmul(tw::transpose(part), part);
    });
    tw::store(y(tw::slice(0, 8), all), gram);
  });
  check_graph("indirect", [](Input x, Output y) {
    const tw::Tile id = tw::iota<int>({4, 1}, 0);
    const tw::Tile rows = tw::load(x(id + 4, all).skip_out_of_range());
    tw::atomic_add(y(id, all), rows.masked(rows > 0));
  });
}

TEST_CASE("Equal views are one access, and each kind has its pattern") {
  const detail::Graph graph = traced([](Input x, Output y) {
    const tw::Tile id = tw::iota<int>({4, 1}, 0);
    tw::load(x(tw::slice(3, 4)));
    tw::load(x.view().slice(tw::slice(1, 9))(tw::slice(2, 4), all).in_order());
    tw::load(x(tw::slice(3, 4), all));
    tw::atomic_add(y(id), tw::load(x(id + 4)));
  });
  const auto access = [&](int node) { return graph.accesses[graph.nodes[node].access]; };
  CHECK(graph.nodes[1].access == graph.nodes[3].access);
  CHECK(access(1).pattern.kind == detail::PatternKind::plain);
  CHECK(access(2).pattern.kind == detail::PatternKind::ordered);
  CHECK(access(2).pattern.offset == access(1).pattern.offset);
  CHECK(access(4).pattern.kind == detail::PatternKind::indirect);
  CHECK(graph.nodes[4].address == 0);
  CHECK(access(5).pattern.kind == detail::PatternKind::indirect_rmw);
}

TEST_CASE("Merging the dimensions of a dense argument needs no division") {
  const detail::Graph graph =
      traced([](Input x, Output) { tw::load(x.view().reshape({-1})(tw::slice(5, 100))); });
  const detail::AccessPattern& pattern = graph.accesses[0].pattern;
  CHECK(graph.indices.as_constant(pattern.offset) == 5);
  CHECK(graph.indices.as_constant(pattern.steps[1]) == 1);
  CHECK(graph.parameters[0].dense == true);
  CHECK_FALSE(graph.parameters[0].sizes[0].has_value());
  CHECK_FALSE(graph.parameters[1].dense.has_value());
}

TEST_CASE("An operator's mistake is reported where its result is consumed") {
  check_refused("shape-mismatch", {"[1, 8]", "[1, 3]", "'test'"}, [](Input x, Output) {
    const auto sum = tw::load(x(0)) + tw::zeros<float>({3});
    mark();
    [[maybe_unused]] const tw::Tile t = sum;
  });
  check_refused("dtype-mismatch", {"i32", "f32"}, [](Input x, Output) {
    tw::Tile t = tw::load(x(0));
    const tw::Tile other = tw::zeros<int>({8});
    mark();
    t += other;
  });
  check_refused("dtype-mismatch", {"i8", "128"}, [](Input, Output) {
    tw::Tile t = tw::full<std::int8_t>({8}, -128);
    mark();
    t = 128;
  });
  check_refused("dtype-mismatch", {"f16", "70000"}, [](Input, Output) {
    tw::full<tw::f16>({8}, 65504);
    mark();
    tw::full<tw::f16>({8}, 70000.0);
  });
  check_refused("shape-mismatch", {"[1, 3]", "[1, 8]"}, [](Input x, Output) {
    tw::Tile t = tw::load(x(0));
    const tw::Tile other = tw::zeros<float>({3});
    mark();
    tw::serial_for(2, [&](tw::Index) { t = other; });
  });
}

TEST_CASE("A view that stands as an operand takes the line of the statement that uses it") {
  const detail::Graph graph = traced([](Input, Output y) {
    const auto tensor = tw::allocate<float>({1, 8});
    mark();
    y(0) = tensor + 1;
  });
  CHECK(graph.nodes.at(1).op == detail::Op::load);
  CHECK(graph.nodes.at(1).where.line == marked_line);
  check_refused("out-of-scope", {"'inner'"}, [](Input, Output y) {
    tw::KernelTensor<float> leaked;
    tw::when(true, [&] { leaked = tw::allocate<float>({1, 8}, tw::sbuf, {.name = "inner"}); });
    mark();
    y(0) = leaked + 1;
  });
}

TEST_CASE("A slice whose positions would wrap is refused") {
  check_refused("limit-exceeded", {"5 positions"}, [](Input, Output) {
    mark();
    tw::slice(0, 5, std::int64_t{1} << 62);
  });
  check_refused("out-of-bounds", {"9223372036854775807"}, [](Input x, Output) {
    const tw::Tile t = tw::load(x(0));
    mark();
    tw::load(t(all, tw::slice(INT64_MAX, 4)));
  });
  check_refused("limit-exceeded", {"2^48"}, [](Input x, Output) {
    mark();
    tw::load(x(tw::slice(0, std::int64_t{1} << 32), tw::slice(0, std::int64_t{1} << 32)));
  });
}

TEST_CASE("An Index or a handle is not carried in silence") {
  check_refused("unbound-address", {"block tensor"}, [](Input, Output) {
    auto front = tw::allocate<float>({1, 8});
    auto back = tw::allocate<float>({1, 8});
    mark();
    tw::serial_for(4, [&](tw::Index) { std::swap(front, back); });
  });
  check_refused("unbound-address", {"1x1 tile"}, [](Input, Output) {
    tw::Index count = 0;
    mark();
    tw::serial_for(4, [&](tw::Index) { count += 1; });
  });
  check_refused("unbound-address", {"after the loop"}, [](Input x, Output) {
    tw::Index chosen = 0;
    tw::when(x.extent(0) > 1, [&] { chosen = 1; });
    mark();
    tw::load(x(chosen + 1));
  });
}

TEST_CASE("A view or tensor that a body assigns is not carried in silence") {
  check_refused("unbound-address", {"tensor handle"}, [](Input x, Output y) {
    tw::TensorView rest = x.view();
    mark();
    tw::serial_for(4, [&](tw::Index i) {
      y(i) = tw::load(rest(0));
      rest = x.slice(tw::slice(1, 8));
    });
  });
  check_refused("unbound-address", {"tensor handle"}, [](Input, Output y) {
    auto current = tw::allocate<float>({1, 8});
    const auto next = tw::allocate<float>({1, 8});
    mark();
    tw::serial_for(4, [&](tw::Index i) {
      y(i) = current;
      current = next;
    });
  });
  check_refused("out-of-scope", {"where it was assigned"}, [](Input x, Output y) {
    tw::TensorView<const float> chosen = x;
    tw::when(x.extent(0) > 1, [&] { chosen = y; });
    mark();
    tw::load(chosen(0));
  });
  check_refused("out-of-scope", {"where it was assigned"}, [](Input x, Output y) {
    auto chosen = tw::allocate<float>({1, 8});
    const auto other = tw::allocate<float>({1, 8});
    tw::when(x.extent(0) > 1, [&] { chosen = other; });
    mark();
    y(0) = chosen + 1;
  });
  CHECK_NOTHROW(traced([](Input x, Output y) {
    tw::TensorView row = x.view();
    tw::serial_for(4, [&](tw::Index i) {
      row = x.slice(i);
      y(i) = tw::load(row(all));
    });
    row = x.slice(4);
    y(4) = tw::load(row(all));
  }));
}

TEST_CASE("What would lose a value in silence is refused") {
  check_refused("bad-destination", {"std::swap"}, [](Input x, Output) {
    tw::Tile t = tw::load(x(0));
    auto first = t(all, 0);
    mark();
    auto second = t(all, 1);  // The last statement that Tilewright sees before the swap.
    std::swap(first, second);
  });
  for (const double number : {128.0, -129.0, 0.5, 1e30}) {
    check_refused("dtype-mismatch", {"i8 cannot hold"}, [&](Input, Output) {
      tw::constant<std::int8_t>({2}, std::vector<double>{-128, 127});
      mark();
      tw::constant<std::int8_t>({2}, std::vector<double>{1, number});
    });
  }
  check_refused("dtype-mismatch", {"-1"}, [](Input, Output) {
    mark();
    tw::constant<std::uint32_t>({1}, std::vector<int>{-1});
  });
  check_refused("rank-mismatch", {"rank 2"}, [](Input x, Output) {
    mark();
    tw::sum(tw::load(x(0)), (std::int64_t{1} << 32) + 1);
  });
}

TEST_CASE("A view does not outlive its tile's shape, or hide a slice past its capacity") {
  check_refused("shape-mismatch", {"[1, 8]", "[1, 1]"}, [](Input x, Output y) {
    tw::Tile t = tw::load(x(0));
    const auto part = t(all, 5);
    t = tw::sum(t, 1);
    mark();
    y(0) = tw::load(part);
  });
  check_refused("out-of-bounds", {"index 8", "size is 8"}, [](Input x, Output) {
    const tw::Tile t = tw::load(x(0, tw::slice(0, 8).take(x.extent(0))));
    tw::load(t(all, tw::slice(1, 7)));
    mark();
    tw::load(t(all, tw::slice(1, 8)));
  });
}

TEST_CASE("Bad attributes of a tensor are refused") {
  const auto refused = [](std::string_view part, tw::Space space,
                          const tw::TensorOptions& options) {
    check_refused("bad-argument", {part}, [&](Input, Output) {
      mark();
      tw::allocate<float>({4, 4}, space, options);
    });
  };
  refused("initial value", tw::hbm, {.initial = 0});
  refused("fixed address", tw::hbm, {.address = 0});
  refused("address 6", tw::sbuf, {.address = 6});
  refused("alignment 24", tw::sbuf, {.alignment = 24});
  refused("shared", tw::sbuf, {.shared = true});
  refused("no blocks", tw::sbuf, {.multi_buffer = 2});
}

TEST_CASE("The stated limits hold, and no sooner") {
  traced([](Input, Output) { nest(32); });
  check_refused("limit-exceeded", {"32"}, [](Input, Output) { nest(33); });
  check_refused("limit-exceeded", {"rank 9", "8"}, [](Input, Output) {
    const tw::Tile t = tw::zeros<float>(std::vector<std::int64_t>(8, 1));
    mark();
    (void)t.expand_dims(1);
  });
  check_refused("limit-exceeded", {"2^48"}, [](Input, Output) {
    mark();
    tw::zeros<float>({1 << 30, 1 << 30, 1 << 30});
  });
  check_refused("limit-exceeded", {"256"}, [](Input x, Output) {
    const tw::Tile t = deep(tw::load(x(0)), 256);
    mark();
    [[maybe_unused]] const tw::Tile too_deep = deep(t, 257);
  });
  check_refused("limit-exceeded", {"256"}, [](Input x, Output) {
    tw::Index i = x.extent(0);
    for (int round = 0; round < 100'000; ++round) i = tw::mod(i * i, x.extent(1));
    mark();
    tw::load(x(i));
  });
  check_refused("limit-exceeded", {"100000"}, [](Input x, Output) {
    tw::Tile t = tw::load(x(0));
    mark();
    for (int round = 0; round < 10'000'000; ++round) t = t + t;
  });
}

TEST_CASE("An exception from the lambda leaves the tracer usable") {
  const Body copy = [](Input x, Output y) { y(0) = tw::load(x(0)); };
  const std::string expected = print(traced(copy));
  const auto throw_inside = [] {
    tw::serial_for(2, [](tw::Index) { throw std::logic_error("the user's own"); });
  };
  CHECK_THROWS_AS(traced([&](Input, Output) { throw_inside(); }), std::logic_error);
  mark();
  check_throws([] { tw::zeros<float>({1}); }, "outside-kernel", marked_line);
  CHECK(print(traced(copy)) == expected);
  const detail::Graph graph = traced([&](Input x, Output y) {
    CHECK_THROWS_AS(throw_inside(), std::logic_error);
    copy(x, y);
  });
  CHECK(graph.nodes.back().block == 0);
}

TEST_CASE("Traces on other threads, and inside this one, are separate") {
  const Body copy = [](Input x, Output y) { y(0) = tw::load(x(0)); };
  const std::string expected = print(traced(copy));
  std::string on_thread;
  std::string nested;
  const detail::Graph outer = traced([&](Input x, Output y) {
    std::thread([&] { on_thread = print(traced(copy)); }).join();
    nested = print(traced(copy));
    copy(x, y);
  });
  CHECK(on_thread == expected);
  CHECK(nested == expected);
  CHECK(print(outer) == expected);
}
