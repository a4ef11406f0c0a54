// A small kernel to tune.
#pragma once

#include <cstdint>

#include <tilewright/tilewright.hpp>

namespace tilewright::test {

/// y = x * factor, `rows` rows at a time.
inline auto make_scale(std::int64_t rows, float factor, const Options& options = {}) {
  const auto body = [=](In<float> x, Out<float> y) {
    parallel_for(tiles(x.shape(0), rows),
                 [&](Slice part) { store(y(part, all), load(x(part, all)) * factor); });
  };
  return kernel("scale", body, options);
}

inline TuneOptions quick_tuning() { return {.max_seconds = 0.002, .progress = nullptr}; }

}  // namespace tilewright::test
