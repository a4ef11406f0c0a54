// Addresses in the panels of a packed argument.
#pragma once

#include "jit/loops/lower/context.hpp"
#include "runtime/tensor/panels.hpp"

namespace tilewright::detail::loops {

using detail::round_up;
inline Integer round_up(Integer count, std::int64_t unit) {
  return round_down(count + (unit - 1), unit);
}

/// Where the elements of an argument from `pack` lie in its panels.
struct Panels {
  Panels(Context& context, const Buffer& tensor)
      : packing(context.graph.parameters[tensor.parameter].packing.value_or(Packing())),
        layout(tensor.type, packing),
        count(context.index(tensor.dims[1 - packing.axis].length)),
        length(round_up(context.index(tensor.dims[packing.axis].length), layout.block)) {}

  [[nodiscard]] Integer offset(Integer line, Integer position) const {
    const Integer within = mod(position, layout.block);
    const Integer word = round_down(within - layout.head, layout.word) + layout.head;
    const Integer start = max(word, 0);
    const Integer width = min(word + layout.word, layout.block) - start;
    const Integer before =
        (floor_div(line, layout.lines) * length) + round_down(position, layout.block) + start;
    return (before * layout.lines) + (mod(line, layout.lines) * width) + (within - start);
  }

  Packing packing;
  PanelLayout layout;
  Integer count;   ///< Of lines.
  Integer length;  ///< Of each, in whole blocks.
};

}  // namespace tilewright::detail::loops
