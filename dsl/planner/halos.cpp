// Which of the stores that the tracer doubts are sure to be cut short. Where that depends on how
// the arguments' sizes relate, the interpreter finds out.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "dsl/graph/print.hpp"
#include "dsl/planner/model.hpp"
#include "dsl/planner/passes.hpp"

namespace tilewright::detail::planner {
namespace {

/// A kernel with more stores than this has unrolled a few, and the first will show the slip.
constexpr int most_questions = 64;

bool uses_run_time_values(const Graph& graph, IndexId id) {
  return graph.indices.mentions(id, AtomKind::extent) ||
         graph.indices.mentions(id, AtomKind::scalar) ||
         graph.indices.mentions(id, AtomKind::from_tile);
}

bool falls_short(const Graph& graph, const ShortStore& doubt) {
  Node statement = graph.nodes[doubt.store];
  statement.dims.clear();  // It counts even if the slip leaves it no element.
  Model model(graph, Model::Arithmetic::ideal);
  model.enter(statement, Side::first);
  const Linear wanted = model.value(doubt.wanted, Side::first);
  const Linear limit = model.value(doubt.limit, Side::first);
  const auto verdict = [&](const Constraint& constraint) {
    return model.system().solve({below(0, wanted), constraint}).verdict;
  };
  if (!model.is_linear() || verdict(below(limit, wanted)) != Verdict::possible) return false;
  if (!uses_run_time_values(graph, doubt.wanted) && !uses_run_time_values(graph, doubt.limit)) {
    return true;
  }
  return verdict(at_most(wanted, limit)) == Verdict::impossible;
}

}  // namespace

void warn_about_halos(Plan& plan) {
  const Graph& graph = plan.graph;
  std::set<int> warned_lines;
  int questions = 0;
  for (const ShortStore& doubt : graph.short_stores) {
    const Node& store = graph.nodes[doubt.store];
    if (!doubt.halo || warned_lines.contains(store.where.line)) continue;
    if (++questions > most_questions) return;
    if (!falls_short(graph, doubt)) continue;
    warned_lines.insert(store.where.line);
    plan.warnings.push_back(
        {"short-halo",
         fmt::format("the value ends before its destination in {} along axis {}, which leaves the "
                     "rest unwritten. {}",
                     quoted(graph, buffer_of(graph, store)), doubt.axis, explain(doubt)),
         store.where});
  }
}

}  // namespace tilewright::detail::planner
