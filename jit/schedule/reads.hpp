// What working out an output reads, from how far away, and so how closely two may be interleaved.
#pragma once

#include <optional>

#include "jit/schedule/schedule.hpp"

namespace tilewright::detail {

inline bool is_reduction(const Node& node) {
  return node.op == Op::reduce || node.op == Op::matmul;
}
/// Whether the node is a scan that gives the same however its steps are grouped.
inline bool is_exact_scan(const Node& node) {
  return node.op == Op::scan && node.operands.size() < 3 &&
         (!is_float(node.type) || node.fn == Fn::max || node.fn == Fn::min);
}
/// The elements that an output's nest visits.
Dims domain_of(Graph& graph, NodeId output);
/// Whether an output's elements must be visited in index order, one row after another.
bool needs_order(const Graph& graph, const Node& node);
/// The outputs of a step, apart from its body.
std::vector<NodeId> outputs_of(const Step& step);

Expansion expand(Schedule& schedule, NodeId output);

struct Effects {
  std::vector<const Read*> reads;
  std::vector<NodeId> outputs;

  void add(const Effects& more);
};
Effects effects_of(const Schedule& schedule, const std::vector<NodeId>& outputs);

/// Nothing if `later` may as well come first. Otherwise, how much of `earlier` must be done before
/// an element of `later`: that element, some rows, or everything.
std::optional<Distance> dependence(const Graph& graph, const Effects& earlier,
                                   const Effects& later);

}  // namespace tilewright::detail
