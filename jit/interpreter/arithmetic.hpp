// What each elementwise function means, in plain C++.
#pragma once

#include <bit>
#include <span>

#include "jit/interpreter/value.hpp"

namespace tilewright::detail::interpreter {

template <class Float>
Float float_of(Cell cell) {
  if constexpr (sizeof(Float) == 4) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(cell));
  } else {
    return std::bit_cast<double>(cell);
  }
}
inline Cell cell_of(float value) { return std::bit_cast<std::uint32_t>(value); }
inline Cell cell_of(double value) { return std::bit_cast<Cell>(value); }

/// The bits of a cell that an element of this type uses.
constexpr Cell bits_of(DType type) {
  return type == DType::boolean ? 1 : ~Cell{0} >> (64 - (8 * size_of(type)));
}

/// An integer or bool, extended by its own signedness.
constexpr std::int64_t integer_of(DType type, Cell cell) {
  const int spare = is_signed_integer(type) ? 64 - (8 * size_of(type)) : 0;
  return static_cast<std::int64_t>(cell << spare) >> spare;
}

/// A float of any width, exactly.
double real_of(DType type, Cell cell);

/// Casts each cell in place.
void convert(DType from, DType to, std::span<Cell> cells);
/// cell = fn(cell), for a function of one operand other than the casts.
void apply(Fn fn, DType type, std::span<Cell> cells);
/// left[i] = fn(left[i], right[i]).
void apply(Fn fn, DType type, std::span<Cell> left, const Cell* right);
/// a * b + c in f32 or f64, rounded once.
Cell fused_multiply_add(DType type, Cell a, Cell b, Cell c);

}  // namespace tilewright::detail::interpreter
