#include <fmt/core.h>

#include "dsl/graph/print.hpp"
#include "dsl/graph/query.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/rewrites.hpp"

namespace tilewright::detail {

void verify(const Graph& graph) {
  std::vector<bool> seen(graph.nodes.size());
  for (const NodeId id : nodes_in(graph)) {
    const Node& node = graph.nodes[id];
    const auto require = [&](bool holds, const char* fault) {
      if (!holds) internal_error(fmt::format("{} {}", print_node(graph, id), fault), node.where);
    };
    require(!seen[id], "is in two places");
    for (const NodeId input : inputs_of(node)) {
      const Node& source = graph.nodes[input];
      require(seen[input] && encloses(graph, source.block, node.block), "reads out of scope");
      require(has_result(source), "reads a statement");
      const bool has_shape = is_value(node.op) || node.op == Op::store;
      require(!has_shape || node.op == Op::view || source.dims.size() == node.dims.size(),
              "differs in rank from an input");
    }
    require(node.body == none || graph.blocks[node.body].owner == id, "does not own its body");
    require(node.mask == none || graph.nodes[node.mask].type == DType::boolean, "has a bad mask");
    seen[id] = true;
  }
}

}  // namespace tilewright::detail
