#include "runtime/tensor/transpose.hpp"

#include <cstring>

namespace tilewright::detail {
namespace {

using Words = std::uint32_t __attribute__((vector_size(16)));

Words load_words(const std::byte* from) {
  Words words;
  std::memcpy(&words, from, sizeof words);
  return words;
}

void store_words(std::byte* to, Words words) { std::memcpy(to, &words, sizeof words); }

/// Weights are 32-bit and large, and this is several times as quick as one element at a time.
void transpose_4x4(std::byte* to, std::int64_t to_step, const std::byte* from,
                   std::int64_t from_step) {
  const Words a = load_words(from);
  const Words b = load_words(from + from_step);
  const Words c = load_words(from + (2 * from_step));
  const Words d = load_words(from + (3 * from_step));
  const Words ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
  const Words ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  const Words cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5);
  const Words cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
  store_words(to, __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5));
  store_words(to + to_step, __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7));
  store_words(to + (2 * to_step), __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5));
  store_words(to + (3 * to_step), __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7));
}

template <std::int64_t Bytes>
void transpose_as(std::byte* to, const std::byte* from, std::int64_t rows, std::int64_t columns) {
  const std::int64_t block_rows = Bytes == 4 ? rows - (rows % 4) : 0;
  const std::int64_t block_columns = columns - (columns % 4);
  for (std::int64_t j = 0; j < block_columns; j += 4) {
    for (std::int64_t i = 0; i < block_rows; i += 4) {
      transpose_4x4(to + (((j * rows) + i) * Bytes), rows * Bytes,
                    from + (((i * columns) + j) * Bytes), columns * Bytes);
    }
  }
  for (std::int64_t i = 0; i < rows; ++i) {
    for (std::int64_t j = i < block_rows ? block_columns : 0; j < columns; ++j) {
      std::memcpy(to + (((j * rows) + i) * Bytes), from + (((i * columns) + j) * Bytes), Bytes);
    }
  }
}

}  // namespace

void transpose_dense(std::byte* to, const std::byte* from, std::int64_t rows, std::int64_t columns,
                     std::int64_t element_bytes) {
  switch (element_bytes) {
    case 1: transpose_as<1>(to, from, rows, columns); break;
    case 2: transpose_as<2>(to, from, rows, columns); break;
    case 4: transpose_as<4>(to, from, rows, columns); break;
    default: transpose_as<8>(to, from, rows, columns);
  }
}

}  // namespace tilewright::detail
