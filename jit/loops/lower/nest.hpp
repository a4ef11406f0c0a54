// The loops of a nest.
#pragma once

#include "jit/loops/lower/context.hpp"

namespace tilewright::detail::loops {

/// Some of a nest's rows: `count` from `first` on.
struct Rows {
  Integer first;
  Integer count;
  std::int64_t most;                 ///< The most that `count` can be.
  std::optional<Integer> spacing{};  ///< From one to the next, if they are not neighbours.
};

/// Whether the nest's results wait in memory between blocks of its reduction, when its group has
/// `height` rows in hand.
bool folds_in_memory(const Nest& nest, std::int64_t height);
/// Sets those results to their identities.
void start_results(Context& context, const Nest& nest);

/// There must be rows, unless they are what the nest reduces.
void lower_nest(Context& context, const Nest& nest, Rows rows, bool is_stage);

}  // namespace tilewright::detail::loops
