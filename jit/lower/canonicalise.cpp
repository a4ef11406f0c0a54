#include <algorithm>
#include <cstdlib>
#include <utility>

#include "jit/lower/access.hpp"
#include "jit/lower/edit.hpp"
#include "jit/lower/passes.hpp"

namespace tilewright::detail {
namespace {

/// Below this many rows, a transposed tile would leave most lanes empty.
constexpr std::int64_t fewest_transposed = 4;

Dims swapped(Dims dims) {
  if (!dims.empty()) std::swap(dims.front(), dims.back());
  return dims;
}

class Canonicaliser {
 public:
  explicit Canonicaliser(Graph& graph) : graph_(graph), editor_(graph) {}

  void run() {
    editor_.run([&](NodeId id) {
      const Node node = graph_.nodes[id];
      if (node.op == Op::transpose) simplify_transpose(id);
      if (is_access(node) && runs_across_memory(node)) turn_access(id, node);
      if (node.op == Op::scan) turn_scan(node);
      if (node.op == Op::reduce) turn_column_reduction(node);
      if (node.op == Op::map && node.fn == Fn::add) drop_zero_addend(node);
      if (node.op == Op::matmul) spell_out_narrow_product(node);
      if (node.op == Op::top_k) widen_operand(id);
      if (is_copy(node)) editor_.replace(node.operands[0]);
    });
  }

 private:
  [[nodiscard]] bool is_copy(const Node& node) const {
    const bool copies =
        node.op == Op::view ? is_identity(graph_, node) : node.op == Op::map && node.fn == Fn::cast;
    return copies && graph_.nodes[node.operands[0]].type == node.type &&
           graph_.nodes[node.operands[0]].dims == node.dims;
  }

  /// `value` with its first and last axes exchanged.
  NodeId transposed(NodeId value) {
    Node node = graph_.nodes[value];
    if (node.op == Op::transpose) return node.operands[0];
    if (node.op != Op::literal) {
      const Node source = std::exchange(node, {});
      node.op = Op::transpose;
      node.type = source.type;
      node.dims = source.dims;
      node.operands = {value};
    }
    node.dims = swapped(node.dims);
    return editor_.add(std::move(node));
  }

  void simplify_transpose(NodeId id) {
    const NodeId operand = graph_.nodes[id].operands[0];
    const Op op = graph_.nodes[operand].op;
    const Dims& dims = graph_.nodes[id].dims;
    if (op == Op::transpose || op == Op::literal) {
      editor_.replace(transposed(operand));
    } else if (dims[0].capacity == 1 || dims[1].capacity == 1) {
      editor_.replace(turned_vector(operand));
    }
  }

  /// A row and a column lie alike in memory, so turning one into the other moves nothing.
  NodeId turned_vector(NodeId value) {
    return add_view(value, swapped(graph_.nodes[value].dims), {axis(1), axis(0)});
  }

  IndexId axis(int number) { return graph_.indices.leaf(AtomKind::axis, number); }

  NodeId add_view(NodeId value, const Dims& dims, std::vector<IndexId> indices) {
    Node view;
    view.op = Op::view;
    view.type = graph_.nodes[value].type;
    view.dims = dims;
    view.operands = {value};
    view.access = static_cast<AccessId>(graph_.accesses.size());
    MemrefTileND& access = graph_.accesses.emplace_back();
    access.dims = dims;
    access.indices = std::move(indices);
    return editor_.add(std::move(view));
  }

  /// A register block would be nearly empty for many points times a small matrix. As a sum of
  /// columns times rows, the lanes run across the points.
  void spell_out_narrow_product(const Node& node) {
    const Node a = graph_.nodes[node.operands[0]];
    const Node b = graph_.nodes[node.operands[1]];
    if (!is_narrow(graph_, a.dims) || !is_narrow(graph_, node.dims) || a.dims[1] != b.dims[0] ||
        a.type != node.type || b.type != node.type)
      return;
    const Dim one{1, graph_.indices.constant(1)};
    NodeId sum = editor_.add_literal(node.type, 2, 0);
    for (std::int64_t k = 0; k < a.dims[1].capacity; ++k) {
      const IndexId step = graph_.indices.constant(k);
      const NodeId column = add_view(node.operands[0], {node.dims[0], one}, {axis(0), step});
      const NodeId row = add_view(node.operands[1], {one, node.dims[1]}, {step, axis(1)});
      const NodeId product = editor_.add_map(Fn::mul, node.type, node.dims, {column, row});
      sum = editor_.add_map(Fn::add, node.type, node.dims, {sum, product});
    }
    editor_.replace(sum);
  }

  void turn_column_reduction(Node node) {
    const Dims& dims = graph_.nodes[node.operands[0]].dims;
    if (node.axes != 1 || node.ordered || dims.size() != 2 || dims[0].capacity == 1 ||
        dims[1].capacity > 1 || graph_.indices.as_constant(dims[1].length) != 1)
      return;
    node.operands[0] = turned_vector(node.operands[0]);
    node.axes = 2;
    editor_.replace(editor_.add(std::move(node)));
  }

  /// Whether neighbours in memory are in different rows, as in a transposed argument.
  [[nodiscard]] bool runs_across_memory(const Node& node) const {
    if (!in_hbm(graph_, node) || is_volatile(graph_, node) || node.dims.size() != 2 ||
        reach_of(graph_, node) != Reach::tile || fixed_step(graph_, node, 0) != 1) {
      return false;
    }
    if (node.op == Op::store && (graph_.nodes[node.operands[0]].dims != node.dims ||
                                 !meet_elementwise(graph_, node, node))) {
      return false;
    }
    const auto along = fixed_step(graph_, node, 1);
    return (!along || std::abs(*along) > 1) && node.dims[0].capacity >= fewest_transposed &&
           node.dims[1].capacity > 1;
  }

  void turn_access(NodeId id, Node node) {
    MemrefTileND access = graph_.accesses[node.access];
    const auto turn = [&](IndexId& index) {
      index = graph_.indices.substitute(index, [&](Atom leaf) -> std::optional<IndexId> {
        if (leaf.kind != AtomKind::axis) return {};
        return graph_.indices.leaf(AtomKind::axis, 1 - leaf.a);
      });
    };
    std::ranges::for_each(access.indices, turn);
    for (Bound& bound : access.bounds) turn(bound.index);
    std::swap(access.pattern.steps[0], access.pattern.steps[1]);
    node.dims = access.dims = swapped(node.dims);
    node.access = static_cast<AccessId>(graph_.accesses.size());
    graph_.accesses.push_back(std::move(access));
    if (node.op == Op::store) node.operands[0] = transposed(node.operands[0]);
    // The access keeps its id, which faults report.
    graph_.nodes[id] = node;
    if (node.op == Op::load) {
      editor_.move_past();
      editor_.replace(transposed(id));
    }
  }

  /// A scan along the lanes is serial; across partitions, each lane has a scan of its own.
  void turn_scan(Node node) {
    const std::size_t last = node.dims.size() - 1;
    if (node.axes != 1U << last || node.dims[0].capacity < fewest_transposed) return;
    for (NodeId& operand : node.operands) operand = transposed(operand);
    node.dims = swapped(node.dims);
    node.axes = 1;
    editor_.replace(transposed(editor_.add(std::move(node))));
  }

  /// A matmul's sum starts from zero already.
  void drop_zero_addend(const Node& node) {
    for (const int side : {0, 1}) {
      const Node& zero = graph_.nodes[node.operands[side]];
      const Node& product = graph_.nodes[node.operands[1 - side]];
      if (zero.op == Op::literal && zero.bits == 0 && product.op == Op::matmul &&
          product.dims == node.dims) {
        editor_.replace(node.operands[1 - side]);
      }
    }
  }

  void widen_operand(NodeId id) {
    const NodeId operand = graph_.nodes[id].operands[0];
    const Node source = graph_.nodes[operand];
    if (!is_narrow_float(source.type) && source.type != DType::boolean) return;
    const NodeId wide = editor_.add_map(Fn::cast, DType::f32, source.dims, {operand});
    graph_.nodes[id].operands[0] = wide;
  }

  Graph& graph_;
  Editor editor_;
};

}  // namespace

void canonicalise(Graph& graph) { Canonicaliser(graph).run(); }

}  // namespace tilewright::detail
