// The two operations on matrices.
#include <fmt/core.h>

#include "dsl/trace/lazy.hpp"
#include "dsl/trace/lengths.hpp"
#include "dsl/trace/slips.hpp"
#include "dsl/trace/tiles.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {
namespace {

DataTile matrix(Trace& trace, const Operand& operand, std::string_view operation) {
  const DataTile tile = evaluate(trace, operand);
  if (const Dims dims = trace.dims_of(tile.value); dims.size() != 2) {
    trace.fail("shape-mismatch", fmt::format("{} needs tiles of rank 2, not {}. Index the other "
                                             "dimensions with an integer or an Index",
                                             operation, describe(dims)));
  }
  return tile;
}

bool is_byte(DType type) { return type == DType::i8 || type == DType::u8; }

bool can_multiply(DType a, DType b) {
  if (is_float(a) && is_float(b)) return (a == DType::f64) == (b == DType::f64);
  return (is_byte(a) && is_byte(b)) || (a == b && a != DType::boolean);
}

InstTile transposed(Trace& trace, InstTile value) {
  if (value == none) return none;
  const Dims dims = trace.dims_of(value);
  return trace.add(make_node(Op::transpose, trace.type_of(value), {dims[1], dims[0]}, {value}));
}

}  // namespace

TileHandle matmul(const Operand& a, const Operand& b, DType type, Location where) {
  Trace& trace = enter(where);
  const DataTile left = matrix(trace, a, "matmul");
  const DataTile right = matrix(trace, b, "matmul");
  const DType left_type = trace.type_of(left.value);
  if (const DType right_type = trace.type_of(right.value); !can_multiply(left_type, right_type)) {
    trace.fail("dtype-mismatch", fmt::format("matmul cannot multiply {} by {}. Convert them to one "
                                             "number type with tw::cast",
                                             name_of(left_type), name_of(right_type)));
  }
  const Dims rows = trace.dims_of(left.value);
  const Dims columns = trace.dims_of(right.value);
  if (rows[1].capacity != columns[0].capacity) {
    trace.fail(
        "shape-mismatch",
        fmt::format("matmul of {} by {}: K is {} on the left and {} on the right. Use the "
                    "same slice for both, or tw::transpose",
                    describe(rows), describe(columns), rows[1].capacity, columns[0].capacity));
  }
  note_join(trace, {rows[1]}, {columns[0]});
  const auto operand = [&](const DataTile& tile) {
    const InstTile value = or_else(trace, tile, 0);
    return is_float(left_type) || is_byte(left_type) ? value : convert(trace, value, type);
  };
  Node node = make_node(Op::matmul, type, {rows[0], columns[1]}, {operand(left), operand(right)});
  return hold_in(trace, {trace.add(std::move(node))}, Space::psum);
}

TileHandle transpose(const Operand& value, Location where) {
  Trace& trace = enter(where);
  DataTile tile = matrix(trace, value, "transpose");
  tile.predicate = transposed(trace, tile.predicate);
  tile.value = transposed(trace, tile.value);
  return hold_in(trace, tile, Space::sbuf);
}

}  // namespace tilewright::detail::lang
