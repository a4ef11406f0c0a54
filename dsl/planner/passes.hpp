// The planner's passes, in the order that plan() runs them, and what they share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dsl/graph/print.hpp"
#include "dsl/planner/plan.hpp"

namespace tilewright::detail::planner {

/// Refuses what is over a limit of the target on its own.
void check_limits(const Graph& graph, const Target& target);
/// Marks the bounds that always hold, and refuses one that is certain to fail.
void prove_bounds(Graph& graph);
/// Refuses a parallel loop whose iterations may conflict, unless data decides that.
void check_independence(Graph& graph);
/// Refuses a read of a block whose slot another block has taken.
void check_slots(const Graph& graph);
/// Gives each `internal` buffer a space, and fills in placements, usage and warnings.
void place_storage(Plan& plan);
/// Warns of stores that a short halo is sure to leave incomplete.
void warn_about_halos(Plan& plan);
/// Gives each placement an address, and refuses live tensors whose fixed addresses overlap.
void assign_addresses(Plan& plan);
/// Refuses addresses that the target cannot follow in HBM.
void check_indirect(const Graph& graph, const Target& target);
/// Refuses aliases that could change the result, and makes the others name one buffer.
void merge_aliases(Graph& graph, const std::vector<Alias>& aliases, Location call);

/// Throws the Error `code`, naming the kernel before `message`.
[[noreturn]] void refuse(const Graph& graph, std::string_view code, Location where,
                         std::string_view message);
/// The buffer that a load or store reaches; `none` for any other node.
BufferId buffer_of(const Graph& graph, const Node& node);
/// Whether the tracer made this buffer only to address a tile, as a gather does. It holds what the
/// store after its `declare` put there, and takes no room beside that tile's. The one with no such
/// store is only there for its loads' bounds.
inline bool mirrors_tile(const Buffer& buffer) {
  return buffer.parameter == none && buffer.name.empty();
}
/// The last node inside a loop or `when`, at any depth; any other node is its own last.
NodeId last_inside(const Graph& graph, NodeId id);
/// What a node makes, stores or declares, such as "the tile f32[300, 77] loaded from 'x'".
std::string describe(const Graph& graph, const Node& node);
/// How to bring the tile or tensor of node `id` down to `limit` partitions.
std::string partition_remedy(const Graph& graph, NodeId id, std::int64_t partitions,
                             std::int64_t limit);

}  // namespace tilewright::detail::planner
