// The graph as text. In every dump, a line that stems from a statement of the user's ends with
// "  ; file:line", which the report reads.
#pragma once

#include <string>
#include <string_view>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

std::string print(const Graph& graph);
std::string print_index(const Graph& graph, IndexId id);
using LeafText = std::function<std::string(Atom)>;
std::string print_index(const Indices& indices, IndexId id, const LeafText& leaf);
/// An element with these bits.
std::string print_literal(DType type, std::uint64_t bits);
/// An index for messages, in the user's terms, such as "x.extent(0) - 1".
std::string describe_index(const Graph& graph, IndexId id);
/// One node with no indentation and no position, such as "%4 = exp %3 : f32[128, 77]".
std::string print_node(const Graph& graph, NodeId id);
/// A buffer's name, as dumps and messages show it.
std::string print_buffer(const Graph& graph, BufferId id);
/// The same for messages, in quotes; "a tile" if only the tracer knows of it.
std::string quoted(const Graph& graph, BufferId id);
/// For messages: how a store came to be short, and the remedy.
std::string_view explain(const ShortStore& doubt);
/// Such as "f32[128, i0.len of 512]", where the second axis is ragged.
std::string print_type(const Graph& graph, DType type, const Dims& dims);
/// The subscripts, such as "x[i0 + a0, a1]".
std::string print_access(const Graph& graph, AccessId id);
/// Escapes control characters, so that users' text cannot break a dump's lines.
std::string one_line(std::string_view text);
/// "  ; file:line", with the file's base name.
std::string print_position(Location where);

}  // namespace tilewright::detail
