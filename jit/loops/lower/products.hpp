// The steps of a matmul.
#pragma once

#include "jit/loops/lower/evaluator.hpp"

namespace tilewright::detail::loops {

/// Adds the products of one trip along K to the accumulator `sum`.
void multiply(Context& context, Evaluator& evaluator, const Nest& nest, VarId sum);

/// `use` at step number `step` of the trip that a loop with that period along `axis` is on.
Use at_step(Graph& graph, Use use, int axis, std::int64_t period, std::int64_t step);

}  // namespace tilewright::detail::loops
