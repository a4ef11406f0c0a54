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
    add(graph.loops[node.bits].begin);
    add(graph.loops[node.bits].end);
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

std::vector<LoopId> loops_around(const Graph& graph, BlockId block) {
  std::vector<LoopId> loops;
  for (NodeId owner = graph.blocks[block].owner; owner != none;) {
    const Node& node = graph.nodes[owner];
    if (node.op == Op::loop) loops.push_back(static_cast<LoopId>(node.bits));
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

std::string_view name_of(Fn fn) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"cast",    "bitcast",    "neg",       "abs",        "sign",        "bit_not", "floor",
       "ceil",    "trunc",      "round",     "sqrt",       "rsqrt",       "exp",     "exp2",
       "log",     "sin",        "cos",       "atan",       "tanh",        "erf",     "sigmoid",
       "gelu",    "gelu_tanh",  "silu",      "softplus",   "add",         "sub",     "mul",
       "div",     "rem",        "floor_div", "mod",        "pow",         "max",     "min",
       "bit_and", "bit_or",     "bit_xor",   "shift_left", "shift_right", "equal",   "not_equal",
       "less",    "less_equal", "select",    "fma"});
  static_assert(names.size() == static_cast<std::size_t>(Fn::fma) + 1);
  return names[static_cast<std::size_t>(fn)];
}

std::string_view name_of(Op op) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"literal", "scalar", "index", "constant", "load", "map", "view", "transpose", "reduce",
       "scan", "top_k", "matmul", "store", "declare", "to_index", "print", "loop", "when"});
  static_assert(names.size() == static_cast<std::size_t>(Op::when) + 1);
  return names[static_cast<std::size_t>(op)];
}

std::string_view name_of(Space space) {
  static constexpr auto names =
      std::to_array<std::string_view>({"sbuf", "psum", "hbm", "internal"});
  return names[static_cast<std::size_t>(space)];
}

}  // namespace tilewright::detail
