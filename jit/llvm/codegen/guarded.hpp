// Loads and stores that are checked a vector at a time: masked ones, those that skip what is out of
// range, and those with an address for each lane.
#pragma once

#include "jit/llvm/codegen/memory.hpp"

namespace tilewright::detail {

class GuardedAccess {
 public:
  /// Checks the lanes that are live and pass `mask`. `mask` and the i64 `address` may be null.
  GuardedAccess(Frame& frame, NodeId id, const Coordinates& at, Lanes lanes, Value* mask,
                Value* address);

  /// Lanes that are left out hold `fill`.
  Value* load(Value* fill);
  void store(Value* value);

 private:
  void check(const Point& point);
  [[nodiscard]] Value* as_vector(Value* value) const;
  Value* base();
  /// Moves lanes one by one, each through its own translation.
  void copy_lanes(Value* lanes, bool to_hbm);

  Frame& frame_;
  NodeId id_;
  const Node& node_;
  int lanes_;
  Value* mask_;
  Value* offsets_ = nullptr;  ///< In bytes. A scalar if the lanes are adjacent.
};

/// The lanes' coordinates, for evaluating an expression.
Point point_of(Frame& frame, const Coordinates& at, int lanes);

}  // namespace tilewright::detail
