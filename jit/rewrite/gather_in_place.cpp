// A gather along a free axis reads a buffer, so the tracer copies the tile into one. If that tile
// is only part of a tensor that never changes, the copy is not needed. If it was worked out, the
// copy is the only one that has to be kept.
#include <algorithm>

#include "dsl/trace/pattern.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/coordinates.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/rewrites.hpp"

namespace tilewright::detail {
namespace {

/// Whether the load's bounds keep it to the elements that `store` wrote.
bool reads_live_elements(const Graph& graph, const Node& load, const Node& store) {
  const std::vector<IndexId>& indices = graph.accesses[load.access].indices;
  for (int d = 0; d < std::ssize(indices); ++d) {
    const bool is_full = graph.indices.as_constant(store.dims[d].length) == store.dims[d].capacity;
    if (!is_full && (d >= std::ssize(load.dims) || load.dims[d] != store.dims[d] ||
                     !is_leaf(graph, indices[d], {AtomKind::axis, d})))
      return false;
  }
  return true;
}

/// The access that `load` would need to read what `store` wrote where that came from.
std::optional<MemrefTileND> at_source(Graph& graph, const Node& load, NodeId store,
                                      const std::set<BufferId>& written) {
  if (load.op != Op::load || load.address == none ||
      !reads_live_elements(graph, load, graph.nodes[store]))
    return {};
  MemrefTileND access = graph.accesses[load.access];
  Use use = inputs_at(graph, {store, access.indices})[0];
  while (graph.nodes[use.node].op == Op::view && !is_wide_view(graph, graph.nodes[use.node]))
    use = inputs_at(graph, use)[0];
  const Node& source = graph.nodes[use.node];
  if (source.op != Op::load || !in_hbm(graph, source) || !is_dense_load(graph, source) ||
      is_volatile(graph, source) || written.contains(buffer_of(graph, source)))
    return {};
  const MemrefTileND& outer = graph.accesses[source.access];
  access.buffer = outer.buffer;
  access.block = outer.block;
  access.indices = outer.indices;
  for (IndexId& index : access.indices) index = at_coordinates(graph, index, use.at);
  const IndexId offset = stepped(graph, outer.pattern.offset, outer.pattern.steps, use.at);
  access.pattern = lang::emit_pattern(graph.indices, offset, load.dims, access.pattern.kind);
  return access;
}

/// Has what follows each of the stores read its value from the buffer.
void read_back(Graph& graph, const std::set<NodeId>& stores) {
  std::map<NodeId, NodeId> copies;
  Editor editor(graph);
  editor.run([&](NodeId id) {
    for_each_input(graph.nodes[id], [&](NodeId& input) {
      if (copies.contains(input)) input = copies.at(input);
    });
    if (!stores.contains(id)) return;
    Node load = graph.nodes[id];
    const NodeId value = load.operands[0];
    if (graph.nodes[value].op != Op::map || graph.nodes[value].block != load.block ||
        graph.nodes[value].dims != load.dims)
      return;
    load.op = Op::load;
    load.operands.clear();
    editor.move_past();
    copies[value] = editor.add(std::move(load));
  });
}

}  // namespace

void gather_in_place(Graph& graph) {
  const std::set<BufferId> written = written_buffers(graph);
  std::set<NodeId> kept;
  for (const auto& [buffer, ids] : accesses_by_buffer(graph)) {
    const Node& store = graph.nodes[ids[0]];
    if (store.op != Op::store || !covers_buffer(graph, store) ||
        store.block != graph.buffers[buffer].scope)
      continue;
    const auto gathers = [&](NodeId id) {
      return graph.nodes[id].op == Op::load && graph.nodes[id].address != none;
    };
    if (ids.size() > 1 && std::ranges::all_of(std::span(ids).subspan(1), gathers))
      kept.insert(ids[0]);
    std::vector<MemrefTileND> moved;
    for (const NodeId id : std::span(ids).subspan(1)) {
      if (auto access = at_source(graph, graph.nodes[id], ids[0], written))
        moved.push_back(std::move(*access));
    }
    if (moved.empty() || moved.size() + 1 < ids.size()) continue;
    for (std::size_t i = 0; i < moved.size(); ++i) {
      graph.nodes[ids[i + 1]].access = static_cast<AccessId>(graph.accesses.size());
      graph.accesses.push_back(std::move(moved[i]));
    }
    std::erase(graph.blocks[store.block].nodes, ids[0]);
  }
  read_back(graph, kept);
  remove_dead_values(graph);
}

}  // namespace tilewright::detail
