#include "jit/lower/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "jit/lower/access.hpp"

namespace tilewright::detail {
namespace {

/// Rows that lie a multiple of this apart compete for a few sets of the first-level cache.
constexpr std::int64_t aliasing_bytes = 512;

std::int64_t spread(std::int64_t bytes) {
  bytes = round_up(bytes, cache_line);
  return bytes % aliasing_bytes == 0 ? bytes + cache_line : bytes;
}

std::int64_t times(std::int64_t bytes, std::int64_t count) {
  constexpr std::int64_t most = std::int64_t{1} << 44;
  if (count > 0 && bytes > most / count) {
    throw Error("limit-exceeded",
                "a tile of this kernel needs more than 16 TiB; use smaller tiles");
  }
  return bytes * std::max<std::int64_t>(count, 1);
}

}  // namespace

Storage dense_layout(const Dims& dims, DType type) {
  Storage storage;
  storage.steps.resize(dims.size());
  storage.bytes = size_of(type);
  for (std::size_t d = dims.size(); d-- > 0;) {
    storage.steps[d] = storage.bytes;
    storage.bytes = times(storage.bytes, dims[d].capacity);
  }
  return storage;
}

Storage tile_layout(const Dims& dims, DType type, bool padded) {
  Storage storage = dense_layout(dims, type);
  if (!dims.empty() && (padded || storage.steps[0] >= cache_line)) {
    storage.steps[0] = spread(storage.steps[0]);
    storage.bytes = times(storage.steps[0], dims[0].capacity);
  }
  return storage;
}

Storage staging_layout(const Graph& graph, const Node& node) {
  const bool one_row = reach_of(graph, node) == Reach::row;
  const std::int64_t size = size_of(node.type);
  std::vector<std::tuple<std::int64_t, int, std::optional<std::int64_t>>> axes;
  for (int axis = one_row ? 1 : 0; axis < std::ssize(node.dims); ++axis) {
    if (node.dims[axis].capacity == 1) continue;
    const auto step = fixed_step(graph, node, axis);
    const bool small = step && *step > -(1 << 30) && *step < 1 << 30;
    axes.emplace_back(small ? std::abs(*step) : INT64_MAX, -axis, small ? step : std::nullopt);
  }
  std::ranges::sort(axes);

  Storage storage;
  storage.steps.resize(node.dims.size());
  storage.bytes = size;
  bool mirrors = true;
  for (const auto& [distance, negated, step] : axes) {
    // Once one axis is moved, a later fixed step could land on it.
    mirrors = mirrors && step && distance * size <= 4 * storage.bytes;
    std::int64_t& bytes = storage.steps[-negated];
    bytes = mirrors ? *step * size : storage.bytes;
    const std::int64_t reach =
        times(std::abs(bytes), node.dims[-negated].capacity) - std::abs(bytes);
    storage.bytes += reach;
    if (bytes < 0) storage.offset += reach;
  }
  return storage;
}

Storage panel_layout(const Graph& graph, const Matmul& matmul) {
  const Node& node = graph.nodes[matmul.node];
  const std::int64_t rows =
      ceil_div(matmul.depth.capacity, matmul.group) + (matmul.flipped ? 1 : 0);
  Storage storage;
  storage.steps = {spread(times(panel_bytes, rows)), panel_bytes};
  storage.bytes =
      times(storage.steps[0], ceil_div(node.dims[1].capacity * size_of(node.type), panel_bytes));
  return storage;
}

Storage pack_layout(const Graph& graph, const Pack& pack) {
  if (!pack.is_a) return panel_layout(graph, pack.matmul);
  Dims dims = graph.nodes[pack.matmul.a].dims;
  dims[1].capacity = round_up(dims[1].capacity, pack.matmul.group);
  Storage storage = tile_layout(dims, graph.nodes[pack.matmul.a].type, false);
  storage.bytes = round_up(storage.bytes, cache_line);
  return storage;
}

}  // namespace tilewright::detail
