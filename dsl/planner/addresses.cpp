// Best fit over the live ranges. Room that a tensor has fixed for itself is never handed out.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <map>
#include <vector>

#include "dsl/planner/passes.hpp"
#include "runtime/memory/free_ranges.hpp"

namespace tilewright::detail::planner {
namespace {

class Allocator {
 public:
  Allocator(Plan& plan, Space space)
      : plan_(plan), space_(space), unit_(space == Space::psum ? plan.target.psum_bank_bytes : 1) {}

  void run() {
    offer_what_is_not_fixed();
    for (Placement& one : plan_.placements) {
      if (!takes_part(one)) continue;
      retire_before(one.first);
      if (is_fixed(one)) {
        claim(one);
      } else {
        const auto start = free_.take(units_of(one).bytes, alignment_of(one));
        if (!start) internal_error("the planner ran out of addresses");
        one.address = static_cast<std::int64_t>(*start) * unit_;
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

  [[nodiscard]] AddressRange units_of(const Placement& one) const {
    return {static_cast<std::uint64_t>(one.address / unit_),
            static_cast<std::uint64_t>(one.bytes / unit_)};
  }

  [[nodiscard]] std::uint64_t alignment_of(const Placement& one) const {
    const Graph& graph = plan_.graph;
    const bool is_tile = one.buffer == none;
    const DType type = is_tile ? graph.nodes[one.first].type : graph.buffers[one.buffer].type;
    const std::int64_t bytes =
        std::max<std::int64_t>(size_of(type), is_tile ? 1 : graph.buffers[one.buffer].alignment);
    return std::bit_ceil(static_cast<std::uint64_t>(bytes / unit_));
  }

  void offer_what_is_not_fixed() {
    std::vector<AddressRange> taken = {{static_cast<std::uint64_t>(Target::unlimited / unit_), 0}};
    for (const Placement& one : plan_.placements) {
      if (takes_part(one) && is_fixed(one)) taken.push_back(units_of(one));
    }
    std::ranges::sort(taken, {}, &AddressRange::address);
    std::uint64_t start = 0;
    for (const AddressRange& range : taken) {
      if (start < range.address) free_.give({start, range.address - start});
      start = std::max(start, range.address + range.bytes);
    }
  }

  void retire_before(NodeId node) {
    for (; !live_.empty() && live_.begin()->first < node; live_.erase(live_.begin())) {
      const Placement& dead = *live_.begin()->second;
      if (is_fixed(dead)) {
        fixed_.erase(dead.address);
      } else {
        free_.give(units_of(dead));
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
  std::int64_t unit_;  ///< The bytes that `free_` counts as one: a bank, in PSUM.
  FreeRanges free_;
  std::multimap<NodeId, const Placement*> live_;    ///< By the end of the live range.
  std::map<std::int64_t, const Placement*> fixed_;  ///< The live ones that are fixed, by address.
};

}  // namespace

void assign_addresses(Plan& plan) {
  for (const Space space : {Space::sbuf, Space::psum, Space::hbm}) Allocator(plan, space).run();
}

}  // namespace tilewright::detail::planner
