#include "jit/tools/measure/index_values.hpp"

#include "dsl/graph/query.hpp"
#include "jit/kernel/inspect.hpp"

namespace tilewright::detail {

IndexValues::IndexValues(const Graph& graph, const Call& call)
    : graph_(graph),
      call_(call),
      starts_(graph.loops.size()),
      lengths_(graph.loops.size()),
      slots_(slots_of(call.kernel(), call.arguments())) {}

void IndexValues::enter(LoopId loop, std::int64_t start, std::int64_t length) {
  starts_[loop] = start;
  lengths_[loop] = length;
}

std::optional<std::int64_t> IndexValues::operator()(IndexId id) const {
  bool known = true;
  const std::int64_t value = graph_.indices.evaluate(id, [&](Atom atom) {
    const std::optional<std::int64_t> found = leaf(atom);
    known = known && found.has_value();
    return found.value_or(0);
  });
  return known ? std::optional(value) : std::nullopt;
}

void IndexValues::mark_loops(IndexId id, std::vector<bool>& loops) const {
  for (const Atom atom : graph_.indices.leaves(id)) {
    if (atom.kind == AtomKind::loop_start) loops[atom.a] = true;
    if (atom.kind != AtomKind::from_tile) continue;
    if (const MemrefTileND* access = input_behind(atom.a)) {
      for (const IndexId index : access->indices) mark_loops(index, loops);
    }
  }
}

std::optional<std::int64_t> IndexValues::leaf(Atom atom) const {
  switch (atom.kind) {
    case AtomKind::axis: return 0;  // Only tiles of one element are read.
    case AtomKind::loop_start: return starts_[atom.a];
    case AtomKind::loop_length: return lengths_[atom.a];
    case AtomKind::extent: return call_.arguments()[atom.a].tensor()->shape(atom.b);
    case AtomKind::stride: return call_.arguments()[atom.a].tensor()->stride(atom.b);
    case AtomKind::scalar: return slots_[first_slot(graph_, atom.a)];
    case AtomKind::from_tile: {
      const MemrefTileND* access = input_behind(atom.a);
      return access != nullptr ? read(*access) : std::nullopt;
    }
    default: return std::nullopt;
  }
}

// A length that is loaded straight from an input, as in paged attention, can be looked up.
const MemrefTileND* IndexValues::input_behind(NodeId to_index) const {
  const Node& source = graph_.nodes[graph_.nodes[to_index].operands[0]];
  if (source.op != Op::load || source.mask != none || source.address != none) return nullptr;
  const MemrefTileND& access = graph_.accesses[source.access];
  const std::int32_t parameter = graph_.buffers[access.buffer].parameter;
  const bool is_input = parameter != none && graph_.parameters[parameter].kind == ParameterKind::in;
  return is_input ? &access : nullptr;
}

std::optional<std::int64_t> IndexValues::read(const MemrefTileND& access) const {
  Tensor element = *call_.arguments()[graph_.buffers[access.buffer].parameter].tensor();
  for (const IndexId index : access.indices) {
    const std::optional<std::int64_t> position = (*this)(index);
    if (!position || *position < 0 || *position >= element.shape(0)) return std::nullopt;
    element = element.select(0, *position);
  }
  return element.cast<std::int64_t>().to_vector<std::int64_t>().front();
}

}  // namespace tilewright::detail
