#include "kernels.hpp"

#include <algorithm>
#include <cmath>

#include <tilewright/attend.hpp>

namespace gpt2 {
namespace {

using In = tw::In<float>;
using Out = tw::Out<float>;

auto make_embed(std::int64_t rows, const tw::Options& options) {
  const auto body = [rows](tw::In<std::int32_t> ids, In table, In positions, Out x) {
    tw::parallel_for(tw::tiles(ids.extent(0), rows), [&](tw::Slice m) {
      const tw::Tile id = tw::load(ids(m, tw::new_axis));
      tw::store(x(m, tw::all), tw::load(table(id, tw::all)) + tw::load(positions(m, tw::all)));
    });
  };
  return tw::kernel("gpt2_embed", body, options);
}

auto make_norm(std::int64_t rows, float epsilon, const tw::Options& options) {
  const auto body = [rows, epsilon](In x, In scale, In bias, Out y) {
    tw::parallel_for(tw::tiles(x.extent(0), rows), [&](tw::Slice m) {
      const tw::Tile t = tw::load(x(m, tw::all));
      const auto centred = t - tw::mean(t, 1);
      const tw::Tile factor = tw::rsqrt(tw::mean(centred * centred, 1) + epsilon);
      tw::store(y(m, tw::all), centred * factor * tw::load(scale()) + tw::load(bias()));
    });
  };
  return tw::kernel("gpt2_norm", body, options);
}

// `finish` makes what is stored from a tile of x weight + bias and the place where it goes.
template <class Result, class Finish>
auto make_linear(const char* name, std::int64_t rows, const tw::Options& options, Finish finish) {
  const auto body = [rows, finish](In x, In weight, In bias, Result y) {
    // One token has only its columns to share among threads.
    const std::int64_t columns = rows == 1 ? 128 : 512;
    tw::parallel_for(tw::tiles(x.extent(0), rows), [&](tw::Slice m) {
      tw::parallel_for(tw::tiles(weight.shape(1), columns), [&](tw::Slice n) {
        tw::Tile acc = tw::zeros<float>({m, n}, tw::psum);
        tw::serial_for(tw::tiles(weight.shape(0), 128), [&](tw::Slice k) {
          acc += tw::matmul(tw::load(x(m, k)), tw::load(weight(k, n)));
        });
        tw::store(y(m, n), finish(acc + tw::load(bias(n)), y(m, n)));
      });
    });
  };
  return tw::kernel(name, body, options);
}

auto make_attention(std::int64_t rows, const tw::Options& options) {
  const auto body = [rows](In q, In cache, Out y) {
    const auto scale = static_cast<float>(1 / std::sqrt(q.shape(2)));
    // A lone token is the last, and sees every key.
    const tw::kernels::Reach causal = {.after = 0, .shift = cache.extent(0) - q.extent(0)};
    const tw::kernels::Reach reach = rows == 1 ? tw::kernels::Reach{} : causal;
    tw::parallel_for(q.shape(1), [&](tw::Index head) {
      tw::parallel_for(tw::tiles(q.extent(0), rows), [&](tw::Slice m) {
        tw::parallel_for(
            tw::tiles(q.shape(2), std::min<std::int64_t>(q.shape(2), 512)), [&](tw::Slice n) {
              tw::store(y(m, head, n),
                        tw::kernels::attend(q.slice(tw::all, head), cache.slice(tw::all, 0, head),
                                            cache.slice(tw::all, 1, head), m, n, scale, reach));
            });
      });
    });
  };
  return tw::kernel("gpt2_attention", body, options);
}

}  // namespace

Kernels::Kernels(const Config& config, std::int64_t rows, const tw::Options& options)
    : embed(make_embed(rows, options)),
      norm(make_norm(rows, config.epsilon, options)),
      linear(make_linear<Out>("gpt2_linear", rows, options,
                              [](const auto& t, const auto& /*y*/) { return t; })),
      linear_gelu(make_linear<Out>("gpt2_linear_gelu", rows, options,
                                   [](const auto& t, const auto& /*y*/) { return gelu_tanh(t); })),
      linear_residual(make_linear<tw::InOut<float>>(
          "gpt2_linear_residual", rows, options,
          [](const auto& t, const auto& y) { return t + tw::load(y); })),
      attention(make_attention(rows, options)) {}

}  // namespace gpt2
