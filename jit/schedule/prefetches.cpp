#include "jit/schedule/prefetches.hpp"

#include <algorithm>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/schedule/nests.hpp"
#include "jit/schedule/reads.hpp"
#include "runtime/tensor/panels.hpp"

namespace tilewright::detail {
namespace {

using namespace tuning;

/// The most bytes of its arguments that a kernel can reach. An output's size is often a run-time
/// value when the loops that fill it are not.
double most_bytes_reached(const Graph& graph) {
  std::map<BufferId, double> reached;
  for (const NodeId id : nodes_in(graph)) {
    const Node& node = graph.nodes[id];
    if (!in_hbm(graph, node)) continue;
    const MemrefTileND& access = graph.accesses[node.access];
    double bytes = size_of(node.type);
    for (std::size_t d = 0; d < access.indices.size(); ++d) {
      const auto last = static_cast<double>(range_of(graph, access.indices[d], node.dims).high);
      const auto size =
          static_cast<double>(range_of(graph, graph.buffers[access.buffer].dims[d].length).high);
      bytes *= std::max(std::min(last + 1, size), 0.0);
    }
    reached[access.buffer] = std::max(reached[access.buffer], bytes);
  }
  double total = 0;
  for (const auto& [buffer, bytes] : reached) total += bytes;
  return total;
}

/// Drops each load that another of the same tensor runs ahead of, by a constant.
void keep_foremost(Graph& graph, std::set<NodeId>& loads, const Schedule& schedule) {
  const auto is_behind = [&](NodeId id, NodeId other) {
    const MemrefTileND own = graph.accesses[schedule.usually(id).access];
    const MemrefTileND& ahead = graph.accesses[schedule.usually(other).access];
    if (own.indices.empty() || own.buffer != ahead.buffer || own.dims.size() != ahead.dims.size())
      return false;
    std::vector<std::int64_t> gaps;
    for (std::size_t d = 0; d < own.indices.size(); ++d) {
      const auto gap =
          graph.indices.as_constant(graph.indices.sub(ahead.indices[d], own.indices[d]));
      if (!gap || std::abs(*gap) >= most_buffered_lines) return false;
      gaps.push_back(*gap);
    }
    // Only rows that the loop moves down come round again.
    return (gaps[0] == 0 || has_axis(axes_in(graph, own.indices[0]), 0)) &&
           gaps > std::vector<std::int64_t>(gaps.size());
  };
  const std::set<NodeId> all = loads;
  std::erase_if(loads, [&](NodeId id) {
    return in_hbm(graph, graph.nodes[id]) &&
           std::ranges::any_of(all, [&](NodeId other) { return is_behind(id, other); });
  });
}

}  // namespace

Prefetcher::Prefetcher(Schedule& schedule)
    : schedule_(schedule),
      graph_(schedule.graph),
      machine_(schedule.options.machine),
      bytes_reached_(most_bytes_reached(graph_)) {}

bool Prefetcher::may_outgrow_cache() const { return bytes_reached_ > machine_.l2_bytes; }

std::set<NodeId> Prefetcher::loads_in(const Nest& nest) const {
  std::set<NodeId> loads;
  for (const Read* read : effects_of(schedule_, nest.outputs).reads) {
    if (read->from_buffer) loads.insert(read->use.node);
  }
  return loads;
}

/// Has the nest prefetch for an access so far ahead, if that runs along memory as the nest does.
void Prefetcher::offer(Nest& nest, NodeId id, std::int64_t rows, std::int64_t bytes) const {
  // Borders are of no account to a prefetch, but a paged access with them has no pointer.
  const Node& node = schedule_.options.paged ? graph_.nodes[id] : schedule_.usually(id);
  const int axis = inner_axis(nest.dims);
  if (!is_wide(nest) || nest.loops.back().shape.lanes == 1 || !in_hbm(graph_, node) ||
      !is_alike(node.dims, nest.dims) || reach_of(graph_, node) != Reach::tile ||
      fixed_step(graph_, node, axis) != 1)
    return;
  Coordinates at = own_coordinates(graph_, nest.dims);
  at[0] = graph_.indices.add(at[0], graph_.indices.constant(rows));
  at[axis] = graph_.indices.add(at[axis], graph_.indices.constant(bytes / size_of(node.type)));
  nest.prefetches.push_back({id, at});
}

void Prefetcher::fetch_for_nest(const RowGroup& group, Nest& nest, const Profile& profile) const {
  const NestLoop* own = nest.vector_loop();
  if (own == nullptr) return;
  if (graph_.nodes[nest.outputs[0]].op == Op::matmul) return fetch_for_product(group, nest);
  const NestLoop& inner = nest.loops.back();
  if (own == &inner) {
    if (!schedule_.in_panels.contains(nest.outputs.back())) return;
    for (const NodeId id : loads_in(nest)) offer(nest, id, packed_rows_ahead);
    return;
  }
  if (own->joined > 1 || nest.dims.size() != 2 || nest.dims[inner.axis].capacity <= most_unrolled)
    return;
  Indices& indices = graph_.indices;
  for (const Traffic& traffic : profile.traffic) {
    const Node& node = graph_.nodes[traffic.node];
    if (!in_hbm(graph_, node) || (schedule_.is_output[traffic.node] && node.op == Op::load) ||
        traffic.varies != 3 || node.dims.size() != 2 || reach_of(graph_, node) != Reach::tile)
      continue;
    const bool is_turned = traffic.steps[inner.axis] == 1;
    const int along = fixed_step(graph_, node, 1) == 1 ? 1 : 0;
    const IndexId lanes = indices.leaf(AtomKind::axis, own->axis);
    const IndexId step = indices.leaf(AtomKind::axis, inner.axis);
    const IndexId width = indices.constant(own->shape.lanes);
    Coordinates at(2);
    if (is_turned) {
      // Each step fetches for one of the lanes' rows.
      at[along] =
          indices.add(step, indices.constant(transposed_lines_ahead * cache_line / traffic.bytes));
      at[1 - along] = indices.add(indices.sub(lanes, indices.binary(AtomKind::mod, lanes, width)),
                                  indices.binary(AtomKind::mod, step, width));
    } else if (traffic.steps[own->axis] == 1 && inner.shape.copies > 1) {
      at[along] = indices.add(lanes, width);
      at[1 - along] = step;
    } else {
      continue;
    }
    nest.prefetches.push_back({traffic.node, at});
  }
}

void Prefetcher::fetch_for_product(const RowGroup& group, Nest& nest) const {
  if (!schedule_.contractions.at(nest.outputs[0]).is_blocked) return;
  // A product of minima finds its blocks in the cache, where the scaled product has left them.
  const auto is_scaled = [&](const Nest& one) { return graph_.nodes[one.outputs[0]].is_scaled(); };
  if (schedule_.contractions.at(nest.outputs[0]).is_decoded &&
      (is_scaled(nest) || std::ranges::none_of(group.nests, is_scaled)))
    fetch_for_decoder(nest, 2);
  fetch_next_panels(group, nest);
  // A block that is to be added to comes while its sums are worked out.
  for (const NodeId id : nest.epilogue) {
    const auto updates = [&](const Read& read) {
      return read.from_buffer &&
             buffer_of(graph_, graph_.nodes[read.use.node]) == buffer_of(graph_, graph_.nodes[id]);
    };
    if (graph_.nodes[id].op != Op::store) continue;
    Coordinates at = own_coordinates(graph_, graph_.nodes[id].dims);
    if (std::ranges::any_of(schedule_.expansions.at(id).reads, updates)) {
      nest.prefetches.push_back({id, at});
    } else if (may_outgrow_cache() && nest.period == 1 && in_hbm(graph_, graph_.nodes[id]) &&
               (nest.dims[2].capacity <= short_row || group.nests.size() > 1) &&
               !schedule_.options.paged && nest.dims[0].capacity > group.height) {
      // A store that has yet to find its place holds up any that come soon after it.
      at[0] = graph_.indices.add(at[0], graph_.indices.constant(group.height));
      nest.prefetches.push_back({id, at});
    }
  }
  // Each block along the rows fetches one of the next rows of an A that no cache would hold.
  const NodeId a = graph_.nodes[nest.outputs[0]].operands[0];
  if (!in_hbm(graph_, graph_.nodes[a]) || schedule_.is_output[a] ||
      schedule_.interiors.contains(a) ||
      range_of(graph_, bytes_of(graph_, graph_.buffers[buffer_of(graph_, graph_.nodes[a])])).high <=
          large_tensor(machine_))
    return;
  Indices& indices = graph_.indices;
  const LoopShape& columns = nest.vector_loop()->shape;
  const IndexId block =
      indices.binary(AtomKind::floor_div, indices.leaf(AtomKind::axis, 1),
                     indices.constant(std::int64_t{columns.lanes} * columns.copies));
  const IndexId next =
      indices.add(indices.leaf(first_row.kind, first_row.a), indices.constant(group.height));
  const int depth = schedule_.contractions.at(nest.outputs[0]).product.depth();
  nest.prefetches.push_back(
      {a,
       {indices.add(next, indices.binary(AtomKind::min, block, indices.constant(group.height - 1))),
        indices.scale(own_coordinates(graph_, nest.dims)[2], depth)}});
}

// The first block of rows would wait for all of a B that was packed ahead, and the others for none.
// So the first few each fetch one panel in every register block of the tile that comes next.
void Prefetcher::fetch_next_panels(const RowGroup& group, Nest& nest) const {
  const NodeId id = graph_.nodes[nest.outputs[0]].operands[1];
  const Node& b = graph_.nodes[id];
  const std::int64_t blocks = ceil_div(nest.dims[0].capacity, group.height);
  if (!schedule_.reads_panels.contains(id) || nest.period > 1 || blocks < 2 ||
      blocks > most_blocks_fetching_panels)
    return;
  const Buffer& buffer = graph_.buffers[buffer_of(graph_, b)];
  if (range_of(graph_, bytes_of(graph_, buffer)).high <= least_fetched_panels(machine_)) return;
  const Packing packing = graph_.parameters[buffer.parameter].packing.value_or(Packing());
  const std::int64_t panel = PanelLayout(b.type, packing).lines;
  const LoopShape& shape = nest.vector_loop()->shape;
  const std::int64_t width = std::int64_t{shape.lanes} * shape.copies;

  Indices& indices = graph_.indices;
  const auto number = [&](std::int64_t value) { return indices.constant(value); };
  const auto times = [&](IndexId x, IndexId y) { return indices.binary(AtomKind::mul, x, y); };
  const auto over = [&](IndexId x, std::int64_t y) {
    return indices.binary(AtomKind::floor_div, x, number(y));
  };
  // That tile lies further along K, or else at the top of the next columns.
  const IndexId top = at_coordinates(graph_, graph_.accesses[b.access].indices[packing.axis],
                                     {number(0), number(0)});
  const IndexId bottom = indices.add(top, number(b.dims[0].capacity));
  const IndexId goes_on = indices.binary(AtomKind::less, bottom, buffer.dims[packing.axis].length);
  const IndexId rows_on = indices.sub(times(goes_on, bottom), top);
  const IndexId panels_on =
      indices.scale(indices.sub(number(1), goes_on), b.dims[1].capacity / panel);
  // Later blocks ask for what they have in hand, which costs less than a loop of their own.
  const IndexId block = over(indices.leaf(first_row.kind, first_row.a), group.height);
  const IndexId fetches = indices.binary(AtomKind::less, block, number(ceil_div(width, panel)));
  const Coordinates at = own_coordinates(graph_, nest.dims);
  nest.prefetches.push_back(
      {id,
       {indices.add(at[2], times(fetches, rows_on)),
        indices.add(indices.scale(over(at[1], width), width),
                    indices.scale(times(fetches, indices.add(panels_on, block)), panel))}});
}

// Each lane takes a few bytes of its row at a time, a pattern that the hardware follows badly. So
// the rows of the next vector are fetched in the order that they lie, at the rate that these go.
void Prefetcher::fetch_for_decoder(Nest& nest, int k) const {
  if (nest.vector_loop() == nullptr || nest.period == 1 || !may_outgrow_cache()) return;
  const std::int64_t lanes =
      std::int64_t{nest.vector_loop()->shape.lanes} * nest.vector_loop()->shape.copies;
  const std::int64_t trips = ceil_div(nest.dims[k].capacity, nest.period);
  Indices& indices = graph_.indices;
  const IndexId column = indices.leaf(AtomKind::axis, 1);
  const IndexId next = indices.add(
      indices.sub(column, indices.binary(AtomKind::mod, column, indices.constant(lanes))),
      indices.constant(lanes));
  std::set<NodeId> seen;
  for (const Read* read : effects_of(schedule_, nest.outputs).reads) {
    const NodeId id = read->use.node;
    const Node& node = graph_.nodes[id];
    const int along = inner_axis(node.dims);
    if (!read->from_buffer || read->use.at[0] != column || along == 0 ||
        fixed_step(graph_, node, along) != 1 || !seen.insert(id).second)
      continue;
    if (schedule_.reads_panels.contains(id)) {
      // Those lie in order, but for the parts of one block.
      const Buffer& buffer = graph_.buffers[buffer_of(graph_, node)];
      const int block = graph_.parameters[buffer.parameter].packing.value_or(Packing()).block;
      nest.panel_lead = bytes_in_flight + (std::int64_t{block} * panel_bytes / 4);
      continue;
    }
    const std::int64_t in_line = cache_line / size_of(node.type);
    const std::int64_t of_row = ceil_div(element_count(node.dims) / node.dims[0].capacity, trips);
    for (std::int64_t first = 0; first < of_row * lanes; first += in_line) {
      Coordinates at(node.dims.size(), indices.constant(0));
      at[0] = next;
      at[along] = indices.add(indices.scale(own_coordinates(graph_, nest.dims)[k], of_row * lanes),
                              indices.constant(first));
      nest.prefetches.push_back({id, at});
    }
  }
}

// Hardware cannot guess where the next gathered or scattered row is. Where a group does nothing
// else, the addresses are worked out a row early, so that each row can fetch the one after.
bool Prefetcher::fetch_gathered_rows(RowGroup& group) const {
  const auto has_columns = [](const Nest& nest) { return row_length(nest) > 1; };
  if (std::ranges::count_if(group.nests, has_columns) != 1 || schedule_.options.paged) return false;
  const auto nest = std::ranges::find_if(group.nests, has_columns);
  Indices& indices = graph_.indices;
  for (const NodeId id : nest->outputs) {
    const Node& node = graph_.nodes[id];
    if (!is_wide(*nest) || !in_hbm(graph_, node) || node.address == none ||
        reach_of(graph_, node) != Reach::row ||
        fixed_step(graph_, node, inner_axis(node.dims)) != 1)
      continue;
    Coordinates at = own_coordinates(graph_, node.dims);
    const IndexId one = indices.constant(1);
    at[0] = indices.binary(AtomKind::min, indices.add(at[0], one),
                           indices.sub(node.dims[0].length, one));
    nest->prefetches.push_back({id, at});
  }
  if (nest->prefetches.empty()) return false;
  for (Nest& earlier : std::span(group.nests.begin(), nest)) earlier.lead = 1;
  if (group.nests.size() > 1) group.height = 1;
  return true;
}

// A loop with work to do keeps too few loads in flight to cover the time that memory takes.
void Prefetcher::fetch_along_rows(RowGroup& group) const {
  std::set<NodeId> loads;
  int cost = 0;
  for (const Nest& nest : group.nests) {
    cost += nest.cost;
    loads.merge(loads_in(nest));
  }
  if (cost < cheapest_to_fetch_for ||
      bytes_reached_ <= static_cast<double>(least_fetched(machine_)))
    return;
  Nest& first = *std::ranges::max_element(group.nests, {}, row_length);
  std::erase_if(loads, [&](NodeId id) { return !is_alike(graph_.nodes[id].dims, first.dims); });
  keep_foremost(graph_, loads, schedule_);
  const std::int64_t lead = bytes_in_flight * (loads_whole_lines(machine_) ? 2 : 1);
  for (const NodeId id : loads) offer(first, id, 0, lead / std::ssize(loads));
  if (!loads_whole_lines(machine_)) return;
  for (const NodeId id : group.nests.back().outputs) {
    if (graph_.nodes[id].op == Op::store) offer(group.nests.back(), id, 0, lead);
  }
}

// Short rows are read in bursts, too brief for the hardware to get ahead of.
void Prefetcher::fetch_next_rows(RowGroup& group) const {
  std::set<NodeId> seen;
  for (Nest& nest : group.nests) {
    for (const NodeId id : loads_in(nest)) {
      if (is_wide(nest) && seen.insert(id).second) offer(nest, id, group.height);
    }
  }
}

// While a row is worked on in the cache, the memory system would stand idle. So the slowest nest
// fetches what the first will read next, and what the last is about to write.
void Prefetcher::fetch_next_row(RowGroup& group) const {
  std::vector<Nest*> wide;
  std::set<NodeId> loads;
  for (Nest& nest : group.nests) {
    if (is_wide(nest)) wide.push_back(&nest);
    loads.merge(loads_in(nest));
  }
  if (wide.size() == 1 && wide[0]->cost > dearest_unfetched_reduction) fetch_along_rows(group);
  if (wide.size() < 2) return;
  keep_foremost(graph_, loads, schedule_);
  const auto slowest = [&](auto first, auto last) {
    return *std::ranges::max_element(first, last, {}, &Nest::cost);
  };
  for (const NodeId id : loads) offer(*slowest(wide.begin() + 1, wide.end()), id, 1);
  for (const NodeId id : wide.back()->outputs) {
    if (graph_.nodes[id].op == Op::store) offer(*slowest(wide.begin(), wide.end() - 1), id, 0);
  }
}

}  // namespace tilewright::detail
