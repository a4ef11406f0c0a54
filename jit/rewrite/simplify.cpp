#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <tuple>

#include "dsl/graph/query.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/rewrites.hpp"

namespace tilewright::detail {
namespace {

NodeId uncast(const Graph& graph, NodeId id) {
  while (is_map(graph.nodes[id], Fn::cast)) id = graph.nodes[id].operands[0];
  return id;
}

/// Whether the value is an integer literal of 0 or 1, in any type.
bool is_bit(const Graph& graph, NodeId id, std::uint64_t bit) {
  const Node& node = graph.nodes[uncast(graph, id)];
  return node.op == Op::literal && !is_float(node.type) && node.bits() == bit;
}

/// If a comparison with zero undoes the conversion of a bool: that bool. Otherwise `none`.
NodeId tested_bool(const Graph& graph, const Node& node) {
  const NodeId source = uncast(graph, node.operands[0]);
  return graph.nodes[source].type == DType::boolean && graph.nodes[source].dims == node.dims &&
                 is_bit(graph, node.operands[1], 0)
             ? source
             : none;
}

/// The earlier value that a node only repeats, or `none`.
NodeId repeated_input(const Graph& graph, const Node& node) {
  const auto operand = [&](int i) -> const Node& { return graph.nodes[node.operands[i]]; };
  if (node.op == Op::transpose && operand(0).op == Op::transpose) return operand(0).operands[0];
  if (node.op == Op::view ? is_identity(graph, node) : is_map(node, Fn::cast))
    return operand(0).type == node.type && operand(0).dims == node.dims ? node.operands[0] : none;
  if (is_map(node, Fn::not_equal)) return tested_bool(graph, node);
  if (!is_map(node, Fn::add)) return none;
  // A matmul's sum starts from zero already.
  for (const int side : {0, 1}) {
    const Node& other = operand(1 - side);
    if (other.op == Op::literal && other.bits() == 0 && operand(side).op == Op::matmul &&
        operand(side).dims == node.dims)
      return node.operands[side];
  }
  return none;
}

/// The bits of 1 / `node`, if it is a float literal whose reciprocal is exact.
std::optional<std::uint64_t> exact_reciprocal(const Node& node) {
  if (node.op != Op::literal || (node.type != DType::f32 && node.type != DType::f64)) return {};
  const bool is_double = node.type == DType::f64;
  const double value = is_double ? std::bit_cast<double>(node.bits())
                                 : std::bit_cast<float>(static_cast<std::uint32_t>(node.bits()));
  int exponent = 0;
  if (std::abs(std::frexp(value, &exponent)) != 0.5 || std::abs(exponent) > 100) return {};
  return is_double ? std::bit_cast<std::uint64_t>(1 / value)
                   : std::bit_cast<std::uint32_t>(static_cast<float>(1 / value));
}

}  // namespace

void simplify(Graph& graph) {
  using Key = std::tuple<BlockId, Op, Fn, DType, Dims, std::vector<NodeId>, AccessId, NodeId,
                         NodeId, IndexId, payload::Any, std::uint32_t, bool, bool>;
  const std::set<BufferId> written = written_buffers(graph);
  std::map<Key, NodeId> first;
  Editor editor(graph);
  editor.run([&](NodeId id) {
    if (is_map(graph.nodes[id], Fn::div)) {
      const Node divisor = graph.nodes[graph.nodes[id].operands[1]];
      if (const auto bits = exact_reciprocal(divisor)) {
        const NodeId factor = editor.add_literal(divisor.type, divisor.dims.size(), *bits);
        graph.nodes[id].fn = Fn::mul;
        graph.nodes[id].operands[1] = factor;
      }
    }
    Node& node = graph.nodes[id];
    if (is_map(node, Fn::select) && graph.nodes[node.operands[0]].dims == node.dims &&
        is_bit(graph, node.operands[1], 1) && is_bit(graph, node.operands[2], 0)) {
      node.fn = Fn::cast;
      node.operands.resize(1);
    }
    if (const NodeId input = repeated_input(graph, node); input != none)
      return editor.replace(input);
    const bool may_change = node.op == Op::load &&
                            (written.contains(buffer_of(graph, node)) || is_volatile(graph, node));
    if (!is_value(node.op) || node.op == Op::constant || may_change) return;
    std::vector<NodeId> operands = node.operands;
    if (is_map(node, Fn::add) || is_map(node, Fn::mul)) std::ranges::sort(operands);
    const Key key{node.block,   node.op,     node.fn,      node.type,        node.dims,
                  operands,     node.access, node.mask,    node.address,     node.index,
                  node.payload, node.axes,   node.ordered, node.seeks_equals};
    if (const NodeId earlier = first.try_emplace(key, id).first->second; earlier != id)
      editor.replace(earlier);
  });
}

}  // namespace tilewright::detail
