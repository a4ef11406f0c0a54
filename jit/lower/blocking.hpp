// What several passes must agree on about the machine, and the sizes that matmul is cut to.
#pragma once

#include <cstdint>

#include "jit/machine/machine.hpp"

namespace tilewright::detail {

constexpr bool has_masked_moves(const Machine& machine, int element_bytes) {
  return element_bytes >= 4 ? machine.masked_words : machine.masked_bytes;
}

/// Elements up to this far apart move to and from memory as whole vectors, and are shuffled.
constexpr int most_shuffled_step = 4;

/// In a row of no more elements than this, starting and finishing take much of the time.
constexpr std::int64_t short_row = 128;

/// Arguments of this many bytes in all will not be found in any cache.
constexpr std::int64_t beyond_caches = std::int64_t{32} << 20;

/// Rows of the register block: with the vectors below, accumulators fill three quarters of the
/// registers and leave the rest for operands.
constexpr int block_rows = 6;
constexpr int block_vectors(const Machine& machine) { return machine.vector_registers / 8; }

/// With no more rows than this, B is used too little to repay packing it.
constexpr int few_rows = 4;

/// What a worker may keep of packed operands.
constexpr std::int64_t packing_budget = std::int64_t{16} << 20;

}  // namespace tilewright::detail
