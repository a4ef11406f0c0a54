// Where each element of a tile lies in its storage.
#pragma once

#include "jit/schedule/schedule.hpp"

namespace tilewright::detail {

/// Elements between neighbours along each axis, and in all.
struct Layout {
  std::vector<std::int64_t> steps;
  std::int64_t elements = 1;
  std::int64_t origin = 0;  ///< Where element zero is, if some step is negative.
};

/// Row-major with no gaps, as access patterns assume of HBM and as constants are stored.
Layout dense_layout(const Dims& dims);
/// The same, with each row that is not short starting on a cache line.
Layout tile_layout(const Dims& dims, DType type);
/// Where an access to a paged tensor is copied when it cannot be reached in place. Small fixed
/// steps are kept, so that one loop serves both cases. An access by rows has room for one.
Layout staging_layout(const Graph& graph, const Node& node);

/// For a tile with the first of those layouts, or the second. With `rows`, only so many exist.
Storage tile_storage(Graph& graph, Dims dims, DType type, bool is_dense, std::int64_t rows = 0);
/// Of the element at `row` and `column`, in panels of `panel_bytes` that lie `step` apart.
IndexId panel_offset(Indices& indices, DType type, IndexId step, IndexId row, IndexId column);
Storage panel_storage(Graph& graph, const Dims& dims, DType type);

}  // namespace tilewright::detail
