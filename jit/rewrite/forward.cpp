#include <algorithm>

#include "jit/rewrite/access.hpp"
#include "jit/rewrite/coordinates.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/rewrites.hpp"

namespace tilewright::detail {
namespace {

/// Finds the stores of whole carried tiles that only whole loads in their own block can see.
class Forwarding {
 public:
  explicit Forwarding(const Graph& graph) : graph_(graph) { visit(0); }

  std::set<NodeId> stores;
  std::map<NodeId, NodeId> sources;  ///< For each of those loads, its store.

 private:
  /// Returns the buffers that the block reaches.
  std::set<BufferId> visit(BlockId block) {
    std::set<BufferId> reached;
    std::map<BufferId, std::vector<NodeId>> open;  // A store, and the loads since.
    for (const NodeId id : graph_.blocks[block].nodes) {
      const Node& node = graph_.nodes[id];
      if (node.body != none) {
        for (const BufferId buffer : visit(node.body)) open.erase(*reached.insert(buffer).first);
      }
      if (!is_access(node) || !graph_.buffers[buffer_of(graph_, node)].carried) continue;
      const BufferId buffer = buffer_of(graph_, node);
      reached.insert(buffer);
      if (!covers_buffer(graph_, node) || node.atomic) {
        open.erase(buffer);
      } else if (node.op == Op::store) {
        accept(std::exchange(open[buffer], {id}));
      } else if (open.contains(buffer)) {
        open[buffer].push_back(id);
      }
    }
    for (const auto& [buffer, accesses] : open) {
      if (graph_.buffers[buffer].scope == block) accept(accesses);
    }
    return reached;
  }

  void accept(const std::vector<NodeId>& accesses) {
    if (accesses.empty()) return;
    stores.insert(accesses[0]);
    for (const NodeId load : std::span(accesses).subspan(1)) sources[load] = accesses[0];
  }

  const Graph& graph_;
};

}  // namespace

void forward_carried_tiles(Graph& graph) {
  const Forwarding found(graph);
  Editor editor(graph);
  editor.run([&](NodeId id) {
    if (!found.sources.contains(id)) return;
    const NodeId value = graph.nodes[found.sources.at(id)].operands[0];
    const Dims dims = graph.nodes[id].dims;
    const Dims stored = graph.nodes[value].dims;
    editor.replace(stored == dims ? value
                                  : editor.add_view(value, dims, own_coordinates(graph, stored)));
  });
  for (Block& block : graph.blocks) {
    std::erase_if(block.nodes, [&](NodeId id) {
      return found.stores.contains(id) || found.sources.contains(id);
    });
  }
  remove_dead_values(graph);
}

}  // namespace tilewright::detail
