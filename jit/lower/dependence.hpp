// How closely two pieces of work may be interleaved.
#pragma once

#include <optional>
#include <vector>

#include "jit/lower/reads.hpp"

namespace tilewright::detail {

struct Effects {
  std::vector<Read> reads;
  std::vector<NodeId> sinks;

  void add(const Effects& more);
};

/// Nothing if `later` may as well come first. Otherwise, how much of `earlier` must be done before
/// an element of `later`: that element, its row, or everything.
std::optional<Locality> dependence(const Graph& graph, const Effects& earlier,
                                   const Effects& later);

}  // namespace tilewright::detail
