#include <algorithm>
#include <bit>
#include <numeric>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/schedule/layout.hpp"
#include "jit/schedule/nests.hpp"
#include "jit/schedule/pace.hpp"
#include "jit/schedule/passes.hpp"
#include "jit/schedule/reads.hpp"
#include "jit/schedule/strides.hpp"

namespace tilewright::detail {
namespace {

/// How often each value is read, and each buffer is reached, by some outputs.
struct Uses {
  std::map<NodeId, int> values;
  std::map<BufferId, int> buffers;

  /// With `by_rows`, only a buffer's accesses that keep to their own row count.
  void add(const Schedule& schedule, NodeId output, bool by_rows) {
    const Graph& graph = schedule.graph;
    const auto reach = [&](NodeId id, Distance distance) {
      const bool is_near = distance.kind != Distance::anywhere && distance.high == 0 &&
                           keeps_rows(graph, graph.nodes[id]);
      if (is_near || !by_rows) ++buffers[buffer_of(graph, graph.nodes[id])];
    };
    for (const Read& read : schedule.expansions.at(output).reads)
      read.from_buffer ? reach(read.use.node, read.distance) : void(++values[read.use.node]);
    if (graph.nodes[output].op == Op::store) reach(output, {});
  }
};

/// Whether all the steps of a block of rows are written out. With known strides, its operands are
/// then at constant offsets.
bool is_small_product(const Nest& nest) {
  return nest.loops.size() == 3 && nest.reduced == 1U << 2 && nest.loops[0].shape.copies > 1 &&
         nest.loops[2].shape.copies == nest.dims[2].capacity;
}

class GroupPlanner {
 public:
  explicit GroupPlanner(Schedule& schedule)
      : schedule_(schedule),
        graph_(schedule.graph),
        machine_(schedule.options.machine),
        prefetcher_(schedule),
        pacer_(schedule, prefetcher_),
        likely_(schedule.options.paged ? Strides() : likely_strides(graph_, schedule.options)) {
    for (const auto& [output, expansion] : schedule.expansions) uses_.add(schedule, output, false);
  }

  void run() {
    plan(schedule_.steps);
    for (const auto& [id, expansion] : schedule_.expansions) {
      const Node& node = graph_.nodes[id];
      if (!has_result(node) || local_.values.contains(id)) continue;
      schedule_.whole.values[id] = schedule_.in_panels.contains(id)
                                       ? panel_storage(graph_, node.dims, node.type)
                                       : tile_storage(graph_, node.dims, node.type, false);
    }
    for (const auto& [id, count] : uses_.buffers) {
      const Buffer& buffer = graph_.buffers[id];
      if (buffer.parameter == none && !local_.buffers.contains(id))
        schedule_.whole.buffers[id] =
            tile_storage(graph_, buffer.dims, buffer.type, buffer.space == Space::hbm);
    }
  }

 private:
  void plan(std::vector<Step>& steps) {
    for (Step& step : steps) {
      plan(step.body);
      auto* group = std::get_if<RowGroup>(&step.what);
      if (group == nullptr) continue;
      find_locals(*group, outputs_of(step));
      set_leads(*group);
      if (decodes_into_panels(group->nests[0])) {
        plan_decoding(*group);
        continue;
      }
      RowGroup likely = *group;
      const double cost = plan(*group);
      // Known strides give a stencil's loads one pointer, where they would have run out of
      // registers.
      const bool lacks_pointers =
          !schedule_.options.paged &&
          effects_of(schedule_, outputs_of(step)).reads.size() > tuning::most_pointers &&
          std::ranges::any_of(group->nests[0].loops,
                              [](const NestLoop& loop) { return loop.shape.interleaved; }) &&
          !group->nests[0].loops.back().shape.has_borders;
      likely.strides = strides_used(
          outputs_of(step),
          lacks_pointers ? likely_strides(graph_, schedule_.options, INT32_MAX / 2) : likely_);
      if (likely.strides.empty() ||
          (plan(likely) > cost * tuning::worth_a_version && !lacks_pointers &&
           std::ranges::none_of(likely.nests, is_small_product)))
        continue;
      step.body.push_back({std::move(*group)});
      step.what = std::move(likely);
    }
  }

  [[nodiscard]] bool decodes_into_panels(const Nest& nest) const {
    return schedule_.in_panels.contains(nest.outputs[0]) &&
           schedule_.periods.contains(nest.outputs[0]);
  }

  /// Each vector of columns goes down all the rows, as it would in the product itself.
  void plan_decoding(RowGroup& group) const {
    Nest& nest = group.nests[0];
    const int lanes = machine_.vector_bytes / size_of(graph_.nodes[nest.outputs[0]].type);
    group.height = nest.dims[0].capacity;
    if (nest.dims[1].capacity > 1) nest.loops.push_back({1, 1, {lanes, lanes}});
    if (group.height > 1) nest.loops.push_back({0, 1, {}});
    prefetcher_.fetch_for_decoder(nest, 0);
  }

  [[nodiscard]] Strides strides_used(const std::vector<NodeId>& outputs,
                                     const Strides& likely) const {
    Strides used;
    const auto add = [&](const Node& node) {
      for (int axis = 0; in_hbm(graph_, node) && axis < std::ssize(node.dims); ++axis) {
        for (const Atom leaf :
             graph_.indices.leaves(graph_.accesses[node.access].pattern.steps[axis])) {
          if (node.dims[axis].capacity > 1 && likely.contains(leaf)) used[leaf] = likely.at(leaf);
        }
      }
    };
    for (const NodeId id : outputs) add(graph_.nodes[id]);
    for (const Read* read : effects_of(schedule_, outputs).reads) {
      if (read->from_buffer) add(graph_.nodes[read->use.node]);
    }
    return used;
  }

  void find_locals(RowGroup& group, const std::vector<NodeId>& outputs) {
    Uses own;
    for (const NodeId id : outputs) own.add(schedule_, id, true);
    for (const NodeId id : outputs) {
      const Node& node = graph_.nodes[id];
      const bool spans_rows = node.op == Op::reduce && has_axis(node.axes, 0);
      if (has_result(node) && !spans_rows && own.values[id] == uses_.values[id])
        local_.values[id] = group.local.values[id];
    }
    for (const auto& [id, count] : own.buffers) {
      const Buffer& buffer = graph_.buffers[id];
      if (count == uses_.buffers.at(id) && buffer.space != Space::hbm && buffer.blocks.empty() &&
          !buffer.is_volatile && buffer.scope == graph_.nodes[outputs[0]].block)
        local_.buffers[id] = group.local.buffers[id];
    }
  }

  /// Each nest runs far enough ahead to have made the rows that later ones need.
  void set_leads(RowGroup& group) const {
    const auto looks_ahead = [](const Read* read) {
      return !read->from_buffer && read->distance.high > 0;
    };
    std::vector<Effects> effects;
    effects.reserve(group.nests.size());
    for (const Nest& nest : group.nests)
      effects.push_back(effects_of(schedule_, nest.all_outputs()));
    if (std::ranges::none_of(effects, [&](const Effects& one) {
          return std::ranges::any_of(one.reads, looks_ahead);
        }))
      return;
    for (std::size_t i = group.nests.size(); i-- > 0;) {
      for (std::size_t later = i + 1; later < group.nests.size(); ++later) {
        if (const auto needs = dependence(graph_, effects[i], effects[later]))
          group.nests[i].lead =
              std::max(group.nests[i].lead, group.nests[later].lead + needs->high);
      }
    }
  }

  /// Returns the group's cost.
  double plan(RowGroup& group) {
    const bool is_skewed = group.is_skewed();
    std::vector<Profile> profiles;
    profiles.reserve(group.nests.size());
    for (const Nest& nest : group.nests)
      profiles.emplace_back(schedule_, nest, group.local, group.strides);
    const std::int64_t rows = std::ranges::max(profiles, {}, [](const Profile& one) {
                                return std::pair(one.reductions > 0, one.sizes[0]);
                              }).sizes[0];
    std::vector<Choice> choices;
    double cost = 0;
    for (std::size_t i = 0; i < profiles.size(); ++i) {
      if (!is_skewed) profiles[i].sizes[0] = rows;
      choices.push_back(choose_direction(schedule_, group.nests[i], profiles[i], !is_skewed));
      cost += choices[i].vectors.cost;
      shape_loops(schedule_, group.nests[i], profiles[i], choices[i],
                  profiles.size() == 1 ? Company::alone : Company::shares_rows);
    }
    if (const auto across = is_skewed ? std::nullopt : lanes_across_rows(group, profiles);
        across && across->cost < cost) {
      cost = across->cost;
      group.shape = {across->lanes, across->lanes, 1, 1,
                     across->masks ? Tail::masked : Tail::separate};
      group.shape.has_borders = std::ranges::any_of(profiles, &Profile::has_borders);
      for (std::size_t i = 0; i < profiles.size(); ++i)
        shape_loops(schedule_, group.nests[i], profiles[i], {{0}, *across}, Company::shares_lanes);
    } else if (scans_down_rows(group)) {
      group.height = group.nests[0].dims[0].capacity;
    } else {
      const std::int64_t wanted = is_skewed ? 1 : rows_wanted(group);
      group.height = wanted != 0 ? wanted : group.nests[0].dims[0].capacity;
      pacer_.pace(group, profiles, wanted != 0);
      fit_columns(group, profiles);
    }
    lay_out_locals(group);
    return cost;
  }

  /// A scan's state stays in registers, so its rows cannot be taken a few at a time.
  [[nodiscard]] bool scans_down_rows(const RowGroup& group) const {
    const auto is_scan = [&](NodeId id) { return graph_.nodes[id].op == Op::scan; };
    return std::ranges::any_of(group.nests, [&](const Nest& nest) {
      return has_axis(nest.sequential, 0) && std::ranges::any_of(nest.outputs, is_scan);
    });
  }

  /// Where each lane can take a row through all the nests, what passes between them is a vector.
  [[nodiscard]] std::optional<Vectors> lanes_across_rows(
      const RowGroup& group, const std::vector<Profile>& profiles) const {
    if (profiles.size() == 1 || group.nests[0].dims[0].capacity == 1) return {};
    Vectors all{machine_.vector_bytes};
    for (std::size_t i = 0; i < profiles.size(); ++i) {
      const auto product = schedule_.contractions.find(group.nests[i].outputs[0]);
      const bool is_blocked = product != schedule_.contractions.end() && product->second.is_blocked;
      const auto own = vectors_along(machine_, profiles[i], {0}, true);
      if (!own || profiles[i].needs_order ||
          has_axis(profiles[i].reduced | profiles[i].sequential, 0) || is_blocked)
        return {};
      all = {std::min(all.lanes, own->lanes), 1, all.masks && own->masks,
             all.cost + (own->cost * own->lanes)};
    }
    all.cost /= all.lanes;  // A nest that could have had more lanes takes more trips.
    return all;
  }

  /// The rows that a group's nests need in hand, or 0 if they leave that open.
  [[nodiscard]] std::int64_t rows_wanted(const RowGroup& group) const {
    const std::int64_t all = group.nests[0].dims[0].capacity;
    std::int64_t wanted = 0;
    for (const Nest& nest : group.nests) {
      const auto rows = std::ranges::find(nest.loops, 0, &NestLoop::axis);
      if (rows == nest.loops.end()) continue;
      if (std::ranges::any_of(nest.outputs,
                              [&](NodeId id) { return locks_whole_tile(graph_.nodes[id]); }))
        return all;
      const bool is_column = inner_axis(nest.dims) == 0;
      std::int64_t own = is_column ? 1 : std::int64_t{rows->shape.lanes} * rows->shape.copies;
      if (has_axis(nest.reduced, 0) && !is_column) {
        const std::int64_t bytes =
            element_count(nest.dims) / all * size_of(graph_.nodes[nest.outputs[0]].type);
        own = bytes > tuning::longest_row_in_registers(machine_) ? tuning::few_rows : all;
      } else if (rows->shape.tail != Tail::clamped && rows->shape.tail_copies == 1 &&
                 group.nests.size() == 1) {
        own = own > 1 || rows != nest.loops.begin() ? all : 1;
      } else if (rows->shape.lanes == 1 && rows != nest.loops.begin()) {
        own = std::lcm(own, cache_line / size_of(DType::f32));
      }
      if (own > 1) wanted = std::min(std::lcm(std::max<std::int64_t>(wanted, 1), own), all);
    }
    const bool has_only_columns = std::ranges::all_of(
        group.nests, [](const Nest& nest) { return inner_axis(nest.dims) == 0; });
    return has_only_columns ? all : wanted;
  }

  /// A nest of one element in each row has only as many for its lanes as the group has in hand.
  void fit_columns(RowGroup& group, std::vector<Profile>& profiles) const {
    for (std::size_t i = 0; i < profiles.size(); ++i) {
      Nest& nest = group.nests[i];
      if (group.height >= nest.dims[0].capacity || nest.loops.empty()) continue;
      // What is left over of a block of rows is known only if the blocks start where its loop does.
      for (NestLoop& loop : nest.loops) {
        if (loop.axis == 0 && loop.shape.tail_copies > 1 && group.height % loop.shape.copies != 0)
          loop.shape.tail_copies = 1;
      }
      // The few rows that are summed at a time are written out, so that their loads overlap.
      if (NestLoop& last = nest.loops.back(); last.axis == 0 && has_axis(nest.reduced, 0) &&
                                              last.shape == LoopShape() &&
                                              group.height * nest.cost <= tuning::most_unrolled)
        last.shape.copies = static_cast<int>(group.height);
      if (inner_axis(nest.dims) > 0 || nest.reduced != 0) continue;
      profiles[i].sizes[0] = group.height;
      shape_loops(schedule_, nest, profiles[i],
                  choose_direction(schedule_, nest, profiles[i], group.height > 1),
                  Company::shares_rows);
      for (NestLoop& loop : nest.loops) loop.shape.lanes = loop.shape.register_lanes;
    }
  }

  /// A row stays from the trip that writes it to the last that reads it.
  void lay_out_locals(RowGroup& group) {
    std::map<Storage*, Interval> leads;
    const auto touch = [&](NodeId id, bool in_buffer, std::int64_t lead) {
      auto& storages = in_buffer ? group.local.buffers : group.local.values;
      const auto found = storages.find(in_buffer ? buffer_of(graph_, graph_.nodes[id]) : id);
      if (found == storages.end()) return;
      Interval& span = leads.try_emplace(&found->second, lead, lead).first->second;
      span = {std::min(span.low, lead), std::max(span.high, lead)};
    };
    for (const Nest& nest : group.nests) {
      const Effects effects = effects_of(schedule_, nest.all_outputs());
      for (const NodeId id : effects.outputs) {
        touch(id, graph_.nodes[id].op == Op::store, nest.lead);
        if (graph_.nodes[id].fetches) touch(id, false, nest.lead);
      }
      for (const Read* read : effects.reads)
        touch(read->use.node, read->from_buffer, nest.lead + read->distance.low);
    }
    const auto lay_out = [&](Storage& storage, const Dims& dims, DType type) {
      const Interval span = leads.at(&storage);
      const auto rows =
          group.is_skewed()
              ? static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(span.high - span.low + 1))
              : group.height;
      storage =
          tile_storage(graph_, dims, type, group.shape.lanes > 1,
                       std::min(rows, std::max(dims[0].capacity, group.is_skewed() ? rows : 1)));
    };
    for (auto& [id, storage] : group.local.values)
      lay_out(storage, graph_.nodes[id].dims, graph_.nodes[id].type);
    for (auto& [id, storage] : group.local.buffers)
      lay_out(storage, graph_.buffers[id].dims, graph_.buffers[id].type);
  }

  Schedule& schedule_;
  Graph& graph_;
  const Machine& machine_;
  Prefetcher prefetcher_;
  Pacer pacer_;
  Strides likely_;
  Uses uses_;       ///< By all outputs.
  Storages local_;  ///< What is local to some group.
};

}  // namespace

void plan_groups(Schedule& schedule) { GroupPlanner(schedule).run(); }

}  // namespace tilewright::detail
