#include "dsl/graph/query.hpp"

#include <algorithm>
#include <array>

#include "runtime/launch/abi.hpp"

namespace tilewright::detail {

std::vector<NodeId> inputs_of(const Node& node) {
  std::vector<NodeId> inputs = node.operands;
  if (node.mask != none) inputs.push_back(node.mask);
  if (node.address != none) inputs.push_back(node.address);
  return inputs;
}

std::vector<IndexId> expressions_of(const Graph& graph, const Node& node) {
  std::vector<IndexId> found;
  const auto add = [&](IndexId id) {
    if (id != none) found.push_back(id);
  };
  for (const Dim& dim : node.dims) add(dim.length);
  add(node.index);
  if (node.access != none) {
    const MemrefTileND& access = graph.accesses[node.access];
    std::ranges::for_each(access.indices, add);
    add(access.block);
    for (const Bound& bound : access.bounds) {
      add(bound.index);
      add(bound.size);
    }
    add(access.pattern.offset);
    std::ranges::for_each(access.pattern.steps, add);
    add(access.pattern.address_step);
  }
  if (node.op == Op::loop) {
    add(graph.loops[node.loop()].begin);
    add(graph.loops[node.loop()].end);
  }
  return found;
}

bool encloses(const Graph& graph, BlockId outer, BlockId inner) {
  while (inner != outer) {
    const NodeId owner = graph.blocks[inner].owner;
    if (owner == none) return false;
    inner = graph.nodes[owner].block;
  }
  return true;
}

bool is_condition_of_loop(const Graph& graph, NodeId id) {
  const Block& block = graph.blocks[graph.nodes[id].block];
  return block.owner != none && block.nodes.back() == id &&
         graph.nodes[block.owner].op == Op::loop &&
         graph.loops[graph.nodes[block.owner].loop()].is_while;
}

std::vector<LoopId> loops_around(const Graph& graph, BlockId block) {
  std::vector<LoopId> loops;
  for (NodeId owner = graph.blocks[block].owner; owner != none;) {
    const Node& node = graph.nodes[owner];
    if (node.op == Op::loop) loops.push_back(node.loop());
    owner = graph.blocks[node.block].owner;
  }
  std::ranges::reverse(loops);
  return loops;
}

bool comes_from_data(const Graph& graph, const Bound& bound) {
  return graph.indices.mentions(bound.index, AtomKind::address) ||
         graph.indices.mentions(bound.index, AtomKind::from_tile);
}

int first_slot(const Graph& graph, int parameter) {
  int slot = 0;
  for (int earlier = 0; earlier < parameter; ++earlier) {
    const Parameter& one = graph.parameters[earlier];
    slot += one.kind == ParameterKind::scalar
                ? 1
                : tensor_slots(static_cast<int>(graph.buffers[one.buffer].dims.size()));
  }
  return slot;
}

std::string_view name_of(Op op) {
  switch (op) {
    case Op::literal: return "literal";
    case Op::scalar: return "scalar";
    case Op::index: return "index";
    case Op::constant: return "constant";
    case Op::load: return "load";
    case Op::map: return "map";
    case Op::view: return "view";
    case Op::transpose: return "transpose";
    case Op::reduce: return "reduce";
    case Op::scan: return "scan";
    case Op::sort: return "sort";
    case Op::matmul: return "matmul";
    case Op::store: return "store";
    case Op::declare: return "declare";
    case Op::to_index: return "to_index";
    case Op::print: return "print";
    case Op::loop: return "loop";
    case Op::when: return "when";
  }
  return "unknown";
}

std::string_view name_of(Space space) {
  switch (space) {
    case Space::sbuf: return "sbuf";
    case Space::psum: return "psum";
    case Space::hbm: return "hbm";
    case Space::internal: return "internal";
  }
  return "unknown";
}

}  // namespace tilewright::detail
