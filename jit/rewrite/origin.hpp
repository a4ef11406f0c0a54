// What a value is a function of, which decides whether it can be kept from one iteration to a
// later.
#pragma once

#include <map>
#include <set>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

struct Origin {
  std::set<Atom> leaves;   ///< The indices that decide the value.
  std::set<LoopId> loops;  ///< The loops that those change with.
  bool is_pure = true;     ///< Equal leaves give an equal value throughout the outermost loop.

  void add(const Graph& graph, IndexId id);
};

class Origins {
 public:
  explicit Origins(const Graph& graph) : graph_(graph) {}
  Origin of(NodeId value);

 private:
  const Graph& graph_;
  /// By the outermost loop, which starts only once in a launch: the buffers that it stores to.
  std::map<BlockId, std::set<BufferId>> written_;
};

}  // namespace tilewright::detail
