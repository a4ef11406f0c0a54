// The k largest of each row, in three ways: the more that fits on chip, the simpler.
#include <bit>
#include <utility>

#include "library.hpp"

namespace tilewright::kernels {
namespace {

using Positions = TensorView<std::int64_t>;

constexpr std::int64_t most_merged = 2048;

void select_from_whole_rows(const Input& x, const Output& values, const Positions& indices) {
  parallel_rows(x, [&](const Rows& rows) {
    const auto top = tilewright::top_k(load(rows(x)), values.shape(-1));
    store(rows(values), top.values);
    store(rows(indices), cast<std::int64_t>(top.indices));
  });
}

// A pool holds the best so far and then the next chunk, so that the first of equals still wins.
void merge_chunks(const Input& x, const Output& values, const Positions& indices) {
  const std::int64_t k = values.shape(-1);
  const std::int64_t chunk = row_chunk / 2;
  parallel_rows(x, [&](const Rows& rows) {
    const auto pool = allocate<float>({rows.slice, k + chunk});
    const auto origins = allocate<std::int64_t>({rows.slice, k + chunk});
    const auto enter = [&](const Slice& place, const Slice& columns) {
      pool(all, place) = load(rows(x, columns));
      origins(all, place) = positions<std::int64_t>(columns, 1);
    };

    const Slice best = slice(0, k);
    enter(best, best);
    serial_for(tiles(k, x.shape(-1), chunk), [&](Slice columns) {
      enter(slice(k, chunk).take(columns.length()), columns);
      const Slice filled = slice(0, k + chunk).take(k + columns.length());
      const auto top = tilewright::top_k(pool(all, filled), k);
      pool(all, best) = top.values;
      origins(all, best) = gather(origins(all, top.indices));
    });
    store(rows(values), pool(all, best));
    store(rows(indices), origins(all, best));
  });
}

/// Integers that rise as the floats fall, each with its position in its low half.
Tile<std::int64_t> sort_keys(const Tile<float>& x, const Slice& columns) {
  const auto magnitude = bitcast<std::int32_t>(x) & INT32_MAX;
  const auto is_nan = x != x;  // NOLINT(*-redundant-expression)
  const auto rank = where(is_nan, -INT32_MAX, where(x < 0, magnitude, -magnitude));
  return (cast<std::int64_t>(rank) << 32) | positions<std::int64_t>(columns, 1);
}

// A bitonic network sorts the whole row in HBM. Its elements are blocks, and to compare two is to
// sort them together.
void sort_blocks(const Input& x, const Output& values, const Positions& indices) {
  constexpr std::int64_t size = 2048;
  const std::int64_t blocks = ((x.shape(-1) - 1) / size) + 1;
  parallel_for(batches(x, 1), [&](const Batch& row) {
    const auto keys = allocate<std::int64_t>({blocks * size}, hbm);
    const auto block = [&](const Index& number) { return keys(slice(number * size, size)); };
    store(block(blocks - 1), INT64_MAX);
    serial_for(tiles(x.shape(-1), size), [&](Slice columns) {
      store(keys(columns), sort_keys(load(x(row, columns)), columns));
    });

    const auto compare = [&](const Index& low, const Index& high) {
      const auto pair = allocate<std::int64_t>({1, 2 * size});
      pair(all, slice(0, size)) = load(block(low));
      pair(all, slice(size, size)) = load(block(high));
      const Tile ordered = sort(pair).values;
      store(block(low), ordered(all, slice(0, size)));
      store(block(high), ordered(all, slice(size, size)));
    };
    serial_for(std::bit_width(static_cast<std::uint64_t>(blocks - 1)), [&](const Index& level) {
      serial_for(level + 1, [&](const Index& step) {
        const Index half = to_index(full<std::int64_t>({1, 1}, 1) << (level - step));
        serial_for(blocks, [&](const Index& low) {
          // A level's first step pairs each block with its mirror image.
          const Index offset = mod(low, 2 * half);
          const Index high = low + half + ((step == 0) * (half - 1 - (2 * offset)));
          when(offset < half && high < blocks, [&] { compare(low, high); });
        });
      });
    });

    serial_for(tiles(values.shape(-1), partitions), [&](Slice ranks) {
      const Tile position = load(keys(ranks, new_axis)) & UINT32_MAX;
      store(values(row, ranks, new_axis), load(x(row, position)));
      store(indices(row, ranks, new_axis), position);
    });
  });
}

}  // namespace

Kernel<In<float>, Out<float>, Out<std::int64_t>> top_k(const Options& options) {
  return top_k(AxisSettings{}, options);
}

Kernel<In<float>, Out<float>, Out<std::int64_t>> top_k(AxisSettings settings,
                                                       const Options& options) {
  const auto body = [settings](In<float> x, Out<float> values, Out<std::int64_t> indices) {
    Sizes sizes = sizes_of(x, "x", 1);
    const int axis = axis_in(settings.axis, x.rank());
    const Sizes given = sizes_of(values, "values", 1);
    const std::int64_t k = given.size() == sizes.size() ? given[axis] : given.back();
    const std::int64_t count = std::exchange(sizes[axis], k);
    expect_shape(values, "values", sizes);
    expect_shape(indices, "indices", sizes);
    expect(k <= count, "values is longer than x along the axis");
    if (k == 0) return;
    expect(k <= most_merged || count <= UINT32_MAX,
           "so many of 2^32 columns or more cannot be selected");
    const auto for_wide_rows = k <= most_merged ? merge_chunks : sort_blocks;
    const auto select = fits(count) ? select_from_whole_rows : for_wide_rows;
    select(moved_last(x, axis), moved_last(values, axis), moved_last(indices, axis));
  };
  return kernel("top_k", body, options);
}

}  // namespace tilewright::kernels
