// The passes of lowering, in the order that they run.
#pragma once

#include "jit/lower/program.hpp"

namespace tilewright::detail {

/// Gives resizable loops (slices.hpp) the tile sizes that suit the caches and the workers.
void retile(Program& program);

/// Uses what loop bounds fix: lengths become constants, capacities shrink to what can be live,
/// loops of one trip dissolve, and tiles that only those loops carried become values again.
void specialise(Graph& graph);

/// Restates operations as others that vectorise better: accesses and scans that run across memory
/// become transposes.
void canonicalise(Graph& graph);

/// Makes one value of those that a block works out alike.
void merge_equal_values(Graph& graph);

/// Joins a product and a sum into an FMA, where nothing else can see the rounded product.
void fuse_multiply_adds(Graph& graph);

/// Picks each matmul's form, instruction and register block, and converts operands to suit.
void plan_matmuls(Program& program);

/// Decides which values are computed once and kept, and which where they are used.
void choose_sinks(Program& program);

/// Puts sinks into sweeps, bands and steps.
void schedule(Program& program);

/// Picks each sweep's vector axis, width and tail.
void vectorise(Program& program);

/// Keeps the core and the memory system busy at once: picks how each band's rows take turns in its
/// sweeps, and what is fetched ahead.
void pace(Program& program);

/// Picks the lock of each atomic store, and the stores that go past the caches.
void plan_stores(Program& program);

/// Joins nested parallel loops into grids, ordered so that packed operands are met again soon, and
/// gives those operands slots to be kept in.
void form_grids(Program& program);

/// Lays out the arenas from live ranges.
void assign_storage(Program& program);

}  // namespace tilewright::detail
