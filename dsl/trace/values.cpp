#include "dsl/trace/values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "dsl/graph/query.hpp"
#include "dsl/trace/lengths.hpp"
#include "dsl/trace/slips.hpp"

namespace tilewright::detail::lang {
namespace {

/// Whether all of a node's elements are one value, so that it can be had in any shape.
bool is_uniform(const Trace& trace, const Node& node) {
  if (node.op == Op::index) return !trace.graph.indices.mentions(node.index, AtomKind::axis);
  return node.op == Op::literal || node.op == Op::scalar;
}

/// The indices that read `source` with its axis d along axis d + shift.
std::vector<IndexId> along_axes(Trace& trace, const Dims& source, int shift) {
  std::vector<IndexId> indices(source.size());
  for (int d = 0; d < std::ssize(source); ++d) {
    indices[d] = source[d].capacity == 1 ? trace.constant(0) : trace.axis(d + shift);
  }
  return indices;
}

[[noreturn]] void refuse_shapes(const Trace& trace, Fn fn, const std::vector<InstTile>& operands) {
  std::string shapes;
  for (const InstTile operand : operands) {
    shapes += (shapes.empty() ? "" : " and ") + describe(trace.dims_of(operand));
  }
  trace.fail("shape-mismatch",
             fmt::format("the operands of {} have shapes {}. Counted from the last, sizes must be "
                         "equal or 1: use the same slices for both, or expand_dims",
                         name_of(fn), shapes));
}

}  // namespace

Node make_node(Op op, DType type, Dims dims, std::vector<NodeId> operands) {
  Node node;
  node.op = op;
  node.type = type;
  node.dims = std::move(dims);
  node.operands = std::move(operands);
  return node;
}

InstTile literal(Trace& trace, DType type, std::uint64_t bits, int rank) {
  Node node = make_node(Op::literal, type, unit_dims(trace, rank));
  node.payload = payload::Bits{bits};
  return trace.add(std::move(node));
}

InstTile materialise(Trace& trace, IndexValueTile tile, const Dims& dims) {
  Node node = make_node(Op::index, is_narrow_float(tile.type) ? DType::i64 : tile.type, dims);
  node.index = tile.index;
  return convert(trace, trace.add(std::move(node)), tile.type);
}

InstTile map(Trace& trace, Fn fn, DType type, std::vector<InstTile> operands) {
  int rank = 0;
  for (const InstTile operand : operands) rank = std::max(rank, trace.rank_of(operand));
  Dims dims = unit_dims(trace, rank);
  for (const InstTile operand : operands) {
    const Dims own = trace.dims_of(operand);
    note_join(trace, dims, own);
    const std::size_t shift = rank - own.size();
    for (std::size_t d = 0; d < own.size(); ++d) {
      const auto met = meet(trace, dims[d + shift], own[d]);
      if (!met) refuse_shapes(trace, fn, operands);
      dims[d + shift] = *met;
    }
  }
  for (InstTile& operand : operands) operand = raise_rank(trace, operand, rank);
  Node node = make_node(Op::map, type, std::move(dims), std::move(operands));
  node.fn = fn;
  return trace.add(std::move(node));
}

InstTile convert(Trace& trace, InstTile value, DType type) {
  return trace.type_of(value) == type ? value : map(trace, Fn::cast, type, {value});
}

InstTile view_value(Trace& trace, InstTile value, const Dims& dims, std::vector<IndexId> indices) {
  const Node& source = trace.graph.nodes[value];
  if (dims == source.dims && indices == along_axes(trace, dims, 0)) return value;
  if (is_uniform(trace, source)) {
    Node node = make_node(source.op, source.type, dims);
    node.payload = source.payload;
    node.index = source.index;
    return trace.add(std::move(node));
  }
  MemrefTileND access;
  access.dims = dims;
  access.indices = std::move(indices);
  Node node = make_node(Op::view, source.type, dims, {value});
  node.access = trace.add(std::move(access));
  return trace.add(std::move(node));
}

InstTile fit(Trace& trace, InstTile value, const Dims& dims) {
  const InstTile raised = raise_rank(trace, value, static_cast<int>(dims.size()));
  return view_value(trace, raised, dims, along_axes(trace, trace.dims_of(raised), 0));
}

InstTile raise_rank(Trace& trace, InstTile value, int rank) {
  const int shift = rank - trace.rank_of(value);
  if (shift <= 0) return value;
  const Dims own = trace.dims_of(value);
  Dims dims = unit_dims(trace, shift);
  dims.insert(dims.end(), own.begin(), own.end());
  return view_value(trace, value, dims, along_axes(trace, own, shift));
}

InstTile cut_to(Trace& trace, Dims& dims, InstTile operand, std::string_view role,
                std::string_view target) {
  if (operand == none) return none;
  const Dims own = trace.dims_of(operand);
  note_join(trace, dims, own);
  bool fits = own.size() <= dims.size();
  for (std::size_t d = 0; fits && d < own.size(); ++d) {
    Dim& dim = dims[d + dims.size() - own.size()];
    fits = own[d].capacity == dim.capacity || own[d].capacity == 1;
    if (fits) dim = meet(trace, dim, own[d]).value_or(dim);
  }
  if (!fits) {
    trace.fail(
        "shape-mismatch",
        fmt::format("the {} has shape {}, which does not broadcast to the {} of {}. Use the "
                    "same slices for both; one slice is a row, and (rows, new_axis) a column",
                    role, describe(own), describe(dims), target));
  }
  return raise_rank(trace, operand, static_cast<int>(dims.size()));
}

InstTile both(Trace& trace, InstTile a, InstTile b) {
  if (a == none || b == none || a == b) return std::max(a, b);
  return map(trace, Fn::bit_and, DType::boolean, {a, b});
}

InstTile or_else(Trace& trace, const DataTile& tile, std::uint64_t bits) {
  if (tile.predicate == none) return tile.value;
  const DType type = trace.type_of(tile.value);
  const InstTile filler = literal(trace, type, bits, trace.rank_of(tile.value));
  const InstTile result = map(trace, Fn::select, type, {tile.predicate, tile.value, filler});
  trace.graph.nodes[result].dims = trace.dims_of(tile.value);
  return result;
}

InstTile holds(Trace& trace, const DataTile& mask) {
  return both(trace, mask.value, mask.predicate);
}

std::uint64_t bits_of(DType type, double value) {
  if (type == DType::f64) return std::bit_cast<std::uint64_t>(value);
  if (type == DType::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return is_float(type) ? narrow_bits(type, value) : static_cast<std::uint64_t>(value);
}

}  // namespace tilewright::detail::lang
