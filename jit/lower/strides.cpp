#include "jit/lower/strides.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "jit/lower/access.hpp"
#include "jit/lower/blocking.hpp"
#include "jit/lower/reads.hpp"

namespace tilewright::detail {
namespace {

/// Whether a sink's elements may be worked out in any order, with nothing to do for each row.
bool takes_any_order(const Graph& graph, const Node& node) {
  if (!is_access(node))
    return node.op != Op::scan && !folds_lanes(graph, node) && !folds_rows(graph, node);
  return reach_of(graph, node) == Reach::tile && !is_volatile(graph, node) &&
         (node.op == Op::load || meet_elementwise(graph, node, node));
}

}  // namespace

bool can_unroll_columns(const Graph& graph, const Sweep& sweep) {
  return is_narrow(graph, sweep.dims) && std::ranges::all_of(sweep.sinks, [&](NodeId id) {
           return takes_any_order(graph, graph.nodes[id]);
         });
}

void weave_stores(const Graph& graph, Sweep& sweep) {
  // By what else they share, then by the constant part of their offsets.
  using Family = std::tuple<BufferId, std::vector<IndexId>, std::vector<Term>>;
  std::map<Family, std::multimap<std::int64_t, NodeId>> families;
  for (const NodeId id : sweep.sinks) {
    const Node& node = graph.nodes[id];
    if (node.op != Op::store || !in_hbm(graph, node) || !takes_any_order(graph, node)) continue;
    const AccessPattern& pattern = graph.accesses[node.access].pattern;
    const Affine& offset = graph.indices[pattern.offset];
    families[{buffer_of(graph, node), pattern.steps, offset.terms}].emplace(offset.constant, id);
  }
  for (const auto& [family, stores] : families) {
    const auto count = std::ssize(stores);
    if (count < 2 || count > most_shuffled_step ||
        likely_step(graph, graph.nodes[stores.begin()->second], sweep.axis) != count)
      continue;
    std::vector<NodeId>& group = sweep.woven.emplace_back();
    for (const auto& [offset, id] : stores) group.push_back(id);
  }
}

void guess_steps(const Program& program, Step& step) {
  const Graph& graph = program.graph;
  const auto guess = [&](NodeId id, int axis) {
    const Node& node = graph.nodes[id];
    if (in_hbm(graph, node) && reach_of(graph, node) == Reach::tile &&
        axis < std::ssize(node.dims) && node.dims[axis].capacity > 1 &&
        !fixed_step(graph, node, axis) && likely_step(graph, node, axis))
      step.guesses.emplace(id, axis);
  };
  const auto guess_around = [&](NodeId sink, const std::vector<Read>& reads, int axis) {
    guess(sink, axis);
    for (const Read& read : reads) {
      if (read.from_buffer) guess(read.source, axis);
    }
  };
  if (const auto* transposition = std::get_if<Transposition>(&step.what)) {
    guess_around(transposition->sink, reads_of(program, step), 0);
  } else if (const auto* band = std::get_if<Band>(&step.what)) {
    for (const auto& item : band->items) {
      const auto* sweep = std::get_if<Sweep>(&item);
      if (sweep == nullptr || sweep->lanes == 1) continue;
      for (const NodeId sink : sweep->sinks)
        guess_around(sink, reads_of(program, sink), sweep->axis);
    }
  }
}

}  // namespace tilewright::detail
