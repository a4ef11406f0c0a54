#include "jit/kernel/fault_site.hpp"

#include <iterator>

#include "dsl/graph/query.hpp"

namespace tilewright::detail {

FaultSite site_of(const Graph& graph, NodeId node, std::int32_t bound) {
  FaultSite site{graph.name, {}, 0, graph.where};
  if (node < 0 || node >= std::ssize(graph.nodes)) return site;
  const Node& statement = graph.nodes[node];
  site.where = statement.where;
  if (statement.access == none) return site;
  const MemrefTileND& access = graph.accesses[statement.access];
  site.tensor = access.buffer == none ? graph.nodes[statement.operands[0]].name
                                      : graph.buffers[blamed_buffer(graph, access.buffer)].name;
  if (bound >= 0 && bound < std::ssize(access.bounds)) site.dim = access.bounds[bound].dim;
  return site;
}

}  // namespace tilewright::detail
