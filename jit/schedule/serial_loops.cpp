// Each trip of a serial loop goes over whole tiles, and what it carries goes through memory. Trips
// that are written out fuse like any other operations: a loop over a filter's taps becomes one
// expression, and neighbouring columns move together, as transposed vectors.
#include <algorithm>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/pieces.hpp"
#include "jit/schedule/passes.hpp"

namespace tilewright::detail {
namespace {

/// What the body of a loop does.
struct Survey {
  bool can_copy = true;
  bool declares = false;
  bool carries_much = false;  ///< More than the registers hold.
  bool stores_rows = false;
  bool has_rows = false;  ///< Some tile that it works out is more than a column.
  std::int64_t operations = 0;
  int columns = 1;  ///< How many of those that it goes along would move together.
};

class Unroller {
 public:
  explicit Unroller(Schedule& schedule) : schedule_(schedule), graph_(schedule.graph) {}

  void visit(BlockId block) {
    std::vector<NodeId> rebuilt;
    for (const NodeId id : std::vector(graph_.blocks[block].nodes)) {
      if (graph_.nodes[id].body != none) visit(graph_.nodes[id].body);
      if (graph_.nodes[id].op != Op::loop || !unroll(id, rebuilt)) rebuilt.push_back(id);
    }
    graph_.blocks[block].nodes = std::move(rebuilt);
  }

  bool has_changed = false;

 private:
  [[nodiscard]] bool can_copy(const Node& node, LoopId loop) const {
    const auto changes = [&](const Dim& dim) { return mentions_loop(graph_, dim.length, loop); };
    if (node.op == Op::declare) {
      const Buffer& buffer = graph_.buffers[node.declared()];
      return buffer.carried && std::ranges::none_of(buffer.dims, changes);
    }
    return (is_value(node.op) || node.op == Op::store) && node.op != Op::matmul &&
           node.op != Op::scan && node.op != Op::sort && !node.atomic &&
           !is_volatile(graph_, node) && std::ranges::none_of(node.dims, changes);
  }

  [[nodiscard]] bool goes_along_columns(const Node& node, LoopId loop) const {
    if (node.access == none || graph_.accesses[node.access].indices.size() < 2 ||
        inner_axis(node.dims) > 0 || node.dims[0].capacity < tuning::shortest_cut_axis)
      return false;
    const auto step = graph_.indices.coefficient(graph_.accesses[node.access].indices.back(),
                                                 {AtomKind::loop_start, loop});
    return step == 1 || step == -1;
  }

  [[nodiscard]] Survey survey(const Node& loop) const {
    Survey found;
    for (const NodeId id : graph_.blocks[loop.body].nodes) {
      const Node& node = graph_.nodes[id];
      found.can_copy = found.can_copy && can_copy(node, loop.loop());
      found.declares = found.declares || node.op == Op::declare;
      if (goes_along_columns(node, loop.loop()))
        found.columns =
            std::max(found.columns,
                     piece_bytes / std::max(size_of(node.type), node.op == Op::store ? 1 : 4));
      if (is_access(node) && graph_.buffers[buffer_of(graph_, node)].carried &&
          covers_buffer(graph_, node)) {
        found.carries_much =
            found.carries_much ||
            (node.op == Op::store && element_count(node.dims) * size_of(node.type) >
                                         tuning::largest_in_registers(schedule_.options.machine));
      } else if (node.op != Op::literal && node.op != Op::index && node.op != Op::view) {
        const bool is_wide = inner_axis(node.dims) > 0;
        found.has_rows = found.has_rows || is_wide;
        found.stores_rows = found.stores_rows || (node.op == Op::store && is_wide);
        found.operations +=
            node.op == Op::map && is_transcendental(node.fn) ? tuning::transcendental_cost : 1;
      }
    }
    return found;
  }

  /// Adds the trip of `loop` at `index` to the nodes of a block.
  void copy_trip(const Node& loop, IndexId index, BlockId block, std::vector<NodeId>& to) {
    std::map<NodeId, NodeId> copies;
    for (const NodeId id : graph_.blocks[loop.body].nodes) {
      Node node = graph_.nodes[id];
      if (node.op == Op::declare &&
          std::exchange(graph_.buffers[node.declared()].scope, block) == block)
        continue;
      for_each_input(node, [&](NodeId& input) {
        if (copies.contains(input)) input = copies.at(input);
      });
      substitute_leaves(graph_, node, [&](Atom leaf) {
        return leaf == Atom{AtomKind::loop_start, loop.loop()} ? std::optional(index)
                                                               : std::nullopt;
      });
      node.block = block;
      to.push_back(copies[id] = static_cast<NodeId>(graph_.nodes.size()));
      if (node.access != none) schedule_.originals[to.back()] = schedule_.original_of(id);
      graph_.nodes.push_back(std::move(node));
    }
    has_changed = true;
  }

  /// Adds what stands for some of the loop's trips. Returns whether those are all.
  bool unroll(NodeId id, std::vector<NodeId>& to) {
    Indices& indices = graph_.indices;
    const Node node = graph_.nodes[id];
    const Loop loop = graph_.loops[node.loop()];
    const auto is_moderate = [&](IndexId bound) {
      const Interval range = range_of(graph_, bound);
      return range.low > -(std::int64_t{1} << 62) && (range.low >= 0 || range.high < INT32_MAX);
    };
    if (loop.parallel || loop.tiled || loop.is_while || loop.step != 1) return false;
    const Survey found = survey(node);
    const IndexId count = indices.sub(loop.end, loop.begin);
    const std::int64_t trips = indices.as_constant(count).value_or(0);
    if (!found.can_copy || !is_moderate(loop.begin) || !is_moderate(loop.end)) return false;
    const auto copy_trips = [&](IndexId first, std::int64_t copies, BlockId block, auto& nodes) {
      for (std::int64_t i = 0; i < copies; ++i)
        copy_trip(node, indices.add(first, indices.constant(i)), block, nodes);
    };
    if (trips > 1 && trips <= tuning::most_serial_copies &&
        trips * found.operations <= tuning::most_copied_operations &&
        ((found.carries_much && !found.stores_rows) || moves_columns(node))) {
      copy_trips(loop.begin, trips, node.block, to);
      return true;
    }
    if (found.columns == 1 || found.has_rows || found.declares ||
        range_of(graph_, count).high < found.columns || range_of(graph_, loop.begin).low < 0 ||
        range_of(graph_, loop.end).low < 0 ||
        found.columns * found.operations > tuning::most_copied_operations)
      return false;
    const IndexId whole = indices.binary(AtomKind::floor_div,
                                         indices.binary(AtomKind::max, count, indices.constant(0)),
                                         indices.constant(found.columns));
    const IndexId rest = indices.add(loop.begin, indices.scale(whole, found.columns));
    to.push_back(add_loop(graph_, id, {false, false, loop.begin, rest, found.columns}));
    const Node made = graph_.nodes[to.back()];
    std::vector<NodeId> body;
    copy_trips(indices.leaf(AtomKind::loop_start, made.loop()), found.columns, made.body, body);
    graph_.blocks[made.body].nodes = std::move(body);
    graph_.loops[node.loop()].begin = rest;
    return rest == loop.end;
  }

  /// Whether the loop stores single columns, which its copies might store together.
  [[nodiscard]] bool moves_columns(const Node& loop) const {
    return std::ranges::any_of(graph_.blocks[loop.body].nodes, [&](NodeId id) {
      const Node& node = graph_.nodes[id];
      return node.op == Op::store && inner_axis(node.dims) == 0 &&
             node.dims[0].capacity >= tuning::shortest_cut_axis &&
             graph_.accesses[node.access].indices.size() > 1 && !covers_buffer(graph_, node);
    });
  }

  Schedule& schedule_;
  Graph& graph_;
};

}  // namespace

void unroll_serial_loops(Schedule& schedule) {
  Unroller unroller(schedule);
  unroller.visit(0);
  if (unroller.has_changed) forward_carried_tiles(schedule.graph);
}

}  // namespace tilewright::detail
