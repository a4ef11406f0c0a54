// Casts between element types.
#include <cmath>

#include <tilewright/element.hpp>

#include "jit/interpreter/arithmetic.hpp"

namespace tilewright::detail::interpreter {
namespace {

/// Truncates and saturates; NaN gives 0.
Cell integer_from_real(DType to, double value) {
  const Cell bits = bits_of(to);
  const bool is_signed = is_signed_integer(to);
  const double limit = std::ldexp(1.0, (8 * size_of(to)) - (is_signed ? 1 : 0));
  if (std::isnan(value)) return 0;
  if (value >= limit) return is_signed ? bits >> 1 : bits;
  if (!is_signed) return value < 0 ? 0 : static_cast<Cell>(value);
  return static_cast<Cell>(static_cast<std::int64_t>(std::fmax(value, -limit))) & bits;
}

Cell from_real(DType to, double value) {
  if (to == DType::f32) return cell_of(static_cast<float>(value));
  if (to == DType::f64) return cell_of(value);
  if (to == DType::boolean) return value != 0 ? 1 : 0;
  return is_float(to) ? narrow_bits(to, value) : integer_from_real(to, value);
}

/// `value` is extended to 64 bits. Going by way of a double could round twice.
Cell from_integer(DType to, Cell value, bool negative) {
  if (to == DType::boolean) return value != 0 ? 1 : 0;
  if (is_integer(to)) return value & bits_of(to);
  const Cell magnitude = negative ? -value : value;
  const int sign = negative ? -1 : 1;
  if (to == DType::f32) return cell_of(static_cast<float>(sign) * static_cast<float>(magnitude));
  if (to == DType::f64) return cell_of(sign * static_cast<double>(magnitude));
  return narrow_bits(to, magnitude, negative);
}

}  // namespace

double real_of(DType type, Cell cell) {
  if (type == DType::f32) return float_of<float>(cell);
  if (type == DType::f64) return float_of<double>(cell);
  return widen_bits(type, static_cast<std::uint16_t>(cell));
}

void convert(DType from, DType to, std::span<Cell> cells) {
  if (from == to) return;
  for (Cell& cell : cells) {
    if (is_float(from)) {
      cell = from_real(to, real_of(from, cell));
    } else {
      const std::int64_t value = integer_of(from, cell);
      cell = from_integer(to, static_cast<Cell>(value), is_signed_integer(from) && value < 0);
    }
  }
}

}  // namespace tilewright::detail::interpreter
