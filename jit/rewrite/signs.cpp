#include "jit/rewrite/signs.hpp"

#include <algorithm>

#include "jit/rewrite/access.hpp"

namespace tilewright::detail {
namespace {

constexpr int deepest = 4;

/// Whether `bound`, broadcast, is nowhere less than `value`.
bool is_upper_bound(const Graph& graph, NodeId bound, NodeId value, int depth) {
  const Node& node = graph.nodes[bound];
  if (bound == value) return true;
  if (depth == deepest || node.fn != Fn::max || (node.op != Op::map && node.op != Op::reduce))
    return false;
  return std::ranges::any_of(
      node.operands, [&](NodeId id) { return is_upper_bound(graph, id, value, depth + 1); });
}

}  // namespace

bool is_never_positive(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  if (is_map(node, Fn::sub)) return is_upper_bound(graph, node.operands[1], node.operands[0], 0);
  if (!is_map(node, Fn::neg)) return false;
  const Node& negated = graph.nodes[node.operands[0]];
  return is_map(negated, Fn::abs) ||
         (is_map(negated, Fn::mul) && negated.operands[0] == negated.operands[1]);
}

}  // namespace tilewright::detail
