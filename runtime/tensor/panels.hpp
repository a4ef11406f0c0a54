// The layout that `pack` gives a matrix. Exported kernels rely on it, so it never changes.
//
// A *line* is a run along the packing's axis, and a *panel* holds some neighbouring lines. Each
// line is cut into blocks, and each block into *groups*: its head, words of four bytes, and what
// is left. A panel has the first group of all its lines, then the second, and so on, so that a
// vector holds one word of each. Zeros fill the last panel and the last block.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include <tilewright/tensor.hpp>

#include "runtime/launch/abi.hpp"

namespace tilewright::detail {

/// All in elements.
struct PanelLayout {
  PanelLayout(DType type, const Packing& packing)
      : word(std::max(4 / size_of(type), 1)),
        lines(panel_bytes / (word * size_of(type))),
        block(packing.block == 0 ? word : packing.block),
        head(packing.head),
        tail((block - head) % word) {}

  std::int64_t word;
  std::int64_t lines;
  std::int64_t block;
  std::int64_t head;
  std::int64_t tail;
};

/// A packing in 24 bits, as tensors and signatures hold it. It is never 0, which stands for none.
constexpr std::uint32_t code_of(const Packing& packing) {
  return 1U | (packing.keep_unpacked ? 0U : 2U) | (static_cast<std::uint32_t>(packing.axis) << 2) |
         (static_cast<std::uint32_t>(packing.head) << 3) |
         (static_cast<std::uint32_t>(packing.block) << 8);
}

constexpr std::optional<Packing> packing_of(std::uint32_t code) {
  if (code == 0) return {};
  return Packing{static_cast<int>((code >> 2) & 1), static_cast<int>(code >> 8),
                 static_cast<int>((code >> 3) & 3), (code & 2) == 0};
}

/// Throws unless a tensor of this type and shape can be packed so. Returns its panels' elements.
std::int64_t count_in_panels(DType type, const IntList& shape, const Packing& packing,
                             Location where);

/// Fills `panels`, a vector of that many elements.
void fill_panels(const Tensor& panels, const Tensor& matrix, const Packing& packing);

/// Whether the tensor came from `pack`, and kept nothing but its panels.
bool has_only_panels(const Tensor& tensor);
/// A dense copy of such a tensor.
Tensor unpacked(const Tensor& tensor);
/// Throws for such a tensor.
void require_elements(const Tensor& tensor, Location where);

}  // namespace tilewright::detail
