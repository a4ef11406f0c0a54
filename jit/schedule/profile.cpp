// Gathers what the cost model needs to know of a nest.
#include <algorithm>
#include <ranges>

#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/schedule/cost.hpp"
#include "jit/schedule/layout.hpp"
#include "jit/schedule/reads.hpp"
#include "jit/schedule/strides.hpp"

namespace tilewright::detail {
namespace {

using Steps = std::vector<std::optional<std::int64_t>>;

/// Makes `traffic` that of something with these steps, at these indices.
void follow(const Graph& graph, const Steps& steps, const Coordinates& indices, Traffic& traffic) {
  for (std::size_t d = 0; d < indices.size(); ++d) {
    const std::uint32_t axes = axes_in(graph, indices[d]);
    traffic.varies |= axes;
    for (int axis = 0; axis < std::ssize(traffic.steps); ++axis) {
      if (!has_axis(axes, axis)) continue;
      const auto scale = graph.indices.coefficient(indices[d], {AtomKind::axis, axis});
      std::optional<std::int64_t>& step = traffic.steps[axis];
      constexpr std::int64_t far = INT32_MAX;
      const bool is_known = step && scale && steps[d] && *scale > -far && *scale < far &&
                            *steps[d] > -far && *steps[d] < far;
      step = is_known ? std::optional(std::clamp(*step + (*scale * *steps[d]), -far, far))
                      : std::nullopt;
      if (!scale) traffic.irregular |= 1U << axis;
    }
  }
}

Traffic traffic_of(Schedule& schedule, const Use& use, bool in_buffer, std::size_t rank,
                   const Storages& local, const Strides& strides) {
  Graph& graph = schedule.graph;
  const Node& node = schedule.usually(use.node);
  Traffic traffic{.node = use.node, .bytes = size_of(node.type), .steps = Steps(rank, 0)};
  const auto steps_of = [](const Layout& layout) {
    return Steps(layout.steps.begin(), layout.steps.end());
  };
  if (schedule.in_panels.contains(use.node)) {
    follow(graph, {std::nullopt, 1}, use.at, traffic);
    return traffic;
  }
  if (!in_buffer) {
    traffic.is_local = local.values.contains(use.node);
    follow(graph,
           steps_of(node.op == Op::constant ? dense_layout(node.dims)
                                            : tile_layout(node.dims, node.type)),
           use.at, traffic);
    return traffic;
  }
  const MemrefTileND& access = graph.accesses[node.access];
  traffic.is_guarded =
      reach_of(graph, node) == Reach::guarded && !schedule.interiors.contains(use.node);
  if (const auto found = schedule.interiors.find(use.node); found != schedule.interiors.end()) {
    for (int axis = 0; axis < std::ssize(use.at); ++axis)
      traffic.bordered |= has_axis(found->second.bordered, axis) ? axes_in(graph, use.at[axis]) : 0;
  }
  traffic.is_local = local.buffers.contains(access.buffer);
  if (schedule.reads_panels.contains(use.node)) {
    const Packing packing =
        graph.parameters[graph.buffers[access.buffer].parameter].packing.value_or(Packing());
    Steps steps(2);
    steps[1 - packing.axis] = std::max(size_of(DType::u32) / traffic.bytes, 1);
    follow(graph, steps,
           {at_coordinates(graph, access.indices[0], use.at),
            at_coordinates(graph, access.indices[1], use.at)},
           traffic);
  } else if (in_hbm(graph, node)) {
    Steps steps;
    for (int axis = 0; axis < std::ssize(node.dims); ++axis)
      steps.push_back(known_step(graph, node, axis, strides));
    follow(graph, steps, use.at, traffic);
    traffic.offset = at_coordinates(graph, access.pattern.offset, use.at);
    traffic.irregular |= axes_in(graph, traffic.offset);
    traffic.offset = stepped(graph, traffic.offset, access.pattern.steps, use.at);
    traffic.offset = graph.indices.substitute(traffic.offset, [&](Atom leaf) {
      return strides.contains(leaf) ? std::optional(graph.indices.constant(strides.at(leaf)))
                                    : std::nullopt;
    });
  } else {
    Coordinates indices = access.indices;
    for (IndexId& index : indices) index = at_coordinates(graph, index, use.at);
    const Layout layout = tile_layout(graph.buffers[access.buffer].dims, node.type);
    follow(graph, steps_of(layout), indices, traffic);
    traffic.offset = graph.indices.constant(0);
    for (std::size_t d = 0; d < indices.size(); ++d)
      traffic.offset =
          graph.indices.add(traffic.offset, graph.indices.scale(indices[d], layout.steps[d]));
  }
  for (std::size_t d = 0; node.address != none && d < use.at.size(); ++d) {
    if (graph.nodes[node.address].dims[d].capacity > 1)
      traffic.irregular |= axes_in(graph, use.at[d]);
  }
  traffic.varies |= traffic.irregular;
  return traffic;
}

/// An element of a buffer or of a materialised value.
struct Element {
  bool in_buffer = false;
  std::int32_t source = none;
  Coordinates at;
  auto operator<=>(const Element&) const = default;
};

Element element_of(Schedule& schedule, const Read& read) {
  if (!read.from_buffer) return {false, read.use.node, read.use.at};
  Graph& graph = schedule.graph;
  const MemrefTileND& access = graph.accesses[schedule.usually(read.use.node).access];
  Element element{true, access.buffer, access.indices};
  for (IndexId& index : element.at) index = at_coordinates(graph, index, read.use.at);
  return element;
}

/// How many of the elements, taken one step further along `axis`, are none of those.
int count_new(Graph& graph, const std::set<Element>& elements, int rank, int axis) {
  Coordinates next;
  for (int d = 0; d < rank; ++d)
    next.push_back(graph.indices.add(graph.indices.leaf(AtomKind::axis, d),
                                     graph.indices.constant(d == axis ? 1 : 0)));
  int count = 0;
  for (Element element : elements) {
    for (IndexId& index : element.at) index = at_coordinates(graph, index, next);
    count += elements.contains(element) ? 0 : 1;
  }
  return count;
}

/// Sets each `run`. Axes along memory count if they are short enough to be written out.
void find_runs(const Graph& graph, Profile& profile) {
  std::map<std::tuple<BufferId, bool, std::vector<Term>>, std::set<std::int64_t>> reached;
  const auto elements = [&](const Traffic& one) -> std::set<std::int64_t>& {
    return reached[{buffer_of(graph, graph.nodes[one.node]), one.writes,
                    graph.indices[one.offset].terms}];
  };
  const auto is_plain = [&](const Traffic& one) {
    return one.offset != none && !one.is_guarded && one.irregular == 0 &&
           std::abs(graph.indices[one.offset].constant / 2) < INT32_MAX;
  };
  for (const Traffic& one : profile.traffic | std::views::filter(is_plain)) {
    std::int64_t count = 1;
    for (auto axis = static_cast<int>(one.steps.size()); axis-- > 0;) {
      if (one.steps[axis] == count && has_axis(profile.fixed, axis) &&
          profile.sizes[axis] <= tuning::most_shuffled_step &&
          count * profile.sizes[axis] <= tuning::most_unrolled)
        count *= profile.sizes[axis];
    }
    while (count-- > 0) elements(one).insert(graph.indices[one.offset].constant + count);
  }
  for (Traffic& one : profile.traffic | std::views::filter(is_plain)) {
    const std::set<std::int64_t>& all = elements(one);
    std::int64_t first = graph.indices[one.offset].constant;
    while (all.contains(first - 1)) --first;
    while (all.contains(first + one.run)) ++one.run;
  }
}

}  // namespace

Profile::Profile(Schedule& schedule, const Nest& nest, const Storages& local,
                 const Strides& strides)
    : reduced(nest.reduced), sequential(nest.sequential) {
  Graph& graph = schedule.graph;
  for (int axis = 0; axis < std::ssize(nest.dims); ++axis) {
    sizes.push_back(nest.dims[axis].capacity);
    if (graph.indices.as_constant(nest.dims[axis].length) == sizes.back()) fixed |= 1U << axis;
  }
  const std::vector<NodeId> outputs = nest.all_outputs();
  has_long_chain = long_functions_in(schedule, outputs) > 0;
  std::set<Use> seen;
  std::set<Element> elements;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const auto add_traffic = [&](const Use& use, bool in_buffer, bool writes) {
      traffic.push_back(traffic_of(schedule, use, in_buffer, sizes.size(), local, strides));
      traffic.back().writes = writes;
      has_borders = has_borders || traffic.back().is_guarded ||
                    (in_buffer && schedule.interiors.contains(use.node));
      traffic.back().in_epilogue =
          i >= nest.outputs.size() || (writes && is_reduction(graph.nodes[use.node]));
      if (traffic.back().varies != 0) widest = std::max(widest, traffic.back().bytes);
    };
    const Node& output = graph.nodes[outputs[i]];
    const Expansion& expansion = schedule.expansions.at(outputs[i]);
    for (const Read& read : expansion.reads) {
      const bool in_register = !read.from_buffer && std::ranges::count(outputs, read.use.node) > 0;
      if (in_register || !seen.insert(read.use).second) continue;
      add_traffic(read.use, read.from_buffer, false);
      if (has_axis(traffic.back().varies, inner_axis(nest.dims)))
        elements.insert(element_of(schedule, read));
    }
    for (const Use& use : expansion.computed) {
      const Node& node = graph.nodes[use.node];
      std::uint32_t varies = 0;
      for (const IndexId index : use.at) varies |= axes_in(graph, index);
      if (!seen.insert(use).second || varies == 0 || is_access(node) || node.op == Op::transpose ||
          node.op == Op::view || node.op == Op::literal || node.op == Op::scalar ||
          (!schedule.interiors.empty() &&
           compares_positions(graph, is_map(node, Fn::select) ? node.operands[0] : use.node)))
        continue;
      if (node.op == Op::constant && !is_look_up(node)) add_traffic(use, false, false);
      work.emplace_back(varies, cost_of(graph, node));
      widest = std::max(widest, size_of(node.type));
      combines_bools = combines_bools || (node.type == DType::boolean && node.op == Op::map &&
                                          graph.nodes[node.operands.back()].type == DType::boolean);
    }
    add_traffic({outputs[i], own_coordinates(graph, output.dims)}, output.op == Op::store, true);
    if (output.fetches) add_traffic({outputs[i], own_coordinates(graph, output.dims)}, false, true);
    if (const auto found = schedule.uncut_sizes.find(outputs[i]);
        found != schedule.uncut_sizes.end()) {
      // Only axes that are kept are ever cut.
      for (int axis = 0; axis < std::ssize(sizes); ++axis) {
        if (!has_axis(reduced, axis))
          sizes[axis] = std::max(sizes[axis] == 1 ? 1 : found->second[axis], std::int64_t{1});
      }
    }
    exact_scans += is_exact_scan(output) ? 1 : 0;
    is_strictly_ordered =
        is_strictly_ordered || output.ordered || (output.op == Op::scan && !is_exact_scan(output));
    reductions += is_reduction(output) ? 1 : 0;
    has_float_chain = has_float_chain ||
                      (is_float(output.type) && (is_reduction(output) || output.op == Op::scan));
    needs_order = needs_order || detail::needs_order(graph, output);
  }
  loads = static_cast<int>(elements.size());
  for (int axis = 0; axis < std::ssize(sizes); ++axis)
    new_loads.push_back(loads < tuning::least_stencil
                            ? loads
                            : count_new(graph, elements, std::ssize(sizes), axis));
  for (const Traffic& one : traffic) bordered |= one.is_guarded ? ~0U : one.bordered;
  find_runs(graph, *this);
}

}  // namespace tilewright::detail
