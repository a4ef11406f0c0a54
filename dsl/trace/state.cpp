#include "dsl/trace/state.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dsl/graph/mistake.hpp"
#include "dsl/trace/lengths.hpp"

namespace tilewright::detail::lang {

void Trace::fail(std::string_view code, std::string_view message) const {
  throw mistake(graph, code, message, where);
}

NodeId Trace::add(Node node) {
  if (next_node() >= most_nodes || graph.indices.size() > most_index_expressions) {
    fail("limit-exceeded",
         fmt::format("the graph has {} operations and {} index expressions, and the limits are {} "
                     "and {}. A C++ `for` unrolls: use tw::serial_for for long loops",
                     next_node() + 1, graph.indices.size(), most_nodes, most_index_expressions));
  }
  node.block = block();
  node.where = where;
  check_size(*this, node.dims);
  graph.nodes.push_back(std::move(node));
  return static_cast<NodeId>(graph.nodes.size() - 1);
}

AccessId Trace::add(MemrefTileND access) {
  graph.accesses.push_back(std::move(access));
  return static_cast<AccessId>(graph.accesses.size() - 1);
}

BufferId Trace::add(Buffer buffer) {
  graph.buffers.push_back(std::move(buffer));
  return static_cast<BufferId>(graph.buffers.size() - 1);
}

bool Trace::is_open(BlockId id) const { return std::ranges::binary_search(open, id); }

const Node* Trace::parallel_loop_inside(BlockId outer) const {
  for (const BlockId id : open) {
    if (id <= outer) continue;
    const Node& owner = graph.nodes[graph.blocks[id].owner];
    if (owner.op == Op::loop && graph.loops[owner.loop()].parallel) return &owner;
  }
  return nullptr;
}

Trace*& current_trace() {
  thread_local Trace* trace = nullptr;
  return trace;
}

Trace& enter(Location where) {
  Trace* trace = current_trace();
  if (trace == nullptr) {
    throw Error("outside-kernel",
                "no kernel is being traced on this thread. Tiles, views and loops exist only "
                "inside the lambda given to tw::kernel",
                where);
  }
  // std::swap and containers copy tiles too; the user's last statement is the nearest we know.
  if (std::string_view(where.file).find("/include/c++/") == std::string_view::npos) {
    trace->where = where;
  }
  return *trace;
}

int checked_axis(const Trace& trace, int axis, int rank) {
  if (axis < -rank || axis >= rank) {
    trace.fail("rank-mismatch",
               fmt::format("there is no dimension {} in a shape of rank {}. Dimensions count from "
                           "0, or back from -1",
                           axis, rank));
  }
  return axis < 0 ? axis + rank : axis;
}

int checked_free_axis(const Trace& trace, int axis, int rank, std::string_view remedy) {
  const int number = checked_axis(trace, axis, rank);
  if (number == 0 && !trace.target.any_axis) {
    trace.fail("partition-access",
               fmt::format("axis 0 is the partition dimension, and on {} this operation runs along "
                           "free axes. {}",
                           trace.target.name, remedy));
  }
  return number;
}

void check_rank(const Trace& trace, std::size_t rank) {
  if (std::cmp_greater(rank, most_dimensions)) {
    trace.fail("limit-exceeded",
               fmt::format("rank {} is over the limit of {}. Merge dimensions with reshape", rank,
                           most_dimensions));
  }
}

}  // namespace tilewright::detail::lang
