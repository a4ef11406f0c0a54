#include <fmt/format.h>

#include <cstring>

#include "runtime/tensor/layout.hpp"
#include "runtime/tensor/panels.hpp"
#include "runtime/tensor/storage.hpp"

namespace tilewright {
namespace detail {
namespace {

constexpr int largest_block = 4096;

std::int64_t pieces_of(std::int64_t count, std::int64_t size) { return (count + size - 1) / size; }

/// Calls `move` with views of the same groups in the panels and in `lines`, which is [N, K] with
/// whole panels and blocks.
template <class Move>
void for_each_group(const Tensor& panels, const Tensor& lines, const PanelLayout& layout,
                    const Move& move) {
  const std::int64_t count = lines.shape(0) / layout.lines;
  const std::int64_t blocks = lines.shape(1) / layout.block;
  const Tensor packed = panels.reshape({count, blocks, layout.block * layout.lines});
  const Tensor plain = lines.reshape({count, layout.lines, blocks, layout.block});
  const auto move_groups = [&](std::int64_t start, std::int64_t groups, std::int64_t width) {
    if (groups * width == 0) return;
    move(packed.slice(2, start * layout.lines, groups * width * layout.lines)
             .reshape({count, blocks, groups, layout.lines, width}),
         plain.slice(3, start, groups * width)
             .reshape({count, layout.lines, blocks, groups, width})
             .permute({0, 2, 3, 1, 4}));
  };
  move_groups(0, 1, layout.head);
  move_groups(layout.head, (layout.block - layout.head) / layout.word, layout.word);
  move_groups(layout.block - layout.tail, 1, layout.tail);
}

/// The same move into the panels, for tensors that are each one piece of host memory. The general
/// copy is slow over groups so short, and a model packs all its weights as it loads.
bool interleave_on_host(const Tensor& panels, const Tensor& lines, const PanelLayout& layout) {
  std::byte* to = host_address(panels);
  const std::byte* const start = host_address(lines);
  const std::int64_t element = size_of(lines.dtype());
  if (to == nullptr || start == nullptr || lines.stride(1) != 1 || element > 4) return false;
  const std::int64_t step = lines.stride(0) * element;
  const std::int64_t count = layout.lines;
  const std::int64_t words = (layout.block - layout.head) / layout.word;
  const std::int64_t blocks = lines.shape(1) / layout.block;
  for (std::int64_t first = 0; first < lines.shape(0); first += count) {
    const std::byte* from = start + (first * step);
    const auto move = [&]<std::size_t Bytes>(std::int64_t groups) {
      for (std::int64_t group = 0; group < groups; ++group, from += Bytes) {
        for (std::int64_t line = 0; line < count; ++line, to += Bytes) {
          std::memcpy(to, from + (line * step), Bytes);
        }
      }
    };
    const auto move_odd_bytes = [&](std::int64_t bytes) {
      if (bytes == 1) move.operator()<1>(1);
      if (bytes == 2) move.operator()<2>(1);
      if (bytes == 3) move.operator()<3>(1);
    };
    for (std::int64_t block = 0; block < blocks; ++block) {
      move_odd_bytes(layout.head);
      move.operator()<4>(words);
      move_odd_bytes(layout.tail);
    }
  }
  return true;
}

IntList padded_shape(std::int64_t lines, std::int64_t length, const PanelLayout& layout) {
  return {pieces_of(lines, layout.lines) * layout.lines,
          pieces_of(length, layout.block) * layout.block};
}

Tensor as_lines(const Tensor& matrix, const Packing& packing) {
  return packing.axis == 1 ? matrix : matrix.permute({1, 0});
}

}  // namespace

std::int64_t count_in_panels(DType type, const IntList& shape, const Packing& packing,
                             Location where) {
  const auto require = [&](bool holds, std::string_view code, const std::string& problem) {
    if (!holds) throw Error(code, problem, where);
  };
  require(shape.size() == 2, "rank-mismatch",
          fmt::format("only a matrix has panels, and this has shape {}", to_string(shape)));
  require(packing.axis == 0 || packing.axis == 1, "bad-argument",
          fmt::format("a packing's axis is 0 or 1, not {}", packing.axis));
  require(packing.block >= 0 && packing.block <= largest_block && packing.head >= 0 &&
              packing.head <= std::min(packing.block, 3),
          "bad-argument",
          fmt::format("a packing has a block of {} bytes with a head of {}. A block has up to {}, "
                      "and its head up to 3 of them",
                      packing.block, packing.head, largest_block));
  require(packing.block == 0 || size_of(type) == 1, "dtype-mismatch",
          fmt::format("a block format is made of bytes, not of {}", name_of(type)));
  require(packing.block == 0 || shape[packing.axis] % packing.block == 0, "shape-mismatch",
          fmt::format("dimension {} of shape {} is not made of blocks of {} bytes", packing.axis,
                      to_string(shape), packing.block));
  checked_bytes(type, shape, where);
  const IntList padded =
      padded_shape(shape[1 - packing.axis], shape[packing.axis], PanelLayout(type, packing));
  return static_cast<std::int64_t>(checked_bytes(type, padded, where)) / size_of(type);
}

void fill_panels(const Tensor& panels, const Tensor& matrix, const Packing& packing) {
  const PanelLayout layout(matrix.dtype(), packing);
  const Tensor lines = as_lines(has_only_panels(matrix) ? unpacked(matrix) : matrix, packing);
  const auto fill = [&](std::int64_t first, std::int64_t count) {
    Tensor some = lines.slice(0, first, count);
    if (some.size() == 0) return;
    if (const IntList shape = padded_shape(count, some.shape(1), layout); shape != some.shape()) {
      const Tensor padded = Tensor::zeros(some.dtype(), shape);
      padded.slice(0, 0, count).slice(1, 0, some.shape(1)).copy_from(some);
      some = padded;
    }
    const Tensor place = panels.slice(0, first * some.shape(1), some.size());
    if (interleave_on_host(place, some, layout)) return;
    for_each_group(place, some, layout,
                   [](const Tensor& packed, const Tensor& plain) { packed.copy_from(plain); });
  };
  // Only the last panel needs a copy to be padded in.
  const std::int64_t whole = lines.shape(0) / layout.lines * layout.lines;
  fill(0, whole);
  fill(whole, lines.shape(0) - whole);
}

bool has_only_panels(const Tensor& tensor) {
  const std::optional<Packing> packing = packing_of(TensorInternals::packing(tensor));
  return packing && !packing->keep_unpacked;
}

Tensor unpacked(const Tensor& tensor) {
  const Packing packing = packing_of(TensorInternals::packing(tensor)).value_or(Packing());
  const PanelLayout layout(tensor.dtype(), packing);
  const std::int64_t count = tensor.shape(1 - packing.axis);
  const std::int64_t length = tensor.shape(packing.axis);
  const Tensor lines = Tensor::empty(tensor.dtype(), padded_shape(count, length, layout));
  for_each_group(TensorInternals::view(tensor, 0, {lines.size()}, {1}), lines, layout,
                 [](const Tensor& packed, const Tensor& plain) { plain.copy_from(packed); });
  return as_lines(lines.slice(0, 0, count).slice(1, 0, length), packing).clone();
}

void require_elements(const Tensor& tensor, Location where) {
  if (!has_only_panels(tensor)) return;
  throw Error("bad-argument",
              "the tensor was packed without its unpacked copy, so it has no views and no elements "
              "in place. Use a clone() of it",
              where);
}

}  // namespace detail

Tensor pack(const Tensor& tensor, detail::Caller where) {
  if (tensor.is_packed()) return tensor;
  if (tensor.rank() == 2) return pack(tensor, {}, where);
  return detail::TensorInternals::frozen(tensor.clone(where));
}

Tensor pack(const Tensor& matrix, const Packing& packing, detail::Caller where) {
  using detail::TensorInternals;
  const std::int64_t count =
      detail::count_in_panels(matrix.dtype(), matrix.shape(), packing, where);
  if (TensorInternals::packing(matrix) == detail::code_of(packing)) return matrix;
  if (count == 0) return TensorInternals::frozen(matrix.clone(where));
  const Tensor panels = Tensor::empty(matrix.dtype(), {count}, where);
  detail::fill_panels(panels, matrix, packing);
  return packing.keep_unpacked ? TensorInternals::with_panels(matrix.clone(where), panels, packing)
                               : TensorInternals::of_panels(panels, matrix.shape(), packing);
}

}  // namespace tilewright
