// Accesses are sorted so that like ones adjoin. Two groups are compared by their envelopes, and
// halved for as long as those meet; only single accesses are compared exactly.
#include "dsl/planner/conflict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <span>
#include <tuple>

#include "dsl/graph/query.hpp"
#include "dsl/planner/enumerate.hpp"
#include "dsl/planner/mask.hpp"
#include "dsl/planner/model.hpp"
#include "dsl/planner/passes.hpp"

namespace tilewright::detail::planner {
namespace {

constexpr std::int64_t far = std::int64_t{1} << 40;

/// One dimension's indices: `base` plus a number in [low, high] that is `phase` modulo `stride`.
struct Envelope {
  IndexId base = none;  ///< Fixed within an iteration; `none` if the index could be anything.
  std::int64_t low = 0;
  std::int64_t high = 0;
  std::int64_t phase = 0;
  std::int64_t stride = 0;
  auto operator<=>(const Envelope&) const = default;
};

struct Member {
  std::vector<Envelope> envelopes;
  NodeId node = none;
  auto operator<=>(const Member&) const = default;
};
using Group = std::span<const Member>;

bool is_near(std::int64_t value) { return value > -far && value < far; }

Envelope envelope_of(Group group, std::size_t dim) {
  Envelope all = group.front().envelopes[dim];
  for (const Member& member : group) {
    const Envelope& one = member.envelopes[dim];
    if (one.base != all.base) return {};
    all.low = std::min(all.low, one.low);
    all.high = std::max(all.high, one.high);
    all.stride = std::gcd(std::gcd(all.stride, one.stride), one.phase - all.phase);
  }
  return all;
}

class Finder {
 public:
  Finder(Graph& graph, Meeting meeting) : graph_(graph), meeting_(meeting) {}

  std::optional<Conflict> run(const std::vector<NodeId>& stores,
                              const std::vector<NodeId>& others) {
    comparisons_left_ = 20'000 + (16 * (std::ssize(stores) + std::ssize(others)));
    return search(members_of(stores), members_of(others));
  }

 private:
  /// The indices of an element. Blocks that share a slot are one place.
  std::vector<IndexId> coordinates(NodeId id) {
    const MemrefTileND& access = graph_.accesses[graph_.nodes[id].access];
    std::vector<IndexId> all = access.indices;
    if (access.block != none) {
      const IndexId slots = graph_.indices.constant(graph_.buffers[access.buffer].slots);
      all.push_back(graph_.indices.binary(AtomKind::mod, access.block, slots));
    }
    return all;
  }

  [[nodiscard]] bool is_fixed(IndexId id) const {
    const BlockId iteration = meeting_.loop == none
                                  ? meeting_.block
                                  : graph_.nodes[graph_.loops[meeting_.loop].node].body;
    return std::ranges::all_of(graph_.indices.leaves(id),
                               [&](Atom leaf) { return is_fixed_in(graph_, iteration, leaf); });
  }

  Envelope enclose(IndexId index, const Dims& dims) {
    Indices& indices = graph_.indices;
    const Affine sum = indices[index];
    if (!is_near(sum.constant)) return {};
    Envelope result{.base = indices.constant(0), .phase = sum.constant};
    for (const Term& term : sum.terms) {
      const IndexId atom = indices.of_atom(term.atom);
      if (is_fixed(atom)) {
        result.base = indices.add(result.base, indices.scale(atom, term.scale));
      } else if (!is_near(term.scale)) {
        return {};
      } else if (const Interval range = range_of(graph_, atom, dims);
                 range.low != 0 || range.high != 0) {
        result.stride = std::gcd(result.stride, term.scale);
      }
    }
    const Interval range = range_of(graph_, indices.sub(index, result.base), dims);
    result.low = range.low;
    result.high = range.high;
    return result;
  }

  std::vector<Member> members_of(const std::vector<NodeId>& nodes) {
    std::vector<Member> members;
    std::set<std::tuple<AccessId, BlockId, NodeId>> seen;
    for (const NodeId id : nodes) {
      const Node& node = graph_.nodes[id];
      if (!seen.emplace(node.access, node.block, node.mask).second) continue;
      Member& member = members.emplace_back(Member{{}, id});
      for (const IndexId index : coordinates(id)) {
        member.envelopes.push_back(enclose(index, node.dims));
      }
    }
    std::ranges::sort(members);
    return members;
  }

  [[nodiscard]] Linear iteration(Model& model, Side side) const {
    return meeting_.loop == none ? 0 : model.leaf({AtomKind::loop_start, meeting_.loop}, side);
  }

  [[nodiscard]] Model new_model() const {
    Model model(graph_, Model::Arithmetic::ideal, meeting_.block);
    for (const Side side : {Side::first, Side::second}) std::ignore = iteration(model, side);
    return model;
  }

  /// Solves for two runs that the meeting compares. Each order of iterations is a question of its
  /// own, because a contradiction is often far quicker to find than a solution without it.
  [[nodiscard]] Solution solve(Model& model) const {
    if (meeting_.loop == none) return model.system().solve();
    const Linear first = iteration(model, Side::first);
    const Linear second = iteration(model, Side::second);
    Solution forwards = model.system().solve({below(first, second)});
    if (!graph_.loops[meeting_.loop].parallel || forwards.verdict == Verdict::possible) {
      return forwards;
    }
    Solution backwards = model.system().solve({below(second, first)});
    return backwards.verdict == Verdict::impossible ? forwards : backwards;
  }

  static Linear point_in(Model& model, const Envelope& envelope, Side side) {
    Linear offset = envelope.phase;
    if (envelope.stride != 0) {
      offset = offset.plus(model.system().new_variable(), envelope.stride);
      if (is_near(envelope.low)) model.system().require(at_most(envelope.low, offset));
      if (is_near(envelope.high)) model.system().require(at_most(offset, envelope.high));
    }
    return model.value(envelope.base, side) + offset;
  }

  [[nodiscard]] bool envelopes_meet(Group stores, Group others) const {
    Model model = new_model();
    for (std::size_t dim = 0; dim < stores.front().envelopes.size(); ++dim) {
      const Envelope first = envelope_of(stores, dim);
      const Envelope second = envelope_of(others, dim);
      if (first.base == none || second.base == none) continue;
      const Linear here = point_in(model, first, Side::first);
      model.system().require(same(here, point_in(model, second, Side::second)));
    }
    return solve(model).verdict != Verdict::impossible;
  }

  /// Requires that the statement touches an element, and gives that element's coordinates.
  std::vector<Linear> touch(Model& model, NodeId id, Side side, bool with_mask) {
    const Node& node = graph_.nodes[id];
    model.enter(node, side);
    if (with_mask) {
      for (const IndexId condition : mask_conditions(graph_, node)) {
        model.require_true(condition, side);
      }
    }
    // An element that fails a bound is never touched.
    for (const Bound& bound : graph_.accesses[node.access].bounds) {
      if (bound.proven) continue;
      const Linear index = model.value(bound.index, side);
      model.system().require(at_most(0, index));
      model.system().require(below(index, model.value(bound.size, side)));
    }
    std::vector<Linear> element;
    for (const IndexId index : coordinates(id)) element.push_back(model.value(index, side));
    return element;
  }

  /// For when the solver gives up. An intricate mask can defeat it where the indices would suffice.
  bool apart_otherwise(NodeId store, NodeId other) {
    const bool is_masked = graph_.nodes[store].mask != none || graph_.nodes[other].mask != none;
    if (is_masked && !compare(store, other, false)) return true;
    return meeting_.loop != none &&
           apart_by_listing(graph_, meeting_.loop, {coordinates(store), graph_.nodes[store].dims},
                            {coordinates(other), graph_.nodes[other].dims}, listing_left_);
  }

  std::optional<Conflict> compare(NodeId store, NodeId other, bool with_masks = true) {
    Model model = new_model();
    const std::vector<Linear> element = touch(model, store, Side::first, with_masks);
    const std::vector<Linear> theirs = touch(model, other, Side::second, with_masks);
    for (std::size_t dim = 0; dim < element.size(); ++dim) {
      model.system().require(same(element[dim], theirs[dim]));
    }
    const Solution example = solve(model);
    if (example.verdict == Verdict::impossible) return std::nullopt;
    const bool has_example = example.verdict == Verdict::possible && model.is_linear();
    if (!has_example && with_masks && apart_otherwise(store, other)) return std::nullopt;
    const auto block = [&](NodeId id, Side side) -> std::int64_t {
      const IndexId number = graph_.accesses[graph_.nodes[id].access].block;
      return number == none ? 0 : model.value(number, side).at(example).value_or(0);
    };
    std::string list;
    for (std::size_t dim = 0; dim < graph_.accesses[graph_.nodes[store].access].indices.size();
         ++dim) {
      list += fmt::format("{}{}", dim == 0 ? "" : ", ", element[dim].at(example).value_or(0));
    }
    return Conflict{.store = store,
                    .other = other,
                    .has_example = has_example,
                    .store_iteration = iteration(model, Side::first).at(example).value_or(0),
                    .other_iteration = iteration(model, Side::second).at(example).value_or(0),
                    .element = '[' + list + ']',
                    .store_block = block(store, Side::first),
                    .other_block = block(other, Side::second)};
  }

  std::optional<Conflict> search(Group stores, Group others) {
    if (stores.empty() || others.empty()) return std::nullopt;
    if (--comparisons_left_ < 0) {
      const Node& store = graph_.nodes[stores.front().node];
      refuse(graph_, "limit-exceeded", store.where,
             fmt::format("too many unlike accesses to {} have to be compared in pairs. Write the "
                         "C++ loop that makes them as a serial_for",
                         quoted(graph_, buffer_of(graph_, store))));
    }
    if (!envelopes_meet(stores, others)) return std::nullopt;
    if (stores.size() == 1 && others.size() == 1) return compare(stores[0].node, others[0].node);
    if (stores.size() >= others.size()) {
      const auto found = search(stores.first(stores.size() / 2), others);
      return found ? found : search(stores.subspan(stores.size() / 2), others);
    }
    const auto found = search(stores, others.first(others.size() / 2));
    return found ? found : search(stores, others.subspan(others.size() / 2));
  }

  Graph& graph_;
  Meeting meeting_;
  std::int64_t comparisons_left_ = 0;
  std::int64_t listing_left_ = 1 << 20;  ///< About a tenth of a second.
};

}  // namespace

std::optional<Conflict> find_conflict(Graph& graph, Meeting meeting,
                                      const std::vector<NodeId>& stores,
                                      const std::vector<NodeId>& others) {
  if (stores.empty() || others.empty()) return std::nullopt;
  return Finder(graph, meeting).run(stores, others);
}

}  // namespace tilewright::detail::planner
