#include "jit/lower/reads.hpp"

#include <algorithm>
#include <set>

#include "dsl/graph/query.hpp"
#include "jit/lower/access.hpp"

namespace tilewright::detail {
namespace {

Locality broadcast_locality(const Dims& result, const Dims& input) {
  const auto agree = [&](std::size_t d) {
    return (result[d].capacity > 1) == (input[d].capacity > 1);
  };
  if (!agree(0)) return Locality::anywhere;
  for (std::size_t d = 1; d < result.size(); ++d) {
    if (!agree(d)) return Locality::row;
  }
  return Locality::element;
}

Locality view_locality(const Graph& graph, const Node& view) {
  const bool one_row =
      view.dims[0].capacity == 1 && graph.nodes[view.operands[0]].dims[0].capacity == 1;
  return one_row || keeps_rows(graph, view) ? Locality::row : Locality::anywhere;
}

Locality locality_of(const Graph& graph, const Node& node, NodeId input) {
  const Dims& dims = graph.nodes[input].dims;
  switch (node.op) {
    case Op::map: return broadcast_locality(node.dims, dims);
    case Op::load:
    case Op::store: {
      // A row's address is needed before its sweep starts.
      const bool early =
          input == node.address && (node.atomic || reach_of(graph, node) == Reach::row);
      return std::max(broadcast_locality(node.dims, dims),
                      early ? Locality::row : Locality::element);
    }
    case Op::scan: return broadcast_locality(node.dims, dims);
    case Op::view: return view_locality(graph, node);
    case Op::reduce:
      if ((node.axes & 1U) != 0)
        return folds_rows(graph, node) ? Locality::element : Locality::anywhere;
      return folds_lanes(graph, node) ? Locality::element : Locality::row;
    default: return Locality::anywhere;
  }
}

void collect(const Program& program, NodeId id, Locality locality, std::set<Read>& visited,
             std::vector<Read>& reads) {
  const Node& node = program.graph.nodes[id];
  for (const NodeId input : inputs_of(node)) {
    const Read read =
        read_of(program, input, std::max(locality, locality_of(program.graph, node, input)));
    if (!visited.insert(read).second) continue;
    if (program.is_sink[input] || read.from_buffer) {
      reads.push_back(read);
    } else {
      collect(program, input, read.locality, visited, reads);
    }
  }
}

void collect_inlined(const Program& program, NodeId id, std::vector<NodeId>& values) {
  for (const NodeId input : inputs_of(program.graph.nodes[id])) {
    if (program.is_sink[input] || std::ranges::find(values, input) != values.end()) continue;
    collect_inlined(program, input, values);
    values.push_back(input);
  }
}

int cost_of(const Node& node, DType from) {
  switch (node.fn) {
    case Fn::neg:
    case Fn::bitcast: return 0;
    case Fn::cast: {
      const auto is_fp8 = [](DType type) { return is_float(type) && size_of(type) == 1; };
      if (from == node.type) return 0;
      return is_fp8(from) || is_fp8(node.type) ? 8 : is_narrow_float(node.type) ? 4 : 1;
    }
    case Fn::sqrt:
    case Fn::rsqrt:
    case Fn::div:
    case Fn::rem:
    case Fn::floor_div:
    case Fn::mod: return 8;
    case Fn::pow: return 48;
    default: return node.fn >= Fn::exp && node.fn <= Fn::softplus ? 16 : 1;
  }
}

}  // namespace

Read read_of(const Program& program, NodeId value, Locality locality) {
  return {value, locality, !program.is_sink[value] && program.graph.nodes[value].op == Op::load};
}

std::vector<Read> reads_of(const Program& program, const Matmul& matmul) {
  std::vector<Read> reads = {read_of(program, matmul.a, Locality::row)};
  if (!needs_pack(matmul)) reads.push_back(read_of(program, matmul.b, Locality::anywhere));
  return reads;
}

std::vector<Read> reads_of(const Program& program, NodeId sink) {
  if (const auto found = program.matmuls.find(sink); found != program.matmuls.end()) {
    const Matmul& matmul = found->second;
    return {read_of(program, matmul.a, Locality::row),
            read_of(program, matmul.b, Locality::anywhere)};
  }
  std::set<Read> visited;
  std::vector<Read> reads;
  if (program.graph.nodes[sink].op == Op::load) reads.push_back({sink, Locality::element, true});
  collect(program, sink, Locality::element, visited, reads);
  return reads;
}

std::vector<Read> reads_of(const Program& program, const Step& step) {
  std::vector<Read> reads;
  const auto append = [&](const std::vector<Read>& more) {
    reads.insert(reads.end(), more.begin(), more.end());
  };
  const Overloaded append_item{[&](const Matmul& matmul) { append(reads_of(program, matmul)); },
                               [&](const Sweep& sweep) {
                                 for (const NodeId sink : sweep.sinks)
                                   append(reads_of(program, sink));
                               }};
  std::visit(Overloaded{[&](const Band& band) {
                          for (const auto& item : band.items) std::visit(append_item, item);
                        },
                        [&](const Transposition& t) {
                          append({read_of(program, t.source, Locality::anywhere)});
                        },
                        [&](const Pack& pack) {
                          if (!pack.is_a)
                            append({read_of(program, pack.matmul.b, Locality::anywhere)});
                        },
                        [&](const Single& single) { append(reads_of(program, single.node)); },
                        [](const auto&) {}},
             step.what);
  return reads;
}

std::vector<NodeId> sinks_of(const Step& step) {
  if (const auto* transposition = std::get_if<Transposition>(&step.what))
    return {transposition->sink};
  if (const auto* single = std::get_if<Single>(&step.what)) return {single->node};
  std::vector<NodeId> sinks;
  if (const auto* band = std::get_if<Band>(&step.what)) {
    for (const auto& item : band->items) {
      if (const auto* sweep = std::get_if<Sweep>(&item)) {
        sinks.insert(sinks.end(), sweep->sinks.begin(), sweep->sinks.end());
      } else {
        sinks.push_back(std::get<Matmul>(item).sink);
      }
    }
  }
  return sinks;
}

std::vector<NodeId> inlined_in(const Program& program, NodeId sink) {
  std::vector<NodeId> values;
  collect_inlined(program, sink, values);
  return values;
}

bool folds_lanes(const Graph& graph, const Node& node) {
  if (node.op != Op::reduce || node.ordered || (node.axes & 1U) != 0) return false;
  const Dims& dims = graph.nodes[node.operands[0]].dims;
  const int axis = inner_axis(dims);
  if (((node.axes >> axis) & 1U) == 0) return false;
  // A short axis, such as a pooling window, cannot fill the lanes, and another one may.
  if (inner_axis(node.dims) > 0) return dims[axis].capacity >= 8;
  // The number of rows varies with the thread count, so it must not decide the order of a sum.
  return axis > 1 || !is_few(graph, dims[axis]);
}

bool folds_rows(const Graph& graph, const Node& node) {
  if (node.op != Op::reduce || node.axes != 1 || element_count(node.dims) < 64) return false;
  return range_of(graph, graph.nodes[node.operands[0]].dims[0].length).low > 0;
}

const Dims& domain_of(const Graph& graph, NodeId sink) {
  const Node& node = graph.nodes[sink];
  return folds_lanes(graph, node) || folds_rows(graph, node) ? graph.nodes[node.operands[0]].dims
                                                             : node.dims;
}

int cost_of(const Graph& graph, const Node& node) {
  switch (node.op) {
    case Op::literal:
    case Op::scalar:
    case Op::constant:
    case Op::view: return 0;
    case Op::load:
    case Op::store: {
      const bool adjacent = fixed_step(graph, node, inner_axis(node.dims)).value_or(2) / 2 == 0;
      return reach_of(graph, node) == Reach::guarded || !adjacent ? 8 : 0;
    }
    case Op::map: return cost_of(node, graph.nodes[node.operands[0]].type);
    default: return 1;
  }
}

}  // namespace tilewright::detail
