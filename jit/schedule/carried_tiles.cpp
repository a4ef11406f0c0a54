#include "jit/schedule/carried_tiles.hpp"

#include <algorithm>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/pieces.hpp"
#include "jit/rewrite/slices.hpp"

namespace tilewright::detail {
namespace {

class Fitter {
 public:
  Fitter(Schedule& schedule, const std::vector<std::vector<NodeId>>& users,
         std::vector<LoopId>& nest)
      : graph_(schedule.graph),
        machine_(schedule.options.machine),
        users_(users),
        nest_(nest),
        body_(graph_.nodes[graph_.loops[nest.back()].node].body),
        nodes_(nodes_in(graph_, body_)) {}

  void run() {
    for (const NodeId id : nodes_) {
      const Node& node = graph_.nodes[id];
      if (node.op == Op::scan || node.op == Op::transpose || node.op == Op::matmul) return;
      if (node.op != Op::store) continue;
      const Buffer& buffer = graph_.buffers[buffer_of(graph_, node)];
      if (buffer.carried && element_count(buffer.dims) > 1 && trips_inside(buffer.scope, node) > 1)
        carried_.insert(buffer_of(graph_, node));
    }
    if (!carried_.empty() && !fit_registers()) fit_cache();
  }

 private:
  double count_of(LoopId id) {
    const Loop loop = graph_.loops[id];
    return static_cast<double>(range_of(graph_, graph_.indices.sub(loop.end, loop.begin)).high);
  }

  /// The most times that the node runs for each time that `block` does.
  double trips_inside(BlockId block, const Node& node) {
    std::vector<LoopId> loops = loops_around(graph_, node.block);
    for (const LoopId outer : loops_around(graph_, block)) std::erase(loops, outer);
    double trips = 1;
    for (const LoopId id : loops)
      trips *= count_of(id) / static_cast<double>(graph_.loops[id].step);
    return trips;
  }

  /// The loop of the nest whose slice is that axis and may change its size, or `none`.
  LoopId loop_along(const Dims& dims, int axis) {
    const auto found = std::ranges::find_if(nest_, [&](LoopId loop) {
      return slice_axis(graph_, loop, dims) == axis && is_resizable(graph_, users_, loop);
    });
    return found == nest_.end() ? none : *found;
  }

  void shrink(LoopId loop, std::int64_t size) {
    if (loop != none && size < graph_.loops[loop].step) resize(graph_, loop, size);
  }

  void fit_cache() {
    for (const BufferId id : carried_) {
      const Buffer& buffer = graph_.buffers[id];
      const std::int64_t row = element_count(buffer.dims) / buffer.dims[0].capacity;
      const std::int64_t rows = machine_.l1_bytes / 4 / size_of(buffer.type) / row;
      shrink(loop_along(buffer.dims, 0), round_up(std::max<std::int64_t>(rows, 1), 2));
    }
  }

  /// Whether an inner loop goes from row to row of a tensor that the cache cannot hold. Narrow
  /// pieces of those rows would come from memory slowly.
  bool streams_rows(Dim columns, double count) {
    const std::vector<LoopId> outer = loops_around(graph_, body_);
    const auto is_inner_loop = [&](Atom leaf) {
      return leaf.kind == AtomKind::loop_start && std::ranges::count(outer, leaf.a) == 0;
    };
    return std::ranges::any_of(nodes_, [&](NodeId id) {
      const Node& node = graph_.nodes[id];
      if (!in_hbm(graph_, node) || node.block == body_ ||
          node.dims[inner_axis(node.dims)] != columns)
        return false;
      const std::vector<IndexId>& indices = graph_.accesses[node.access].indices;
      const bool changes_row =
          !indices.empty() && std::any_of(indices.begin(), indices.end() - 1, [&](IndexId index) {
            return std::ranges::any_of(graph_.indices.leaves(index), is_inner_loop);
          });
      const double rows = trips_inside(body_, node) * static_cast<double>(node.dims[0].capacity);
      return node.op == Op::store || reach_of(graph_, node) != Reach::tile ||
             (changes_row && rows * count * size_of(node.type) > machine_.l2_bytes);
    });
  }

  bool fit_registers() {
    const Dims dims = graph_.buffers[*carried_.begin()].dims;
    int bytes = 1;
    for (const BufferId id : carried_) {
      if (graph_.buffers[id].dims != dims) return false;
      bytes = std::max(bytes, size_of(graph_.buffers[id].type));
    }
    const std::int64_t room =
        tuning::carried_vectors(carried_.size()) * machine_.vector_bytes / bytes;
    const int inner = inner_axis(dims);
    const LoopId rows = loop_along(dims, 0);
    if (inner == 0) return shrink(rows, room), true;
    const std::int64_t height = dims[0].capacity == 1 ? 1 : 2;
    const std::int64_t width = dims[inner].capacity;
    if (element_count(dims) != dims[0].capacity * width || (height > 1 && rows == none) ||
        width * height <= room)
      return false;
    LoopId columns = loop_along(dims, inner);
    if (streams_rows(dims[inner], columns == none ? static_cast<double>(width) : count_of(columns)))
      return false;
    if (columns == none) columns = add_loop_along(dims[inner]);
    if (columns == none) return false;
    shrink(columns, room / height);
    shrink(rows, height);
    return true;
  }

  /// Puts the whole body in a new loop over the inner axes that are like `columns`. Returns `none`,
  /// and changes nothing, unless each column is worked out by itself.
  LoopId add_loop_along(Dim columns) {
    const auto has_columns = [&](const Dims& dims) {
      return !dims.empty() && inner_axis(dims) > 0 && dims[inner_axis(dims)] == columns;
    };
    // The others would be worked out again for each piece.
    const auto is_cheap = [&](NodeId id) {
      const Node& node = graph_.nodes[id];
      return node.dims.empty() || has_columns(node.dims) ||
             (is_value(node.op) && (inner_axis(node.dims) == 0 || is_dense_load(graph_, node)));
    };
    if (!std::ranges::all_of(nodes_, is_cheap) || graph_.nodes.size() > tuning::largest_survey ||
        !graph_.indices.as_constant(columns.length))
      return none;
    Graph cut = graph_;
    const NodeId made =
        add_loop(cut, cut.blocks[body_].nodes[0],
                 {true, true, cut.indices.constant(0), columns.length, columns.capacity});
    const LoopId loop = cut.nodes[made].loop();
    const BlockId inside = cut.nodes[made].body;
    cut.blocks[inside].nodes = std::exchange(cut.blocks[body_].nodes, {made});
    const auto take_slice = [&](Dims& dims) {
      if (has_columns(dims))
        dims[inner_axis(dims)].length = cut.indices.leaf(AtomKind::loop_length, loop);
    };
    for (const NodeId id : nodes_) {
      Node& node = cut.nodes[id];
      if (node.block == body_) node.block = inside;
      if (node.op == Op::declare) {
        Buffer& buffer = cut.buffers[node.declared()];
        take_slice(buffer.dims);
        buffer.scope = node.block;
      }
      if (!has_columns(node.dims)) continue;
      take_slice(node.dims);
      const Dims* source = is_access(node)       ? &cut.buffers[buffer_of(cut, node)].dims
                           : node.op == Op::view ? &cut.nodes[node.operands[0]].dims
                                                 : nullptr;
      if (source == nullptr || slice_axis(cut, loop, *source) == none)
        shift_axis(cut, node, inner_axis(node.dims), cut.indices.leaf(AtomKind::loop_start, loop));
    }
    if (!is_resizable(cut, users_, loop)) return none;
    graph_ = std::move(cut);
    nest_.push_back(loop);
    return loop;
  }

  Graph& graph_;
  const Machine& machine_;
  const std::vector<std::vector<NodeId>>& users_;
  std::vector<LoopId>& nest_;
  BlockId body_;
  std::vector<NodeId> nodes_;
  std::set<BufferId> carried_;
};

}  // namespace

void fit_carried_tiles(Schedule& schedule, const std::vector<std::vector<NodeId>>& users,
                       std::vector<LoopId>& nest) {
  Fitter(schedule, users, nest).run();
}

}  // namespace tilewright::detail
