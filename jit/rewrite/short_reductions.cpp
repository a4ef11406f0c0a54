// A reduction has a nest of its own, and little can share it. One of a few terms, such as a squared
// distance or a 2x2 mean, is better as plain arithmetic, which fuses with all around it. One whose
// results are only reduced again is better as part of that, where lanes can run from row to row.
#include <algorithm>

#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/coordinates.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/rewrites.hpp"

namespace tilewright::detail {
namespace {

void absorb_narrow_reductions(Graph& graph) {
  const std::vector<std::vector<NodeId>> users = users_of(graph);
  const auto is_plain = [](const Node& node) {
    return node.op == Op::reduce && !node.ordered && !node.seeks_equals;
  };
  for (const NodeId id : nodes_in(graph)) {
    Node& node = graph.nodes[id];
    if (!is_plain(node) || users[node.operands[0]].size() != 1) continue;
    const Node& inner = graph.nodes[node.operands[0]];
    if (!is_plain(inner) || inner.fn != node.fn || inner.type != node.type ||
        inner.block != node.block ||
        element_count(graph.nodes[inner.operands[0]].dims) >
            element_count(inner.dims) * tuning::longest_pixel)
      continue;
    node.axes |= inner.axes;
    node.operands = inner.operands;
  }
  remove_dead_values(graph);
}

class Speller {
 public:
  explicit Speller(Graph& graph) : graph_(graph), editor_(graph), users_(users_of(graph)) {}

  void run() {
    editor_.run([&](NodeId id) {
      if (is_short(graph_.nodes[id])) spell_out(Node(graph_.nodes[id]));
    });
  }

 private:
  [[nodiscard]] bool is_short(const Node& node) const {
    if (node.op != Op::reduce) return false;
    const Dims& dims = graph_.nodes[node.operands[0]].dims;
    for (int axis = 0; axis < std::ssize(dims); ++axis) {
      if (has_axis(node.axes, axis) &&
          graph_.indices.as_constant(dims[axis].length) != dims[axis].capacity)
        return false;
    }
    return element_count(dims) <= element_count(node.dims) * tuning::few_terms &&
           element_count(node.dims) >= tuning::shortest_cut_axis;
  }

  void spell_out(const Node& node) {
    const Dims dims = graph_.nodes[node.operands[0]].dims;
    const std::int64_t count = element_count(dims) / element_count(node.dims);
    NodeId total = none;
    for (std::int64_t number = 0; number < count; ++number) {
      Coordinates fixed(dims.size(), none);
      std::int64_t rest = number;
      for (auto axis = std::ssize(dims); axis-- > 0;) {
        if (!has_axis(node.axes, static_cast<int>(axis))) continue;
        fixed[axis] = graph_.indices.constant(rest % dims[axis].capacity);
        rest /= dims[axis].capacity;
      }
      std::map<NodeId, NodeId> made;
      const NodeId next = term(node.operands[0], fixed, made, 0);
      total = number == 0 ? next : editor_.add_map(node.fn, node.type, node.dims, {total, next});
    }
    editor_.replace(total);
  }

  /// A value at the coordinates that are not `none`. What only it needs is worked out there too.
  NodeId term(NodeId id, const Coordinates& fixed, std::map<NodeId, NodeId>& made, int depth) {
    if (const auto found = made.find(id); found != made.end()) return found->second;
    const Node node = graph_.nodes[id];
    Dims dims = node.dims;
    Coordinates at = own_coordinates(graph_, dims);
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      if (fixed[axis] == none || dims[axis].capacity == 1) continue;
      dims[axis] = {1, graph_.indices.constant(1)};
      at[axis] = fixed[axis];
    }
    if (dims == node.dims) return id;
    const bool is_shared = std::cmp_less(id, users_.size()) && users_[id].size() > 1;
    if (node.op != Op::map || is_shared || depth == tuning::largest_expression)
      return made[id] = editor_.add_view(id, dims, at);
    std::vector<NodeId> operands = node.operands;
    for (NodeId& operand : operands) operand = term(operand, fixed, made, depth + 1);
    return made[id] = editor_.add_map(node.fn, node.type, dims, operands);
  }

  Graph& graph_;
  Editor editor_;
  std::vector<std::vector<NodeId>> users_;
};

}  // namespace

void spell_out_reductions(Graph& graph) {
  absorb_narrow_reductions(graph);
  Speller(graph).run();
}

}  // namespace tilewright::detail
