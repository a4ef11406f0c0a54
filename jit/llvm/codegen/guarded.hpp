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
  [[nodiscard]] bool has_one_address() const {
    return address_ == nullptr || lanes_of(address_) == 1;
  }
  [[nodiscard]] Point point(int lanes) const;
  [[nodiscard]] Value* is_inside(const Bound& bound, Value* index) const;
  void check(int number);
  [[nodiscard]] Value* is_staged() const;
  [[nodiscard]] Value* lane_offsets() const;
  Value* load_in_place(Value* fill);
  [[nodiscard]] Value* as_vector(Value* value) const;
  Value* base();
  /// Moves lanes one by one, each through its own translation.
  void copy_lanes(Value* lanes, bool to_hbm);

  Frame& frame_;
  NodeId id_;
  const Node& node_;
  Coordinates at_;
  Value* address_;
  int lanes_;
  Value* mask_;
  Value* stride_ = nullptr;   ///< Bytes from lane to lane, if they are evenly spaced.
  Value* offsets_ = nullptr;  ///< In bytes: the first lane's if there is a stride, else each one's.
};

/// The change in an expression from one lane to the next, if it is constant.
std::optional<std::int64_t> lane_step(const Graph& graph, IndexId id, const Coordinates& at);
/// The lanes' coordinates, for evaluating an expression.
Point point_of(Frame& frame, const Coordinates& at, int lanes);

}  // namespace tilewright::detail
