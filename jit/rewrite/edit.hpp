// Walking and changing a graph, for the passes that run before scheduling.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

/// The nodes of a block and of the blocks inside it, in program order.
std::vector<NodeId> nodes_in(const Graph& graph, BlockId block = 0);
/// For each node, the nodes that take it as an input, each once.
std::vector<std::vector<NodeId>> users_of(const Graph& graph);
/// For each buffer, its loads and stores in program order.
std::map<BufferId, std::vector<NodeId>> accesses_by_buffer(const Graph& graph);
/// The buffers that some statement in the block stores to. The others never change while it runs.
std::set<BufferId> written_buffers(const Graph& graph, BlockId block = 0);

/// Whether an expression uses the loop's index, or the length of its slice.
bool mentions_loop(const Graph& graph, IndexId id, LoopId loop);
/// Replaces leaves in the node's `index` and its access, of which it gets a copy if that changes.
/// Its lengths stay as they are.
void substitute_leaves(Graph& graph, Node& node,
                       const std::function<std::optional<IndexId>(Atom)>& replace);
/// Calls `visit` on each input of the node, which it may change.
void for_each_input(Node& node, const std::function<void(NodeId&)>& visit);

/// Visits every node in program order, letting a rule put nodes before it or replace it. Adding a
/// node moves the others, so a rule holds them by id or by value.
class Editor {
 public:
  explicit Editor(Graph& edited) : graph(edited) {}

  void run(const std::function<void(NodeId)>& rule);
  /// Puts `node` before the one being visited, with that one's position in the user's source.
  NodeId add(Node node);
  NodeId add_map(Fn fn, DType type, const Dims& dims, std::vector<NodeId> operands);
  NodeId add_literal(DType type, std::size_t rank, std::uint64_t bits);
  /// A bool tile that holds where `index` is not zero. It has those of `dims` that this mentions.
  NodeId add_condition(const Dims& dims, IndexId index);
  /// `value` at these indices, which may be any function of the axes.
  NodeId add_view(NodeId value, const Dims& dims, std::vector<IndexId> indices);
  /// From now on, added nodes go after the one being visited.
  void move_past() { added_.push_back(current_); }
  /// Later nodes read `value` instead of the one being visited.
  void replace(NodeId value) { replaced_[current_] = value; }

  Graph& graph;

 private:
  void visit(BlockId block, const std::function<void(NodeId)>& rule);

  NodeId current_ = none;
  std::vector<NodeId> added_;
  std::map<NodeId, NodeId> replaced_;
};

}  // namespace tilewright::detail
