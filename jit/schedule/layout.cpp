#include "jit/schedule/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"

namespace tilewright::detail {
namespace {

/// At least so many elements, such that what follows starts on a cache line and in another set.
std::int64_t spread(std::int64_t elements, DType type) {
  const std::int64_t bytes = round_up(elements * size_of(type), cache_line);
  return (bytes % tuning::aliasing_bytes == 0 ? bytes + cache_line : bytes) / size_of(type);
}

std::int64_t times(std::int64_t elements, std::int64_t count) {
  constexpr std::int64_t most = std::int64_t{1} << 42;
  if (count > 0 && elements > most / count)
    throw Error("limit-exceeded",
                "a tile of this kernel has more than 2^42 elements; use smaller tiles");
  return elements * std::max<std::int64_t>(count, 1);
}

}  // namespace

Layout dense_layout(const Dims& dims) {
  Layout layout{std::vector<std::int64_t>(dims.size())};
  for (std::size_t d = dims.size(); d-- > 0;) {
    layout.steps[d] = layout.elements;
    layout.elements = times(layout.elements, dims[d].capacity);
  }
  return layout;
}

Layout tile_layout(const Dims& dims, DType type) {
  Layout layout = dense_layout(dims);
  if (!dims.empty() && layout.steps[0] * size_of(type) >= tuning::shortest_padded_row) {
    layout.steps[0] = spread(layout.steps[0], type);
    layout.elements = times(layout.steps[0], dims[0].capacity);
  }
  return layout;
}

Layout staging_layout(const Graph& graph, const Node& node) {
  std::vector<std::tuple<std::int64_t, int, std::optional<std::int64_t>>> axes;
  for (int axis = reach_of(graph, node) == Reach::row ? 1 : 0; axis < std::ssize(node.dims);
       ++axis) {
    if (node.dims[axis].capacity == 1) continue;
    const auto step = fixed_step(graph, node, axis);
    const bool small = step && *step > -(1 << 30) && *step < 1 << 30;
    axes.emplace_back(small ? std::abs(*step) : INT64_MAX, -axis, small ? step : std::nullopt);
  }
  std::ranges::sort(axes);

  Layout layout{std::vector<std::int64_t>(node.dims.size())};
  bool mirrors = true;
  for (const auto& [distance, negated, step] : axes) {
    // Once one axis is moved, a later fixed step could land on it.
    mirrors = mirrors && step && distance <= tuning::most_shuffled_step * layout.elements;
    const std::int64_t own = layout.steps[-negated] = mirrors ? *step : layout.elements;
    const std::int64_t reach = times(std::abs(own), node.dims[-negated].capacity) - std::abs(own);
    layout.elements += reach;
    if (own < 0) layout.origin += reach;
  }
  return layout;
}

Storage tile_storage(Graph& graph, Dims dims, DType type, bool is_dense, std::int64_t rows) {
  const int inner = inner_axis(dims);
  if (rows != 0) dims[0].capacity = rows;
  const Layout layout = is_dense ? dense_layout(dims) : tile_layout(dims, type);
  std::vector<std::pair<IndexId, std::int64_t>> parts;
  parts.reserve(std::ssize(dims));
  for (int d = 0; d < std::ssize(dims); ++d)
    parts.emplace_back(graph.indices.leaf(AtomKind::axis, d), layout.steps[d]);
  const bool has_whole_lines = inner > 0 && layout.steps[0] * size_of(type) % cache_line == 0 &&
                               element_count(dims) == dims[0].capacity * dims[inner].capacity;
  return {graph.indices.combination(0, parts), layout.elements, rows, has_whole_lines};
}

IndexId panel_offset(Indices& indices, DType type, IndexId step, IndexId row, IndexId column) {
  const std::int64_t width = panel_bytes / size_of(type);
  const IndexId panel = indices.binary(AtomKind::floor_div, column, indices.constant(width));
  const IndexId within = indices.binary(AtomKind::mod, column, indices.constant(width));
  return indices.add(
      indices.add(indices.binary(AtomKind::mul, panel, step), indices.scale(row, width)), within);
}

Storage panel_storage(Graph& graph, const Dims& dims, DType type) {
  Indices& indices = graph.indices;
  const std::int64_t width = panel_bytes / size_of(type);
  const std::int64_t step = spread(times(width, dims[0].capacity), type);
  return {panel_offset(indices, type, indices.constant(step), indices.leaf(AtomKind::axis, 0),
                       indices.leaf(AtomKind::axis, 1)),
          times(step, ceil_div(dims[1].capacity, width)), 0, true};
}

}  // namespace tilewright::detail
