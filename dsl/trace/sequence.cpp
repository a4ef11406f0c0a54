#include "dsl/trace/sequence.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <tilewright/language/control.hpp>

#include "dsl/trace/access.hpp"
#include "dsl/trace/tiles.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {
namespace {

/// Steps whose elements are transposed together, few enough to stay in the first-level cache.
constexpr std::int64_t steps_in_block = 32;

/// Expressions for the axes of a step's tile, and for its number.
struct Point {
  std::vector<IndexId> axes;
  IndexId step = none;
};

Dims dims_of_step(Dims dims, const Sequence& sequence) {
  dims[sequence.axis] = sequence.runs;
  return dims;
}

Point own_point(Trace& trace, const Dims& dims, IndexId step) {
  Point point{{}, step};
  for (int d = 0; d < std::ssize(dims); ++d)
    point.axes.push_back(coordinate(trace, {dims[d].capacity}, d));
  return point;
}

/// Where a point lies in the values.
std::vector<IndexId> position_of(Trace& trace, const Sequence& sequence, Point point) {
  Indices& indices = trace.indices();
  IndexId& along = point.axes[sequence.axis];
  along =
      indices.add(indices.add(indices.scale(along, sequence.stride), sequence.first), point.step);
  return point.axes;
}

BufferId declare_scratch(Trace& trace, DType type, const Dims& dims) {
  Buffer buffer;
  buffer.name = fmt::format("states{}", trace.graph.buffers.size());
  buffer.type = type;
  buffer.space = Space::sbuf;
  buffer.dims = dims;
  buffer.scope = trace.block();
  buffer.where = trace.where;
  const BufferId id = trace.add(std::move(buffer));
  Node declare = make_node(Op::declare, type, {});
  declare.payload = payload::Buffer{id};
  trace.add(std::move(declare));
  return id;
}

/// Loads these elements of a buffer, or stores `value` to them.
InstTile reach_scratch(Trace& trace, BufferId buffer, const Dims& dims,
                       const std::vector<IndexId>& indices, InstTile value = none) {
  View view = root_of(trace, buffer);
  remap(trace, view, axes_of(dims), indices);
  Node node = make_node(value == none ? Op::load : Op::store, view.type, dims);
  if (value != none) node.operands = {value};
  node.access = trace.add(access_of(view, dims));
  return trace.add(std::move(node));
}

class OrderedFold {
 public:
  OrderedFold(Trace& trace, const Values& values, const Sequence& sequence,
              const Combiner& combiner, const States& states)
      : trace_(trace),
        values_(values),
        sequence_(sequence),
        combiner_(combiner),
        states_(states),
        dims_(dims_of_step(trace.dims_of(values[0]), sequence)) {}

  Values run(const Values& initial) {
    for (const InstTile value : initial)
      carried_.push_back(hold(trace_, {fit(trace_, value, dims_)}));
    const auto is_single_axis = [](const Dim& dim) { return dim.capacity <= 1; };
    const bool runs_along_memory =
        std::all_of(dims_.begin() + sequence_.axis + 1, dims_.end(), is_single_axis);
    if (runs_along_memory && !std::ranges::all_of(dims_, is_single_axis)) {
      by_blocks();
    } else {
      in_place();
    }
    return state();
  }

 private:
  [[nodiscard]] Index index_of(IndexId id) const {
    return Index(traced(trace_, id, trace_.block()));
  }

  Values state() {
    Values values;
    for (const TileHandle tile : carried_) values.push_back(read_variable(trace_, tile).value);
    return values;
  }

  /// Returns the state that a scan shows for this step.
  Values step(const Values& elements) {
    const Values before = state();
    Values after = combiner_(before, elements);
    for (std::size_t i = 0; i < after.size(); ++i) {
      after[i] = fit(trace_, after[i], dims_);
      write_view(trace_, root_of(trace_, carried_[i]), {after[i]}, none, std::nullopt);
    }
    return states_.is_exclusive ? before : after;
  }

  void in_place() {
    Scope scope(trace_.where);
    const IndexId number =
        use(trace_, scope.loop(index_of(sequence_.count.length), false).traced());
    const auto at = position_of(trace_, sequence_, own_point(trace_, dims_, number));
    Values elements;
    for (const InstTile value : values_) elements.push_back(view_value(trace_, value, dims_, at));
    const Values shown = step(elements);
    for (std::size_t i = 0; i < states_.buffers.size(); ++i)
      reach_scratch(trace_, states_.buffers[i], dims_, at, shown[i]);
  }

  /// A block has the steps on its first axis, and then the axes that have several elements.
  void by_blocks() {
    Scope scope(trace_.where);
    const std::int64_t size = std::clamp<std::int64_t>(sequence_.count.capacity, 2, steps_in_block);
    const Slice steps = scope.loop(
        TileRange{Index(0).traced(), index_of(sequence_.count.length).traced(), size}, false);
    Dims block = {{size, use(trace_, steps.length().traced())}};
    Point in_block{{}, trace_.indices().add(use(trace_, steps.start().traced()), trace_.axis(0))};
    std::vector<IndexId> in_step = {none};
    for (int d = 0; d < std::ssize(dims_); ++d) {
      const bool is_kept = dims_[d].capacity > 1;
      in_block.axes.push_back(is_kept ? trace_.axis(std::ssize(block)) : trace_.constant(0));
      if (!is_kept) continue;
      block.push_back(dims_[d]);
      in_step.push_back(trace_.axis(d));
    }
    // With no axis for it, a dead row would go unnoticed.
    for (const Dim& dim : dims_) {
      if (dim.capacity <= 1) block.back().length = gated(trace_, block.back().length, dim.length);
    }
    const std::vector<IndexId> at = position_of(trace_, sequence_, in_block);
    std::vector<BufferId> inputs;
    std::vector<BufferId> outputs;
    for (const InstTile value : values_) {
      const TileHandle turned = hold(trace_, {view_value(trace_, value, block, at)});
      inputs.push_back(buffer_of(trace_, variable_of(trace_, turned)));
      if (!states_.buffers.empty())
        outputs.push_back(declare_scratch(trace_, trace_.type_of(value), block));
    }
    {
      Scope inner(trace_.where);
      in_step[0] = use(trace_, inner.loop(steps.length(), false).traced());
      Values elements;
      for (const BufferId input : inputs)
        elements.push_back(reach_scratch(trace_, input, dims_, in_step));
      const Values shown = step(elements);
      for (std::size_t i = 0; i < outputs.size(); ++i)
        reach_scratch(trace_, outputs[i], dims_, in_step, shown[i]);
    }
    for (std::size_t i = 0; i < outputs.size(); ++i)
      reach_scratch(trace_, states_.buffers[i], block, at, contents_of(trace_, {outputs[i]})[0]);
  }

  Trace& trace_;
  const Values& values_;
  const Sequence& sequence_;
  const Combiner& combiner_;
  const States& states_;
  Dims dims_;  ///< Of one step.
  std::vector<TileHandle> carried_;
};

}  // namespace

Values heads_of(Trace& trace, const Values& values, const Sequence& sequence) {
  const Dims dims = dims_of_step(trace.dims_of(values[0]), sequence);
  const auto at = position_of(trace, sequence, own_point(trace, dims, trace.constant(0)));
  Values heads;
  for (const InstTile value : values) heads.push_back(view_value(trace, value, dims, at));
  return heads;
}

std::vector<BufferId> buffers_like(Trace& trace, const Values& values) {
  std::vector<BufferId> buffers;
  for (const InstTile value : values)
    buffers.push_back(declare_scratch(trace, trace.type_of(value), trace.dims_of(value)));
  return buffers;
}

Values contents_of(Trace& trace, const std::vector<BufferId>& buffers) {
  Values values;
  for (const BufferId buffer : buffers) {
    const Dims dims = trace.graph.buffers[buffer].dims;
    values.push_back(reach_scratch(trace, buffer, dims, own_point(trace, dims, none).axes));
  }
  return values;
}

Values fold_in_order(Trace& trace, const Values& values, const Sequence& sequence,
                     const Values& state, const Combiner& combiner, const States& states) {
  return OrderedFold(trace, values, sequence, combiner, states).run(state);
}

}  // namespace tilewright::detail::lang
