// The steps that make a schedule, in the order that they run.
#pragma once

#include "jit/schedule/schedule.hpp"

namespace tilewright::detail {

/// Writes out the trips of short serial loops, and a few at a time of those that go along columns.
void unroll_serial_loops(Schedule& schedule);

/// Puts loops around tiles that are too large for the caches, or for one thread.
void cut_large_tiles(Schedule& schedule);

/// Gives resizable loops (rewrite/slices.hpp) the tile sizes that suit the caches and the workers.
void choose_tile_sizes(Schedule& schedule);

/// Picks each matmul's instruction and whether its B is packed, and converts operands to suit.
void choose_contractions(Schedule& schedule);

/// Decides which values are materialised, and which are worked out where they are used.
void choose_outputs(Schedule& schedule);

/// Picks the lock of each atomic store, and the stores that go past the caches.
void plan_stores(Schedule& schedule);

/// Puts outputs into nests, row groups and steps.
void form_groups(Schedule& schedule);

/// Picks each nest's loops, and for each group its height, leads, prefetches and storage.
void plan_groups(Schedule& schedule);

/// Joins nested parallel loops into grids, ordered so that cached values are met again soon, and
/// gives those values slots to be kept in.
void form_grids(Schedule& schedule);

/// Tells the author of loops that stay scalar, tiles that go to memory and strides that are tested.
void add_remarks(Schedule& schedule);

}  // namespace tilewright::detail
