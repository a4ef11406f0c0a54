#include <algorithm>
#include <map>
#include <tuple>

#include "dsl/graph/query.hpp"
#include "jit/lower/access.hpp"
#include "jit/lower/edit.hpp"
#include "jit/lower/passes.hpp"

namespace tilewright::detail {

void merge_equal_values(Graph& graph) {
  using Key = std::tuple<BlockId, Op, Fn, DType, Dims, std::vector<NodeId>, AccessId, NodeId,
                         NodeId, IndexId, std::uint64_t, std::uint32_t, bool>;
  const std::set<BufferId> written = written_buffers(graph);
  std::map<Key, NodeId> first;
  Editor editor(graph);
  editor.run([&](NodeId id) {
    const Node& node = graph.nodes[id];
    const bool may_change = node.op == Op::load &&
                            (written.contains(buffer_of(graph, node)) || is_volatile(graph, node));
    // A product of matrices is planned together with its one use.
    if (!is_value(node.op) || node.op == Op::constant || node.op == Op::matmul || may_change)
      return;
    std::vector<NodeId> operands = node.operands;
    if (node.op == Op::map && (node.fn == Fn::add || node.fn == Fn::mul))
      std::ranges::sort(operands);
    const Key key{node.block, node.op,     node.fn,     node.type,    node.dims,
                  operands,   node.access, node.mask,   node.address, node.index,
                  node.bits,  node.axes,   node.ordered};
    if (const NodeId earlier = first.try_emplace(key, id).first->second; earlier != id)
      editor.replace(earlier);
  });
}

}  // namespace tilewright::detail
