#include <algorithm>
#include <map>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/slices.hpp"
#include "jit/schedule/carried_tiles.hpp"
#include "jit/schedule/operands.hpp"
#include "jit/schedule/passes.hpp"
#include "jit/schedule/reads.hpp"
#include "jit/schedule/strides.hpp"

namespace tilewright::detail {
namespace {

using namespace tuning;

/// Stands for a count that is only known at run time.
constexpr std::int64_t unknown = std::int64_t{1} << 40;

/// The size of the fewest equal pieces of `count`, each about `most` or less.
std::int64_t even_piece(std::int64_t count, std::int64_t most, std::int64_t multiple) {
  return round_up(ceil_div(count, ceil_div(count, most)), multiple);
}

class TileSizer {
 public:
  explicit TileSizer(Schedule& schedule)
      : schedule_(schedule),
        graph_(schedule.graph),
        machine_(schedule.options.machine),
        users_(users_of(graph_)),
        strides_(likely_strides(graph_, schedule.options)) {}

  void run() {
    for (const NodeId id : nodes_in(graph_)) {
      if (graph_.nodes[id].op != Op::matmul) continue;
      for (const LoopId loop : loops_around(graph_, graph_.nodes[id].block)) {
        matmuls_in_[loop].push_back(id);
      }
    }
    for (const NodeId id : nodes_in(graph_)) {
      if (graph_.nodes[id].op == Op::matmul) tile_matmul(id);
    }
    std::vector<std::vector<LoopId>> grids = grids_in(0);
    for (auto& nest : grids) {
      grow(nest);
      fit_carried_tiles(schedule_, users_, nest);
    }
    for (const NodeId id : nodes_in(graph_)) {
      if (!is_reduction(graph_.nodes[id])) continue;
      for (const Dim& dim : domain_of(graph_, id))
        schedule_.uncut_sizes[id].push_back(most_live(dim));
    }
    if (schedule_.options.threads > 1)
      std::ranges::for_each(grids, [&](const auto& nest) { split(nest); });
  }

 private:
  std::int64_t count_of(LoopId id) {
    const Loop loop = graph_.loops[id];
    const Interval span = range_of(graph_, graph_.indices.sub(loop.end, loop.begin));
    return std::clamp<std::int64_t>(span.high, 1, unknown);
  }

  std::int64_t trips_of(LoopId id) { return ceil_div(count_of(id), graph_.loops[id].step); }

  [[nodiscard]] std::int64_t most_live(const Dim& dim) const {
    return std::clamp<std::int64_t>(range_of(graph_, dim.length).high, 1,
                                    std::max<std::int64_t>(dim.capacity, 1));
  }

  /// The resizable loop whose slice is `axis` of a matmul's operand, or `none`. A loop that also
  /// holds a different product is left alone, since no one size suits both.
  LoopId loop_along(NodeId matmul, int operand, int axis) {
    const auto follows = [&](LoopId loop, NodeId product) {
      const Dims& dims = graph_.nodes[graph_.nodes[product].operands[operand]].dims;
      return slice_axis(graph_, loop, dims) == axis;
    };
    for (const LoopId loop : loops_around(graph_, graph_.nodes[matmul].block)) {
      if (!follows(loop, matmul)) continue;
      const std::vector<NodeId>& all = matmuls_in_[loop];
      const auto alike = [&](NodeId other) {
        return follows(loop, other) && graph_.nodes[other].dims == graph_.nodes[matmul].dims;
      };
      if (all.front() != matmul || !std::ranges::all_of(all, alike)) return none;
      if (is_resizable(graph_, users_, loop)) return loop;
      schedule_.remarks.push_back(
          {"tile-size-kept",
           "this loop keeps its tile size, since its body depends on that. Where no result does, "
           "the compiler picks a size that suits the caches",
           graph_.nodes[graph_.loops[loop].node].where});
    }
    return none;
  }

  void set_size(LoopId loop, std::int64_t size) {
    if (loop == none) return;
    const std::int64_t old = graph_.loops[loop].step;
    for (const NodeId id : nodes_in(graph_, graph_.nodes[graph_.loops[loop].node].body)) {
      const Dims& dims = graph_.nodes[id].dims;
      if (slice_axis(graph_, loop, dims) == none) continue;
      const std::int64_t others = std::max<std::int64_t>(element_count(dims) / old, 1);
      size = std::min(size, std::max(old, most_elements / others / cache_line * cache_line));
    }
    // A capacity of 1 would turn the slice's axis into one that broadcasts.
    resize(graph_, loop, std::max<std::int64_t>(size, 2));
  }

  /// Of an element of a matmul's B.
  [[nodiscard]] std::int64_t packed_bytes(NodeId id) const {
    const Node& node = graph_.nodes[id];
    const DType type = graph_.nodes[node.operands[1]].type;
    return size_of(node.is_scaled() ? scaled_product(schedule_, node).b
                                    : best_product(machine_, type, type, node.type).b);
  }

  /// B's block fills half of the second-level cache and all the rows pass over it.
  void tile_matmul(NodeId id) {
    const LoopId m = loop_along(id, 0, 0);
    const LoopId n = loop_along(id, 1, 1);
    const LoopId k = loop_along(id, 0, 1);
    const auto dim = [&](int operand, int axis) {
      return graph_.nodes[graph_.nodes[id].operands[operand]].dims[axis];
    };
    const std::int64_t bytes = packed_bytes(id);
    const std::int64_t rows = m == none ? most_live(dim(0, 0)) : count_of(m);
    const bool streams = rows <= few_rows;
    const std::int64_t width = block_bytes() / size_of(graph_.nodes[id].type);

    if (k != none) {
      std::int64_t most = streams ? most_elements / longest_streamed_row : depth_bytes / bytes;
      if (!streams && count_of(k) > most)
        most = std::min(most, machine_.l2_bytes / 2 / wide_block / bytes);
      set_size(k, even_piece(count_of(k), most, 16));
    }
    if (n != none) {
      std::int64_t column = 0;
      for (const NodeId one : matmuls_in_[n])
        column +=
            most_live(graph_.nodes[graph_.nodes[one].operands[0]].dims[1]) * packed_bytes(one);
      const std::int64_t fitting = machine_.l2_bytes / 2 / column / width * width;
      // Streamed rows should be as long as sharing them among the workers allows.
      const std::int64_t shared = std::clamp<std::int64_t>(
          ceil_div(count_of(n), schedule_.options.threads), 4 * width, longest_streamed_row);
      const std::int64_t cached = std::clamp<std::int64_t>(fitting, width, widest_block);
      // A second product beside a scaled one may read the same blocks, for their minima.
      const bool rereads = graph_.nodes[id].is_scaled() && matmuls_in_[n].size() > 1;
      std::int64_t most = streams ? shared : cached;
      if (rereads) most = std::min(most, cached);
      // Less than a register block is not worth a piece of its own.
      if (!streams && count_of(n) < most + width) most += width;
      set_size(n, even_piece(count_of(n), most, width));
      // Blocks of bytes lie along K, so nothing is lost by cutting N into more tasks.
      if (streams && !graph_.nodes[id].is_scaled()) settled_.push_back(n);
    }
    // Rows stay as written unless B is one block, or else each row would drag its partial results
    // through the caches for nothing.
    if (m != none && !streams && (n != none || k != none)) {
      // Rows that come at run time cannot be shared out later, so they start in smaller tiles.
      const bool has_tasks =
          n != none && count_of(n) != unknown && trips_of(n) >= 2L * schedule_.options.threads;
      set_size(m, even_piece(rows, rows == unknown && !has_tasks ? 16L * block_rows : most_rows,
                             block_rows));
    }
  }

  /// The width of a register block, or of a panel if that is more.
  [[nodiscard]] std::int64_t block_bytes() const {
    return std::max(block_vectors(machine_) * machine_.vector_bytes, panel_bytes);
  }

  std::vector<std::vector<LoopId>> grids_in(BlockId block) {
    std::vector<std::vector<LoopId>> grids;
    for (const NodeId id : graph_.blocks[block].nodes) {
      const Node& node = graph_.nodes[id];
      if (node.op == Op::loop && graph_.loops[node.loop()].parallel) {
        grids.push_back(nest_from(node.loop()));
      } else if (node.body != none) {
        std::ranges::move(grids_in(node.body), std::back_inserter(grids));
      }
    }
    return grids;
  }

  /// The parallel loops under `outer` that have only loads between them.
  [[nodiscard]] std::vector<LoopId> nest_from(LoopId outer) const {
    std::vector<LoopId> nest = {outer};
    for (;;) {
      std::vector<NodeId> body =
          graph_.blocks[graph_.nodes[graph_.loops[nest.back()].node].body].nodes;
      std::erase_if(body, [&](NodeId id) { return is_source(graph_.nodes[id].op); });
      if (body.size() != 1 || graph_.nodes[body[0]].op != Op::loop) return nest;
      const auto inner = graph_.nodes[body[0]].loop();
      if (!graph_.loops[inner].parallel) return nest;
      nest.push_back(inner);
    }
  }

  /// How a loop takes being cut finer. Kinds are in order of preference.
  struct Grain {
    enum Kind : std::uint8_t { free, shortens_rows, repeats_packing } kind = free;
    std::int64_t multiple = 4;  ///< Of which its tile size should be one.
  };

  [[nodiscard]] Grain grain_of(LoopId loop) {
    for (const NodeId id : matmuls_in_[loop]) {
      const int axis = slice_axis(graph_, loop, graph_.nodes[id].dims);
      if (axis == 0) return {Grain::repeats_packing, 2L * block_rows};
      if (axis == 1) return {Grain::free, block_bytes() / 2};
    }
    const auto is_inner = [&](NodeId id) {
      return slice_axis(graph_, loop, graph_.nodes[id].dims) > 0;
    };
    const BlockId body = graph_.nodes[graph_.loops[loop].node].body;
    return std::ranges::any_of(nodes_in(graph_, body), is_inner)
               ? Grain{Grain::shortens_rows, cache_line}
               : Grain{};
  }

  /// Whether rows pass through a block one at a time, along memory, so that a larger tile needs no
  /// more of the caches.
  [[nodiscard]] bool streams_rows(const std::vector<NodeId>& nodes) const {
    return std::ranges::all_of(nodes, [&](NodeId id) {
      const Node& node = graph_.nodes[id];
      if (in_hbm(graph_, node))
        return known_step(graph_, node, inner_axis(node.dims), strides_).has_value();
      // What is carried from tile to tile must be one row or one column.
      if (is_access(node)) return node.dims[0].capacity == 1 || inner_axis(node.dims) == 0;
      return is_source(node.op) || node.op == Op::map || node.op == Op::view ||
             node.op == Op::reduce || node.op == Op::declare || node.op == Op::to_index ||
             node.body != none;
    });
  }

  /// Long rows let the hardware fetch ahead, and large tiles repay their translation.
  void grow(const std::vector<LoopId>& nest) {
    const std::vector<NodeId> body =
        nodes_in(graph_, graph_.nodes[graph_.loops[nest.back()].node].body);
    if (body.empty() || !streams_rows(body)) return;
    const auto elements = [&](NodeId id) { return element_count(graph_.nodes[id].dims); };
    const NodeId largest = std::ranges::max(body, {}, elements);
    const Dims& dims = graph_.nodes[largest].dims;
    for (auto axis = std::ssize(dims); axis-- > 0;) {
      for (const LoopId loop : nest) {
        if (slice_axis(graph_, loop, dims) != axis) continue;
        const std::int64_t step = graph_.loops[loop].step;
        const std::int64_t row = std::max<std::int64_t>(elements(largest) / dims[0].capacity, 1);
        const std::int64_t factor = axis == 0 || dims[0].capacity == 1
                                        ? least_tile / std::max<std::int64_t>(elements(largest), 1)
                                        : least_row / row;
        if (factor > 1 && trips_of(loop) > 1 && is_resizable(graph_, users_, loop))
          set_size(loop, step * factor);
      }
    }
  }

  /// Shrinks tiles in a grid that has too few points for the workers.
  void split(std::vector<LoopId> nest) {
    const std::int64_t threads = schedule_.options.threads;
    std::ranges::stable_sort(nest, {}, [&](LoopId loop) { return grain_of(loop).kind; });
    for (const LoopId loop : nest) {
      std::int64_t others = 1;
      for (const LoopId other : nest) {
        if (other != loop)
          others = std::min(unknown, others * std::min<std::int64_t>(trips_of(other), 1 << 20));
      }
      const Grain grain = grain_of(loop);
      const std::int64_t count = count_of(loop);
      const std::int64_t wanted =
          ceil_div(threads * (grain.kind == Grain::shortens_rows ? 1 : tasks_per_worker), others);
      const bool is_settled = std::ranges::find(settled_, loop) != settled_.end();
      if (is_settled) return;
      std::int64_t trips = std::max(trips_of(loop), wanted);
      // A few tiles are made equal, and the same number for each worker.
      const bool is_evened =
          others == 1 && trips < threads * uneven_tasks && matmuls_in_[loop].empty();
      if (is_evened) trips = round_up(trips, threads);
      if ((trips == trips_of(loop) && !is_evened) || !is_resizable(graph_, users_, loop)) continue;
      const std::int64_t size = round_up(ceil_div(count, trips), grain.multiple);
      if (size < graph_.loops[loop].step) resize(graph_, loop, size);
    }
  }

  Schedule& schedule_;
  Graph& graph_;
  const Machine& machine_;
  std::vector<std::vector<NodeId>> users_;
  Strides strides_;
  std::map<LoopId, std::vector<NodeId>> matmuls_in_;
  std::vector<LoopId> settled_;  ///< Loops already cut for the workers.
};

}  // namespace

void choose_tile_sizes(Schedule& schedule) { TileSizer(schedule).run(); }

}  // namespace tilewright::detail
