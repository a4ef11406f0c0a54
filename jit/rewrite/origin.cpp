#include "jit/rewrite/origin.hpp"

#include "dsl/graph/query.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"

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

Origin Origins::of(NodeId value) {
  const std::vector<LoopId> around = loops_around(graph_, graph_.nodes[value].block);
  const BlockId outermost = around.empty() ? 0 : graph_.nodes[graph_.loops[around[0]].node].body;
  const auto [entry, is_new] = written_.try_emplace(outermost);
  if (is_new) entry->second = written_buffers(graph_, outermost);
  const std::set<BufferId>& written = entry->second;
  constexpr std::size_t most_nodes = 256;
  Origin origin;
  std::set<NodeId> seen = {value};
  for (std::vector<NodeId> pending = {value}; !pending.empty() && origin.is_pure;) {
    const Node& node = graph_.nodes[pending.back()];
    pending.pop_back();
    origin.is_pure = seen.size() < most_nodes && !is_volatile(graph_, node) && !node.fetches &&
                     (node.op != Op::load || !written.contains(buffer_of(graph_, node)));
    for (const IndexId id : expressions_of(graph_, node)) origin.add(graph_, id);
    for (const NodeId input : inputs_of(node)) {
      if (seen.insert(input).second) pending.push_back(input);
    }
  }
  return origin;
}

}  // namespace tilewright::detail
