// What a value is a function of, which decides whether it can be kept from one iteration to a
// later.
#pragma once

#include <set>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

struct Origin {
  std::set<Atom> leaves;   ///< The indices that decide the value.
  std::set<LoopId> loops;  ///< The loops that those change with.
  bool is_pure = true;     ///< Equal leaves give an equal value throughout a launch.

  void add(const Graph& graph, IndexId id);
};

/// `written` is the graph's `written_buffers`.
Origin origin_of(const Graph& graph, const std::set<BufferId>& written, NodeId value);

}  // namespace tilewright::detail
