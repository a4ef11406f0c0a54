// The graph as text. In every dump, a line that stems from a statement of the user's ends with
// "  ; file:line", which the report reads.
#pragma once

#include <string>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

std::string print(const Graph& graph);
std::string print_index(const Graph& graph, IndexId id);
/// One node with no indentation and no position, such as "%4 = exp %3 : f32[128, 77]".
std::string print_node(const Graph& graph, NodeId id);
/// "  ; file:line", with the file's base name.
std::string print_position(Location where);

}  // namespace tilewright::detail
