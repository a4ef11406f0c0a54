// The kernels that this suite and its sample program share.
#pragma once

#include <cstdint>
#include <string>

#include <tilewright/kernel.hpp>
#include <tilewright/language.hpp>

namespace tw = tilewright;

namespace samples {

inline constexpr tw::detail::Location here{__FILE__, __LINE__};

inline constexpr int exp_line = __LINE__ + 6;
inline auto softmax(const tw::Options& options = {}, const std::string& name = "softmax") {
  const auto body = [](tw::In<float> x, tw::Out<float> y) {
    x.named("scores");
    tw::parallel_for(tw::tiles(x.extent(0), 128), [&](tw::Slice rows) {
      tw::Tile t = tw::load(x(rows, tw::all));
      tw::Tile e = tw::exp(t - tw::max(t, 1));
      e.named("weights");
      tw::store(y(rows, tw::all), e / tw::sum(e, 1));
    });
  };
  return tw::kernel(name, body, options);
}

inline auto matmul(const tw::Options& options = {}) {
  const auto body = [](tw::In<float> a, tw::In<float> b, tw::Out<float> c) {
    tw::parallel_for(tw::tiles(a.shape(0), 128), [&](tw::Slice m) {
      tw::parallel_for(tw::tiles(b.shape(1), 512), [&](tw::Slice n) {
        tw::Tile acc = tw::zeros<float>({m, n}, tw::psum);
        tw::serial_for(tw::tiles(a.shape(1), 128), [&](tw::Slice k) {
          acc += tw::matmul(tw::load(a(m, k)), tw::load(b(k, n)));
        });
        tw::store(c(m, n), acc);
      });
    });
  };
  return tw::kernel("matmul", body, options);
}

/// y = table[ids + shift] * gain.
inline constexpr int lookup_line = __LINE__ + 7;
inline auto lookup(const tw::Options& options = {}) {
  const auto body = [](tw::In<float> table, tw::In<std::int32_t> ids, tw::Scalar<std::int8_t> shift,
                       tw::Scalar<float> gain, tw::Out<float> y) {
    table.named("table");
    tw::parallel_for(tw::tiles(ids.extent(0), 128), [&](tw::Slice rows) {
      tw::Tile id = tw::load(ids(rows, tw::new_axis)) + shift;
      tw::store(y(rows, tw::all), tw::load(table(id, tw::all)) * gain);
    });
  };
  return tw::kernel("lookup", body, options);
}

/// y = x + amount, for two dimensions of any sizes.
inline constexpr int offset_line = __LINE__ + 5;
inline auto offset(float amount, const tw::Options& options = {}) {
  const auto body = [amount](tw::In<float> x, tw::Out<float> y) {
    tw::parallel_for(tw::tiles(x.extent(0), 128), [&](tw::Slice rows) {
      tw::serial_for(tw::tiles(x.extent(1), 512), [&](tw::Slice columns) {
        tw::store(y(rows, columns), tw::load(x(rows, columns)) + amount);
      });
    });
  };
  return tw::kernel("offset", body, options);
}

inline tw::Tensor floats(std::int64_t rows, std::int64_t columns) {
  return tw::Tensor::zeros<float>({rows, columns});
}

inline bool all_are(const tw::Tensor& tensor, float expected) {
  return tensor.to_vector<float>() == std::vector<float>(tensor.size(), expected);
}

/// The code of the Error that `action` throws; empty if it throws none.
template <class Action>
std::string code_of(const Action& action) {
  try {
    action();
  } catch (const tw::Error& error) {
    return error.code();
  }
  return {};
}

}  // namespace samples
