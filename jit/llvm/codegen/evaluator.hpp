// Works out values at given coordinates, which is what fuses them into the loop that asks.
#pragma once

#include "jit/llvm/codegen/memory.hpp"

namespace tilewright::detail {

/// Remembers what it has emitted, so a loop's body gets a copy that ends with it.
class Evaluator {
 public:
  explicit Evaluator(Frame& frame) : frame_(frame), graph_(frame.graph) {}

  /// The node's elements at `at`, which broadcasts. A scalar if the lanes do not differ.
  Value* value(NodeId id, const Coordinates& at, Lanes lanes);
  /// The same for an integer tile, as i64.
  Value* index(NodeId id, const Coordinates& at, Lanes lanes);
  /// Computes a sink that is a value, for its storage and for later sinks of its sweep.
  Value* produce(NodeId id, const Coordinates& at, Lanes lanes);
  /// Takes these lanes of a row into a reduction over the partitions.
  void fold_row(NodeId id, const Coordinates& at, Lanes lanes);
  void execute_store(NodeId id, const Coordinates& at, Lanes lanes);
  /// Does a sink's work at each position of `axis`, which is narrow.
  void execute_columns(NodeId id, Coordinates at, Lanes lanes, int axis);
  /// Evaluates now the inputs of a sink that do not change along `axis`.
  void hoist(NodeId id, const Coordinates& at, int axis);

 private:
  [[nodiscard]] Coordinates broadcast(NodeId id, Coordinates at) const;
  Value* compute(NodeId id, const Coordinates& at, Lanes lanes);
  Value* apply(Fn fn, DType from, DType to, std::vector<Value*> operands);
  Value* from_bits(Value* bits, DType type);
  Value* maximum(NodeId id, const Coordinates& at, Lanes lanes);
  Value* index_tile(const Node& node, const Coordinates& at, Lanes lanes);
  Value* constant(const Node& node, const Coordinates& at, Lanes lanes);
  Value* view(const Node& node, const Coordinates& at, Lanes lanes);
  Value* reduce(const Node& node, const Coordinates& at, Lanes lanes);
  Value* scan(NodeId id, const Coordinates& at, Lanes lanes);
  Value* combine_atomic(const Node& node, Value* old, Value* value);
  Frame& frame_;
  const Graph& graph_;
  std::map<std::pair<NodeId, Coordinates>, Value*> known_;
};

/// Whether a store goes past the caches in this call.
Value* is_streaming(Frame& frame, NodeId store);

}  // namespace tilewright::detail
