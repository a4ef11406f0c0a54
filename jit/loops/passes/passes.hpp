// The passes from loops to loops, in the order that they run.
#pragma once

#include "jit/loops/program.hpp"

namespace tilewright::detail::loops {

/// Moves out of inner loops the values, loads and checks that every trip would repeat.
void hoist_invariants(Program& program);

/// Tests, before a loop of short trips, the first and the last of the indices that it would check.
void hoist_checks(Program& program);

/// Gives the stages of a software pipeline one loop, for the trips in which all of them have work.
/// Cheap loops that follow one another use memory in bursts; together they stream, as a copy does.
void fuse_stages(Program& program);

/// Cuts long sums of floats into parts, and those into parts, so that their error stays small.
void cascade_sums(Program& program);

/// Has a store whose live lanes go to consecutive elements append them to a buffer, then copies
/// that.
void buffer_compaction(Program& program);

/// Gives a vector loop that divides its counter by a constant one trip for each quotient.
void split_runs(Program& program);

/// Splits a loop into its borders, and an interior with no clamps, masks or checks.
void split_borders(Program& program);

/// Gives loops the lanes of their shapes, and their tails. A loop may have others inside it.
void vectorise(Program& program);

/// Gives loops the copies of their shapes. The copies share the loops inside them.
void unroll(Program& program);

/// Settles conditions, checks and loops whose outcome is known, works out equal values once, and
/// takes a load's value from the store before it.
void simplify(Program& program);

/// Turns loads whose lanes do not adjoin into loads of whole vectors, and shuffles.
void shuffle_loads(Program& program);

/// Turns loads whose addresses come from data into a load for each lane, and checks those addresses
/// in 32 bits.
void split_gathers(Program& program);

/// Shuffles stores that fill one another's gaps.
void shuffle_stores(Program& program);

/// Spells out Accumulate as arithmetic, and leaves only values to be folded.
void expand_reductions(Program& program);

/// Holds small tiles that a loop carries in accumulators, for as long as that loop runs.
void keep_in_registers(Program& program);

/// Gives a loop that would wait for the divider the same quotients from a reciprocal.
void multiply_by_reciprocals(Program& program);

/// Leaves one prefetch for each cache line, and sends large outputs past the caches.
void place_cache_hints(Program& program);

/// Drops what has no effect, such as stores to memory that nothing loads.
void remove_unused(Program& program);

/// Tests a long run of bounds checks by its extremes.
void merge_checks(Program& program);

/// Has the readers of each load follow one another, so that few values wait in registers.
void order_for_registers(Program& program);

/// Gives each allocation a place in its arena. Those that are not live together share one.
void place_allocations(Program& program);

}  // namespace tilewright::detail::loops
