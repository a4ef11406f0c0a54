#include "jit/interpreter/operations.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "jit/interpreter/arithmetic.hpp"

namespace tilewright::detail::interpreter {
namespace {

/// Sets `count` elements of `left`, from `to` on, to fn(themselves, those of `right` from `from`).
void combine(Fn fn, Value& left, std::size_t to, const Value& right, std::size_t from,
             std::size_t count) {
  if (!left.origins.empty() || !right.origins.empty()) {
    // A defined false settles an `and`, and a defined true an `or`, whatever the other side holds.
    const bool logical = right.type == DType::boolean && (fn == Fn::bit_and || fn == Fn::bit_or);
    const Cell settling = fn == Fn::bit_or ? 1 : 0;
    for (std::size_t i = 0; i < count; ++i) {
      const NodeId a = left.origin(to + i);
      const NodeId b = right.origin(from + i);
      const bool settled = logical && ((a == none && left.cells[to + i] == settling) ||
                                       (b == none && right.cells[from + i] == settling));
      const NodeId first = a != none ? a : b;
      left.set_origin(to + i, settled ? none : first);
    }
  }
  apply(fn, right.type, std::span(left.cells).subspan(to, count), right.cells.data() + from);
}

Value select(const Value& condition, Value chosen, const Value& otherwise) {
  for (std::size_t at = 0; at < chosen.cells.size(); ++at) {
    if (condition.cells[at] == 0) {
      chosen.cells[at] = otherwise.cells[at];
      chosen.set_origin(at, otherwise.origin(at));
    }
    if (condition.origin(at) != none) chosen.set_origin(at, condition.origin(at));
  }
  return chosen;
}

Value fused(Value a, const Value& b, const Value& c) {
  for (std::size_t at = 0; at < a.cells.size(); ++at) {
    a.cells[at] = fused_multiply_add(a.type, a.cells[at], b.cells[at], c.cells[at]);
    if (a.origin(at) == none) a.set_origin(at, b.origin(at) != none ? b.origin(at) : c.origin(at));
  }
  return a;
}

Cell identity(Fn fn, DType type) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  double value = fn == Fn::mul ? 1 : 0;
  if (fn == Fn::max) value = type == DType::boolean ? 0 : -infinity;
  if (fn == Fn::min) value = infinity;
  Cell cell = cell_of(value);
  convert(DType::f64, type, {&cell, 1});  // An infinity saturates to an integer's limit.
  return cell;
}

/// The axes in `axes` first, then the others.
std::vector<std::size_t> leading(std::uint32_t axes, std::size_t rank) {
  std::vector<std::size_t> order;
  for (const std::uint32_t wanted : {1U, 0U}) {
    for (std::size_t d = 0; d < rank; ++d) {
      if (((axes >> d) & 1U) == wanted) order.push_back(d);
    }
  }
  return order;
}

/// `value` cut down to `box`.
Value corner(const Value& value, const Box& box) {
  if (value.box == box) return value;
  for (std::size_t d = 0; d < box.size() && count_of(box) != 0; ++d) {
    if (box[d] > value.box[d]) internal_error("a live element is made from a dead one");
  }
  return pick(value, box, affine_field(box, 0, dense_steps(value.box)));
}

/// Whether `a` ranks strictly above `b` in a sort.
bool outranks(DType type, Cell a, Cell b) {
  if (is_signed_integer(type)) return integer_of(type, a) > integer_of(type, b);
  if (!is_float(type)) return a > b;
  const double x = real_of(type, a);
  const double y = real_of(type, b);
  return x > y || (std::isnan(x) && !std::isnan(y));
}

template <class Number>
std::vector<Number> numbers_of(const Value& value, DType type) {
  std::vector<Cell> cells = value.cells;
  convert(value.type, type, cells);
  if constexpr (std::is_same_v<Number, Cell>) {
    return cells;
  } else {
    std::vector<Number> numbers(cells.size());
    std::transform(cells.begin(), cells.end(), numbers.begin(), float_of<Number>);
    return numbers;
  }
}

template <class Number>
void multiply(Value& result, const Value& left, const Value& right) {
  const std::vector<Number> a = numbers_of<Number>(left, result.type);
  const std::vector<Number> b = numbers_of<Number>(right, result.type);
  const auto depth = static_cast<std::size_t>(left.box[1]);
  const auto columns = static_cast<std::size_t>(right.box[1]);
  std::vector<Number> row(columns);
  for (std::size_t m = 0; m < static_cast<std::size_t>(left.box[0]); ++m) {
    std::fill(row.begin(), row.end(), Number{0});
    for (std::size_t k = 0; k < depth; ++k) {
      const Number factor = a[(m * depth) + k];
      const Number* source = b.data() + (k * columns);
      for (std::size_t n = 0; n < columns; ++n) row[n] += factor * source[n];
    }
    for (std::size_t n = 0; n < columns; ++n) {
      if constexpr (std::is_same_v<Number, Cell>) {
        result.cells[(m * columns) + n] = row[n] & bits_of(result.type);
      } else {
        result.cells[(m * columns) + n] = cell_of(row[n]);
      }
    }
  }
}

/// An undefined element of `operand` spoils the result's row (`axis` 0) or column (1) through it.
void spoil(Value& result, const Value& operand, std::size_t axis) {
  if (operand.origins.empty()) return;
  const auto line = [axis](const Value& value, std::size_t at) {
    return axis == 0 ? at / value.box[1] : at % value.box[1];
  };
  Origins lines(result.box[axis], none);
  for (std::size_t at = 0; at < operand.origins.size(); ++at) {
    if (operand.origins[at] != none) lines[line(operand, at)] = operand.origins[at];
  }
  for (std::size_t at = 0; at < result.cells.size(); ++at) {
    if (lines[line(result, at)] != none) result.set_origin(at, lines[line(result, at)]);
  }
}

}  // namespace

Value map(Fn fn, DType to, std::vector<Value> operands) {
  if (fn == Fn::select) return select(operands[0], std::move(operands[1]), operands[2]);
  if (fn == Fn::fma) return fused(std::move(operands[0]), operands[1], operands[2]);
  Value result = std::move(operands[0]);
  if (fn == Fn::cast) {
    convert(result.type, to, result.cells);
  } else if (operands.size() == 2) {
    if (operands[1].type != result.type) internal_error("the operands' types differ");
    combine(fn, result, 0, operands[1], 0, result.cells.size());
  } else if (fn != Fn::bitcast) {
    apply(fn, result.type, result.cells);
  } else if (to == DType::boolean) {
    convert(DType::u8, to, result.cells);
  }
  result.type = to;
  return result;
}

Value reduce(const Node& node, const Box& box, const Value& operand) {
  const std::size_t width = count_of(box);
  Box whole = box;
  for (std::size_t d = 0; d < box.size(); ++d) {
    if (((node.axes >> d) & 1U) != 0) whole[d] = operand.box[d];
  }
  if (width == 0 || count_of(whole) == 0)
    return filled(node.type, box, identity(node.fn, node.type));

  Value rows = permuted(corner(operand, whole), leading(node.axes, box.size()));
  std::size_t count = rows.cells.size() / width;
  if (node.ordered) {
    for (std::size_t row = 1; row < count; ++row) {
      combine(node.fn, rows, 0, rows, row * width, width);
    }
  } else {
    // Pairwise, so that a long sum's error does not swamp a comparison with the JIT.
    for (; count > 1; count -= count / 2) {
      combine(node.fn, rows, 0, rows, (count - (count / 2)) * width, count / 2 * width);
    }
  }
  return pick(rows, box, affine_field(box, 0, dense_steps(box)));
}

Value scan(const Node& node, const std::vector<Value>& operands) {
  if (operands[0].cells.empty()) return operands[0];
  const std::vector<std::size_t> order = leading(node.axes, operands[0].box.size());
  Value state = permuted(operands[0], order);
  const std::size_t width = state.cells.size() / state.box[0];
  if (operands.size() < 3) {
    if (operands.size() == 2) combine(node.fn, state, 0, permuted(operands[1], order), 0, width);
    for (std::size_t at = width; at < state.cells.size(); at += width) {
      combine(node.fn, state, at, state, at - width, width);
    }
  } else {
    const Value addend = permuted(operands[1], order);
    const Value initial = permuted(operands[2], order);
    for (std::size_t at = 0; at < state.cells.size(); at += width) {
      combine(Fn::mul, state, at, at == 0 ? initial : state, at == 0 ? 0 : at - width, width);
      combine(Fn::add, state, at, addend, at, width);
    }
  }
  std::vector<std::size_t> inverse(order.size());
  for (std::size_t d = 0; d < order.size(); ++d) inverse[order[d]] = d;
  return permuted(state, inverse);
}

Value transpose(const Box& box, const Value& operand) {
  return corner(permuted(operand, {1, 0}), box);
}

Value sort(const Node& node, const Box& box, const Value& keys, const Value* live) {
  Value result = filled(DType::i32, box);
  if (result.cells.empty()) return result;
  const int axis = std::countr_zero(node.axes);
  Box whole = box;
  whole[axis] = std::max(box[axis], keys.box[axis]);
  const Value source = corner(keys, whole);
  const Value lives = live != nullptr ? corner(*live, whole) : filled(DType::boolean, whole, 1);
  // Each row starts at an element of this box.
  Box starts = box;
  starts[axis] = 1;
  const Field from = affine_field(starts, 0, dense_steps(whole));
  const Field to = affine_field(starts, 0, dense_steps(box));
  const std::int64_t step = dense_steps(box)[axis];
  std::vector<Cell> order(whole[axis]);
  for (std::size_t row = 0; row < from.size(); ++row) {
    const auto at = [&](Cell i) { return from[row] + (i * step); };
    NodeId origin = none;
    for (Cell i = 0; i < order.size() && origin == none; ++i)
      origin = std::max(lives.origin(at(i)), lives.cells[at(i)] != 0 ? source.origin(at(i)) : none);
    std::iota(order.begin(), order.end(), 0);
    const auto dead =
        std::ranges::stable_partition(order, [&](Cell i) { return lives.cells[at(i)] != 0; });
    std::stable_sort(order.begin(), dead.begin(), [&](Cell a, Cell b) {
      if (node.fn == Fn::min) std::swap(a, b);
      return outranks(source.type, source.cells[at(a)], source.cells[at(b)]);
    });
    for (std::int64_t i = 0; i < box[axis]; ++i) {
      result.cells[to[row] + (i * step)] = order[i];
      result.set_origin(to[row] + (i * step), origin);
    }
  }
  return result;
}

Value matmul(DType type, const Box& box, const Value& left, const Value& right) {
  const std::int64_t depth = std::min(left.box[1], right.box[0]);
  const Value a = corner(left, {box[0], depth});
  const Value b = corner(right, {depth, box[1]});
  Value result = filled(type, box);
  if (type == DType::f32) {
    multiply<float>(result, a, b);
  } else if (type == DType::f64) {
    multiply<double>(result, a, b);
  } else {
    multiply<Cell>(result, a, b);
  }
  spoil(result, a, 0);
  spoil(result, b, 1);
  return result;
}

Value scaled_matmul(Scaling scaling, const Box& box, const std::vector<Value>& operands) {
  const std::int64_t block = std::min(scaling.of_a, scaling.of_b);
  const std::int64_t depth =
      std::min({operands[0].box[1], operands[1].box[0], operands[2].box[1] * scaling.of_a,
                operands[3].box[0] * scaling.of_b});
  // Part of an operand from a position on K, with the result's size along its other axis.
  const auto part = [&](const Value& all, int k, std::int64_t first, const Box& sizes) {
    Box steps = dense_steps(all.box);
    const std::int64_t start = first * steps[k];
    for (const int d : {0, 1}) steps[d] = all.box[d] == 1 ? 0 : steps[d];
    return pick(all, sizes, affine_field(sizes, start, steps));
  };
  Value total = filled(DType::f32, box);
  for (std::int64_t k = 0; k < depth && count_of(box) > 0; k += block) {
    const std::int64_t count = std::min(block, depth - k);
    const Value sums = matmul(DType::i32, box, part(operands[0], 1, k, {box[0], count}),
                              part(operands[1], 0, k, {count, box[1]}));
    const Value scales =
        matmul(DType::f32, box, part(operands[2], 1, k / scaling.of_a, {box[0], 1}),
               part(operands[3], 0, k / scaling.of_b, {1, box[1]}));
    const Value term = map(Fn::mul, DType::f32, {map(Fn::cast, DType::f32, {sums}), scales});
    total = map(Fn::add, DType::f32, {std::move(total), term});
  }
  return total;
}

Value matmuls(DType type, const Box& box, const Value& left, const Value& right) {
  Value result = filled(type, box);
  std::size_t filled_so_far = 0;
  for (std::int64_t p = 0; p < box[0]; ++p) {
    const auto matrix = [p](const Value& all) {
      const Box sizes = {all.box[1], all.box[2]};
      const std::int64_t first = all.box[0] == 1 ? 0 : p * sizes[0] * sizes[1];
      return pick(all, sizes, affine_field(sizes, first, dense_steps(sizes)));
    };
    const Value one = matmul(type, {box[1], box[2]}, matrix(left), matrix(right));
    for (std::size_t at = 0; at < one.cells.size(); ++at, ++filled_so_far) {
      result.cells[filled_so_far] = one.cells[at];
      result.set_origin(filled_so_far, one.origin(at));
    }
  }
  return result;
}

}  // namespace tilewright::detail::interpreter
