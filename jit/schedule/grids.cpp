#include <algorithm>
#include <set>
#include <utility>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/origin.hpp"
#include "jit/schedule/cost.hpp"
#include "jit/schedule/passes.hpp"
#include "jit/schedule/reads.hpp"

namespace tilewright::detail {
namespace {

using namespace tuning;

class GridFormer {
 public:
  explicit GridFormer(Schedule& schedule)
      : schedule_(schedule), graph_(schedule.graph), written_(written_buffers(graph_)) {}

  void run() {
    find_grids(schedule_.steps);
    std::vector<LoopId> around;
    give_slots(schedule_.steps, around);
    share_budget();
  }

 private:
  [[nodiscard]] LoopId loop_of(const Step& step) const {
    const auto* control = std::get_if<Control>(&step.what);
    if (control == nullptr || graph_.nodes[control->node].op != Op::loop) return none;
    return graph_.nodes[control->node].loop();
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
      grid.work = static_cast<std::int64_t>(std::clamp(work_of(step.body), 1.0, 1e12));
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
      if (graph_.nodes[id].op == Op::declare && written_.contains(graph_.nodes[id].declared()))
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
      if (is_parallel(step) && loop_of(step) < schedule_.written_loops) {
        schedule_.remarks.push_back(
            {"serial-loop",
             "this parallel_for runs on one thread, since the one around it has work of its own, "
             "or sets its bounds. Put that work inside it, so that the two form one grid",
             graph_.nodes[graph_.loops[loop_of(step)].node].where});
      }
      note_serial_loops(step.body);
    }
  }

  void collect_pack_loops(const std::vector<Step>& steps, std::set<LoopId>& loops) {
    for (const Step& step : steps) {
      for (const NodeId output : outputs_of(step)) {
        if (graph_.nodes[output].op == Op::matmul)
          loops.merge(origins_.of(graph_.nodes[output].operands[1]).loops);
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

  void give_slots(std::vector<Step>& steps, std::vector<LoopId>& around) {
    for (Step& step : steps) {
      if (auto* cached = std::get_if<Cached>(&step.what)) keep(*cached, around);
      const std::size_t depth = around.size();
      if (const auto* grid = std::get_if<Grid>(&step.what)) {
        around.insert(around.end(), grid->loops.begin(), grid->loops.end());
      } else if (loop_of(step) != none) {
        around.push_back(loop_of(step));
      }
      give_slots(step.body, around);
      around.resize(depth);
    }
  }

  /// A value comes round again with each trip of a loop that it does not depend on. Until then,
  /// each trip of the loops inside it needs a slot. Trips that find no room share the last slot.
  void keep(Cached& cached, const std::vector<LoopId>& around) {
    const Origin origin = origins_.of(cached.value);
    const auto matters = [&](LoopId id) { return origin.loops.contains(id); };
    const auto repeating = std::ranges::find_if_not(around, matters);
    if (!origin.is_pure || repeating == around.end()) return;
    kept_.push_back(&cached);

    Indices& indices = graph_.indices;
    cached.slot = indices.constant(0);
    for (auto id = repeating; id != around.end(); ++id) {
      if (!matters(*id)) continue;
      const Loop loop = graph_.loops[*id];
      const IndexId offset = indices.sub(indices.leaf(AtomKind::loop_start, *id), loop.begin);
      const IndexId trip = indices.binary(AtomKind::floor_div, offset, indices.constant(loop.step));
      cached.slot = indices.add(indices.binary(AtomKind::mul, cached.slot, trips_of(*id)), trip);
      const std::int64_t trips =
          std::clamp<std::int64_t>(range_of(graph_, trips_of(*id)).high, 1, most_slots);
      cached.slots = std::min(cached.slots * trips, most_slots);
    }
    for (const Atom leaf : origin.leaves)
      cached.key.push_back(indices.leaf(leaf.kind, leaf.a, leaf.b));
  }

  /// The smallest wishes are met first, and what they leave goes to the larger.
  void share_budget() {
    const auto slot_bytes = [&](const Cached* cached) {
      return (schedule_.whole.values.at(cached->value).elements *
              size_of(graph_.nodes[cached->value].type)) +
             round_up(8 * (std::ssize(cached->key) + 1), cache_line);
    };
    std::ranges::stable_sort(
        kept_, {}, [&](const Cached* cached) { return slot_bytes(cached) * cached->slots; });
    std::int64_t left = cache_budget;
    for (auto waiting = std::ssize(kept_); Cached* cached : kept_) {
      const std::int64_t room = left / waiting-- / slot_bytes(cached);
      left -= std::min(cached->slots, room) * slot_bytes(cached);
      cached->slots = std::clamp<std::int64_t>(room, 1, cached->slots);
      if (room == 0) cached->slot = none;
    }
  }

  double work_of(const std::vector<Step>& steps) {
    double work = 0;
    for (const Step& step : steps) {
      for (const NodeId output : outputs_of(step)) work += cycles_of(schedule_, output);
      std::int64_t trips = 1;
      if (loop_of(step) != none) trips = range_of(graph_, trips_of(loop_of(step))).high;
      // A group's body is its other version.
      if (std::holds_alternative<RowGroup>(step.what)) trips = 0;
      work += step_cycles +
              (work_of(step.body) * static_cast<double>(trips > 1 << 30 ? usual_trips : trips));
    }
    return work;
  }

  Schedule& schedule_;
  Graph& graph_;
  std::set<BufferId> written_;
  Origins origins_{graph_};
  std::vector<Cached*> kept_;
};

}  // namespace

void form_grids(Schedule& schedule) { GridFormer(schedule).run(); }

}  // namespace tilewright::detail
