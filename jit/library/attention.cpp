// Attention over whole sequences, and over a paged cache.
#include <cmath>

#include "library.hpp"
#include "online_softmax.hpp"

namespace tilewright::kernels {
namespace {

float default_scale(std::int64_t size) {
  return static_cast<float>(1 / std::sqrt(std::max<std::int64_t>(size, 1)));
}

// How many query heads share each head of the keys.
std::int64_t group_size(std::int64_t heads, std::int64_t groups) {
  expect(groups == 0 ? heads == 0 : heads % groups == 0,
         "q has " + std::to_string(heads) + " heads, which is not a multiple of k's " +
             std::to_string(groups));
  return heads == 0 ? 0 : heads / groups;
}

// A window that hides no key from any query needs no mask.
std::optional<std::int64_t> window(std::optional<std::int64_t> size, std::int64_t length) {
  expect_setting(size.value_or(0) >= 0, "a window cannot be negative");
  return size.value_or(length) < length ? size : std::nullopt;
}

}  // namespace

Ternary attention(AttentionSettings settings, const Options& options) {
  const auto body = [settings](In<float> q, In<float> k, In<float> v, Out<float> y) {
    const Sizes queries = sizes_of(q, "q", 4, 4);
    const Sizes values = sizes_of(v, "v", 4, 4);
    expect_shape(k, "k", {queries[0], values[1], values[2], queries[3]});
    expect_shape(v, "v", {queries[0], values[1], values[2], values[3]});
    expect_shape(y, "y", {queries[0], queries[1], queries[2], values[3]});
    const std::int64_t group = group_size(queries[1], values[1]);
    const float scale = settings.scale.value_or(default_scale(queries[3]));
    Reach reach = {.before = window(settings.left_window, queries[2]),
                   .after = window(settings.right_window, values[2])};
    if (settings.causal) reach.after = 0;

    const auto tile = [&](const Rows& rows, Slice columns) {
      const Index b = rows.batch.indices()[0];
      const Index h = rows.batch.indices()[1];
      const Index g = floor_div(h, group);
      store(rows(y, columns),
            attend(q.slice(b, h), k.slice(b, g), v.slice(b, g), rows.slice, columns, scale, reach));
    };
    parallel_tiles(y, tile, matmul_columns);
  };
  return kernel("attention", body, options);
}

Kernel<In<float>, In<float>, In<float>, In<std::int32_t>, In<std::int32_t>, Out<float>>
paged_attention(const Options& options) {
  const auto body = [](In<float> q, In<float> k, In<float> v, In<std::int32_t> block_table,
                       In<std::int32_t> lengths, Out<float> y) {
    const Sizes queries = sizes_of(q, "q", 3, 3);
    const Sizes values = sizes_of(v, "v", 4, 4);
    expect_shape(k, "k", {values[0], values[1], values[2], queries[2]});
    expect_shape(lengths, "lengths", {queries[0]});
    expect_shape(y, "y", {queries[0], queries[1], values[3]});
    // The table's width is never read as a constant, so it can grow with no new compilation.
    expect_rank("block_table", block_table.named("block_table").rank(), 2, 2);
    expect(block_table.shape(0) == queries[0], "block_table needs one row for each sequence of q");
    const std::int64_t group = group_size(queries[1], values[1]);
    const std::int64_t page_size = std::max<std::int64_t>(values[2], 1);

    // The query heads that share keys are the rows of one tile.
    const Input grouped_q = q.reshape({queries[0], values[1], group, queries[2]});
    const Output grouped_y = y.reshape({queries[0], values[1], group, values[3]});
    const auto tile = [&](const Rows& heads, Slice columns) {
      const Index b = heads.batch.indices()[0];
      const Index g = heads.batch.indices()[1];
      OnlineSoftmax mean(heads.slice, columns);
      serial_for(tiles(to_index(load(lengths(slice(b, 1)))), page_size), [&](Slice block) {
        const Index number = floor_div(block.start(), page_size);
        const Index page = to_index(load(block_table(b, slice(number, 1))));
        serial_for(tiles(block.length(), std::min(page_size, matmul_columns)), [&](Slice keys) {
          mean.add(scores_of(grouped_q.slice(b, g), heads.slice, k.slice(page, g), keys,
                             default_scale(queries[2])),
                   v.slice(page, g), keys);
        });
      });
      store(heads(grouped_y, columns), mean.result());
    };
    parallel_tiles(grouped_y, tile, matmul_columns);
  };
  return kernel("paged_attention", body, options);
}

}  // namespace tilewright::kernels
