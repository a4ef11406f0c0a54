// The loops that reach a machine's limits. Their file is optimised in every kind of build.
#pragma once

#include <cstddef>

#include "jit/machine/machine.hpp"

namespace tilewright::detail {

/// The bytes given to a streaming probe are a multiple of this, and aligned to 64.
constexpr std::size_t probe_granule = 3072;

struct Probes {
  /// Does a short burst of multiply-adds, and returns its FLOPs.
  double (*multiply_add)();
  /// Reads every byte.
  void (*read)(float* data, std::size_t bytes);
  /// Adds the first two thirds into the last.
  void (*add)(float* data, std::size_t bytes);
};

/// `machine` must be one that runs here.
Probes probes_for(const Machine& machine);

}  // namespace tilewright::detail
