// Puts a new loop over one axis of some tiles, and works out in it just the piece that each trip
// needs.
#pragma once

#include <functional>
#include <map>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

/// The axis of input number `input` that runs along the node's `axis`. It is `none` where every
/// piece of the node needs the same part of that input, or any part.
int input_axis(const Graph& graph, const Node& node, std::size_t input, int axis);
/// Whether a piece of the node along `axis` can be worked out with no other part of it.
bool has_pieces(const Node& node, int axis);

/// Has the node's indices count along `axis` from `start`.
void shift_axis(Graph& graph, Node& node, int axis, IndexId start);
/// Makes an empty loop, in the block of the node `at`. The caller puts it in its place.
NodeId add_loop(Graph& graph, NodeId at, Loop loop);

class Pieces {
 public:
  /// Says whether a value may be worked out again inside the loop. If not, it is only sliced there.
  using MayMove = std::function<bool(NodeId, int axis)>;

  /// Makes the loop over `along`, in the block of the node `at`. The caller puts it in its place.
  Pieces(Graph& graph, NodeId at, Dim along, std::int64_t size, bool parallel, MayMove may_move);

  /// The piece of a value.
  NodeId of(NodeId id, int axis, int depth = 0);
  /// The piece of a store or a value, from those of its inputs. It is not yet in the loop.
  Node cut(NodeId id, int axis, int depth = 0);
  /// Appends to the loop's body. An access that stands for `original` reports its faults as that.
  NodeId add(Node node, NodeId original = none);

  NodeId loop = none;
  BlockId body = none;
  std::map<NodeId, NodeId> originals;

 private:
  Node slice_of(NodeId id, int axis);

  Graph& graph_;
  MayMove may_move_;
  Dim along_;
  Dim piece_;
  IndexId start_;
  std::map<std::pair<NodeId, int>, NodeId> made_;
};

}  // namespace tilewright::detail
