// The steps and size of each kind of storage. Where it goes is decided in storage.cpp.
#pragma once

#include "jit/lower/program.hpp"

namespace tilewright::detail {

/// Row-major, with each row starting on a cache line unless it is shorter than one. With `padded`,
/// rows get that even if short, and a matmul's whole vectors may be written past their end.
Storage tile_layout(const Dims& dims, DType type, bool padded);

/// Row-major with no gaps, as access patterns assume of HBM and as constants are stored.
Storage dense_layout(const Dims& dims, DType type);

/// Where an HBM access is copied when it cannot be reached in place. Small fixed steps are kept, so
/// that the same loop serves both cases. An access that is reached by rows has room for one.
Storage staging_layout(const Graph& graph, const Node& node);

/// Panels of B: steps are between panels, and between rows of one.
Storage panel_layout(const Graph& graph, const Matmul& matmul);

/// One slot of what a Pack makes.
Storage pack_layout(const Graph& graph, const Pack& pack);

}  // namespace tilewright::detail
