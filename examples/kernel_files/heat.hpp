// One step of heat spreading through a plate whose edges let none out. Each cell becomes the mean
// of its four neighbours. The MPI example includes this, and heat.cpp exports it for Dask.
#pragma once

#include <tilewright/tilewright.hpp>

namespace tw = tilewright;

inline void spread_heat(tw::In<float> x, tw::Out<float> y) {
  const auto columns = x.shape(1);
  const auto plate = x.padded(0, 1, 1, tw::Edge::nearest).padded(1, 1, 1, tw::Edge::nearest);
  tw::parallel_for(tw::tiles(y.extent(0), 64), [&](tw::Slice rows) {
    const auto at = [&](int down, int right) {
      return tw::load(plate(rows + down, tw::slice(right, columns)));
    };
    tw::store(y(rows, tw::all), ((at(0, 1) + at(2, 1)) + (at(1, 0) + at(1, 2))) * 0.25F);
  });
}

inline const auto heat = tw::kernel("heat", spread_heat, {.target = tw::Target::cpu()});
