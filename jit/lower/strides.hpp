// Lets elements that lie a few apart, as the channels of pixels do, move as whole vectors.
#pragma once

#include "jit/lower/program.hpp"

namespace tilewright::detail {

/// Whether a sweep's inner axis is narrow, and may be unrolled inside lanes along the one before.
bool can_unroll_columns(const Graph& graph, const Sweep& sweep);
/// Fills in `woven`, for a sweep that has its axis.
void weave_stores(const Graph& graph, Sweep& sweep);
/// Fills in `guesses`, for a step whose sweeps have their lanes.
void guess_steps(const Program& program, Step& step);

}  // namespace tilewright::detail
