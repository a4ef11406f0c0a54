// A tile that is too large for the caches is given the loops that its author would have written:
// parallel ones around the stores that it reaches, and serial ones along long sums. Their sizes are
// only a start, which choose_tile_sizes then suits to the machine.
#include <algorithm>
#include <bit>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/pieces.hpp"
#include "jit/rewrite/rewrites.hpp"
#include "jit/schedule/long_sums.hpp"
#include "jit/schedule/passes.hpp"
#include "jit/schedule/reads.hpp"
#include "jit/schedule/spans.hpp"

namespace tilewright::detail {
namespace {

using namespace tuning;

/// What a loop over one axis of some stores would take in, counted in elements visited.
struct Survey {
  int axis = none;
  double moved = 0;
  double left = 0;            ///< What would still be worked out whole, before the loop.
  std::int64_t widest = 1;    ///< The most elements of a tile for each position on the axis.
  bool has_product = false;   ///< The axis is M or N of a matmul.
  std::set<NodeId> wanted{};  ///< The values that are needed whole.
};

class TileCutter {
 public:
  explicit TileCutter(Schedule& schedule)
      : schedule_(schedule), graph_(schedule.graph), written_(written_buffers(graph_)) {}

  void visit(BlockId block) {
    const std::vector<NodeId> nodes = graph_.blocks[block].nodes;
    std::vector<NodeId> rebuilt;
    Span span(graph_, written_, block);
    for (std::size_t next = 0; next < nodes.size();) {
      const std::size_t first = next++;
      Survey best = best_cut({nodes[first]}, span);
      if (best.axis == none) {
        if (!is_value(graph_.nodes[nodes[first]].op)) note_whole(nodes[first]);
        span.pass(nodes[first]);
        rebuilt.push_back(nodes[first]);
        continue;
      }
      const std::vector<NodeId> stores = group_from(nodes, first, best.axis, next);
      for (std::size_t i = first; i < next; ++i) {
        if (!is_value(graph_.nodes[nodes[i]].op)) continue;
        span.pass(nodes[i]);
        rebuilt.push_back(nodes[i]);
      }
      rebuilt.push_back(cut(stores, survey(stores, best.axis, span), span));
      span.pass(rebuilt.back());
    }
    graph_.blocks[block].nodes = rebuilt;
    for (const NodeId id : rebuilt) {
      if (graph_.nodes[id].body != none) visit(graph_.nodes[id].body);
    }
  }

 private:
  /// Notes the values that a statement which is not cut needs.
  void note_whole(NodeId statement) {
    for (std::vector<NodeId> pending = {statement}; !pending.empty();) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (whole_.insert(id).second)
        std::ranges::copy(inputs_of(graph_.nodes[id]), std::back_inserter(pending));
    }
  }

  [[nodiscard]] bool is_plain_store(const Node& node) const {
    return node.op == Op::store && in_hbm(graph_, node) && !needs_order(graph_, node);
  }

  /// Stores along the same axis share a loop, unless one of them is read or stored to again.
  std::vector<NodeId> group_from(const std::vector<NodeId>& nodes, std::size_t first, int axis,
                                 std::size_t& end) const {
    std::vector<NodeId> stores = {nodes[first]};
    const Dims& dims = graph_.nodes[nodes[first]].dims;
    std::set<BufferId> buffers = {buffer_of(graph_, graph_.nodes[nodes[first]])};
    for (std::size_t i = end; i < nodes.size() && stores.size() < most_outputs_in_group; ++i) {
      const Node& node = graph_.nodes[nodes[i]];
      if (is_access(node) && buffers.contains(buffer_of(graph_, node))) break;
      if (is_value(node.op)) continue;
      if (!is_plain_store(node) || axis >= std::ssize(node.dims) || node.dims[axis] != dims[axis])
        break;
      stores.push_back(nodes[i]);
      buffers.insert(buffer_of(graph_, node));
      end = i + 1;
    }
    return stores;
  }

  Survey survey(const std::vector<NodeId>& stores, int axis, const Span& span) {
    Survey found{axis};
    const auto work = [&](NodeId id) {
      return is_source(graph_.nodes[id].op)
                 ? 0
                 : static_cast<double>(element_count(domain_of(graph_, id)));
    };
    std::set<std::pair<NodeId, int>> seen;
    std::vector<std::pair<NodeId, int>> pending;
    pending.reserve(stores.size());
    for (const NodeId id : stores) pending.emplace_back(id, axis);
    while (!pending.empty() && seen.size() < largest_survey) {
      auto [id, along] = pending.back();
      pending.pop_back();
      const Node& node = graph_.nodes[id];
      if (along != none && has_result(node) &&
          !(has_pieces(node, along) && (node.op != Op::matmul || !whole_.contains(id)) &&
            span.may_move(id, along, stores, axis)))
        along = none;
      if (!seen.emplace(id, along).second || (along == none && node.block != span.block)) continue;
      (along == none ? found.left : found.moved) += work(id);
      if (along == none) {
        found.wanted.insert(id);
      } else {
        found.widest = std::max(found.widest, element_count(node.dims) / node.dims[along].capacity);
        found.has_product = found.has_product || node.op == Op::matmul;
      }
      const std::vector<NodeId> inputs = inputs_of(node);
      for (std::size_t i = 0; i < inputs.size(); ++i)
        pending.emplace_back(inputs[i], along == none ? none : input_axis(graph_, node, i, along));
    }
    return found;
  }

  /// The first axis that leaves about the least outside its loop, if that is worth a loop.
  Survey best_cut(const std::vector<NodeId>& stores, const Span& span) {
    const Node store = graph_.nodes[stores[0]];
    if (!is_plain_store(store)) return {};
    const std::vector<LoopId> around = loops_around(graph_, span.block);
    const bool is_shared_out =
        std::ranges::any_of(around, [&](LoopId id) { return graph_.loops[id].parallel; });
    Survey best;
    for (int axis = 0; axis < std::ssize(store.dims); ++axis) {
      const Dim dim = store.dims[axis];
      // Inside loops, the author has chosen tiles, and only a very large one is cut again.
      const std::int64_t least = around.empty() ? shortest_cut_axis
                                 : axis == 0    ? cut_rows + 1
                                                : cut_columns + 1;
      if (dim.capacity < least || graph_.indices.mentions(dim.length, AtomKind::loop_length))
        continue;
      Survey own = survey(stores, axis, span);
      const bool is_wanted = around.empty() || (axis == 0 && !is_shared_out) ||
                             (own.has_product && own.left * small_share < own.moved);
      if (is_wanted && own.moved >= least_cut_work(schedule_.options.machine) &&
          own.moved * small_share > own.left &&
          (best.axis == none || own.left + (own.moved / small_share) < best.left))
        best = std::move(own);
    }
    return best;
  }

  NodeId cut(const std::vector<NodeId>& stores, const Survey& found, const Span& span) {
    const int axis = found.axis;
    const std::int64_t usual = axis == 0 ? cut_rows : cut_columns;
    const bool is_outer = axis < inner_axis(graph_.nodes[stores[0]].dims);
    const std::int64_t size = is_outer && !found.has_product
                                  ? std::clamp<std::int64_t>(cut_elements / found.widest, 2, usual)
                                  : usual;
    Pieces pieces(graph_, stores[0], graph_.nodes[stores[0]].dims[axis], size, true,
                  [&](NodeId id, int along) {
                    return span.may_move(id, along, stores, axis) &&
                           (is_cheap_to_repeat(graph_.nodes[id]) || !found.wanted.contains(id));
                  });
    // Every load comes before the stores, as it did.
    std::vector<Node> cut_stores;
    cut_stores.reserve(stores.size());
    for (const NodeId id : stores) cut_stores.push_back(pieces.cut(id, axis));
    for (std::size_t i = 0; i < stores.size(); ++i) pieces.add(std::move(cut_stores[i]), stores[i]);
    adopt(schedule_, pieces);
    return pieces.loop;
  }

  Schedule& schedule_;
  Graph& graph_;
  std::set<BufferId> written_;
  std::set<NodeId> whole_;
};

/// A load that only makes its checks is not needed where its pieces make them.
void remove_replaced_loads(Schedule& schedule) {
  Graph& graph = schedule.graph;
  for (std::size_t before = 0; before != nodes_in(graph).size();) {
    before = nodes_in(graph).size();
    remove_dead_values(graph);
    const std::vector<std::vector<NodeId>> users = users_of(graph);
    for (Block& block : graph.blocks) {
      std::erase_if(block.nodes,
                    [&](NodeId id) { return users[id].empty() && schedule.replaced.contains(id); });
    }
  }
}

}  // namespace

void cut_large_tiles(Schedule& schedule) {
  const std::size_t loops = schedule.graph.loops.size();
  TileCutter(schedule).visit(0);
  if (schedule.graph.loops.size() > loops) remove_replaced_loads(schedule);
  const std::size_t parallel = schedule.graph.loops.size();
  cut_long_sums(schedule);
  if (schedule.graph.loops.size() > parallel) remove_replaced_loads(schedule);
}

}  // namespace tilewright::detail
