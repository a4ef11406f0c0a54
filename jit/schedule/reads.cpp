#include "jit/schedule/reads.hpp"

#include <algorithm>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"

namespace tilewright::detail {
namespace {

constexpr Distance same_row{Distance::row};
constexpr Distance anywhere{Distance::anywhere};

Distance wider(Distance a, Distance b) {
  return {std::max(a.kind, b.kind), std::min(a.low, b.low), std::max(a.high, b.high)};
}

class Expander {
 public:
  Expander(Schedule& schedule, NodeId output)
      : schedule_(schedule),
        graph_(schedule.graph),
        output_(output),
        own_(own_coordinates(graph_, domain_of(graph_, output))) {}

  Expansion run() && {
    const Use use{output_, own_};
    if (graph_.nodes[output_].op == Op::load) result_.reads.push_back({use, true, {}});
    compute(use, {});
    return std::move(result_);
  }

 private:
  void compute(const Use& use, Distance least) {
    const Node& node = graph_.nodes[use.node];
    for (const Use& input : inputs_at(graph_, use)) {
      // A row's address, and a scan's first state, are needed before the row starts.
      const bool is_early =
          node.op == Op::scan
              ? node.operands.size() > 1 && input.node == node.operands.back()
              : input.node == node.address && (node.atomic || reach_of(graph_, node) == Reach::row);
      const Distance floor = is_early ? same_row : least;
      if (!seen_.emplace(input, floor.kind).second) continue;
      const bool is_kept = schedule_.is_output[input.node];
      if (is_kept || graph_.nodes[input.node].op == Op::load) {
        result_.reads.push_back({input, !is_kept, wider(floor, distance_to(input))});
        if (!is_kept && graph_.nodes[input.node].mask != none) compute(input, floor);
      } else {
        compute(input, floor);
      }
    }
    result_.computed.push_back(use);
  }

  Distance distance_to(const Use& use) {
    if (use.at == own_) return {};
    const bool has_rows = graph_.nodes[use.node].dims[0].capacity > 1;
    const auto ahead = graph_.indices.as_constant(graph_.indices.sub(use.at[0], own_[0]));
    if (has_rows != (axes_in(graph_, own_[0]) != 0) || !ahead || *ahead < 0 ||
        *ahead >= tuning::most_buffered_lines)
      return anywhere;
    return {Distance::row, *ahead, *ahead};
  }

  Schedule& schedule_;
  Graph& graph_;
  NodeId output_;
  Coordinates own_;
  Expansion result_;
  std::set<std::pair<Use, Distance::Kind>> seen_;
};

/// Between two accesses, of which one or both are stores. `read` is how the load is read.
std::optional<Distance> conflict(const Graph& graph, const Node& first, const Node& second,
                                 Distance read) {
  if (buffer_of(graph, first) != buffer_of(graph, second) || are_disjoint(graph, first, second))
    return std::nullopt;
  // A staged store reaches a paged tensor only when its group ends, and a load left at the start.
  if (read.high > 0 ||
      (in_hbm(graph, first) && (first.op == Op::store || reach_of(graph, first) != Reach::tile)))
    return anywhere;
  if (meet_elementwise(graph, first, second)) return read;
  return meet_rowwise(graph, first, second) ? wider(read, same_row) : anywhere;
}

}  // namespace

Dims domain_of(Graph& graph, NodeId output) {
  const Node& node = graph.nodes[output];
  if (node.op == Op::matmul) {
    const Dim left = graph.nodes[node.operands[0]].dims[1];
    const Dim right = graph.nodes[node.operands[1]].dims[0];
    return {node.dims[0],
            node.dims[1],
            {std::min(left.capacity, right.capacity),
             graph.indices.binary(AtomKind::min, left.length, right.length)}};
  }
  const bool is_own = node.op != Op::reduce && node.op != Op::sort && node.op != Op::to_index &&
                      node.op != Op::print;
  return is_own ? node.dims : graph.nodes[node.operands[0]].dims;
}

bool needs_order(const Graph& graph, const Node& node) {
  if (!is_access(node)) return false;
  if (node.atomic || is_volatile(graph, node) || reach_of(graph, node) == Reach::row) return true;
  return node.op == Op::store && (node.address != none || !meet_elementwise(graph, node, node));
}

const NestLoop* Nest::vector_loop() const {
  const auto found =
      std::ranges::find_if(loops, [](const NestLoop& loop) { return loop.shape.lanes > 1; });
  return found == loops.end() ? nullptr : &*found;
}

std::vector<NodeId> Nest::all_outputs() const {
  std::vector<NodeId> all = outputs;
  all.insert(all.end(), epilogue.begin(), epilogue.end());
  return all;
}

bool RowGroup::is_skewed() const {
  return std::ranges::any_of(
      nests, [&](const Nest& nest) { return nest.lead != 0 || nest.dims[0] != nests[0].dims[0]; });
}

std::vector<NodeId> outputs_of(const Step& step) {
  if (const auto* single = std::get_if<Single>(&step.what)) return {single->node};
  std::vector<NodeId> outputs;
  if (const auto* group = std::get_if<RowGroup>(&step.what)) {
    for (const Nest& nest : group->nests)
      std::ranges::copy(nest.all_outputs(), std::back_inserter(outputs));
  }
  return outputs;
}

Expansion expand(Schedule& schedule, NodeId output) { return Expander(schedule, output).run(); }

void Effects::add(const Effects& more) {
  reads.insert(reads.end(), more.reads.begin(), more.reads.end());
  outputs.insert(outputs.end(), more.outputs.begin(), more.outputs.end());
}

Effects effects_of(const Schedule& schedule, const std::vector<NodeId>& outputs) {
  Effects effects{{}, outputs};
  for (const NodeId id : outputs) {
    for (const Read& read : schedule.expansions.at(id).reads) effects.reads.push_back(&read);
  }
  return effects;
}

std::optional<Distance> dependence(const Graph& graph, const Effects& earlier,
                                   const Effects& later) {
  std::optional<Distance> result;
  const auto raise = [&](std::optional<Distance> found) {
    if (found) result = wider(result.value_or(*found), *found);
  };
  for (const NodeId id : earlier.outputs) {
    const Node& output = graph.nodes[id];
    for (const Read* read : later.reads) {
      if (!read->from_buffer && read->use.node == id) {
        raise(output.op == Op::reduce && has_axis(output.axes, 0) ? anywhere : read->distance);
      } else if (read->from_buffer && output.op == Op::store) {
        raise(conflict(graph, output, graph.nodes[read->use.node], read->distance));
      }
    }
  }
  for (const NodeId id : later.outputs) {
    const Node& store = graph.nodes[id];
    if (store.op != Op::store) continue;
    for (const Read* read : earlier.reads) {
      if (read->from_buffer)
        raise(conflict(graph, graph.nodes[read->use.node], store, read->distance));
    }
    for (const NodeId other : earlier.outputs) {
      if (graph.nodes[other].op == Op::store) raise(conflict(graph, graph.nodes[other], store, {}));
    }
  }
  return result;
}

}  // namespace tilewright::detail
