#include "kernels.hpp"

#include <algorithm>

namespace llama {
namespace {

using tw::all;

/// All the rows of `x`, which has one for each token.
tw::Slice tokens_of(const In& x, std::int64_t rows) {
  return rows == 1 ? tw::slice(0, 1) : tw::slice(0, rows).take(x.extent(0));
}

/// A product's outputs, in the tiles that threads share.
auto output_tiles(const Bytes& weights) {
  constexpr std::int64_t outputs_in_tile = 96;
  return tw::tiles(weights.shape(0), std::min(weights.shape(0), outputs_in_tile));
}

/// `x` after an RMS norm, ready for products with weights of these types.
Multiplicand normalised(const In& x, const In& scale, const KernelSettings& settings,
                        std::initializer_list<WeightType> types) {
  const auto norm = [&](const tw::Slice& m) -> tw::Tile<float> {
    const tw::Tile t = tw::load(x(m, all));
    const tw::Tile factor = tw::rsqrt(tw::sum(t * t, 1) / x.shape(1) + settings.config.epsilon);
    return t * factor * tw::load(scale());
  };
  return {tokens_of(x, settings.rows), x.shape(1), norm, types};
}

/// Turns each pair of neighbours in a head. The first of a pair has its sine negated already.
tw::Tile<float> rotated(const tw::Tile<float>& head, const In& turns, const tw::Slice& m) {
  const tw::Tile pairs = tw::reshape(head, {m, head.shape(1) / 2, 2});
  const tw::Tile swapped = tw::reshape(tw::flip(pairs, 2), {m, head.shape(1)});
  return head * tw::load(turns(m, 0, all)) + swapped * tw::load(turns(m, 1, all));
}

}  // namespace

Embed make_embed(const KernelSettings& settings, const WeightType& table) {
  const auto body = [table](tw::In<std::int32_t> ids, Bytes rows, In frequencies, Position first,
                            Out x, Out turns) {
    tw::parallel_for(ids.extent(0), [&](const tw::Index& i) {
      const tw::Slice m = tw::slice(i, 1);
      const tw::Index id = tw::to_index(tw::load(ids(m)));
      tw::store(x(m, all), table.decoded(tw::load(rows(tw::slice(id, 1), all))));
      const tw::Tile angles = tw::load(frequencies()) * (first + i);
      tw::store(turns(m, 0, all), tw::cos(angles));
      tw::store(turns(m, 1, all), tw::sin(angles));
    });
  };
  return tw::kernel("llama_embed", body, settings.options);
}

Project make_project(const KernelSettings& settings, const WeightType& query, const WeightType& key,
                     const WeightType& value) {
  const auto body = [=](In x, In scale, Bytes wq, Bytes wk, Bytes wv, In turns, Position first,
                        Out queries, tw::Out<tw::f16> keys, tw::Out<tw::f16> values) {
    const Config& config = settings.config;
    const tw::Slice m = tokens_of(x, settings.rows);
    const Multiplicand input = normalised(x, scale, settings, {query, key, value});
    const auto head = [&](const tw::Index& h) {
      return tw::slice(h * config.head_size, config.head_size);
    };
    // One loop over all three kinds of head, since the keys alone are too few to share out.
    tw::parallel_for(config.heads + 2 * config.groups, [&](const tw::Index& h) {
      const tw::Index k = h - config.heads;
      const tw::Index v = k - config.groups;
      tw::when(k < 0, [&] {
        tw::store(queries(m, head(h)), rotated(input.times(query, wq, head(h)), turns, m));
      });
      tw::when(k >= 0 && v < 0, [&] {
        tw::store(keys(k, all, m + first),
                  tw::transpose(rotated(input.times(key, wk, head(k)), turns, m)));
      });
      tw::when(v >= 0,
               [&] { tw::store(values(v, m + first, all), input.times(value, wv, head(v))); });
    });
  };
  return tw::kernel("llama_project", body, settings.options);
}

AddProduct make_add_product(const KernelSettings& settings, const WeightType& type) {
  const auto body = [rows = settings.rows, type](In x, Bytes weights, tw::InOut<float> y) {
    const tw::Slice m = tokens_of(x, rows);
    const auto some = [&](const tw::Slice& few) { return tw::load(x(few, all)); };
    const Multiplicand input(m, x.shape(1), some, {type});
    tw::parallel_for(output_tiles(weights), [&](tw::Slice n) {
      tw::store(y(m, n), tw::load(y(m, n)) + input.times(type, weights, n));
    });
  };
  return tw::kernel("llama_add_product", body, settings.options);
}

Expand make_expand(const KernelSettings& settings, const WeightType& gate, const WeightType& up) {
  const auto body = [=](In x, In scale, Bytes w_gate, Bytes w_up, Out hidden) {
    const tw::Slice m = tokens_of(x, settings.rows);
    const Multiplicand input = normalised(x, scale, settings, {gate, up});
    tw::parallel_for(output_tiles(w_gate), [&](tw::Slice n) {
      tw::store(hidden(m, n), tw::silu(input.times(gate, w_gate, n)) * input.times(up, w_up, n));
    });
  };
  return tw::kernel("llama_expand", body, settings.options);
}

Unembed make_unembed(const KernelSettings& settings, const WeightType& type) {
  const auto body = [=](In x, In scale, Bytes weights, Out logits) {
    const tw::Slice m = tokens_of(x, settings.rows);
    const Multiplicand input = normalised(x, scale, settings, {type});
    tw::parallel_for(output_tiles(weights),
                     [&](tw::Slice n) { tw::store(logits(m, n), input.times(type, weights, n)); });
  };
  return tw::kernel("llama_unembed", body, settings.options);
}

}  // namespace llama
