// Sorting words with vector instructions. A word has an element's key above its position, so no two
// are equal, and any way of sorting them is stable.
#pragma once

#include <cstddef>
#include <cstdint>

#include <tilewright/dtype.hpp>

#include "runtime/launch/abi.hpp"

namespace tilewright::detail::sorting {

/// It is `word_base` plus a number of `word_bits` bits. That makes it a positive normal double,
/// and doubles have the minimum and maximum instructions that 64-bit integers mostly lack.
using Word = std::uint64_t;
constexpr int word_bits = 62;
constexpr Word word_base = Word{1} << 61;
/// Follows every word.
constexpr Word padding = word_base + (Word{1} << word_bits);
constexpr int most_lanes = 8;
/// What a key of 32 bits leaves.
constexpr int dense_position_bits = word_bits - 32;

/// Rows along memory of live f32, i32 or u32 elements. Each has at least a vector's worth.
struct DenseRows {
  DType type;
  bool descending;
  const std::byte* keys;
  std::byte* positions;
  SortDim rows;
  std::int64_t length;
  std::int64_t kept;
};

/// The code for one instruction set. Both functions may write `most_lanes` words past the last.
struct Network {
  int lanes;
  void (*sort)(Word* words, std::int64_t count);
  void (*sort_rows)(const DenseRows& job, Word* scratch);
};

extern const Network baseline_network;
#if defined(__x86_64__)
extern const Network avx2_network;
extern const Network avx512_network;
#endif

}  // namespace tilewright::detail::sorting
