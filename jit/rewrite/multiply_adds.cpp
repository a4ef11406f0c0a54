// An FMA never rounds its product, so a second reader of that product would see another value:
// t - max(t) would miss zero by half a unit of t. Products that are spelled alike count as one
// even where they load different elements, since two passes over a tensor may meet the same ones.
#include <algorithm>
#include <map>
#include <tuple>

#include "dsl/graph/query.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/rewrites.hpp"

namespace tilewright::detail {
namespace {

bool is_sum(const Node& node) { return is_map(node, Fn::add) || is_map(node, Fn::sub); }

/// For each value, a number that it shares with those that differ only in their subscripts.
std::vector<int> spellings_of(const Graph& graph) {
  std::vector<int> spellings(graph.nodes.size());
  std::map<std::tuple<Op, Fn, DType, payload::Any, std::vector<int>>, int> numbers;
  for (const NodeId id : nodes_in(graph)) {
    const Node& node = graph.nodes[id];
    std::vector<int> parts;
    parts.reserve(node.operands.size());
    for (const NodeId operand : node.operands) parts.push_back(spellings[operand]);
    if (is_map(node, Fn::mul)) std::ranges::sort(parts);
    if (node.op == Op::load) parts = {buffer_of(graph, node)};
    const auto next = static_cast<int>(numbers.size());
    spellings[id] =
        node.op == Op::view
            ? parts[0]
            : numbers.try_emplace({node.op, node.fn, node.type, node.payload, parts}, next)
                  .first->second;
  }
  return spellings;
}

/// The spellings of products that are compared, selected or stored, or taken from their like.
std::set<int> rounded_products(const Graph& graph, const std::vector<int>& spellings) {
  std::set<int> rounded;
  for (const NodeId id : nodes_in(graph)) {
    const Node& node = graph.nodes[id];
    const bool cancels =
        is_map(node, Fn::sub) && spellings[node.operands[0]] == spellings[node.operands[1]];
    const bool computes = is_sum(node) || is_map(node, Fn::mul) || node.op == Op::view ||
                          (node.op == Op::reduce && node.fn == Fn::add);
    if (computes && !cancels) continue;
    for (const NodeId operand : node.operands) rounded.insert(spellings[operand]);
  }
  return rounded;
}

/// A product that a stencil only adds up is too cheap to keep, where its factors are kept anyway.
/// So each tap multiplies for itself, which gives its sum a product of its own.
void multiply_at_each_tap(Graph& graph) {
  const std::vector<std::vector<NodeId>> users = users_of(graph);
  const auto is_tap = [&](NodeId id) {
    const Node& node = graph.nodes[id];
    return node.op == Op::view && !may_fault(graph, node) && users[id].size() == 1 &&
           is_sum(graph.nodes[users[id][0]]);
  };
  const auto is_kept = [&](NodeId id) { return id < std::ssize(users) && users[id].size() > 1; };
  std::set<NodeId> taps;
  for (const NodeId id : nodes_in(graph)) {
    const Node& node = graph.nodes[id];
    if (is_map(node, Fn::mul) && is_float(node.type) && users[id].size() > 1 &&
        std::ranges::all_of(users[id], is_tap) &&
        (node.operands[0] == node.operands[1] || std::ranges::all_of(node.operands, is_kept)))
      taps.insert(users[id].begin(), users[id].end());
  }
  if (taps.empty()) return;
  Editor editor(graph);
  editor.run([&](NodeId id) {
    if (!taps.contains(id)) return;
    const Node view = graph.nodes[id];
    std::vector<NodeId> factors = graph.nodes[view.operands[0]].operands;
    for (NodeId& factor : factors)
      factor = editor.add_view(factor, view.dims, graph.accesses[view.access].indices);
    editor.replace(editor.add_map(Fn::mul, view.type, view.dims, factors));
  });
}

}  // namespace

void fuse_multiply_adds(Graph& graph) {
  multiply_at_each_tap(graph);
  const std::vector<std::vector<NodeId>> users = users_of(graph);
  const std::vector<int> spellings = spellings_of(graph);
  const std::set<int> rounded = rounded_products(graph, spellings);
  Editor editor(graph);
  editor.run([&](NodeId id) {
    const Node sum = graph.nodes[id];
    if (!is_sum(sum) || !is_float(sum.type) || sum.operands[0] == sum.operands[1]) return;
    const auto negated = [&](NodeId value) {
      return editor.add_map(Fn::neg, sum.type, Dims(graph.nodes[value].dims), {value});
    };
    for (const int side : {0, 1}) {
      const NodeId product = sum.operands[side];
      const Node& node = graph.nodes[product];
      // A product that broadcasts is worked out once, ahead of the sum's loop.
      if (!is_map(node, Fn::mul) || users[product].size() != 1 || node.block != sum.block ||
          rounded.contains(spellings[product]) ||
          element_count(node.dims) < element_count(sum.dims))
        continue;
      std::vector<NodeId> operands = {node.operands[0], node.operands[1], sum.operands[1 - side]};
      if (sum.fn == Fn::sub) {
        NodeId& subtracted = operands[side == 0 ? 2 : 0];
        subtracted = negated(subtracted);
      }
      graph.nodes[id].fn = Fn::fma;
      graph.nodes[id].operands = operands;
      return;
    }
  });
}

}  // namespace tilewright::detail
