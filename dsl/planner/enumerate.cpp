#include "dsl/planner/enumerate.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "dsl/graph/query.hpp"
#include "dsl/planner/model.hpp"

namespace tilewright::detail::planner {
namespace {

using Element = std::vector<std::int64_t>;

class Lister {
 public:
  Lister(const Graph& graph, LoopId loop, std::int64_t& budget)
      : graph_(graph), id_(loop), loop_(graph.loops[loop]), budget_(budget) {}

  bool run(const Touched& a, const Touched& b) {
    // Elements that differ in some dimensions differ, so the others can be left out.
    for (std::size_t d = 0; d < a.indices.size(); ++d) {
      const auto shift = shift_in(a.indices[d]);
      if (shift && shift == shift_in(b.indices[d])) dimensions_.push_back(d);
    }
    std::map<Element, Interval> owners;  // The first and last iteration to touch each.
    const auto claim = [&](const Element& element, std::int64_t start) {
      owners.try_emplace(element, Interval{start, start}).first->second.high = start;
      return true;
    };
    const auto is_free = [&](const Element& element, std::int64_t start) {
      const auto found = owners.find(element);
      return found == owners.end() || (found->second.low == start && found->second.high == start);
    };
    return !dimensions_.empty() && all_elements(a, claim) && all_elements(b, is_free);
  }

 private:
  [[nodiscard]] bool is_listed(Atom leaf) const {
    return leaf.kind == AtomKind::axis || leaf == Atom{AtomKind::loop_start, id_};
  }

  /// The terms that are the same in every iteration, if all the others can be worked out.
  [[nodiscard]] std::optional<std::vector<Term>> shift_in(IndexId index) const {
    std::vector<Term> shift;
    const BlockId around = graph_.nodes[loop_.node].block;
    for (const Term& term : graph_.indices[index].terms) {
      const Atom atom = graph_.indices.atom(term.atom);
      std::vector<Atom> leaves = {atom};
      if (!is_leaf(atom.kind)) {
        leaves = graph_.indices.leaves(atom.a);
        std::ranges::copy(graph_.indices.leaves(atom.b), std::back_inserter(leaves));
      }
      if (std::ranges::all_of(leaves, [&](Atom leaf) { return is_listed(leaf); })) continue;
      const auto is_fixed = [&](Atom leaf) { return is_fixed_in(graph_, around, leaf); };
      if (!std::ranges::all_of(leaves, is_fixed)) return std::nullopt;
      shift.push_back(term);
    }
    return shift;
  }

  /// Whether the budget lasts and `visit` holds for each element of each iteration.
  template <class Visit>
  bool all_elements(const Touched& touched, const Visit& visit) {
    const auto begin = graph_.indices.as_constant(loop_.begin);
    const std::int64_t end = range_of(graph_, loop_.end).high;
    std::int64_t span = 0;
    if (!begin || __builtin_sub_overflow(end, *begin, &span)) return false;
    const std::int64_t trips = span > 0 ? ((span - 1) / loop_.step) + 1 : 0;
    std::int64_t count = 1;
    Element sizes;
    for (int axis = 0; axis < std::ssize(touched.dims); ++axis) {
      const auto moves = [&](std::size_t d) {
        return graph_.indices.coefficient(touched.indices[d], {AtomKind::axis, axis}) != 0;
      };
      sizes.push_back(std::ranges::any_of(dimensions_, moves) ? touched.dims[axis].capacity : 1);
      count *= sizes.back();
    }
    if (trips > budget_ / count) return false;
    Element position(sizes.size());
    Element element(dimensions_.size());
    for (std::int64_t point = 0; point < trips * count; ++point) {
      std::int64_t rest = point;
      for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
        position[axis] = rest % sizes[axis];
        rest /= sizes[axis];
      }
      const std::int64_t start = *begin + (rest * loop_.step);
      const auto value = [&](Atom leaf) -> std::int64_t {
        --budget_;
        if (!is_listed(leaf)) return 0;
        return leaf.kind == AtomKind::axis ? position[leaf.a] : start;
      };
      std::ranges::transform(dimensions_, element.begin(), [&](std::size_t d) {
        return graph_.indices.evaluate(touched.indices[d], value);
      });
      if (--budget_ < 0 || !visit(element, start)) return false;
    }
    return true;
  }

  const Graph& graph_;
  LoopId id_;
  const Loop& loop_;
  std::int64_t& budget_;
  std::vector<std::size_t> dimensions_;
};

}  // namespace

bool apart_by_listing(const Graph& graph, LoopId loop, const Touched& a, const Touched& b,
                      std::int64_t& budget) {
  return Lister(graph, loop, budget).run(a, b);
}

}  // namespace tilewright::detail::planner
