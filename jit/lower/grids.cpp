#include <algorithm>
#include <set>
#include <utility>

#include "dsl/graph/query.hpp"
#include "jit/lower/access.hpp"
#include "jit/lower/blocking.hpp"
#include "jit/lower/edit.hpp"
#include "jit/lower/layout.hpp"
#include "jit/lower/origin.hpp"
#include "jit/lower/passes.hpp"
#include "jit/lower/reads.hpp"

namespace tilewright::detail {
namespace {

constexpr std::int64_t most_slots = 1024;
/// The trips assumed of a loop whose bounds come at run time.
constexpr std::int64_t usual_trips = 8;

class GridFormer {
 public:
  explicit GridFormer(Program& program)
      : program_(program), graph_(program.graph), written_(written_buffers(graph_)) {}

  void run() {
    find_grids(program_.steps);
    std::vector<LoopId> around;
    keep_packs(program_.steps, around);
    share_budget();
  }

 private:
  [[nodiscard]] LoopId loop_of(const Step& step) const {
    const auto* control = std::get_if<Control>(&step.what);
    if (control == nullptr || graph_.nodes[control->node].op != Op::loop) return none;
    return static_cast<LoopId>(graph_.nodes[control->node].bits);
  }

  [[nodiscard]] bool is_parallel(const Step& step) const {
    return loop_of(step) != none && graph_.loops[loop_of(step)].parallel;
  }

  void find_grids(std::vector<Step>& steps) {
    for (Step& step : steps) {
      if (!is_parallel(step)) {
        find_grids(step.body);
        continue;
      }
      Grid grid{{loop_of(step)}, 0};
      while (absorb_inner_loop(grid, step.body)) {
      }
      note_serial_loops(step.body);
      std::set<LoopId> packed_along;
      collect_pack_loops(step.body, packed_along);
      std::ranges::stable_partition(grid.loops,
                                    [&](LoopId id) { return packed_along.contains(id); });
      grid.work = static_cast<std::int64_t>(std::min(work_of(step.body), 1e12));
      step.what = grid;
    }
  }

  /// Extends the grid if `body` is one parallel loop with bounds that are the same at every point.
  bool absorb_inner_loop(Grid& grid, std::vector<Step>& body) {
    if (body.empty() || !is_parallel(body.back())) return false;
    const Loop& inner = graph_.loops[loop_of(body.back())];
    Origin bounds;
    bounds.add(graph_, inner.begin);
    bounds.add(graph_, inner.end);
    const auto is_check = [](const Step& step) { return std::holds_alternative<Check>(step.what); };
    if (!std::all_of(body.begin(), body.end() - 1, is_check) ||
        std::ranges::any_of(grid.loops, [&](LoopId id) { return bounds.loops.contains(id); })) {
      return false;
    }
    // What the outer iteration declares would turn from one for all inner iterations to one each.
    for (const NodeId id : graph_.blocks[graph_.nodes[inner.node].block].nodes) {
      if (graph_.nodes[id].op == Op::declare &&
          written_.contains(static_cast<BufferId>(graph_.nodes[id].bits)))
        return false;
    }
    grid.loops.push_back(loop_of(body.back()));
    std::vector<Step> inside = std::move(body.back().body);
    body.pop_back();
    std::ranges::move(inside, std::back_inserter(body));
    return true;
  }

  void note_serial_loops(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      if (is_parallel(step)) {
        program_.notes.emplace(
            graph_.loops[loop_of(step)].node,
            "not part of the grid: the loop around it has work of its own, or sets its bounds");
      }
      note_serial_loops(step.body);
    }
  }

  [[nodiscard]] Origin origin_of_b(const Matmul& matmul) const {
    Origin origin = origin_of(graph_, written_, matmul.b);
    origin.add(graph_, matmul.depth.length);
    return origin;
  }

  void collect_pack_loops(const std::vector<Step>& steps, std::set<LoopId>& loops) const {
    const auto add = [&](const Matmul& matmul) { loops.merge(origin_of_b(matmul).loops); };
    for (const Step& step : steps) {
      for (const NodeId sink : sinks_of(step)) {
        if (const auto found = program_.matmuls.find(sink); found != program_.matmuls.end())
          add(found->second);
      }
      collect_pack_loops(step.body, loops);
    }
  }

  IndexId trips_of(LoopId id) {
    const Loop loop = graph_.loops[id];
    Indices& indices = graph_.indices;
    const IndexId span =
        indices.add(indices.sub(loop.end, loop.begin), indices.constant(loop.step - 1));
    return indices.binary(AtomKind::floor_div, span, indices.constant(loop.step));
  }

  void keep_packs(std::vector<Step>& steps, std::vector<LoopId>& around) {
    for (Step& step : steps) {
      if (auto* pack = std::get_if<Pack>(&step.what)) keep(*pack, around);
      const std::size_t depth = around.size();
      if (const auto* grid = std::get_if<Grid>(&step.what)) {
        around.insert(around.end(), grid->loops.begin(), grid->loops.end());
      } else if (loop_of(step) != none) {
        around.push_back(loop_of(step));
      }
      keep_packs(step.body, around);
      around.resize(depth);
    }
  }

  /// Panels come round again with each trip of a loop that they do not depend on. Until then, each
  /// trip of the loops inside it needs a slot. Trips that find no room share the last slot.
  void keep(Pack& pack, const std::vector<LoopId>& around) {
    const Origin origin =
        pack.is_a ? origin_of(graph_, written_, pack.matmul.a) : origin_of_b(pack.matmul);
    const auto matters = [&](LoopId id) { return origin.loops.contains(id); };
    const auto repeating = std::ranges::find_if_not(around, matters);
    if (!origin.is_pure || repeating == around.end()) return;
    kept_.push_back(&pack);

    Indices& indices = graph_.indices;
    pack.slot = indices.constant(0);
    for (auto id = repeating; id != around.end(); ++id) {
      if (!matters(*id)) continue;
      const Loop loop = graph_.loops[*id];
      const IndexId offset = indices.sub(indices.leaf(AtomKind::loop_start, *id), loop.begin);
      const IndexId trip = indices.binary(AtomKind::floor_div, offset, indices.constant(loop.step));
      pack.slot = indices.add(indices.binary(AtomKind::mul, pack.slot, trips_of(*id)), trip);
      const std::int64_t trips =
          std::clamp<std::int64_t>(range_of(graph_, trips_of(*id)).high, 1, most_slots);
      pack.slots = std::min(pack.slots * trips, most_slots);
    }
    for (const Atom leaf : origin.leaves)
      pack.key.push_back(indices.leaf(leaf.kind, leaf.a, leaf.b));
  }

  /// The smallest wishes are met first, and what they leave goes to the larger.
  void share_budget() {
    const auto slot_bytes = [&](const Pack* pack) {
      return pack_layout(graph_, *pack).bytes +
             round_up(8 * (std::ssize(pack->key) + 1), cache_line);
    };
    std::ranges::stable_sort(kept_, {},
                             [&](const Pack* pack) { return slot_bytes(pack) * pack->slots; });
    std::int64_t left = packing_budget;
    for (auto waiting = std::ssize(kept_); Pack* pack : kept_) {
      const std::int64_t room = left / waiting-- / slot_bytes(pack);
      left -= std::min(pack->slots, room) * slot_bytes(pack);
      pack->slots = std::clamp<std::int64_t>(room, 1, pack->slots);
      if (room == 0) pack->slot = none;
    }
  }

  [[nodiscard]] double work_of_sink(NodeId sink) const {
    const Node& node = graph_.nodes[sink];
    const double lanes = program_.options.machine.vector_bytes / 4.0;
    if (const auto found = program_.matmuls.find(sink); found != program_.matmuls.end()) {
      // With few rows, B's trip from memory takes longer than the arithmetic.
      const std::int64_t rows = std::max<std::int64_t>(node.dims[0].capacity, block_rows);
      return static_cast<double>(rows * node.dims[1].capacity * found->second.depth.capacity) /
             lanes / 2;
    }
    int cost = 3 + cost_of(graph_, node);
    for (const NodeId id : inlined_in(program_, sink)) cost += cost_of(graph_, graph_.nodes[id]);
    const Dims& dims = node.op == Op::reduce || node.op == Op::top_k
                           ? graph_.nodes[node.operands[0]].dims
                           : node.dims;
    return static_cast<double>(element_count(dims)) * cost / lanes / 2;
  }

  double work_of(const std::vector<Step>& steps) {
    double work = 0;
    for (const Step& step : steps) {
      for (const NodeId sink : sinks_of(step)) work += work_of_sink(sink);
      std::int64_t trips = 1;
      if (loop_of(step) != none) trips = range_of(graph_, trips_of(loop_of(step))).high;
      work +=
          20 + (work_of(step.body) * static_cast<double>(trips > 1 << 30 ? usual_trips : trips));
    }
    return work;
  }

  Program& program_;
  Graph& graph_;
  std::set<BufferId> written_;
  std::vector<Pack*> kept_;
};

}  // namespace

void form_grids(Program& program) { GridFormer(program).run(); }

}  // namespace tilewright::detail
