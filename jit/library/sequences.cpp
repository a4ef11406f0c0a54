// Kernels that follow positions in a sequence: scans and the rotary embedding.
#include "library.hpp"

namespace tilewright::kernels {

Unary cumsum(const Options& options) { return cumsum(AxisSettings{}, options); }

Unary cumsum(AxisSettings settings, const Options& options) {
  const auto body = [axis = settings.axis](In<float> input, Out<float> output) {
    expect_shape(output, "y", sizes_of(input, "x", 1));
    const Input x = moved_last(input, axis);
    const Output y = moved_last(output, axis);
    parallel_rows(x, [&](const Rows& rows) {
      Tile carry = zeros<float>({rows.slice, 1});
      serial_for(chunks(x.shape(-1), row_chunk), [&](Slice columns) {
        const Tile sums = carry + tilewright::cumsum(load(rows(x, columns)));
        store(rows(y, columns), sums);
        carry = sums(all, slice(columns.length() - 1, 1));
      });
    });
  };
  return kernel("cumsum", body, options);
}

Ternary rotary_embedding(RotarySettings settings, const Options& options) {
  const auto body = [settings](In<float> x, In<float> cos, In<float> sin, Out<float> y) {
    const Sizes sizes = sizes_of(x, "x", 1);
    const std::int64_t pairs = sizes_of(cos, "cos", 1).back();
    expect(2 * pairs <= sizes.back(), "cos has more columns than x has pairs of them");
    expect_broadcast(cos, "cos", join(drop_last(sizes, 1), {pairs}));
    expect_shape(sin, "sin", sizes_of(cos, "cos"));
    expect_shape(y, "y", sizes);

    const std::int64_t step = settings.interleaved ? 2 : 1;
    parallel_rows(x, [&](const Rows& rows) {
      serial_for(chunks(pairs, row_chunk), [&](Slice pair) {
        const Slice first = slice(pair.start() * step, pair.capacity(), step).take(pair.length());
        const Slice second = first + (settings.interleaved ? 1 : pairs);
        const Tile a = load(rows(x, first));
        const Tile b = load(rows(x, second));
        const Tile c = rows.broadcast(cos, pair);
        const Tile s = rows.broadcast(sin, pair);
        store(rows(y, first), a * c - b * s);
        store(rows(y, second), a * s + b * c);
      });
      serial_for(chunks(sizes.back() - 2 * pairs, row_chunk), [&](Slice rest) {
        store(rows(y, rest + 2 * pairs), load(rows(x, rest + 2 * pairs)));
      });
    });
  };
  return kernel("rotary_embedding", body, options);
}

Kernel<In<float>, In<float>, In<float>, In<float>, In<float>, In<float>, Out<float>> selective_scan(
    const Options& options) {
  const auto body = [](In<float> u, In<float> delta, In<float> a, In<float> b, In<float> c,
                       In<float> skip, Out<float> y) {
    const Sizes sizes = sizes_of(u, "u", 3, 3);
    const std::int64_t states = sizes_of(a, "a", 2, 2)[1];
    expect_shape(delta, "delta", sizes);
    expect_shape(a, "a", {sizes[2], states});
    expect_shape(b, "b", {sizes[0], sizes[1], states});
    expect_shape(c, "c", {sizes[0], sizes[1], states});
    expect_shape(skip, "skip", {sizes[2]});
    expect_shape(y, "y", sizes);

    // The state is a carried tile of states by channels, so each step vectorises along channels.
    parallel_for(sizes[0], [&](Index i) {
      parallel_for(chunks(sizes[2], partitions), [&](Slice d) {
        serial_for(chunks(sizes[1], partitions),
                   [&](Slice t) { store(y(i, t, d), load(u(i, t, d)) * load(skip(d))); });
        serial_for(chunks(states, partitions), [&](Slice n) {
          const Tile rate = tilewright::transpose(load(a(d, n)));
          Tile h = zeros<float>({n, d});
          serial_for(sizes[1], [&](Index t) {
            const Tile step = load(delta(i, t, d));
            const Tile input = step * load(u(i, t, d));
            h = exp(step * rate) * h + input * load(b(i, t, n, new_axis));
            store(y(i, t, d), load(y(i, t, d)) + partition_sum(h * load(c(i, t, n, new_axis))));
          });
        });
      });
    });
  };
  return kernel("selective_scan", body, options);
}

}  // namespace tilewright::kernels
