#include "jit/schedule/pace.hpp"

#include <algorithm>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/schedule/nests.hpp"

namespace tilewright::detail {

using namespace tuning;

Pacer::Pacer(const Schedule& schedule, const Prefetcher& prefetcher)
    : graph_(schedule.graph), machine_(schedule.options.machine), prefetcher_(prefetcher) {}

void Pacer::pace(RowGroup& group, const std::vector<Profile>& profiles,
                 bool is_height_fixed) const {
  for (std::size_t i = 0; i < group.nests.size(); ++i)
    prefetcher_.fetch_for_nest(group, group.nests[i], profiles[i]);
  const bool has_prefetches =
      std::ranges::any_of(group.nests, [](const Nest& nest) { return !nest.prefetches.empty(); });
  if (!has_prefetches && pipeline_stencils(group, profiles))
    return prefetcher_.fetch_along_rows(group);
  if (group.nests[0].dims[0].capacity == 1 || (is_height_fixed && group.nests.size() > 1) ||
      has_prefetches)
    return;
  if (prefetcher_.may_outgrow_cache() && !is_height_fixed && prefetcher_.fetch_gathered_rows(group))
    return;
  if (group.nests.size() == 1 || pipeline(group)) return prefetcher_.fetch_along_rows(group);
  group.height = height_of(group);
  if (!prefetcher_.may_outgrow_cache()) return;
  group.height == 1 ? prefetcher_.fetch_next_row(group) : prefetcher_.fetch_next_rows(group);
}

bool Pacer::pipeline(RowGroup& group) const {
  const Nest& longest = *std::ranges::max_element(group.nests, {}, row_length);
  if (longest.dims.size() != 2 || !is_wide(longest) || row_length(longest) <= short_row ||
      range_of(graph_, longest.dims[1].length).low <= 0)
    return false;
  std::vector<std::size_t> stages;
  int cost = 0;
  for (std::size_t i = 0; i < group.nests.size(); ++i) {
    const Nest& nest = group.nests[i];
    if (nest.dims != longest.dims) continue;
    const auto holds_row = [&](NodeId id) {
      const Node& node = graph_.nodes[id];
      return node.atomic || is_volatile(graph_, node);
    };
    if (nest.loops != longest.loops || has_axis(nest.reduced, 0) ||
        std::ranges::any_of(nest.outputs, holds_row))
      return false;
    stages.push_back(i);
    cost += nest.cost;
  }
  const auto count = std::ssize(stages);
  if (count < 2 || count > most_stages || cost > dearest_stages ||
      longest.dims[0].capacity < count * least_rows_per_stage)
    return false;
  // Each stage is a row behind the one before, and other nests keep up with the last before them.
  for (std::size_t i = 0; i < group.nests.size(); ++i)
    group.nests[i].lead = std::min(stages.end() - std::ranges::upper_bound(stages, i), count - 1);
  group.stages = stages;
  group.height = 1;
  return true;
}

// The stages of a chain of stencils lean on different parts of the CPU, and of memory.
bool Pacer::pipeline_stencils(RowGroup& group, const std::vector<Profile>& profiles) const {
  std::vector<Nest>& nests = group.nests;
  const auto count = std::ssize(nests);
  const auto suits = [&](const Nest& nest) {
    return nest.dims.size() == 2 && nest.loops.size() == 2 && row_length(nest) > short_row &&
           nest.vector_loop() == &nest.loops[1] && (nest.reduced | nest.sequential) == 0 &&
           graph_.indices.as_constant(nest.dims[1].length) == row_length(nest) &&
           is_alike(nest.dims, nests[0].dims) && nest.loops[1] == nests[0].loops[1] &&
           nest.dims[0].capacity >= count * least_rows_per_stage;
  };
  const auto is_plain = [](const Profile& one) { return !one.has_borders && !one.needs_order; };
  if (count < 2 || count > most_stages || !std::ranges::all_of(nests, suits) ||
      !std::ranges::all_of(profiles, is_plain) ||
      std::ranges::all_of(nests, [&](const Nest& nest) { return nest.dims == nests[0].dims; }))
    return false;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    nests[i].lead += count - 1 - i;
    group.stages.push_back(i);
  }
  group.height = 1;
  return true;
}

// A nest has to wait for what the one before it reduced or stored. So rows go through each a few at
// a time, and the next ones fill the wait, unless that time is better spent prefetching.
std::int64_t Pacer::height_of(const RowGroup& group) const {
  const std::int64_t longest =
      std::max<std::int64_t>(row_length(*std::ranges::max_element(group.nests, {}, row_length)), 1);
  if (longest > short_row && prefetcher_.may_outgrow_cache()) return 1;
  const std::int64_t fitting = machine_.l1_bytes / 4 / (longest * size_of(DType::f32));
  return std::clamp<std::int64_t>(std::min(fitting, group.nests[0].dims[0].capacity), 1,
                                  rows_at_once(prefetcher_.may_outgrow_cache()));
}

}  // namespace tilewright::detail
