#include "jit/rewrite/ranges.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "dsl/graph/query.hpp"
#include "jit/rewrite/access.hpp"

namespace tilewright::detail {
namespace {

std::optional<Interval> range_of_bits(Fn fn, Interval a, Interval b) {
  if (a.low == a.high && b.low == b.high) {
    const std::int64_t bits = fn == Fn::bit_and  ? a.low & b.low
                              : fn == Fn::bit_or ? a.low | b.low
                                                 : a.low ^ b.low;
    return Interval{bits, bits};
  }
  if (fn == Fn::bit_and) {
    if (a.low < 0 && b.low < 0) return {};
    return Interval{0, std::min(a.low < 0 ? b.high : a.high, b.low < 0 ? a.high : b.high)};
  }
  if (a.low < 0 || b.low < 0) return {};
  const auto ones = std::bit_ceil(static_cast<std::uint64_t>(std::max(a.high, b.high)) + 1) - 1;
  return Interval{0, std::min(static_cast<std::int64_t>(ones), a.high + b.high)};
}

}  // namespace

bool holds(DType type, Interval range) {
  return range.low >= range_of_type(type).low && range.high <= range_of_type(type).high;
}

std::optional<Interval> range_of_function(Fn fn, Interval a, Interval b) {
  switch (fn) {
    case Fn::neg: return Interval{-a.high, -a.low};
    case Fn::abs: return Interval{std::max({a.low, -a.high, 0L}), std::max(-a.low, a.high)};
    case Fn::add: return Interval{a.low + b.low, a.high + b.high};
    case Fn::sub: return Interval{a.low - b.high, a.high - b.low};
    case Fn::mul: return fold(AtomKind::mul, a, b);
    case Fn::min: return fold(AtomKind::min, a, b);
    case Fn::max: return fold(AtomKind::max, a, b);
    case Fn::select: return Interval{std::min(a.low, b.low), std::max(a.high, b.high)};
    case Fn::shift_left:
    case Fn::shift_right:
      if (b.low < 0 || b.high > 31) return {};
      return fold(fn == Fn::shift_left ? AtomKind::mul : AtomKind::floor_div, a,
                  {std::int64_t{1} << b.low, std::int64_t{1} << b.high});
    case Fn::bit_and:
    case Fn::bit_or:
    case Fn::bit_xor: return range_of_bits(fn, a, b);
    case Fn::div:
      if (b.low != b.high || b.low <= 0) return {};
      return Interval{a.low / b.low, a.high / b.low};
    case Fn::floor_div:
    case Fn::mod:
    case Fn::rem:
      if (b.low <= 0 || a.low < 0) return {};
      if (a.low == a.high && b.low == b.high && fn != Fn::floor_div)
        return Interval{a.low % b.low, a.low % b.low};
      return fold(fn == Fn::floor_div ? AtomKind::floor_div : AtomKind::mod, a, b);
    case Fn::less: return fold(AtomKind::less, a, b);
    case Fn::less_equal: return fold(AtomKind::less, a, {b.low + 1, b.high + 1});
    case Fn::equal: return fold(AtomKind::equal, a, b);
    case Fn::not_equal: return Interval{0, 1};
    default: return {};
  }
}

std::int64_t integer_in(const Node& node, std::int64_t position) {
  const int size = size_of(node.type);
  std::uint64_t bits = node.op == Op::literal ? node.bits() : 0;
  if (node.op == Op::constant) std::memcpy(&bits, &node.bytes().at(position * size), size);
  const int spare = is_signed_integer(node.type) ? 64 - (8 * size) : 0;
  return static_cast<std::int64_t>(bits << spare) >> spare;
}

Interval ValueRanges::of(NodeId id, int depth) {
  constexpr int deepest = 64;
  if (const auto found = known_.find(id); found != known_.end()) return found->second;
  const Node& node = graph_.nodes[id];
  if (is_float(node.type)) return {};
  const std::optional<Interval> range = depth < deepest ? unwrapped(node, depth + 1) : std::nullopt;
  return known_[id] = range && holds(node.type, *range) ? *range : range_of_type(node.type);
}

std::optional<Interval> ValueRanges::unwrapped(const Node& node, int depth) {
  if (node.op == Op::literal) return Interval{integer_in(node), integer_in(node)};
  if (node.op == Op::index) return range_of(graph_, node.index, node.dims);
  if (node.op == Op::constant) {
    Interval range{INT64_MAX, INT64_MIN};
    for (std::int64_t i = 0; i < std::ssize(node.bytes()) / size_of(node.type); ++i)
      range = {std::min(range.low, integer_in(node, i)), std::max(range.high, integer_in(node, i))};
    return range.low <= range.high ? std::optional(range) : std::nullopt;
  }
  if (node.op == Op::transpose || (node.op == Op::view && !is_wide_view(graph_, node)))
    return of(node.operands[0], depth);
  if (node.op != Op::map || is_float(graph_.nodes[node.operands.back()].type)) return {};
  const Interval a = of(node.operands[node.fn == Fn::select ? 1 : 0], depth);
  const Interval b = of(node.operands.back(), depth);
  if (node.fn == Fn::cast || node.fn == Fn::bitcast) return a;
  const auto is_small = [](Interval one) { return one.low >= INT32_MIN && one.high <= UINT32_MAX; };
  const bool shifts = node.fn == Fn::shift_left || node.fn == Fn::shift_right;
  if (!is_small(a) || !is_small(b) || (shifts && b.high >= 8L * size_of(node.type))) return {};
  return range_of_function(node.fn, a, b);
}

}  // namespace tilewright::detail
