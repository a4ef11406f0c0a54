// What is known, or likely, of how far apart a tensor's elements lie.
#pragma once

#include <optional>

#include "dsl/trace/trace.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/schedule/schedule.hpp"

namespace tilewright::detail {

/// Only strides of 1 are part of a signature, but short rows, such as pixels, usually adjoin. These
/// are the strides that arguments would have then.
Strides likely_strides(const Graph& graph, const CodeOptions& options,
                       std::int64_t most = tuning::short_row);

/// Notes where a call shows those to be wrong, as it does when a kernel reads three channels of
/// four.
void learn_row_lengths(const Graph& graph, const std::vector<ArgumentFacts>& arguments,
                       CodeOptions& options);

/// Elements between an HBM access's neighbours along `axis`, if `strides` are enough to tell.
std::optional<std::int64_t> known_step(const Graph& graph, const Node& node, int axis,
                                       const Strides& strides);

}  // namespace tilewright::detail
