// Works out a wide view. Where its elements are made alike, all of them are made at once: four
// nibbles take one shift and one mask.
#pragma once

#include "jit/loops/lower/evaluator.hpp"

namespace tilewright::detail::loops {

VarId join_elements(Context& context, Evaluator& evaluator, const Use& view);

/// An element of a tile of small integers, as an i32. It is worked out at that width wherever
/// nothing wraps round, which saves narrowing it in a loop whose lanes are words.
VarId in_whole_word(Context& context, Evaluator& evaluator, const Use& use);

/// An element of an integer or bool tile, if it is known without running anything.
std::optional<std::int64_t> known_integer(Context& context, const Use& use, int depth = 0);

/// The entries of a look-up, filled up to `look_up_entries` and widened to so many bytes each.
std::string entries_of(const Node& table, int bytes);

}  // namespace tilewright::detail::loops
