// Questions about a graph that more than one stage asks.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dsl/graph/functions.hpp"
#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

/// Whether the node has a result and no effect.
constexpr bool is_value(Op op) {
  return op != Op::store && op != Op::declare && op != Op::to_index && op != Op::print &&
         op != Op::loop && op != Op::when;
}
/// Whether other nodes can read it.
inline bool has_result(const Node& node) { return is_value(node.op) || node.fetches; }
/// Whether it is a value that is made from no other, unless as a mask, a fill or an address.
constexpr bool is_source(Op op) {
  return op == Op::literal || op == Op::scalar || op == Op::index || op == Op::constant ||
         op == Op::load;
}

/// Operands, then the mask and the address tile if the node has them.
std::vector<NodeId> inputs_of(const Node& node);
/// Every expression that the node reads: lengths, `index`, its access's, a loop's bounds.
std::vector<IndexId> expressions_of(const Graph& graph, const Node& node);
/// Whether `inner` is `outer` or lies inside it.
bool encloses(const Graph& graph, BlockId outer, BlockId inner);
/// Whether the node is the `when` that ends the body of a while loop.
bool is_condition_of_loop(const Graph& graph, NodeId id);
/// The loops around a block, outermost first.
std::vector<LoopId> loops_around(const Graph& graph, BlockId block);
/// Sound limits on an expression's value wherever it is evaluated, with axes ranging over `dims`.
/// Exact for the index and the slice length of a loop with constant bounds.
Interval range_of(const Graph& graph, IndexId id, const Dims& dims = {});
Interval range_of_atom(const Graph& graph, Atom atom, const Dims& dims = {});
/// Whether a bound is on an index read from data, which makes its failure index-out-of-range.
bool comes_from_data(const Graph& graph, const Bound& bound);
/// The buffer that messages name for an access to this one.
inline BufferId blamed_buffer(const Graph& graph, BufferId id) {
  return graph.buffers[id].checks == none ? id : graph.buffers[id].checks;
}
/// The values that a number of this type can have as an index.
Interval range_of_type(DType type);
/// Whether the expression's outermost sum could leave 64 bits, given that no dimension of a tensor
/// reaches 2^62.
bool may_wrap(const Graph& graph, IndexId id, const Dims& dims = {});
/// The first of a parameter's argument slots; with the parameter count, the number of slots.
int first_slot(const Graph& graph, int parameter);

std::string_view name_of(Op op);
std::string_view name_of(Space space);

}  // namespace tilewright::detail
