#include "jit/rewrite/decoders.hpp"

#include <algorithm>
#include <numeric>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/coordinates.hpp"
#include "jit/rewrite/edit.hpp"

namespace tilewright::detail {
namespace {

/// An expression grows by `gain` with every `period` steps along axis 0.
struct Cycle {
  std::int64_t period = 1;
  std::int64_t gain = 0;
};

std::optional<Cycle> cycle_of(const Graph& graph, IndexId id);

std::optional<Cycle> cycle_of(const Graph& graph, Atom atom) {
  if (is_leaf(atom.kind)) return Cycle{1, atom == Atom{AtomKind::axis, 0} ? 1 : 0};
  const std::optional<Cycle> a = cycle_of(graph, atom.a);
  const std::optional<Cycle> b = cycle_of(graph, atom.b);
  if (!a || !b) return {};
  if (a->gain == 0 && b->gain == 0) return Cycle{std::lcm(a->period, b->period), 0};
  const std::int64_t divisor = graph.indices.as_constant(atom.b).value_or(0);
  if ((atom.kind != AtomKind::floor_div && atom.kind != AtomKind::mod) || divisor <= 0) return {};
  const std::int64_t times = divisor / std::gcd(a->gain, divisor);
  if (times > tuning::longest_written_period) return {};
  return Cycle{a->period * times, atom.kind == AtomKind::mod ? 0 : a->gain * times / divisor};
}

std::optional<Cycle> cycle_of(const Graph& graph, IndexId id) {
  constexpr std::int64_t largest = 1 << 20;
  Cycle all;
  for (const Term& term : graph.indices[id].terms) {
    const std::optional<Cycle> one = cycle_of(graph, graph.indices.atom(term.atom));
    if (!one || (one->gain != 0 && (term.scale > largest || term.scale < -largest))) return {};
    const std::int64_t period = std::lcm(all.period, one->period);
    all = {period,
           (all.gain * (period / all.period)) + (one->gain * term.scale * (period / one->period))};
    if (all.period > tuning::longest_written_period || std::abs(all.gain) > largest) return {};
  }
  return all;
}

class Describer {
 public:
  Describer(Graph& graph, const std::set<BufferId>& written) : graph_(graph), written_(written) {}

  std::optional<Decoder> run(NodeId value) && {
    const Dim depth = graph_.nodes[value].dims[0];
    if (!visit({value, own_coordinates(graph_, graph_.nodes[value].dims)})) return {};
    // A single block needs no division to find its parts.
    if (is_irregular_ || decoder_.period > depth.capacity) decoder_.period = depth.capacity;
    if (decoder_.period > tuning::longest_written_period) return {};
    return std::move(decoder_);
  }

 private:
  bool visit(const Use& use) {
    if (!seen_.insert(use).second) return true;
    const Node& node = graph_.nodes[use.node];
    const bool is_new = decoder_.nodes.insert(use.node).second;
    if (seen_.size() > tuning::largest_decoder) return false;
    if (node.op == Op::load) {
      if (!in_hbm(graph_, node) || written_.contains(buffer_of(graph_, node)) ||
          reach_of(graph_, node) != Reach::tile || is_volatile(graph_, node))
        return false;
      if (is_new) decoder_.loads.push_back(use.node);
      note_direction(use);
    } else if (!is_source(node.op) && node.op != Op::map && node.op != Op::view &&
               node.op != Op::transpose) {
      return false;
    }
    for (const IndexId index : use.at) note_period(index);
    if (node.op == Op::index) note_period(at_coordinates(graph_, node.index, use.at));
    return std::ranges::all_of(inputs_at(graph_, use),
                               [&](const Use& input) { return visit(input); });
  }

  void note_period(IndexId index) {
    const std::optional<Cycle> cycle = cycle_of(graph_, index);
    const std::int64_t period = std::lcm(decoder_.period, cycle.value_or(Cycle()).period);
    is_irregular_ = is_irregular_ || !cycle || period > tuning::longest_written_period;
    if (!is_irregular_) decoder_.period = period;
  }

  void note_direction(const Use& use) {
    const Node& node = graph_.nodes[use.node];
    const bool has_depth =
        std::ranges::any_of(use.at, [&](IndexId id) { return has_axis(axes_in(graph_, id), 0); });
    for (int axis = 0; axis < std::ssize(use.at); ++axis) {
      if (has_depth && has_axis(axes_in(graph_, use.at[axis]), 1) &&
          fixed_step(graph_, node, axis) == 1)
        decoder_.runs_along_n = true;
    }
  }

  Graph& graph_;
  const std::set<BufferId>& written_;
  Decoder decoder_;
  std::set<Use> seen_;
  bool is_irregular_ = false;
};

}  // namespace

std::optional<Decoder> decoder_of(Graph& graph, const std::set<BufferId>& written, NodeId value) {
  return Describer(graph, written).run(value);
}

std::set<NodeId> only_decoded(Graph& graph) {
  const std::set<BufferId> written = written_buffers(graph);
  const std::vector<NodeId> order = nodes_in(graph);
  std::set<NodeId> decoded;
  std::set<NodeId> products;
  for (const NodeId id : order) {
    const Node& node = graph.nodes[id];
    for (std::size_t side = 1; node.op == Op::matmul && side < node.operands.size(); side += 2) {
      std::optional<Decoder> decoder = decoder_of(graph, written, node.operands[side]);
      if (!decoder || (decoder->period == 1 && !node.is_scaled())) continue;
      decoded.merge(decoder->nodes);
      products.insert(id);
    }
  }
  if (decoded.empty()) return decoded;
  const std::vector<std::vector<NodeId>> users = users_of(graph);
  for (std::size_t i = order.size(); i-- > 0;) {
    const auto decodes = [&](NodeId user) {
      return decoded.contains(user) || products.contains(user);
    };
    if (!std::ranges::all_of(users[order[i]], decodes)) decoded.erase(order[i]);
  }
  return decoded;
}

}  // namespace tilewright::detail
