// A short parallel loop that defeats the solver, as a Gray code or a square does, can be tried out.
#pragma once

#include <cstdint>
#include <vector>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail::planner {

/// The elements that a statement touches: an index for each dimension, over the axes `dims`.
struct Touched {
  std::vector<IndexId> indices;
  Dims dims;
};

/// Whether listing them all shows that no iteration's `a` meets another's `b`. Masks and conditions
/// are taken to hold. Each term that is evaluated comes out of `budget`.
bool apart_by_listing(const Graph& graph, LoopId loop, const Touched& a, const Touched& b,
                      std::int64_t& budget);

}  // namespace tilewright::detail::planner
