#include "jit/loops/lower/calls.hpp"

#include <bit>

#include "jit/loops/lower/memory.hpp"

namespace tilewright::detail::loops {
namespace {

/// Where a tile lies, in bytes.
struct Strided {
  IndexId address = none;  ///< Of element zero.
  std::vector<IndexId> steps;
};

Strided locate(Context& context, NodeId id) {
  Program& program = context.program;
  const std::size_t rank = context.graph.nodes[id].dims.size();
  const int size = size_of(context.graph.nodes[id].type);
  const Coordinates origin(rank, context.graph.indices.constant(0));
  const Address first = read_address(context, {id, origin});
  const Integer start = program.integer(first.offset);
  Strided tile{program.value_of(first.pointer) + (start * size), {}};
  for (std::size_t d = 0; d < rank; ++d) {
    Coordinates next = origin;
    next[d] = context.graph.indices.constant(1);
    tile.steps.push_back((program.integer(read_address(context, {id, next}).offset) - start) *
                         size);
  }
  return tile;
}

}  // namespace

void call_print(Context& context, NodeId id) {
  Program& program = context.program;
  const Node& node = context.graph.nodes[id];
  const Node& operand = context.graph.nodes[node.operands[0]];
  const Strided tile = locate(context, node.operands[0]);
  std::vector<IndexId> table;
  for (std::size_t d = 0; d < operand.dims.size(); ++d)
    table.insert(table.end(),
                 {context.index(operand.dims[d].length), tile.steps[d], tile.steps[d]});
  const VarId label = context.pointer("label", DType::u8, none, false);
  context.b.add(Data{label, node.label() + '\0'});
  context.b.add(Call{"tw_rt_print",
                     {program.value_of(label), program.constant(static_cast<int>(operand.type)),
                      tile.address, program.constant(std::ssize(operand.dims))},
                     table});
}

void call_sort(Context& context, NodeId id) {
  Program& program = context.program;
  const Node& node = context.graph.nodes[id];
  const Node& operand = context.graph.nodes[node.operands[0]];
  const int axis = std::countr_zero(node.axes);
  const IndexId zero = program.constant(0);
  const Strided keys = locate(context, node.operands[0]);
  const Strided live = node.operands.size() > 1
                           ? locate(context, node.operands[1])
                           : Strided{zero, std::vector<IndexId>(node.dims.size(), zero)};
  const Strided positions = locate(context, id);
  std::vector<IndexId> table;
  const auto add_axis = [&](int d) {
    table.insert(table.end(), {context.index(operand.dims[d].length), keys.steps[d], live.steps[d],
                               positions.steps[d]});
  };
  for (int d = 0; d < std::ssize(node.dims); ++d) {
    if (d != axis) add_axis(d);
  }
  add_axis(axis);

  const int vector_bytes = context.schedule.options.machine.vector_bytes;
  const int flags = (node.fn == Fn::max ? sort_descending : 0) |
                    (vector_bytes >= 32 ? sort_with_avx2 : 0) |
                    (vector_bytes >= 64 ? sort_with_avx512 : 0);
  const VarId scratch =
      context.allocate("sorting", DType::u64, context.memory_of_value(id),
                       sort_scratch_words(operand.dims[axis].capacity, node.dims[axis].capacity));
  context.b.add(
      Call{"tw_rt_sort",
           {program.constant(static_cast<int>(operand.type)), program.constant(flags), keys.address,
            live.address, positions.address, context.index(node.dims[axis].length),
            program.value_of(scratch), program.constant(std::ssize(node.dims))},
           table});
}

}  // namespace tilewright::detail::loops
