// A matmul of rank 3 has a small product in each partition, so packing its operands would cost more
// than it saves. It becomes a sum over a broadcast product, which is scheduled as any other sum is.
#include "dsl/graph/query.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/rewrites.hpp"

namespace tilewright::detail {

void expand_batched_products(Graph& graph) {
  Editor editor(graph);
  editor.run([&](NodeId id) {
    if (graph.nodes[id].op != Op::matmul || graph.nodes[id].dims.size() != 3) return;
    const Node node = graph.nodes[id];
    const Dims left = graph.nodes[node.operands[0]].dims;
    const Dims right = graph.nodes[node.operands[1]].dims;
    Indices& indices = graph.indices;
    const auto axis = [&](int number) { return indices.leaf(AtomKind::axis, number); };
    const auto widened = [&](int side, const Dims& dims) {
      const NodeId operand = node.operands[side];
      if (graph.nodes[operand].type == node.type) return operand;
      return editor.add_map(Fn::cast, node.type, dims, {operand});
    };

    // The terms have the axes P, M, K and N.
    const Dim unit{1, indices.constant(1)};
    const Dim depth{left[2].capacity,
                    indices.binary(AtomKind::min, left[2].length, right[1].length)};
    const NodeId a = editor.add_view(widened(0, left), {left[0], left[1], depth, unit},
                                     {axis(0), axis(1), axis(2)});
    const NodeId b = editor.add_view(widened(1, right), {right[0], unit, depth, right[2]},
                                     {axis(0), axis(2), axis(3)});
    const Dims& dims = node.dims;
    Node sum;
    sum.op = Op::reduce;
    sum.type = node.type;
    sum.dims = {dims[0], dims[1], unit, dims[2]};
    sum.operands = {editor.add_map(Fn::mul, node.type, {dims[0], dims[1], depth, dims[2]}, {a, b})};
    sum.axes = 1U << 2;
    sum.name = node.name;
    NodeId result = editor.add_view(editor.add(std::move(sum)), dims,
                                    {axis(0), axis(1), indices.constant(0), axis(2)});
    // A matmul's sum starts from +0, so it is never -0.
    if (is_float(node.type))
      result =
          editor.add_map(Fn::add, node.type, dims, {result, editor.add_literal(node.type, 3, 0)});
    editor.replace(result);
  });
}

}  // namespace tilewright::detail
