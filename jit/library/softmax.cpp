// Softmax and its logarithm, the cross entropy.
#include "library.hpp"

namespace tilewright::kernels {
namespace {

struct Exponentials {
  Tile<float> peak;   // The largest element of each row.
  Tile<float> total;  // The sum of exp(x - peak).
};

// One pass over rows of any width: when the peak rises, the total so far is scaled down to match.
Exponentials sum_exponentials(const Input& x, const Rows& rows) {
  Tile peak = full<float>({rows.slice, 1}, lowest);
  Tile total = zeros<float>({rows.slice, 1});
  serial_for(chunks(x.shape(-1), row_chunk), [&](Slice columns) {
    const Tile t = load(rows(x, columns));
    const Tile higher = maximum(peak, max(t, 1));
    total = total * exp(peak - higher) + sum(exp(t - higher), 1);
    peak = higher;
  });
  return {peak, total};
}

void softmax_whole_rows(const Input& x, const Output& y) {
  parallel_rows(x, [&](const Rows& rows) {
    const Tile t = load(rows(x));
    const Tile e = exp(t - max(t, 1));
    store(rows(y), e * reciprocal(sum(e, 1)));
  });
}

void softmax_wide_rows(const Input& x, const Output& y) {
  const auto body = [&](const Rows& rows) {
    const Exponentials e = sum_exponentials(x, rows);
    const Tile share = reciprocal(e.total);
    serial_for(chunks(x.shape(-1), row_chunk), [&](Slice columns) {
      store(rows(y, columns), exp(load(rows(x, columns)) - e.peak) * share);
    });
  };
  parallel_rows(x, body, wide_rows);
}

}  // namespace

Unary softmax(const Options& options) { return softmax({}, options); }

Unary softmax(AxisSettings settings, const Options& options) {
  const auto body = [axis = settings.axis](In<float> input, Out<float> output) {
    expect_shape(output, "y", sizes_of(input, "x"));
    const Input x = moved_last(input, axis);
    const Output y = moved_last(output, axis);
    if (x.rank() == 0 || fits(x.shape(-1))) {
      softmax_whole_rows(x, y);
    } else {
      softmax_wide_rows(x, y);
    }
  };
  return kernel("softmax", body, options);
}

template <class Id>
Kernel<In<float>, In<Id>, Out<float>> cross_entropy(CrossEntropySettings settings,
                                                    const Options& options) {
  const auto body = [ignored = settings.ignore_index, axis = settings.axis](
                        In<float> input, In<Id> labels, Out<float> loss) {
    const Input logits = moved_last(input, axis);
    const Sizes leading = drop_last(sizes_of(logits, "logits", 1), 1);
    expect_shape(labels, "labels", leading);
    expect_shape(loss, "loss", leading);
    parallel_rows(logits, [&](const Rows& rows) {
      const Exponentials e = sum_exponentials(logits, rows);
      const Tile label = load(rows(labels.expand_dims(labels.rank())));
      const Tile position = from_end(label, logits.shape(-1));
      const auto result = rows(loss.expand_dims(loss.rank()));
      if (ignored) {
        const Tile counts = cast<std::int64_t>(label) != *ignored;
        const Tile chosen = load(rows(logits, position), counts, 0);
        store(result, where(counts, e.peak - chosen + log(e.total), 0));
      } else {
        store(result, e.peak - load(rows(logits, position)) + log(e.total));
      }
    });
  };
  return kernel("cross_entropy", body, options);
}

template <class Id>
Kernel<In<float>, In<Id>, Out<float>> cross_entropy(const Options& options) {
  return cross_entropy<Id>({}, options);
}

template Kernel<In<float>, In<std::int32_t>, Out<float>> cross_entropy(CrossEntropySettings,
                                                                       const Options&);
template Kernel<In<float>, In<std::int64_t>, Out<float>> cross_entropy(CrossEntropySettings,
                                                                       const Options&);
template Kernel<In<float>, In<std::int32_t>, Out<float>> cross_entropy(const Options&);
template Kernel<In<float>, In<std::int64_t>, Out<float>> cross_entropy(const Options&);

}  // namespace tilewright::kernels
