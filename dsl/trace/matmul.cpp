// The operations on matrices.
#include <fmt/core.h>

#include "dsl/trace/lazy.hpp"
#include "dsl/trace/lengths.hpp"
#include "dsl/trace/slips.hpp"
#include "dsl/trace/tiles.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {
namespace {

DataTile matrix(Trace& trace, const Operand& operand, std::string_view operation,
                bool may_be_batched = false) {
  const DataTile tile = evaluate(trace, operand);
  if (const Dims dims = trace.dims_of(tile.value); dims.size() > (may_be_batched ? 3 : 2)) {
    trace.fail("shape-mismatch",
               fmt::format("{} needs tiles of rank 2{}, not {}. Index the other dimensions with an "
                           "integer or an Index",
                           operation, may_be_batched ? " or 3" : "", describe(dims)));
  }
  return tile;
}

/// [M, N] or [P, M, N].
Dims product_dims(Trace& trace, const Dims& left, const Dims& right) {
  const auto refuse = [&](const std::string& problem) {
    trace.fail("shape-mismatch",
               fmt::format("matmul of {} by {}: {}", describe(left), describe(right), problem));
  };
  if (left.size() != right.size()) {
    refuse(
        "the ranks differ. For one product in each partition, give both rank 3: a matrix that all "
        "partitions share is [1, rows, columns]");
  }
  const Dim depth = right[right.size() - 2];
  if (left.back().capacity != depth.capacity) {
    refuse(
        fmt::format("K is {} on the left and {} on the right. Use the same slice for both, or {}",
                    left.back().capacity, depth.capacity,
                    left.size() == 2 ? "tw::transpose" : "permute the free axes"));
  }
  note_join(trace, {left.back()}, {depth});
  if (left.size() == 2) return {left[0], right[1]};
  note_join(trace, {left[0]}, {right[0]});
  const std::optional<Dim> batch = meet(trace, left[0], right[0]);
  if (!batch) {
    refuse(fmt::format("P is {} on the left and {} on the right. Use the same slice for both, or 1",
                       left[0].capacity, right[0].capacity));
  }
  Dims dims = {batch.value_or(left[0]), left[1], right[2]};
  check_size(trace, {dims[0], dims[1], depth, dims[2]});
  return dims;
}

bool is_byte(DType type) { return type == DType::i8 || type == DType::u8; }

bool can_multiply(DType a, DType b) {
  if (is_float(a) && is_float(b)) return (a == DType::f64) == (b == DType::f64);
  return (is_byte(a) && is_byte(b)) || (a == b && a != DType::boolean);
}

/// The size of the blocks that `scales` has one element for, along the axis of `bytes` that is K.
std::int64_t block_of(Trace& trace, InstTile bytes, InstTile scales, int k, char name) {
  if (!is_byte(trace.type_of(bytes)) || !is_float(trace.type_of(scales)) ||
      trace.type_of(scales) == DType::f64) {
    trace.fail("dtype-mismatch",
               fmt::format("scaled_matmul takes int8_t or uint8_t with scales of float or a "
                           "narrower one, but {} holds {} and its scales {}. Convert them with "
                           "tw::cast",
                           name, name_of(trace.type_of(bytes)), name_of(trace.type_of(scales))));
  }
  const Dims own = trace.dims_of(bytes);
  const Dims given = trace.dims_of(scales);
  const std::int64_t block = own[k].capacity / std::max<std::int64_t>(given[k].capacity, 1);
  if (block * given[k].capacity != own[k].capacity ||
      (given[1 - k].capacity != own[1 - k].capacity && given[1 - k].capacity != 1)) {
    trace.fail("shape-mismatch",
               fmt::format("in scaled_matmul, {} is {} and its scales are {}. They must be {}, for "
                           "some block that divides K",
                           name, describe(own), describe(given),
                           k == 1 ? "[M, K / block]" : "[K / block, N]"));
  }
  note_join(trace, {own[1 - k]}, {given[1 - k]});
  return std::max<std::int64_t>(block, 1);
}

InstTile transposed(Trace& trace, InstTile value) {
  if (value == none) return none;
  const Dims dims = trace.dims_of(value);
  return trace.add(make_node(Op::transpose, trace.type_of(value), {dims[1], dims[0]}, {value}));
}

}  // namespace

TileHandle matmul(const Operand& a, const Operand& b, DType type, Location where) {
  Trace& trace = enter(where);
  const DataTile left = matrix(trace, a, "matmul", true);
  const DataTile right = matrix(trace, b, "matmul", true);
  const DType left_type = trace.type_of(left.value);
  if (const DType right_type = trace.type_of(right.value); !can_multiply(left_type, right_type)) {
    trace.fail("dtype-mismatch", fmt::format("matmul cannot multiply {} by {}. Convert them to one "
                                             "number type with tw::cast",
                                             name_of(left_type), name_of(right_type)));
  }
  const Dims dims = product_dims(trace, trace.dims_of(left.value), trace.dims_of(right.value));
  const auto operand = [&](const DataTile& tile) {
    const InstTile value = or_else(trace, tile, 0);
    return is_float(left_type) || is_byte(left_type) ? value : convert(trace, value, type);
  };
  Node node = make_node(Op::matmul, type, dims, {operand(left), operand(right)});
  return hold_in(trace, {trace.add(std::move(node))}, Space::psum);
}

TileHandle scaled_matmul(const Operand& a, const Operand& a_scales, const Operand& b,
                         const Operand& b_scales, Location where) {
  Trace& trace = enter(where);
  std::vector<InstTile> operands;
  for (const Operand* operand : {&a, &b, &a_scales, &b_scales})
    operands.push_back(or_else(trace, matrix(trace, *operand, "scaled_matmul"), 0));
  Dims dims = product_dims(trace, trace.dims_of(operands[0]), trace.dims_of(operands[1]));
  const Scaling scaling{block_of(trace, operands[0], operands[2], 1, 'a'),
                        block_of(trace, operands[1], operands[3], 0, 'b')};
  if (std::max(scaling.of_a, scaling.of_b) % std::min(scaling.of_a, scaling.of_b) != 0) {
    trace.fail("shape-mismatch",
               fmt::format("in scaled_matmul, a has blocks of {} and b of {}. One size must divide "
                           "the other",
                           scaling.of_a, scaling.of_b));
  }
  // The sum of so many products of bytes fits in 32 bits.
  constexpr std::int64_t largest_block = 32768;
  if (std::min(scaling.of_a, scaling.of_b) > largest_block) {
    trace.fail("limit-exceeded",
               fmt::format("in scaled_matmul, a block has {} elements, and the limit is {}",
                           std::min(scaling.of_a, scaling.of_b), largest_block));
  }
  for (const int side : {0, 1}) {
    InstTile& scales = operands[side + 2];
    scales = convert(trace, scales, DType::f32);
    dims[side] = meet(trace, dims[side], trace.dims_of(scales)[side]).value_or(dims[side]);
  }
  Node node = make_node(Op::matmul, DType::f32, dims, operands);
  node.payload = payload::Scales{scaling};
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
