// First fit over the live ranges. Room that a tensor has fixed for itself is never handed out.
#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "dsl/graph/query.hpp"
#include "dsl/planner/passes.hpp"

namespace tilewright::detail {
namespace {

/// The free ranges of one space, from start to end.
class FreeList {
 public:
  std::int64_t take(std::int64_t bytes, std::int64_t alignment) {
    const auto aligned = [&](std::int64_t start) {
      return start + fold(AtomKind::mod, -start, alignment);
    };
    // Holes that are too small could otherwise make planning quadratic.
    constexpr int most_holes_tried = 32;
    auto hole = holes_.begin();
    for (int tried = 1; hole->second - aligned(hole->first) < bytes; ++tried) {
      hole = tried < most_holes_tried ? std::next(hole) : std::prev(holes_.end());
    }
    const std::int64_t start = aligned(hole->first);
    remove(start, start + bytes);
    return start;
  }

  void remove(std::int64_t start, std::int64_t end) {
    auto hole = holes_.upper_bound(start);
    if (hole != holes_.begin() && std::prev(hole)->second > start) --hole;
    while (hole->first < end) {
      const auto [from, to] = *hole;
      holes_.erase(hole);
      if (from < start) holes_[from] = start;
      if (end < to) holes_[end] = to;
      hole = holes_.lower_bound(start);
    }
  }

  void give_back(std::int64_t start, std::int64_t end) {
    if (const auto next = holes_.extract(end)) end = next.mapped();
    const auto after = holes_.upper_bound(start);
    const bool joins = after != holes_.begin() && std::prev(after)->second == start;
    (joins ? std::prev(after)->second : holes_[start]) = end;
  }

 private:
  std::map<std::int64_t, std::int64_t> holes_{{0, Target::unlimited}};
};

class Allocator {
 public:
  Allocator(Plan& plan, Space space) : plan_(plan), space_(space) {}

  void run() {
    for (const Placement& one : plan_.placements) {
      if (takes_part(one) && is_fixed(one)) free_.remove(one.address, one.address + one.bytes);
    }
    for (Placement& one : plan_.placements) {
      if (!takes_part(one)) continue;
      retire_before(one.first);
      if (is_fixed(one)) {
        claim(one);
      } else {
        one.address = free_.take(one.bytes, alignment_of(one));
      }
      live_.emplace(one.last, &one);
    }
  }

 private:
  [[nodiscard]] bool takes_part(const Placement& one) const {
    return one.space == space_ && one.bytes > 0;
  }

  [[nodiscard]] bool is_fixed(const Placement& one) const {
    return one.buffer != none && plan_.graph.buffers[one.buffer].address.has_value();
  }

  [[nodiscard]] std::int64_t alignment_of(const Placement& one) const {
    const Graph& graph = plan_.graph;
    const bool is_tile = one.buffer == none;
    const DType type = is_tile ? graph.nodes[one.first].type : graph.buffers[one.buffer].type;
    return std::max(is_tile ? 1 : graph.buffers[one.buffer].alignment,
                    space_ == Space::psum ? plan_.target.psum_bank_bytes : size_of(type));
  }

  void retire_before(NodeId node) {
    for (; !live_.empty() && live_.begin()->first < node; live_.erase(live_.begin())) {
      const Placement& dead = *live_.begin()->second;
      if (is_fixed(dead)) {
        fixed_.erase(dead.address);
      } else {
        free_.give_back(dead.address, dead.address + dead.bytes);
      }
    }
  }

  void claim(const Placement& one) {
    const auto after = fixed_.lower_bound(one.address + one.bytes);
    if (after != fixed_.begin()) {
      const Placement& other = *std::prev(after)->second;
      if (other.address + other.bytes > one.address) refuse_overlap(one, other);
    }
    fixed_[one.address] = &one;
  }

  [[noreturn]] void refuse_overlap(const Placement& one, const Placement& other) const {
    const Graph& graph = plan_.graph;
    refuse(graph, "allocation-overlap", graph.nodes[one.first].where,
           fmt::format("{} takes bytes [{}, {}) of {}, but {}, allocated at line {} and still in "
                       "use, takes [{}, {}). Move it to address {}, or allocate it after the "
                       "other's last use",
                       quoted(graph, one.buffer), one.address, one.address + one.bytes,
                       space_ == Space::psum ? "PSUM, in whole banks" : "SBUF",
                       quoted(graph, other.buffer), graph.nodes[other.first].where.line,
                       other.address, other.address + other.bytes, other.address + other.bytes));
  }

  Plan& plan_;
  Space space_;
  FreeList free_;
  std::multimap<NodeId, const Placement*> live_;    ///< By the end of the live range.
  std::map<std::int64_t, const Placement*> fixed_;  ///< The live ones that are fixed, by address.
};

}  // namespace

void assign_addresses(Plan& plan) {
  for (const Space space : {Space::sbuf, Space::psum, Space::hbm}) Allocator(plan, space).run();
}

}  // namespace tilewright::detail
