#include "dsl/graph/functions.hpp"

#include <array>
#include <bit>
#include <cmath>

namespace tilewright::detail {
namespace {

using enum Domain;
using enum Family;

constexpr auto rows = std::to_array<Function>({
    {Fn::cast, "cast", 1, any, conversion},
    {Fn::bitcast, "bitcast", 1, any, conversion},
    {Fn::neg, "neg", 1, numbers},
    {Fn::abs, "abs", 1, numbers},
    {Fn::sign, "sign", 1, numbers},
    {Fn::bit_not, "bit_not", 1, integers_or_bools},
    {Fn::floor, "floor", 1, numbers, rounding},
    {Fn::ceil, "ceil", 1, numbers, rounding},
    {Fn::trunc, "trunc", 1, numbers, rounding},
    {Fn::round, "round", 1, numbers, rounding},
    {Fn::sqrt, "sqrt", 1, floats},
    {Fn::rsqrt, "rsqrt", 1, floats},
    {Fn::exp, "exp", 1, floats, transcendental},
    {Fn::exp2, "exp2", 1, floats, transcendental},
    {Fn::log, "log", 1, floats, transcendental},
    {Fn::sin, "sin", 1, floats, transcendental},
    {Fn::cos, "cos", 1, floats, transcendental},
    {Fn::atan, "atan", 1, floats, transcendental},
    {Fn::tanh, "tanh", 1, floats, transcendental},
    {Fn::erf, "erf", 1, floats, transcendental},
    {Fn::sigmoid, "sigmoid", 1, floats, transcendental},
    {Fn::gelu, "gelu", 1, floats, transcendental},
    {Fn::gelu_tanh, "gelu_tanh", 1, floats, transcendental},
    {Fn::silu, "silu", 1, floats, transcendental},
    {Fn::softplus, "softplus", 1, floats, transcendental},
    {Fn::log1p, "log1p", 1, floats, transcendental},
    {Fn::expm1, "expm1", 1, floats, transcendental},
    {Fn::log2, "log2", 1, floats, transcendental},
    {Fn::log10, "log10", 1, floats, transcendental},
    {Fn::tan, "tan", 1, floats, transcendental},
    {Fn::asin, "asin", 1, floats, transcendental},
    {Fn::acos, "acos", 1, floats, transcendental},
    {Fn::sinh, "sinh", 1, floats, transcendental},
    {Fn::cosh, "cosh", 1, floats, transcendental},
    {Fn::cbrt, "cbrt", 1, floats, transcendental},
    {Fn::erfc, "erfc", 1, floats, transcendental},
    {Fn::popcount, "popcount", 1, integers},
    {Fn::countl_zero, "countl_zero", 1, integers},
    {Fn::countr_zero, "countr_zero", 1, integers},
    {Fn::add, "add", 2, numbers},
    {Fn::sub, "sub", 2, numbers},
    {Fn::mul, "mul", 2, numbers},
    {Fn::div, "div", 2, numbers},
    {Fn::rem, "rem", 2, numbers},
    {Fn::floor_div, "floor_div", 2, numbers},
    {Fn::mod, "mod", 2, numbers},
    {Fn::pow, "pow", 2, floats},
    {Fn::max, "max", 2, any},
    {Fn::min, "min", 2, any},
    {Fn::bit_and, "bit_and", 2, integers_or_bools},
    {Fn::bit_or, "bit_or", 2, integers_or_bools},
    {Fn::bit_xor, "bit_xor", 2, integers_or_bools},
    {Fn::shift_left, "shift_left", 2, integers},
    {Fn::shift_right, "shift_right", 2, integers},
    {Fn::atan2, "atan2", 2, floats, transcendental},
    {Fn::hypot, "hypot", 2, floats},
    {Fn::copysign, "copysign", 2, floats},
    {Fn::rotl, "rotl", 2, integers},
    {Fn::mul_high, "mul_high", 2, integers},
    {Fn::add_sat, "add_sat", 2, integers},
    {Fn::sub_sat, "sub_sat", 2, integers},
    {Fn::average, "average", 2, integers},
    {Fn::equal, "equal", 2, any},
    {Fn::not_equal, "not_equal", 2, any},
    {Fn::less, "less", 2, any},
    {Fn::less_equal, "less_equal", 2, any},
    {Fn::select, "select", 3, any},
    {Fn::fma, "fma", 3, floats},
});

/// The rows by their function. A row that is left out makes another fall outside, at compile time.
constexpr auto table = [] {
  std::array<Function, rows.size()> placed{};
  for (const Function& row : rows) placed.at(static_cast<std::size_t>(row.fn)) = row;
  return placed;
}();

}  // namespace

const Function& about(Fn fn) { return table.at(static_cast<std::size_t>(fn)); }

std::uint64_t identity_of(Fn fn, DType type) {
  if (is_float(type)) {
    const double value = fn == Fn::add   ? -0.0
                         : fn == Fn::mul ? 1
                         : fn == Fn::max ? -HUGE_VAL
                                         : HUGE_VAL;
    return type == DType::f64 ? std::bit_cast<std::uint64_t>(value)
                              : std::bit_cast<std::uint32_t>(static_cast<float>(value));
  }
  if (fn == Fn::add || fn == Fn::mul) return fn == Fn::mul ? 1 : 0;
  const int bits = type == DType::boolean ? 1 : 8 * size_of(type);
  const std::uint64_t all = ~std::uint64_t{0} >> (64 - bits);
  const std::uint64_t least = is_signed_integer(type) ? std::uint64_t{1} << (bits - 1) : 0;
  return fn == Fn::max ? least : all ^ least;
}

}  // namespace tilewright::detail
