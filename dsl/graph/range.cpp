// Interval analysis of expressions. Limits are worked out in 128 bits; a result that leaves 64
// bits may have wrapped, and so could be anything.
#include <algorithm>
#include <map>

#include "dsl/graph/query.hpp"

namespace tilewright::detail {
namespace {

__extension__ using Wide = __int128;

constexpr Interval anything;

bool is_point(Interval range) { return range.low == range.high; }

bool is_anything(Interval range) {
  return range.low == anything.low && range.high == anything.high;
}

Interval narrow(Wide low, Wide high) {
  if (low < anything.low || high > anything.high) return anything;
  return {static_cast<std::int64_t>(low), static_cast<std::int64_t>(high)};
}

Interval product(Interval a, Interval b) {
  const auto [low, high] = std::minmax(
      {Wide{a.low} * b.low, Wide{a.low} * b.high, Wide{a.high} * b.low, Wide{a.high} * b.high});
  return narrow(low, high);
}

Interval quotient(Interval a, Interval b) {
  if (b.low < 0) {
    const Wide largest = std::max(-Wide{a.low}, Wide{a.high});
    return narrow(-largest, largest);
  }
  const auto divide = [](std::int64_t x, std::int64_t y) {
    return fold(AtomKind::floor_div, x, y);
  };
  const std::int64_t least = b.low == 0 ? std::min<std::int64_t>(1, b.high) : b.low;
  const Interval result{std::min(divide(a.low, least), divide(a.low, b.high)),
                        std::max(divide(a.high, least), divide(a.high, b.high))};
  if (b.low > 0) return result;
  return {std::min<std::int64_t>(result.low, 0), std::max<std::int64_t>(result.high, 0)};
}

Interval remainder(Interval a, Interval b) {
  if (b.low > 0 && is_point(b) && is_point(quotient(a, b))) {
    return {fold(AtomKind::mod, a.low, b.low), fold(AtomKind::mod, a.high, b.low)};
  }
  const std::int64_t high = b.high > 0 ? b.high - 1 : 0;
  return {b.low < 0 ? b.low + 1 : 0, a.low >= 0 ? std::min(high, a.high) : high};
}

class Ranges {
 public:
  Ranges(const Graph& graph, const Dims& dims, std::int64_t largest_extent = anything.high)
      : graph_(graph), dims_(dims), largest_extent_(largest_extent) {}

  Interval of(IndexId id) {
    const Affine& expression = graph_.indices[id];
    Wide low = expression.constant;
    Wide high = low;
    for (const Term& term : expression.terms) {
      const Interval range = of_atom(graph_.indices.atom(term.atom));
      const Wide first = Wide{term.scale} * range.low;
      const Wide second = Wide{term.scale} * range.high;
      if (__builtin_add_overflow(low, std::min(first, second), &low) ||
          __builtin_add_overflow(high, std::max(first, second), &high)) {
        return anything;
      }
    }
    return narrow(low, high);
  }

  Interval of_atom(Atom atom) {
    if (is_flat(atom)) return of_leaf(atom);
    if (const auto found = known_.find(atom); found != known_.end()) return found->second;
    return known_[atom] =
               is_leaf(atom.kind) ? of_leaf(atom) : fold(atom.kind, of(atom.a), of(atom.b));
  }

 private:
  /// Whether working out the atom's range is too quick to be worth remembering.
  [[nodiscard]] bool is_flat(Atom atom) const {
    if (atom.kind != AtomKind::loop_start && atom.kind != AtomKind::loop_length) {
      return is_leaf(atom.kind);
    }
    const Loop& loop = graph_.loops[atom.a];
    return graph_.indices[loop.begin].terms.empty() && graph_.indices[loop.end].terms.empty();
  }

  Interval of_leaf(Atom leaf) {
    switch (leaf.kind) {
      case AtomKind::axis: return of_axis(leaf.a);
      case AtomKind::loop_start: return of_start(graph_.loops[leaf.a]);
      case AtomKind::loop_length: return of_length(graph_.loops[leaf.a]);
      case AtomKind::extent: {
        const auto& sizes = graph_.parameters[leaf.a].sizes;
        const auto size = leaf.b < std::ssize(sizes) ? sizes[leaf.b] : std::nullopt;
        return size ? Interval{*size, *size} : Interval{0, largest_extent_};
      }
      case AtomKind::stride: {
        const auto& unit = graph_.parameters[leaf.a].unit_stride;
        return leaf.b < std::ssize(unit) && unit[leaf.b] ? Interval{1, 1} : anything;
      }
      case AtomKind::scalar: return range_of_type(graph_.parameters[leaf.a].type);
      case AtomKind::from_tile:
        return range_of_type(graph_.nodes[graph_.nodes[leaf.a].operands[0]].type);
      default: return anything;
    }
  }

  Interval of_axis(int axis) {
    if (axis >= std::ssize(dims_)) return {0, anything.high};
    const Dim& dim = dims_[axis];
    const std::int64_t longest =
        dim.length == none ? dim.capacity : std::min(dim.capacity, of(dim.length).high);
    return {0, std::max<std::int64_t>(longest, 1) - 1};
  }

  Interval of_start(const Loop& loop) {
    const Interval begin = of(loop.begin);
    const Interval end = of(loop.end);
    if (end.high <= begin.low) return {begin.low, begin.low};
    if (!is_point(begin)) return {begin.low, end.high - 1};
    const Wide steps = (Wide{end.high} - 1 - begin.low) / loop.step;
    return narrow(begin.low, begin.low + (steps * loop.step));
  }

  Interval of_length(const Loop& loop) {
    const Interval begin = of(loop.begin);
    const Interval end = of(loop.end);
    const Affine& first = graph_.indices[loop.begin];
    const Affine& last = graph_.indices[loop.end];
    Wide span = Wide{end.high} - begin.low;
    bool fixed = is_point(begin) && is_point(end);
    if (first.terms == last.terms && !is_anything(begin) && !is_anything(end)) {
      span = Wide{last.constant} - first.constant;
      fixed = true;
    }
    if (span <= 0) return {1, 1};
    return narrow(fixed ? ((span - 1) % loop.step) + 1 : 1, std::min<Wide>(span, loop.step));
  }

  const Graph& graph_;
  const Dims& dims_;
  std::int64_t largest_extent_;
  std::map<Atom, Interval> known_;
};

}  // namespace

Interval fold(AtomKind kind, Interval a, Interval b) {
  if (is_point(a) && is_point(b)) return {fold(kind, a.low, b.low), fold(kind, a.low, b.low)};
  switch (kind) {
    case AtomKind::mul: return product(a, b);
    case AtomKind::floor_div: return quotient(a, b);
    case AtomKind::mod: return remainder(a, b);
    case AtomKind::less: return {a.high < b.low ? 1 : 0, a.low < b.high ? 1 : 0};
    case AtomKind::equal: return {0, a.high < b.low || b.high < a.low ? 0 : 1};
    default: return {fold(kind, a.low, b.low), fold(kind, a.high, b.high)};
  }
}

Interval range_of_type(DType type) {
  if (type == DType::boolean) return {0, 1};
  if (!is_integer(type) || size_of(type) == 8) return anything;
  const std::int64_t count = std::int64_t{1} << (8 * size_of(type));
  return is_signed_integer(type) ? Interval{-count / 2, (count / 2) - 1} : Interval{0, count - 1};
}

Interval range_of(const Graph& graph, IndexId id, const Dims& dims) {
  return Ranges(graph, dims).of(id);
}

Interval range_of_atom(const Graph& graph, Atom atom, const Dims& dims) {
  return Ranges(graph, dims).of_atom(atom);
}

bool may_wrap(const Graph& graph, IndexId id, const Dims& dims) {
  constexpr std::int64_t largest_extent = (std::int64_t{1} << 62) - 1;
  return !graph.indices.as_atom(id) && is_anything(Ranges(graph, dims, largest_extent).of(id));
}

}  // namespace tilewright::detail
