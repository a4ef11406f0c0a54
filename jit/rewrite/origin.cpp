#include "jit/rewrite/origin.hpp"

#include "dsl/graph/query.hpp"
#include "jit/rewrite/access.hpp"

namespace tilewright::detail {

void Origin::add(const Graph& graph, IndexId id) {
  for (const Atom leaf : graph.indices.leaves(id)) {
    if (leaf.kind == AtomKind::loop_start || leaf.kind == AtomKind::loop_length) {
      leaves.insert(leaf);
      loops.insert(leaf.a);
    } else if (leaf.kind == AtomKind::from_tile) {
      leaves.insert(leaf);
      for (const LoopId loop : loops_around(graph, graph.nodes[leaf.a].block)) loops.insert(loop);
    }
  }
}

Origin origin_of(const Graph& graph, const std::set<BufferId>& written, NodeId value) {
  constexpr std::size_t most_nodes = 256;
  Origin origin;
  std::set<NodeId> seen = {value};
  for (std::vector<NodeId> pending = {value}; !pending.empty() && origin.is_pure;) {
    const Node& node = graph.nodes[pending.back()];
    pending.pop_back();
    origin.is_pure = seen.size() < most_nodes && !is_volatile(graph, node) && !node.fetches &&
                     (node.op != Op::load || !written.contains(buffer_of(graph, node)));
    for (const IndexId id : expressions_of(graph, node)) origin.add(graph, id);
    for (const NodeId input : inputs_of(node)) {
      if (seen.insert(input).second) pending.push_back(input);
    }
  }
  return origin;
}

}  // namespace tilewright::detail
