// The rewrites, in the order that they run. Each takes a graph and leaves one with the same
// results. Loads, stores and views keep their ids, which faults report.
#pragma once

#include <set>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

/// Gives a parallel loop over tiny tiles a slice of iterations at a time, along a new first axis.
void batch_iterations(Graph& graph);

/// Spells each matmul of rank 3 as a sum over a broadcast product.
void expand_batched_products(Graph& graph);

/// Drops values that nothing needs. A load that may fault, or is volatile, stays.
void remove_dead_values(Graph& graph);

/// Turns the buffers inside decoders into values, and gathers from small tables into look-ups.
void unassemble(Graph& graph);

/// Uses what loop bounds fix: lengths become constants, capacities shrink to what can be live,
/// loops of one trip dissolve, and tiles that only those loops carried become values again.
void specialise(Graph& graph);

/// Where a carried tile is assigned and then only read in that block, passes the value on directly.
void forward_carried_tiles(Graph& graph);

/// Drops operations that change nothing, and makes one value of those that are worked out alike.
void simplify(Graph& graph);

/// Has gathers from an on-chip copy of part of a tensor read the tensor itself.
void gather_in_place(Graph& graph);

/// Some bounds, each by its access and its number there.
using DataBounds = std::set<std::pair<NodeId, int>>;
/// Turns masks and addresses that are made from positions into index expressions. Returns the
/// bounds that no longer show that they were on an address.
DataBounds index_positions(Graph& graph);

/// Turns a reduction of a few terms into that many elementwise operations.
void spell_out_reductions(Graph& graph);

/// Does arithmetic on bytes in 8 or 16 bits, wherever its results fit.
void narrow_integers(Graph& graph);

/// Gives a store the axes of the reduction whose results it writes, where they differ only in axes
/// of one element, so that the two can share their loops.
void align_ranks(Graph& graph);

/// Makes one store of those that work out neighbouring channels alike.
void join_channels(Graph& graph);

/// Gives each parallel iteration its own copy of a small table that it only updates atomically.
void privatise_tables(Graph& graph);

/// Joins a product and a sum into an FMA, where nothing else can see the rounded product.
void fuse_multiply_adds(Graph& graph);

/// Throws an internal error unless each node's inputs are in scope, and agree with it in rank.
void verify(const Graph& graph);

}  // namespace tilewright::detail
