// Workers that all update one small table would take turns at its lock. So each iteration updates a
// table of its own, with no lock, and adds that to the shared one when it ends.
#include <algorithm>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/coordinates.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/rewrites.hpp"

namespace tilewright::detail {
namespace {

/// The table's shape as a tile, if that is known and the updates repay a copy of it.
std::optional<Dims> shape_of_copy(Graph& graph, const std::vector<NodeId>& updates) {
  const Node& first = graph.nodes[updates[0]];
  const Buffer& table = graph.buffers[buffer_of(graph, first)];
  std::int64_t count = 0;
  for (const NodeId id : updates) {
    const Node& node = graph.nodes[id];
    if (!node.atomic || node.fetches || node.fn != first.fn) return {};
    count += element_count(node.dims);
  }
  if (table.parameter == none || table.dims.empty() || table.dims.size() > 2 ||
      is_narrow_float(table.type))
    return {};
  Dims dims(2 - table.dims.size(), {1, graph.indices.constant(1)});
  for (const Dim& dim : table.dims) {
    const Interval size = range_of(graph, dim.length);
    if (size.low != size.high || size.low < 1 || size.low > count) return {};
    dims.push_back({size.low, graph.indices.constant(size.low)});
  }
  return element_count(dims) * tuning::least_updates_of_entry <= count ? std::optional(dims)
                                                                       : std::nullopt;
}

void privatise(Graph& graph, BlockId body, const std::vector<NodeId>& updates, const Dims& dims) {
  Indices& indices = graph.indices;
  const Node first = graph.nodes[updates[0]];
  const BufferId shared = buffer_of(graph, first);
  const auto own = static_cast<BufferId>(graph.buffers.size());
  const auto added = static_cast<std::ptrdiff_t>(dims.size() - graph.buffers[shared].dims.size());
  graph.buffers.push_back({.name = "own",
                           .type = first.type,
                           .space = Space::sbuf,
                           .dims = dims,
                           .blocks = {},
                           .scope = body,
                           .address = {},
                           .where = first.where});
  const auto add = [&](Op op, std::vector<NodeId> operands, BufferId buffer) {
    Node node;
    node.op = op;
    node.type = first.type;
    node.dims = dims;
    node.operands = std::move(operands);
    node.block = body;
    node.where = first.where;
    if (buffer != none) {
      node.access = static_cast<AccessId>(graph.accesses.size());
      MemrefTileND& access = graph.accesses.emplace_back();
      access.buffer = buffer;
      access.dims = dims;
      access.indices = own_coordinates(graph, dims);
      access.pattern.offset = indices.constant(0);
    }
    graph.nodes.push_back(std::move(node));
    return static_cast<NodeId>(graph.nodes.size() - 1);
  };
  const NodeId declare = add(Op::declare, {}, none);
  graph.nodes[declare].dims.clear();
  graph.nodes[declare].payload = payload::Buffer{own};
  const NodeId identity = add(Op::literal, {}, none);
  graph.nodes[identity].payload = payload::Bits{identity_of(first.fn, first.type)};
  const NodeId clear = add(Op::store, {identity}, own);
  const NodeId totals = add(Op::load, {}, own);
  const NodeId merge = add(Op::store, {totals}, shared);
  graph.nodes[merge].atomic = true;
  graph.nodes[merge].fn = first.fn;
  MemrefTileND& whole = graph.accesses.back();
  whole.indices.erase(whole.indices.begin(), whole.indices.begin() + added);
  whole.pattern.steps.assign(added, indices.constant(0));
  const std::int32_t parameter = graph.buffers[shared].parameter;
  for (int d = 0; const bool is_unit : graph.parameters[parameter].unit_stride) {
    whole.pattern.steps.push_back(is_unit ? indices.constant(1)
                                          : indices.leaf(AtomKind::stride, parameter, d));
    ++d;
  }
  for (const NodeId id : updates) {
    MemrefTileND access = graph.accesses[graph.nodes[id].access];
    access.buffer = own;
    access.indices.insert(access.indices.begin(), added, indices.constant(0));
    graph.nodes[id].access = static_cast<AccessId>(graph.accesses.size());
    graph.accesses.push_back(std::move(access));
  }
  std::vector<NodeId>& nodes = graph.blocks[body].nodes;
  nodes.insert(nodes.begin(), {declare, identity, clear});
  nodes.insert(nodes.end(), {totals, merge});
}

}  // namespace

void privatise_tables(Graph& graph) {
  // The accesses to each buffer under each outermost parallel loop.
  std::map<std::pair<LoopId, BufferId>, std::vector<NodeId>> accesses;
  const auto parallel_loops = [&](NodeId id) {
    std::vector<LoopId> loops = loops_around(graph, graph.nodes[id].block);
    std::erase_if(loops, [&](LoopId loop) { return !graph.loops[loop].parallel; });
    return loops;
  };
  for (const NodeId id : nodes_in(graph)) {
    if (in_hbm(graph, graph.nodes[id]) && !parallel_loops(id).empty())
      accesses[{parallel_loops(id)[0], buffer_of(graph, graph.nodes[id])}].push_back(id);
  }
  for (const auto& [place, ids] : accesses) {
    const std::vector<LoopId> loops = parallel_loops(ids[0]);
    const std::optional<Dims> dims = shape_of_copy(graph, ids);
    if (dims && std::ranges::all_of(ids, [&](NodeId id) { return parallel_loops(id) == loops; }))
      privatise(graph, graph.nodes[graph.loops[loops.back()].node].body, ids, *dims);
  }
}

}  // namespace tilewright::detail
