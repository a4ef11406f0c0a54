// Masks play no part in a proof. Even so, no engine may touch a masked element of a proven access:
// those of a constant edge lie outside the tensor.
#include <fmt/core.h>

#include <optional>

#include "dsl/graph/print.hpp"
#include "dsl/graph/query.hpp"
#include "dsl/planner/model.hpp"
#include "dsl/planner/passes.hpp"
#include "runtime/call/fault.hpp"

namespace tilewright::detail::planner {
namespace {

[[noreturn]] void refuse_access(const Graph& graph, const Node& node, const Bound& bound,
                                const std::string& index) {
  const BufferId buffer = buffer_of(graph, node);
  const Interval size = range_of(graph, bound.size);
  refuse(
      graph, "out-of-bounds", node.where,
      fmt::format(
          "this {} reaches index {} in dimension {} of {}, whose size is {}. {}",
          node.op == Op::view ? "slice" : name_of(node.op), index, bound.dim, quoted(graph, buffer),
          size.low == size.high ? std::to_string(size.low) : describe_index(graph, bound.size),
          buffer == none || graph.buffers[buffer].space != Space::hbm
              ? "Keep the subscript inside it"
              : "Shorten or move the slice, cut it with tw::tiles, or guard it with a "
                "mask"));
}

/// The furthest that `index` strays, which tells the user by how much the slice is off.
std::int64_t furthest(const System& system, const Linear& index, std::int64_t known) {
  const std::int64_t sign = known < 0 ? -1 : 1;
  std::int64_t step = std::int64_t{1} << 40;
  while (step > 0) {
    const Solution further = system.solve({at_most(Linear(known) * sign + step, index * sign)});
    if (const auto reached = index.at(further)) known = *reached;
    step /= 2;
  }
  return known;
}

/// Whether the bound holds for every element of `node`. Throws if it is certain not to.
bool prove(const Graph& graph, const Node& node, const Bound& bound, int& patience) {
  const Interval range = range_of(graph, bound.index, node.dims);
  const bool low_holds = range.low >= 0;
  const bool high_holds = range.high < range_of(graph, bound.size).low;
  if (low_holds && high_holds) return true;
  if (patience <= 0 || graph.indices.mentions(bound.index, AtomKind::address)) return false;

  Model model(graph, Model::Arithmetic::wrapping);
  model.enter(node, Side::first);
  const bool runs_regardless = model.is_exact() && node.mask == none;
  const Linear index = model.ideal_value(bound.index, Side::first);
  const bool wraps = may_wrap(graph, bound.index, node.dims);
  const bool index_is_known = runs_regardless && model.is_exact() && !wraps;
  const Linear size = model.value(bound.size, Side::first);
  const System& system = model.system();

  const auto escape = [&](bool holds, const Constraint& outside, bool certain) {
    const Solution found = holds ? Solution{Verdict::impossible, {}} : system.solve({outside});
    if (const auto value = index.at(found); value && certain) {
      const std::int64_t reached = furthest(system, index, *value);
      if (is_position_dim(bound.dim)) {
        refuse(graph, "dtype-mismatch", node.where,
               position_complaint(bound.dim, reached, graph.indices[bound.size].constant));
      }
      refuse_access(graph, node, bound, std::to_string(reached));
    }
    if (found.verdict == Verdict::unknown) --patience;
    return found.verdict;
  };
  const Verdict under = escape(low_holds, below(index, 0), index_is_known);
  const Verdict over = escape(high_holds, at_most(size, index), index_is_known && model.is_exact());
  if (under == Verdict::impossible && over == Verdict::impossible) return true;

  if (is_position_dim(bound.dim)) return false;
  // With run-time values, such as x(x.extent(0)): certain if no values put any element inside.
  if (runs_regardless && !wraps && (under == Verdict::possible || over == Verdict::possible) &&
      system.solve({at_most(0, index), below(index, size)}).verdict == Verdict::impossible) {
    refuse_access(graph, node, bound, describe_index(graph, bound.index));
  }
  return false;
}

}  // namespace

void prove_bounds(Graph& graph) {
  // Statements under different conditions can share an access. Its bound must hold for them all.
  std::vector<bool> seen(graph.accesses.size());
  // A question that the solver gives up on is slow, and a bound can always be left to the engines.
  int patience = 8;
  for (const Node& node : graph.nodes) {
    if (node.access == none) continue;
    for (Bound& bound : graph.accesses[node.access].bounds) {
      bound.proven = prove(graph, node, bound, patience) && (bound.proven || !seen[node.access]);
    }
    seen[node.access] = true;
  }
}

}  // namespace tilewright::detail::planner
