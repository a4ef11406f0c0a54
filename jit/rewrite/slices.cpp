#include "jit/rewrite/slices.hpp"

#include <algorithm>
#include <map>

#include "dsl/graph/query.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"

namespace tilewright::detail {
namespace {

class SliceUse {
 public:
  SliceUse(Graph& graph, const std::vector<std::vector<NodeId>>& users, LoopId loop)
      : graph_(graph),
        users_(users),
        loop_(loop),
        body_(graph.nodes[graph.loops[loop].node].body),
        parallel_(graph.loops[loop].parallel) {}

  bool is_indifferent() {
    std::map<BufferId, std::vector<NodeId>> outer_accesses;
    for (const NodeId id : nodes_in(graph_, body_)) {
      const Node& node = graph_.nodes[id];
      if (!shape_fits(node.dims) || !node_fits(id)) return false;
      if (is_access(node) && !is_local(buffer_of(graph_, node))) {
        outer_accesses[buffer_of(graph_, node)].push_back(id);
      }
    }
    return std::ranges::all_of(outer_accesses,
                               [&](const auto& entry) { return sharing_fits(entry.second); });
  }

 private:
  [[nodiscard]] int axis_of(const Dims& dims) const { return slice_axis(graph_, loop_, dims); }
  [[nodiscard]] int axis_of(NodeId id) const { return axis_of(graph_.nodes[id].dims); }
  [[nodiscard]] bool is_local(BufferId id) const {
    const Buffer& buffer = graph_.buffers[id];
    return buffer.parameter == none && !buffer.shared && encloses(graph_, body_, buffer.scope);
  }

  [[nodiscard]] bool mentions_loop(IndexId id) const {
    return detail::mentions_loop(graph_, id, loop_);
  }

  IndexId with_axis(IndexId id, int axis, IndexId value) {
    return graph_.indices.substitute(id, [&](Atom leaf) {
      return leaf == Atom{AtomKind::axis, axis} ? std::optional(value) : std::nullopt;
    });
  }

  /// Whether `id` sees the slice only as start + coordinate.
  bool is_absolute(IndexId id, int axis) {
    if (axis == none) return !mentions_loop(id);
    Indices& indices = graph_.indices;
    const IndexId relative =
        indices.sub(indices.leaf(AtomKind::axis, axis), indices.leaf(AtomKind::loop_start, loop_));
    return !mentions_loop(with_axis(id, axis, relative));
  }

  [[nodiscard]] bool shape_fits(const Dims& dims) const {
    const int axis = axis_of(dims);
    for (int d = 0; d < std::ssize(dims); ++d) {
      if (d != axis && mentions_loop(dims[d].length)) return false;
    }
    return true;
  }

  /// Whether each input has the slice where `dims` has, or broadcasts there.
  [[nodiscard]] bool inputs_follow(const Node& node, const Dims& dims) const {
    const int axis = axis_of(dims);
    return std::ranges::all_of(inputs_of(node), [&](NodeId input) {
      if (axis_of(input) == axis) return true;
      return axis_of(input) == none && graph_.nodes[input].dims[axis].capacity == 1;
    });
  }

  /// For a view of a value or an access to a local buffer, whose shape is `source`.
  bool local_indices_fit(const Node& node, const Dims& source) {
    const MemrefTileND& access = graph_.accesses[node.access];
    const int axis = axis_of(node.dims);
    const int source_axis = axis_of(source);
    if (source_axis != none ? may_fault(graph_, node) : !bounds_fit(node)) return false;
    if (source_axis != none && axis == none) return false;
    if (source_axis == none && axis != none && node.op == Op::store) return false;
    for (int d = 0; d < std::ssize(access.indices); ++d) {
      const IndexId index = access.indices[d];
      if (d == source_axis) {
        if (index != graph_.indices.leaf(AtomKind::axis, axis)) return false;
      } else if (!is_absolute(index, axis)) {
        return false;
      }
    }
    return true;
  }

  bool access_fits(NodeId id) {
    const Node& node = graph_.nodes[id];
    const MemrefTileND& access = graph_.accesses[node.access];
    const Buffer& buffer = graph_.buffers[access.buffer];
    const int axis = axis_of(node.dims);
    if (buffer.is_volatile || mentions_loop(access.block) || !inputs_follow(node, node.dims)) {
      return false;
    }
    if (node.op == Op::store && !parallel_) {
      const NodeId product = accumulated_matmul(graph_, users_, id);
      return product != none && axis == none && sums_slice(graph_.nodes[product]);
    }
    if (is_local(access.buffer)) {
      const bool fixed_layout = buffer.space == Space::hbm && axis != none;
      return !fixed_layout && shape_fits(buffer.dims) && local_indices_fit(node, buffer.dims);
    }
    if (node.op == Op::store && axis == none) return false;
    return std::ranges::all_of(access.indices, [&](IndexId i) { return is_absolute(i, axis); }) &&
           bounds_fit(node);
  }

  bool bounds_fit(const Node& node) {
    return std::ranges::all_of(graph_.accesses[node.access].bounds, [&](const Bound& bound) {
      return bound.proven ||
             (is_absolute(bound.index, axis_of(node.dims)) && !mentions_loop(bound.size));
    });
  }

  [[nodiscard]] bool sums_slice(const Node& matmul) const {
    return axis_of(matmul.operands[0]) == 1 && axis_of(matmul.operands[1]) == 0;
  }

  [[nodiscard]] bool matmul_fits(NodeId id) const {
    const Node& node = graph_.nodes[id];
    if (axis_of(node.operands[0]) != 1 && axis_of(node.operands[1]) != 0) return true;
    if (parallel_ || node.is_scaled() || !sums_slice(node) || users_[id].size() != 1) return false;
    const std::vector<NodeId>& stores = users_[users_[id][0]];
    return stores.size() == 1 && accumulated_matmul(graph_, users_, stores[0]) == id;
  }

  bool node_fits(NodeId id) {
    const Node& node = graph_.nodes[id];
    const int axis = axis_of(node.dims);
    const auto along_slice = [&](const Dims& dims) {
      return axis_of(dims) != none && ((node.axes >> axis_of(dims)) & 1U) != 0;
    };
    switch (node.op) {
      case Op::literal:
      case Op::scalar:
      case Op::transpose: return true;
      case Op::index: return is_absolute(node.index, axis);
      case Op::constant: return is_look_up(node) ? inputs_follow(node, node.dims) : axis == none;
      case Op::load:
      case Op::store: return access_fits(id);
      case Op::map: return inputs_follow(node, node.dims);
      case Op::view: return local_indices_fit(node, graph_.nodes[node.operands[0]].dims);
      case Op::reduce:
        // Whether some column may be constant only picks between two ways to the same result.
        return (node.seeks_equals && node.type == DType::boolean) ||
               !along_slice(graph_.nodes[node.operands[0]].dims);
      case Op::scan: return !along_slice(node.dims) && inputs_follow(node, node.dims);
      case Op::sort: return !along_slice(graph_.nodes[node.operands[0]].dims);
      case Op::matmul: return matmul_fits(id);
      case Op::declare: return parallel_;
      case Op::to_index: return axis_of(node.operands[0]) == none;
      case Op::print: return false;
      case Op::loop:
      case Op::when:
        return parallel_ && std::ranges::none_of(expressions_of(graph_, node),
                                                 [&](IndexId e) { return mentions_loop(e); });
    }
    return false;
  }

  /// Iterations are independent, but the elements of one need not be: they are if every access to
  /// a written buffer puts the slice in the same place.
  bool sharing_fits(const std::vector<NodeId>& accesses) {
    const auto count = [&](auto test) {
      return std::ranges::count_if(accesses, [&](NodeId id) { return test(graph_.nodes[id]); });
    };
    const auto stores = count([](const Node& node) { return node.op == Op::store; });
    if (stores == 0) return true;
    if (!parallel_) {
      // Each sum reads its accumulator once, and nothing else may see it half done.
      return stores * 2 == std::ssize(accesses) &&
             std::ranges::all_of(accesses, [&](NodeId id) { return users_[id].size() <= 1; });
    }
    const Fn combine = graph_.nodes[accesses[0]].fn;
    // What a fetch_add gives shows the order within a tile.
    const auto commutes = [&](const Node& n) { return n.atomic && !n.fetches && n.fn == combine; };
    if (count(commutes) == std::ssize(accesses)) return true;
    const std::size_t rank = graph_.accesses[graph_.nodes[accesses[0]].access].indices.size();
    for (std::size_t d = 0; d < rank; ++d) {
      const IndexId first = slice_origin(accesses[0], d);
      const auto same = [&](NodeId id) { return slice_origin(id, d) == first; };
      if (first != none && std::ranges::all_of(accesses, same)) return true;
    }
    return accesses.size() == 1 && is_flat_store(graph_.nodes[accesses[0]]);
  }

  /// If the access's index `d` follows the slice's axis alone: its value at the slice's start.
  IndexId slice_origin(NodeId id, std::size_t d) {
    const int axis = axis_of(id);
    const IndexId index = graph_.accesses[graph_.nodes[id].access].indices[d];
    if (axis == none ||
        graph_.indices.coefficient(index, {AtomKind::axis, axis}).value_or(0) == 0) {
      return none;
    }
    const IndexId origin = with_axis(index, axis, graph_.indices.constant(0));
    return is_uniform(graph_, origin) ? origin : none;
  }

  /// A store through a reshape, whose constant steps show that no two elements coincide.
  [[nodiscard]] bool is_flat_store(const Node& node) const {
    if (!in_hbm(graph_, node) || reach_of(graph_, node) != Reach::tile) return false;
    std::int64_t span = 1;
    for (int axis = static_cast<int>(node.dims.size()) - 1; axis >= 0; --axis) {
      if (node.dims[axis].capacity <= 1) continue;
      const std::int64_t step = fixed_step(graph_, node, axis).value_or(0);
      if (step < span) return false;
      span += step * (node.dims[axis].capacity - 1);
    }
    return true;
  }

  Graph& graph_;
  const std::vector<std::vector<NodeId>>& users_;
  LoopId loop_;
  BlockId body_;
  bool parallel_;
};

}  // namespace

int slice_axis(const Graph& graph, LoopId loop, const Dims& dims) {
  for (int d = 0; d < std::ssize(dims); ++d) {
    if (dims[d].capacity == graph.loops[loop].step &&
        is_leaf(graph, dims[d].length, {AtomKind::loop_length, loop})) {
      return d;
    }
  }
  return none;
}

NodeId accumulated_matmul(const Graph& graph, const std::vector<std::vector<NodeId>>& users,
                          NodeId store) {
  const Node& node = graph.nodes[store];
  if (node.op != Op::store || !covers_buffer(graph, node)) return none;
  const auto only_here = [&](NodeId id) {
    const Node& part = graph.nodes[id];
    return users[id].size() == 1 && part.block == node.block && part.dims == node.dims;
  };
  const Node& sum = graph.nodes[node.operands[0]];
  if (sum.op != Op::map || sum.fn != Fn::add || !only_here(node.operands[0])) return none;
  for (const int side : {0, 1}) {
    const NodeId product = sum.operands[side];
    const Node& old = graph.nodes[sum.operands[1 - side]];
    if (graph.nodes[product].op == Op::matmul && only_here(product) && old.op == Op::load &&
        old.block == node.block && buffer_of(graph, old) == buffer_of(graph, node) &&
        covers_buffer(graph, old)) {
      // A store between the load and this one would be counted twice, or lost.
      const std::vector<NodeId>& block = graph.blocks[node.block].nodes;
      const auto from = std::ranges::find(block, sum.operands[1 - side]);
      const bool undisturbed = std::all_of(from, std::find(from, block.end(), store),
                                           [&](NodeId id) { return is_value(graph.nodes[id].op); });
      return undisturbed ? product : none;
    }
  }
  return none;
}

bool is_resizable(Graph& graph, const std::vector<std::vector<NodeId>>& users, LoopId loop) {
  return graph.loops[loop].tiled && graph.loops[loop].step > 1 &&
         SliceUse(graph, users, loop).is_indifferent();
}

void resize(Graph& graph, LoopId loop, std::int64_t size) {
  const auto stretch = [&](Dims& dims) {
    if (const int axis = slice_axis(graph, loop, dims); axis != none) dims[axis].capacity = size;
  };
  for (const NodeId id : nodes_in(graph, graph.nodes[graph.loops[loop].node].body)) {
    Node& node = graph.nodes[id];
    stretch(node.dims);
    if (node.op == Op::declare) stretch(graph.buffers[node.declared()].dims);
  }
  graph.loops[loop].step = size;
}

}  // namespace tilewright::detail
