#include "jit/lower/dependence.hpp"

#include <algorithm>

#include "jit/lower/access.hpp"

namespace tilewright::detail {
namespace {

/// Between two accesses, of which one or both are stores. `read` is how the load is read.
std::optional<Locality> conflict(const Graph& graph, const Node& first, const Node& second,
                                 Locality read) {
  if (buffer_of(graph, first) != buffer_of(graph, second) || are_disjoint(graph, first, second)) {
    return std::nullopt;
  }
  // A staged store reaches HBM only when its band ends, and a staged load left it at the start.
  if (in_hbm(graph, first) && (first.op == Op::store || reach_of(graph, first) != Reach::tile)) {
    return Locality::anywhere;
  }
  if (meet_elementwise(graph, first, second)) return read;
  return meet_rowwise(graph, first, second) ? std::max(read, Locality::row) : Locality::anywhere;
}

}  // namespace

void Effects::add(const Effects& more) {
  reads.insert(reads.end(), more.reads.begin(), more.reads.end());
  sinks.insert(sinks.end(), more.sinks.begin(), more.sinks.end());
}

std::optional<Locality> dependence(const Graph& graph, const Effects& earlier,
                                   const Effects& later) {
  std::optional<Locality> result;
  const auto raise = [&](std::optional<Locality> found) { result = std::max(result, found); };
  for (const NodeId id : earlier.sinks) {
    const Node& sink = graph.nodes[id];
    for (const Read& read : later.reads) {
      if (!read.from_buffer && read.source == id) {
        raise(read.locality);
        if (folds_lanes(graph, sink)) raise(Locality::row);
        if (folds_rows(graph, sink)) raise(Locality::anywhere);
      } else if (read.from_buffer && sink.op == Op::store) {
        raise(conflict(graph, sink, graph.nodes[read.source], read.locality));
      }
    }
  }
  for (const NodeId id : later.sinks) {
    const Node& store = graph.nodes[id];
    if (store.op != Op::store) continue;
    for (const Read& read : earlier.reads) {
      if (read.from_buffer) raise(conflict(graph, graph.nodes[read.source], store, read.locality));
    }
    for (const NodeId other : earlier.sinks) {
      if (graph.nodes[other].op != Op::store) continue;
      raise(conflict(graph, graph.nodes[other], store, Locality::element));
    }
  }
  return result;
}

}  // namespace tilewright::detail
