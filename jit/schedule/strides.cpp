#include "jit/schedule/strides.hpp"

#include <algorithm>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"

namespace tilewright::detail {
namespace {

/// The size of a tensor's dimension, or else as much of it as the kernel reaches.
std::int64_t likely_size(const Graph& graph, BufferId id, int dim) {
  if (const auto size = graph.indices.as_constant(graph.buffers[id].dims[dim].length)) return *size;
  std::int64_t last = 0;
  for (const MemrefTileND& access : graph.accesses) {
    if (access.buffer == id)
      last = std::max(last, range_of(graph, access.indices[dim], access.dims).high);
  }
  return std::min<std::int64_t>(last, INT32_MAX) + 1;
}

}  // namespace

Strides likely_strides(const Graph& graph, const CodeOptions& options, std::int64_t most) {
  Strides strides;
  for (int number = 0; number < std::ssize(graph.parameters); ++number) {
    const Parameter& parameter = graph.parameters[number];
    if (parameter.unit_stride.empty() || !parameter.unit_stride.back()) continue;
    std::int64_t stride = 1;
    for (int dim = static_cast<int>(parameter.unit_stride.size()) - 1; dim > 0; --dim) {
      const bool is_known =
          dim + 1 == std::ssize(parameter.unit_stride) && options.row_lengths.contains(number);
      stride *= std::min(
          is_known ? options.row_lengths.at(number) : likely_size(graph, parameter.buffer, dim),
          most + 1);
      if (stride > most) break;
      strides[{AtomKind::stride, number, dim - 1}] = stride;
    }
  }
  return strides;
}

void learn_row_lengths(const Graph& graph, const std::vector<ArgumentFacts>& arguments,
                       CodeOptions& options) {
  for (const auto& [stride, likely] : likely_strides(graph, options)) {
    const ArgumentFacts& facts = arguments[stride.a];
    const std::int64_t actual = facts.strides[stride.b];
    if (stride.b + 2 == std::ssize(facts.strides) && facts.sizes[stride.b] > 1 && actual > likely &&
        actual <= tuning::longest_pixel)
      options.row_lengths[stride.a] = actual;
  }
}

std::optional<std::int64_t> known_step(const Graph& graph, const Node& node, int axis,
                                       const Strides& strides) {
  const IndexId step = graph.accesses[node.access].pattern.steps[axis];
  if (!std::ranges::all_of(graph.indices.leaves(step),
                           [&](Atom leaf) { return strides.contains(leaf); }))
    return {};
  return graph.indices.evaluate(step, [&](Atom leaf) { return strides.at(leaf); });
}

}  // namespace tilewright::detail
