#include "jit/schedule/operands.hpp"

#include <algorithm>
#include <numeric>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "runtime/tensor/panels.hpp"

namespace tilewright::detail {

bool is_multiple(const Graph& graph, IndexId id, std::int64_t factor) {
  const Affine& sum = graph.indices[id];
  return sum.constant % factor == 0 && std::ranges::all_of(sum.terms, [&](const Term& term) {
           const Atom& atom = graph.indices.atom(term.atom);
           const std::int64_t rest = factor / std::gcd(factor, term.scale % factor);
           if (atom.kind == AtomKind::axis || rest == 1) return true;
           if (atom.kind == AtomKind::min || atom.kind == AtomKind::max)
             return is_multiple(graph, atom.a, rest) && is_multiple(graph, atom.b, rest);
           if (atom.kind != AtomKind::loop_start && atom.kind != AtomKind::loop_length)
             return false;
           const Loop& loop = graph.loops[atom.a];
           return loop.step % rest == 0 && is_multiple(graph, loop.begin, rest) &&
                  (atom.kind == AtomKind::loop_start || is_multiple(graph, loop.end, rest));
         });
}

Operands::Operands(Schedule& schedule, Editor& editor)
    : schedule_(schedule),
      graph_(schedule.graph),
      indices_(graph_.indices),
      editor_(editor),
      written_(written_buffers(graph_)) {
  for (const NodeId id : nodes_in(graph_)) {
    const std::optional<Packing> packing = packing_of(graph_.nodes[id]);
    if (packing && !packing->keep_unpacked) schedule.reads_panels.insert(id);
  }
}

std::optional<Packing> Operands::packing_of(const Node& load) const {
  if (load.op != Op::load || schedule_.options.paged) return {};
  const std::int32_t parameter = graph_.buffers[buffer_of(graph_, load)].parameter;
  return parameter == none ? std::nullopt : graph_.parameters[parameter].packing;
}

NodeId Operands::converted(NodeId value, DType type) {
  if (graph_.nodes[value].type == type) return value;
  return editor_.add_map(Fn::cast, type, Dims(graph_.nodes[value].dims), {value});
}

Dim Operands::whole_units(Dim depth, std::int64_t unit) {
  if (is_multiple(graph_, depth.length, unit))
    return {round_up(depth.capacity, unit), depth.length};
  const IndexId last = indices_.add(depth.length, indices_.constant(unit - 1));
  return {
      round_up(depth.capacity, unit),
      indices_.scale(indices_.binary(AtomKind::floor_div, last, indices_.constant(unit)), unit)};
}

NodeId Operands::padded(NodeId value, int k, IndexId length, Dim depth) {
  const DType type = graph_.nodes[value].type;
  Dims dims = graph_.nodes[value].dims;
  if (length == depth.length && dims[k] == depth) return value;
  dims[k] = depth;
  Coordinates at = own_coordinates(graph_, dims);
  if (length == depth.length) return editor_.add_view(value, dims, at);
  const NodeId lives = editor_.add_condition(dims, indices_.binary(AtomKind::less, at[k], length));
  at[k] = indices_.binary(AtomKind::min, at[k], indices_.sub(length, indices_.constant(1)));
  return editor_.add_map(
      Fn::select, type, dims,
      {lives, editor_.add_view(value, dims, at), editor_.add_literal(type, 2, 0)});
}

NodeId Operands::in_words(NodeId value, int k) {
  const int count = size_of(DType::u32) / size_of(graph_.nodes[value].type);
  Dims dims = graph_.nodes[value].dims;
  dims[k] = {dims[k].capacity / count,
             indices_.binary(AtomKind::floor_div, dims[k].length, indices_.constant(count))};
  Coordinates at = own_coordinates(graph_, dims);
  at[k] = indices_.scale(at[k], count);
  const NodeId words = editor_.add_view(value, dims, at);
  graph_.nodes[words].type = DType::u32;
  graph_.nodes[words].axes = 1U << k;
  return words;
}

/// Whether the operand's columns are the lines of the load's panels, from the edge of one on.
bool Operands::suits_panels(NodeId load, NodeId operand) {
  const Node& node = graph_.nodes[load];
  const std::optional<Packing> packing = packing_of(node);
  if (!packing) return false;
  const PanelLayout layout(node.type, *packing);
  const std::vector<IndexId> indices = graph_.accesses[node.access].indices;
  std::set<Use> seen;
  for (std::vector<Use> pending = {{operand, own_coordinates(graph_, graph_.nodes[operand].dims)}};
       !pending.empty();) {
    const Use use = std::move(pending.back());
    pending.pop_back();
    if (!seen.insert(use).second) continue;
    std::ranges::move(inputs_at(graph_, use), std::back_inserter(pending));
    if (use.node != load) continue;
    const IndexId line = at_coordinates(graph_, indices[1 - packing->axis], use.at);
    const IndexId along = at_coordinates(graph_, indices[packing->axis], use.at);
    if (indices_.coefficient(line, {AtomKind::axis, 1}) != 1 || axes_in(graph_, line) != 1U << 1 ||
        has_axis(axes_in(graph_, along), 1) || !is_multiple(graph_, line, layout.lines))
      return false;
  }
  return true;
}

std::optional<Decoder> Operands::decoder(NodeId value) {
  std::optional<Decoder> found = decoder_of(graph_, written_, value);
  if (!found) return found;
  for (const NodeId load : found->loads) {
    if (!suits_panels(load, value)) continue;
    schedule_.reads_panels.insert(load);
    suited_.insert(load);
    // With a known place in its word, each element is a constant distance from the last.
    const std::int64_t word = std::max(size_of(DType::u32) / size_of(graph_.nodes[load].type), 1);
    if (found->period == 1) found->period = word;
  }
  if (reads_only_panels(found)) found->runs_along_n = false;
  if (!is_multiple(graph_, graph_.nodes[value].dims[0].length, found->period)) found->period = 1;
  return found;
}

bool Operands::reads_only_panels(const std::optional<Decoder>& decoder) const {
  return decoder && !decoder->loads.empty() &&
         std::ranges::all_of(decoder->loads, [&](NodeId load) { return suited_.contains(load); });
}

NodeId Operands::packed(NodeId value, std::int64_t period) {
  const Node node = graph_.nodes[value];
  const NodeId copy = editor_.add_map(Fn::cast, node.type, node.dims, {value});
  schedule_.in_panels.insert(copy);
  if (period != 0) schedule_.periods[copy] = period;
  return copy;
}

}  // namespace tilewright::detail
