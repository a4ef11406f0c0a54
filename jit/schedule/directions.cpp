// Which way a nest's lanes run.
#include <algorithm>

#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/schedule/nests.hpp"
#include "jit/schedule/reads.hpp"

namespace tilewright::detail {
namespace {

/// Whether two lanes of an atomic along this axis may have one address.
bool lanes_may_collide(const Graph& graph, const Nest& nest, int axis) {
  return std::ranges::any_of(nest.outputs, [&](NodeId id) {
    const Node& node = graph.nodes[id];
    return node.atomic && (axis == 0 || (node.address != none &&
                                         graph.nodes[node.address].dims[axis].capacity > 1));
  });
}

}  // namespace

Choice choose_direction(const Schedule& schedule, const Nest& nest, const Profile& profile,
                        bool across_rows) {
  const Machine& machine = schedule.options.machine;
  const Contraction* contraction = contraction_of(schedule, nest);
  if (contraction != nullptr && contraction->is_blocked) {
    const int bytes = size_of(schedule.graph.nodes[nest.outputs[0]].type);
    const bool is_plain =
        !contraction->is_decoded ||
        schedule.reads_panels.contains(schedule.graph.nodes[nest.outputs[0]].operands[1]);
    return {{1},
            {.lanes = machine.vector_bytes / bytes,
             .masks = is_plain,
             .cost = vectors_along(machine, profile, {1})->cost}};
  }
  Choice best{{}, *vectors_along(machine, profile, {})};
  const int inner = inner_axis(nest.dims);
  const bool only_gathers_rows = std::ranges::all_of(nest.outputs, [&](NodeId id) {
    const Node& node = schedule.graph.nodes[id];
    return !needs_order(schedule.graph, node) ||
           (node.op == Op::load && !is_volatile(schedule.graph, node));
  });
  for (int axis = inner; axis >= (across_rows ? 0 : 1); --axis) {
    if (nest.dims[axis].capacity == 1 || lanes_may_collide(schedule.graph, nest, axis)) continue;
    if (profile.needs_order && axis < inner && (axis == 0 || !only_gathers_rows)) continue;
    for (int last = axis; last <= inner; ++last) {
      const Direction direction{axis, last - axis + 1};
      const auto vectors =
          nest.dims[last].capacity > 1 ? vectors_along(machine, profile, direction) : std::nullopt;
      // Lanes along memory are the plainest, so others must be clearly better.
      const double margin = best.direction.axis == none ? 1 : tuning::clearly_cheaper;
      if (vectors && vectors->cost < best.vectors.cost * margin) best = {direction, *vectors};
    }
  }
  return best;
}

}  // namespace tilewright::detail
