// Whether a value can be worked out later than its statement, in pieces, with the same result.
#pragma once

#include "jit/rewrite/pieces.hpp"
#include "jit/schedule/schedule.hpp"

namespace tilewright::detail {

/// The statements of a block so far.
class Span {
 public:
  /// `written` is the graph's `written_buffers`.
  Span(const Graph& graph, const std::set<BufferId>& written, BlockId own)
      : block(own), graph_(graph), written_(written) {}

  /// Moves past the block's next node.
  void pass(NodeId id);
  /// Whether a value may be cut `along` one of its axes in a loop that comes next, and that makes
  /// the pieces of `stores` along their `axis`.
  [[nodiscard]] bool may_move(NodeId id, int along, const std::vector<NodeId>& stores = {},
                              int axis = none) const;

  BlockId block;

 private:
  const Graph& graph_;
  const std::set<BufferId>& written_;
  std::map<BufferId, std::set<NodeId>> unchanged_;  ///< Loads that no store has come after.
};

/// Whether working a value out twice costs less than keeping the whole of a large one.
bool is_cheap_to_repeat(const Node& node);
/// Notes which accesses the pieces stand for.
void adopt(Schedule& schedule, const Pieces& pieces);

}  // namespace tilewright::detail
