// How compiled code reaches the elements of a load or a store.
#pragma once

#include <optional>

#include "dsl/graph/query.hpp"

namespace tilewright::detail {

enum class Reach : std::uint8_t {
  tile,     ///< A strided box: checked and translated once, then a plain pointer.
  row,      ///< A box for each row: gathered and scattered rows, and atomics, which lock a row.
  guarded,  ///< Each vector is checked under its mask: masked, or with an address for each lane.
};

Reach reach_of(const Graph& graph, const Node& node);

inline bool is_map(const Node& node, Fn fn) { return node.op == Op::map && node.fn == fn; }
inline bool is_access(const Node& node) { return node.op == Op::load || node.op == Op::store; }

// Rewrites add two forms that the tracer never makes.
/// A view whose type is wider than its operand's holds as many elements as fit, side by side. They
/// follow one another along the operand's axis in `axes`.
inline bool is_wide_view(const Graph& graph, const Node& node) {
  return node.op == Op::view && node.type != graph.nodes[node.operands[0]].type;
}
/// A constant with an operand is a table, and the operand has the position of each element in it.
inline bool is_look_up(const Node& node) {
  return node.op == Op::constant && !node.operands.empty();
}
constexpr std::int64_t look_up_entries = 16;  ///< The most that such a table has.

/// The buffer of a load or a store.
inline BufferId buffer_of(const Graph& graph, const Node& node) {
  return graph.accesses[node.access].buffer;
}
inline bool in_hbm(const Graph& graph, const Node& node) {
  return is_access(node) && graph.buffers[buffer_of(graph, node)].space == Space::hbm;
}
inline bool is_volatile(const Graph& graph, const Node& node) {
  return is_access(node) && graph.buffers[buffer_of(graph, node)].is_volatile;
}
/// Whether the node has a bound that the planner left to run time.
bool may_fault(const Graph& graph, const Node& node);
/// Whether an expression is that leaf and nothing more.
bool is_leaf(const Graph& graph, IndexId id, Atom leaf);
/// Whether an expression has one value for a whole tile.
bool is_uniform(const Graph& graph, IndexId id);

/// Whether constant steps along the axes lead from one element of an access to the next.
bool is_strided(const Graph& graph, const Node& node);

/// The last axis with more than one element, or 0.
int inner_axis(const Dims& dims);
/// The most elements that a tile of this shape holds.
std::int64_t element_count(const Dims& dims);
/// The size of a buffer, and of all the tensor arguments together.
IndexId bytes_of(Graph& graph, const Buffer& buffer);
IndexId argument_bytes(Graph& graph);
/// Elements between neighbours along `axis`, if that is known before the call.
std::optional<std::int64_t> fixed_step(const Graph& graph, const Node& node, int axis);
/// Whether the node is an atomic with a few elements in each of its rows. A lock for each would
/// cost far more than the update, so it takes one for its whole tile.
bool locks_whole_tile(const Node& node);
/// Whether the node is a load that can serve as a dense matrix where it lies.
bool is_dense_load(const Graph& graph, const Node& node);
/// Whether row r of a view or an access is row r of its source.
bool keeps_rows(const Graph& graph, const Node& node);
/// Whether each index of a view or an access is its own axis.
bool is_identity(const Graph& graph, const Node& node);
/// Whether an on-chip access is exactly its buffer's region, and cannot fail.
bool covers_buffer(const Graph& graph, const Node& node);

// Of two accesses to one buffer:
/// No element is in both.
bool are_disjoint(const Graph& graph, const Node& a, const Node& b);
/// They meet only where their coordinates are equal.
bool meet_elementwise(const Graph& graph, const Node& a, const Node& b);
/// They meet only where their rows are equal.
bool meet_rowwise(const Graph& graph, const Node& a, const Node& b);

}  // namespace tilewright::detail
