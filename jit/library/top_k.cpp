// The k largest of each row, in three ways: the more that fits on chip, the simpler.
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

// An element's place is the number of those that beat it. That is quadratic, but needs no room.
void count_betters(const Input& x, const Output& values, const Positions& indices) {
  parallel_for(batches(x, 1), [&](const Batch& row) {
    parallel_for(chunks(x.shape(-1), partitions), [&](Slice own) {
      const Tile mine = load(x(row, own, new_axis));
      const Tile position = positions<std::int64_t>(own, 0);
      Tile place = zeros<std::int64_t>({own, 1});
      serial_for(chunks(x.shape(-1), row_chunk), [&](Slice columns) {
        const Tile other = load(x(row, columns));
        const auto earlier = positions<std::int64_t>(columns, 1) < position;
        const auto at_least = other >= mine || other != other;  // NOLINT(*-redundant-expression)
        const auto at_most = other <= mine || mine != mine;     // NOLINT(*-redundant-expression)
        place += cast<std::int64_t>(sum(at_least && (earlier || !at_most), 1));
      });
      store(values(row, place).skip_out_of_range(), mine);
      store(indices(row, place).skip_out_of_range(), position);
    });
  });
}

}  // namespace

Kernel<In<float>, Out<float>, Out<std::int64_t>> top_k(const Options& options) {
  const auto body = [](In<float> x, Out<float> values, Out<std::int64_t> indices) {
    const Sizes sizes = sizes_of(x, "x", 1);
    const std::int64_t k = sizes_of(values, "values", 1).back();
    expect_shape(values, "values", join(drop_last(sizes, 1), {k}));
    expect_shape(indices, "indices", join(drop_last(sizes, 1), {k}));
    expect(k <= sizes.back(), "values has more columns than x");
    if (k == 0) return;
    if (fits(sizes.back())) return select_from_whole_rows(x, values, indices);
    if (k <= most_merged) return merge_chunks(x, values, indices);
    count_betters(x, values, indices);
  };
  return kernel("top_k", body, options);
}

}  // namespace tilewright::kernels
