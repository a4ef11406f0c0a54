// How the library cuts a tensor of any shape into tiles that fit the `sunda` target.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include <tilewright/language.hpp>

namespace tilewright::detail::library {

using Input = TensorView<const float>;
using Output = TensorView<float>;

/// The most rows of a tile, and the most terms of one matmul.
constexpr std::int64_t partitions = 128;
/// The most columns of one matmul.
constexpr std::int64_t matmul_columns = 512;
/// Five rows of this many floats fit in a partition of SBUF.
constexpr std::int64_t row_chunk = 8192;

constexpr float infinity = std::numeric_limits<float>::infinity();
/// Where a running maximum starts. From -inf, a first chunk of all -inf would give exp(NaN).
constexpr float lowest = std::numeric_limits<float>::lowest();

/// `tiles` of at most `most`, and no larger than `count` needs.
inline auto chunks(std::int64_t count, std::int64_t most) {
  return tiles(count, std::min(std::max<std::int64_t>(count, 1), most));
}

/// For a kernel that needs more than `sunda` allows.
inline Options on_cpu(Options options) {
  options.target = Target::cpu();
  return options;
}

/// `x` with at least `rank` dimensions; those added come first.
template <class T>
TensorView<T> with_rank(TensorView<T> x, int rank) {
  while (x.rank() < rank) x = x.expand_dims(0);
  return x;
}

/// Some rows of one matrix in a tensor of any rank. A vector is one row, and a scalar one element.
struct Rows {
  Batch batch;
  Slice slice;

  /// These rows of `x`, which has the tiled tensor's leading dimensions.
  template <class T>
  TensorRef<T> operator()(const TensorView<T>& x, const Subscript& columns = all) const {
    return with_rank(x, 2)(batch, slice, columns);
  }

  /// Loads from a tensor that broadcasts. Where its size is 1 so is the tile's, which broadcasts
  /// too.
  [[nodiscard]] Tile<float> broadcast(const Input& x, const Subscript& columns = all) const {
    const Input matrices = with_rank(x, 2);
    return load(matrices(batch.broadcast(), matrices.shape(-2) == 1 ? Subscript(all) : slice,
                         matrices.shape(-1) == 1 ? Subscript(all) : columns));
  }
};

/// Calls `body` with each of the `Rows` of `x`, in parallel.
template <class T, class Body>
void parallel_rows(const TensorView<T>& x, const Body& body, std::int64_t most = partitions) {
  const TensorView<T> matrices = with_rank(x, 2);
  parallel_for(batches(matrices, 2), [&](const Batch& batch) {
    parallel_for(chunks(matrices.shape(-2), most), [&](Slice rows) { body(Rows{batch, rows}); });
  });
}

/// Calls `body` with `Rows` and a Slice of columns for each tile of `x`, in parallel.
template <class T, class Body>
void parallel_tiles(const TensorView<T>& x, const Body& body, std::int64_t width = row_chunk) {
  parallel_rows(x, [&](const Rows& rows) {
    parallel_for(chunks(with_rank(x, 1).shape(-1), width),
                 [&](Slice columns) { body(rows, columns); });
  });
}

/// Positions in a dimension of `size`, given ids of which the negative ones count from its end.
template <class Id>
Tile<std::int64_t> from_end(const Tile<Id>& ids, std::int64_t size) {
  const auto wide = cast<std::int64_t>(ids);
  return where(wide < 0, wide + size, wide);
}

/// Whether a row of this width can be one tile.
constexpr bool fits(std::int64_t width) { return width > 0 && width <= row_chunk; }

/// Rows to a tile where they do not fit. They are read more than once, and a few stay in the cache.
constexpr std::int64_t wide_rows = 4;

}  // namespace tilewright::detail::library
