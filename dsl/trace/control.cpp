// Loops and branches.
#include <fmt/core.h>

#include <tilewright/language/control.hpp>

#include "dsl/trace/lazy.hpp"
#include "dsl/trace/lengths.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {
namespace {

/// Adds a loop or `when`, and opens its body.
NodeId open_body(Trace& trace, Node owner) {
  if (std::ssize(trace.open) > most_nested_blocks) {
    trace.fail("limit-exceeded",
               fmt::format("loops and `when`s nest more than {} deep. Merge loops, and recover "
                           "their indices with floor_div and mod",
                           most_nested_blocks));
  }
  const auto body = static_cast<BlockId>(trace.graph.blocks.size());
  owner.body = body;
  const NodeId id = trace.add(std::move(owner));
  trace.graph.blocks.push_back({id, {}});
  trace.open.push_back(body);
  return id;
}

LoopId open_loop(Trace& trace, Loop loop) {
  const auto id = static_cast<LoopId>(trace.graph.loops.size());
  Node node;
  node.op = Op::loop;
  node.payload = payload::Loop{id};
  loop.node = open_body(trace, std::move(node));
  trace.graph.loops.push_back(loop);
  return id;
}

IndexValue leaf(Trace& trace, AtomKind kind, std::int32_t id) {
  return traced(trace, trace.indices().leaf(kind, id), trace.block());
}

Index read_index(Trace& trace, const DataTile& tile) {
  const DType type = trace.type_of(tile.value);
  if (is_float(type)) {
    trace.fail("dtype-mismatch", fmt::format("an Index or a condition cannot be read from a tile "
                                             "of {}. Compare it, or cast it to an integer type",
                                             name_of(type)));
  }
  if (const Dims dims = trace.dims_of(tile.value); !is_single(dims)) {
    trace.fail("shape-mismatch",
               fmt::format("an Index or a condition needs a 1x1 tile, not {}. Reduce or slice it, "
                           "or select with tw::where",
                           describe(dims)));
  }
  Node node;
  node.op = Op::to_index;
  node.type = type;
  node.operands = {or_else(trace, tile, 0)};
  return Index(leaf(trace, AtomKind::from_tile, trace.add(std::move(node))));
}

}  // namespace

Scope::Scope(Location where) : where_(where), depth_(enter(where).open.size()) {}

Scope::~Scope() { current_trace()->open.resize(depth_); }

Index Scope::loop(const Index& count, bool parallel) {
  Trace& trace = enter(where_);
  const LoopId id =
      open_loop(trace, {parallel, false, trace.constant(0), use(trace, count.traced())});
  return Index(leaf(trace, AtomKind::loop_start, id));
}

Slice Scope::loop(const TileRange& range, bool parallel) {
  Trace& trace = enter(where_);
  const LoopId id = open_loop(
      trace, {parallel, true, use(trace, range.begin), use(trace, range.end), range.size});
  const IndexValue start = leaf(trace, AtomKind::loop_start, id);
  return {start, range.size == 1 ? Index(1).traced() : leaf(trace, AtomKind::loop_length, id),
          range.size, 1};
}

Batch Scope::loop(const BatchRange& range, bool parallel) {
  std::vector<Index> indices;
  indices.reserve(range.counts.size());
  for (const Index& count : range.counts) indices.push_back(loop(count, parallel));
  // With no batch dimensions the body runs once, under the same rules as in any other loop.
  if (indices.empty()) loop(1, parallel);
  return Batch(std::move(indices));
}

void Scope::repeat() {
  Trace& trace = enter(where_);
  open_loop(trace,
            {.begin = trace.constant(0), .end = trace.constant(INT32_MAX), .is_while = true});
}

void Scope::branch(const Index& condition) {
  Trace& trace = enter(where_);
  Node node;
  node.op = Op::when;
  node.index = use(trace, condition.traced());
  open_body(trace, std::move(node));
}

Index condition_of(const Operand& condition, Location where) {
  Trace& trace = enter(where);
  if (const auto index = as_index(condition)) return Index(*index);
  return read_index(trace, evaluate(trace, condition));
}

Index to_index(const Operand& value, Location where) {
  Trace& trace = enter(where);
  return read_index(trace, evaluate(trace, value));
}

IndexValue integer_parameter(ParameterNumber number) {
  return leaf(*current_trace(), AtomKind::scalar, number.value);
}

}  // namespace tilewright::detail::lang
