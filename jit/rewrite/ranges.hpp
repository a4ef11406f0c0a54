// What integer tiles can hold, as far as their masks, shifts and tables tell.
#pragma once

#include <map>
#include <optional>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

/// Whether every number of the range is one of the type's.
bool holds(DType type, Interval range);

/// Sound limits on `fn` of integers of up to 32 bits, before the result wraps round. They are exact
/// for single numbers. Nothing if `fn` might depend on the width that it works at.
std::optional<Interval> range_of_function(Fn fn, Interval a, Interval b);

/// Integer number `position` of a literal or a constant.
std::int64_t integer_in(const Node& node, std::int64_t position = 0);

/// Limits on the live elements of values. The graph may grow while this lasts.
class ValueRanges {
 public:
  explicit ValueRanges(const Graph& graph) : graph_(graph) {}
  Interval of(NodeId id, int depth = 0);

 private:
  std::optional<Interval> unwrapped(const Node& node, int depth);

  const Graph& graph_;
  std::map<NodeId, Interval> known_;
};

}  // namespace tilewright::detail
