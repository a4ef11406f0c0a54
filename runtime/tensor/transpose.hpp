// Transposing a small matrix in cache.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tilewright::detail {

/// Writes dense `from`, which is `rows` by `columns`, to `to` as `columns` by `rows`.
void transpose_dense(std::byte* to, const std::byte* from, std::int64_t rows, std::int64_t columns,
                     std::int64_t element_bytes);

}  // namespace tilewright::detail
