// Index algebra and ranges, against direct evaluation.
#include "dsl/graph/index.hpp"

#include <array>
#include <cmath>
#include <random>

#include "dsl/graph/print.hpp"
#include "dsl/graph/query.hpp"
#include "dsl/graph/serialise.hpp"
#include "tests/support/catch.hpp"

namespace tilewright::detail {
namespace {

using Point = std::array<std::int64_t, 3>;
constexpr std::int64_t most = Interval{}.high;
constexpr std::int64_t least = Interval{}.low;

struct Sample {
  IndexId id;
  std::int64_t value;
};

/// Shares no arithmetic with the product.
std::int64_t directly(AtomKind kind, std::int64_t a, std::int64_t b) {
  const auto down = [&] {
    return static_cast<std::int64_t>(std::floor(static_cast<long double>(a) / b));
  };
  switch (kind) {
    case AtomKind::mul: return a * b;
    case AtomKind::floor_div: return b == 0 ? 0 : down();
    case AtomKind::mod: return b == 0 ? 0 : a - (b * down());
    case AtomKind::min: return a < b ? a : b;
    case AtomKind::max: return a < b ? b : a;
    case AtomKind::less: return a < b ? 1 : 0;
    default: return a == b ? 1 : 0;
  }
}

/// A random expression over three i8 scalars, and its value at `point`.
Sample grow(Indices& indices, std::mt19937& random, const Point& point, int depth) {
  const auto choice = static_cast<int>(random() % (depth == 0 ? 4 : 17));
  const auto number = static_cast<std::int64_t>(random() % 17) - 4;
  if (choice < 3) return {indices.leaf(AtomKind::scalar, choice), point[choice]};
  const Sample constant{indices.constant(number), number};
  if (choice == 3) return constant;
  const Sample a = grow(indices, random, point, depth - 1);
  const Sample b = random() % 2 == 0 ? constant : grow(indices, random, point, depth - 1);
  if (choice < 7) return {indices.add(a.id, b.id), a.value + b.value};
  if (choice == 7) return {indices.sub(a.id, b.id), a.value - b.value};
  if (choice < 10) return {indices.scale(a.id, number), a.value * number};
  const auto kind = static_cast<AtomKind>(static_cast<int>(AtomKind::mul) + choice - 10);
  return {indices.binary(kind, a.id, b.id), directly(kind, a.value, b.value)};
}

Graph with_scalars(DType type) {
  Graph graph;
  graph.parameters.resize(3);
  for (Parameter& parameter : graph.parameters) {
    parameter.kind = ParameterKind::scalar;
    parameter.type = type;
  }
  return graph;
}

std::pair<std::int64_t, std::int64_t> limits(const Graph& graph, IndexId id,
                                             const Dims& dims = {}) {
  const Interval range = range_of(graph, id, dims);
  return {range.low, range.high};
}

std::pair<std::int64_t, std::int64_t> from(std::int64_t low, std::int64_t high) {
  return {low, high};
}

TEST_CASE("simplifying, substituting and bounding an expression keep its value") {
  std::mt19937 random(1);
  for (int round = 0; round < 6000; ++round) {
    Graph graph = with_scalars(DType::i8);
    Indices& indices = graph.indices;
    Point point;
    for (std::int64_t& value : point) value = static_cast<std::int64_t>(random() % 25) - 12;
    const Sample sample = grow(indices, random, point, 4);
    const auto at_point = [&](Atom leaf) { return point[leaf.a]; };
    const IndexId partly = indices.substitute(sample.id, [&](Atom leaf) {
      return leaf.a == 0 ? std::optional(indices.constant(point[0])) : std::nullopt;
    });
    const IndexId wholly =
        indices.substitute(partly, [&](Atom leaf) { return indices.constant(point[leaf.a]); });
    const Interval range = range_of(graph, partly);
    INFO("round " << round << ": " << print_index(graph, sample.id));
    REQUIRE(indices.evaluate(sample.id, at_point) == sample.value);
    REQUIRE(indices.as_constant(wholly) == sample.value);
    REQUIRE((range.low <= sample.value && sample.value <= range.high));
  }
}

TEST_CASE("constants fold as run-time values compute") {
  Indices indices;
  const auto folded = [&](AtomKind kind, std::int64_t a, std::int64_t b) {
    return indices.as_constant(indices.binary(kind, indices.constant(a), indices.constant(b)));
  };
  CHECK(folded(AtomKind::floor_div, -7, 2) == -4);
  CHECK(folded(AtomKind::mod, -7, 2) == 1);
  CHECK(folded(AtomKind::floor_div, 7, -2) == -4);
  CHECK(folded(AtomKind::mod, 7, -2) == -1);
  CHECK(folded(AtomKind::floor_div, 7, 0) == 0);
  CHECK(folded(AtomKind::mod, 7, 0) == 0);
  CHECK(folded(AtomKind::floor_div, least, -1) == least);
  CHECK(folded(AtomKind::mod, least, -1) == 0);
  CHECK(folded(AtomKind::mul, most, 2) == -2);
  CHECK(folded(AtomKind::less, least, most) == 1);
}

TEST_CASE("expressions that simplify alike have one id") {
  Indices in;
  const IndexId x = in.leaf(AtomKind::scalar, 0);
  const IndexId y = in.leaf(AtomKind::scalar, 1);
  const IndexId one = in.constant(1);
  const auto over = [&](IndexId a, int b) {
    return in.binary(AtomKind::floor_div, a, in.constant(b));
  };
  const auto rest = [&](IndexId a, int b) { return in.binary(AtomKind::mod, a, in.constant(b)); };
  const IndexId lesser = in.binary(AtomKind::min, x, y);
  CHECK(in.binary(AtomKind::min, in.add(x, one), x) == x);
  CHECK(in.binary(AtomKind::min, y, lesser) == lesser);
  CHECK(over(in.add(in.scale(x, 4), one), 4) == x);
  CHECK(over(over(x, 3), 5) == over(x, 15));
  CHECK(rest(rest(x, 12), 4) == rest(x, 4));
  CHECK(in.sub(in.binary(AtomKind::mul, in.add(x, one), y), in.binary(AtomKind::mul, y, x)) == y);
  const IndexId digits = in.add(in.scale(rest(over(x, 3), 5), 3), rest(x, 3));
  CHECK(in.add(digits, in.scale(over(x, 15), 15)) == x);
  CHECK(in.coefficient(in.add(in.scale(x, 3), over(y, 2)), {AtomKind::scalar, 0}) == 3);
  CHECK_FALSE(in.coefficient(in.add(x, over(x, 2)), {AtomKind::scalar, 0}));
}

TEST_CASE("a shared subexpression is visited once") {
  Graph graph = with_scalars(DType::i8);
  Indices& in = graph.indices;
  IndexId id = in.leaf(AtomKind::scalar, 0);
  std::int64_t value = 5;
  for (int level = 0; level < 100; ++level) {
    id = in.binary(AtomKind::max, in.scale(id, -1), in.add(id, in.constant(1)));
    value = std::max(-value, value + 1);
  }
  CHECK(in.evaluate(id, [](Atom) { return 5; }) == value);
  CHECK(in.as_constant(in.substitute(id, [&](Atom) { return in.constant(5); })) == value);
  CHECK(range_of(graph, id).high == 128 + 99);
  CHECK(in.leaves(id).size() == 1);
  CHECK(print_index(graph, id).size() < 4000);
}

TEST_CASE("loops have sharp ranges") {
  Graph graph;
  graph.parameters.resize(1);
  Indices& in = graph.indices;
  const IndexId start = in.leaf(AtomKind::loop_start);
  const IndexId length = in.leaf(AtomKind::loop_length);
  const IndexId extent = in.leaf(AtomKind::extent);
  const auto tiles = [&](IndexId begin, IndexId end) {
    graph.loops = {{.tiled = true, .begin = begin, .end = end, .step = 128}};
    return std::pair(limits(graph, start), limits(graph, length));
  };
  const IndexId zero = in.constant(0);
  CHECK(tiles(zero, in.constant(1024)) == std::pair(from(0, 896), from(128, 128)));
  CHECK(tiles(in.constant(-5), in.constant(295)) == std::pair(from(-5, 251), from(44, 128)));
  CHECK(tiles(zero, extent) == std::pair(from(0, most - 127), from(1, 128)));
  CHECK(tiles(zero, in.constant(77)) == std::pair(from(0, 0), from(77, 77)));
  CHECK(limits(graph, in.leaf(AtomKind::axis), {{128, length}}) == from(0, 76));
  CHECK(limits(graph, extent) == from(0, most));
}

TEST_CASE("a range stays sound where arithmetic wraps") {
  Graph graph = with_scalars(DType::i64);
  Indices& in = graph.indices;
  const IndexId positive = in.binary(AtomKind::max, in.leaf(AtomKind::scalar), in.constant(0));
  CHECK(limits(graph, positive) == from(0, most));
  CHECK(limits(graph, in.add(positive, in.constant(1))) == from(least, most));
  CHECK(limits(graph, in.binary(AtomKind::mul, positive, positive)) == from(least, most));
  CHECK(limits(graph, in.scale(positive, least)) == from(least, most));
  CHECK(may_wrap(graph, in.add(positive, in.constant(1))));
  CHECK_FALSE(may_wrap(graph, in.sub(positive, in.constant(1))));
}

TEST_CASE("a cache key changes with the code, and with the source only if asked") {
  Graph graph;
  graph.nodes.resize(1);
  Graph moved = graph;
  moved.nodes[0].where = {"other.cpp", 3};
  moved.nodes[0].name = "sum";
  CHECK(serialise(moved, false) == serialise(graph, false));
  CHECK(serialise(moved, true) != serialise(graph, true));
  Graph changed = graph;
  changed.nodes[0].payload = tilewright::detail::payload::Bits{std::uint64_t{1} << 63};
  CHECK(serialise(changed, false) != serialise(graph, false));
  changed = graph;
  changed.indices.constant(128);
  graph.indices.constant(256);
  CHECK(serialise(changed, false) != serialise(graph, false));
}

}  // namespace
}  // namespace tilewright::detail
