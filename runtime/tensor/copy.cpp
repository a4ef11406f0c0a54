#include "runtime/tensor/copy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "runtime/memory/box_copy.hpp"
#include "runtime/tensor/overlap.hpp"
#include "runtime/tensor/panels.hpp"
#include "runtime/tensor/storage.hpp"
#include "runtime/tensor/transpose.hpp"

namespace tilewright {
namespace detail {
namespace {

/// One dimension of a copy, with steps in bytes.
struct Axis {
  std::int64_t count = 1;
  std::int64_t to = 0;
  std::int64_t from = 0;
};

/// Drops unit dimensions, merges those that continue each other, and puts the two that are quickest
/// to write and to read last. There are always two or more.
std::vector<Axis> plan_axes(const Tensor& to, const Tensor& from) {
  const std::int64_t element = size_of(to.dtype());
  std::vector<Axis> axes;
  for (std::size_t dim = 0; dim < to.shape().size(); ++dim) {
    const Axis axis = {to.shape()[dim], to.strides()[dim] * element, from.strides()[dim] * element};
    if (axis.count == 1) continue;
    if (!axes.empty() && axes.back().to == axis.to * axis.count &&
        axes.back().from == axis.from * axis.count) {
      axes.back() = {axes.back().count * axis.count, axis.to, axis.from};
    } else {
      axes.push_back(axis);
    }
  }
  const auto move_least = [&](std::int64_t Axis::* step, std::ptrdiff_t fixed) {
    if (std::ssize(axes) == fixed) axes.insert(axes.begin(), Axis{});
    const auto end = axes.end() - fixed;
    const auto length = [&](const Axis& axis) { return std::abs(axis.*step); };
    std::iter_swap(std::ranges::min_element(axes.begin(), end, {}, length), end - 1);
  };
  move_least(&Axis::to, 0);
  move_least(&Axis::from, 1);
  return axes;
}

/// Copies through a tile that stays in cache, so that a transposition reads and writes whole lines.
class TiledCopy {
 public:
  TiledCopy(std::int64_t element, std::int64_t count)
      : element_(element),
        tile_(static_cast<std::size_t>(std::min(count * element, tile_bytes))),
        turned_(tile_.size()) {}

  void run(std::uint64_t to, std::uint64_t from, std::span<const Axis> axes) {
    if (axes.size() == 2) {
      plane(to, from, axes[0], axes[1]);
      return;
    }
    for (std::int64_t i = 0; i < axes[0].count; ++i) {
      run(to + static_cast<std::uint64_t>(i * axes[0].to),
          from + static_cast<std::uint64_t>(i * axes[0].from), axes.subspan(1));
    }
  }

 private:
  static constexpr std::int64_t tile_bytes = 192 << 10;
  using Tile = std::vector<std::byte>;

  struct Side {
    std::int64_t count;
    std::int64_t step;
  };

  void plane(std::uint64_t to, std::uint64_t from, const Axis& rows, const Axis& columns) {
    const bool turn =
        rows.count > 1 && rows.from != 0 && std::abs(rows.from) < std::abs(columns.from);
    const std::int64_t width = std::min(columns.count, turn ? 240 : tile_bytes / element_);
    const std::int64_t height = tile_bytes / (width * element_);
    for (std::int64_t column = 0; column < columns.count; column += width) {
      for (std::int64_t row = 0; row < rows.count; row += height) {
        const std::int64_t across = std::min(width, columns.count - column);
        const std::int64_t down = std::min(height, rows.count - row);
        const std::int64_t source = (row * rows.from) + (column * columns.from);
        if (turn) {
          move(reader_, from, source, turned_, {across, columns.from}, {down, rows.from});
          transpose_dense(tile_.data(), turned_.data(), across, down, element_);
        } else {
          move(reader_, from, source, tile_, {down, rows.from}, {across, columns.from});
        }
        move(writer_, to, (row * rows.to) + (column * columns.to), tile_, {down, rows.to},
             {across, columns.to});
      }
    }
  }

  /// Between HBM and a dense tile.
  void move(BoxCopy& copy, std::uint64_t base, std::int64_t offset, Tile& tile, Side outer,
            Side inner) const {
    if (outer.step == inner.count * inner.step) {
      inner.count *= std::exchange(outer.count, 1);
    }
    const std::array<CopyDim, 2> dims = {
        {{outer.count, outer.step, inner.count * element_}, {inner.count, inner.step, element_}}};
    if (!copy.box(base + static_cast<std::uint64_t>(offset), tile.data(), element_, dims)) {
      internal_error("a live tensor has an unmapped element");
    }
  }

  std::int64_t element_;
  BoxCopy reader_{nullptr, Direction::from_hbm};
  BoxCopy writer_{nullptr, Direction::to_hbm};
  Tile tile_;
  Tile turned_;
};

/// The tensors have one type and shape, and do not overlap.
void copy_elements(const Tensor& to, const Tensor& from) {
  if (to.size() == 0) return;
  if (has_only_panels(from)) return copy_elements(to, unpacked(from));
  TiledCopy(size_of(to.dtype()), to.size())
      .run(TensorInternals::address(to), TensorInternals::address(from), plan_axes(to, from));
}

void copy_to_host(void* to, const Tensor& from) {
  const Location here = std::source_location::current();
  copy_elements(borrow_memory({to, from.dtype()}, from.shape(), nullptr, here), from);
}

void visit_chunks(const Tensor& tensor, std::span<std::byte> buffer,
                  const std::function<void(std::span<std::byte>)>& sink) {
  const std::int64_t bytes = tensor.size() * size_of(tensor.dtype());
  if (bytes <= std::ssize(buffer)) {
    copy_to_host(buffer.data(), tensor);
    sink(buffer.first(static_cast<std::size_t>(bytes)));
    return;
  }
  const std::int64_t rows = tensor.shape(0);
  const std::int64_t step = std::ssize(buffer) / (bytes / rows);
  for (std::int64_t row = 0; row < rows; row += std::max<std::int64_t>(step, 1)) {
    visit_chunks(
        step == 0 ? tensor.select(0, row) : tensor.slice(0, row, std::min(step, rows - row)),
        buffer, sink);
  }
}

}  // namespace

void for_each_chunk(const Tensor& tensor, const std::function<void(std::span<std::byte>)>& sink) {
  const std::int64_t bytes = tensor.size() * size_of(tensor.dtype());
  std::vector<std::byte> buffer(static_cast<std::size_t>(std::min<std::int64_t>(bytes, 1 << 20)));
  if (bytes > 0) visit_chunks(has_only_panels(tensor) ? unpacked(tensor) : tensor, buffer, sink);
}

void check_writable(const Tensor& tensor, Location where) {
  if (!tensor.is_read_only()) return;
  throw Error("bad-destination", "the tensor is read-only; write to a clone, or read it as const",
              where);
}

}  // namespace detail

Tensor Tensor::from_host(DType type, const void* values, std::size_t count, const IntList& shape,
                         Caller where) {
  return detail::borrow_counted({values, type, true}, count, shape, where).clone(where);
}

void Tensor::to_host(void* values) const { detail::copy_to_host(values, *this); }

Tensor Tensor::clone(Caller where) const {
  Tensor copy = empty(type_, shape_, where);
  detail::copy_elements(copy, *this);
  return copy;
}

void Tensor::copy_from(const Tensor& source, Caller where) const {
  source.expect(type_, where);
  if (source.shape_ != shape_) {
    throw Error("shape-mismatch",
                fmt::format("cannot copy shape {} into shape {}", to_string(source.shape_),
                            to_string(shape_)),
                where);
  }
  detail::check_writable(*this, where);
  if (detail::overlaps_itself(*this)) {
    throw Error("bad-destination",
                fmt::format("shape {} with strides {} repeats elements, so it cannot be written",
                            to_string(shape_), to_string(strides_)),
                where);
  }
  detail::copy_elements(*this, detail::overlaps(*this, source) ? source.clone(where) : source);
}

}  // namespace tilewright
