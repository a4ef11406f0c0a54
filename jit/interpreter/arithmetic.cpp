#include "jit/interpreter/arithmetic.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace tilewright::detail::interpreter {
namespace {

[[noreturn]] void unsupported() { internal_error("a function got a type that it does not take"); }

double sigmoid(double x) {
  return x < 0 ? std::exp(x) / (1 + std::exp(x)) : 1 / (1 + std::exp(-x));
}

/// x times a weight that goes to zero faster than x goes to minus infinity.
double gated(double x, double weight) { return weight == 0 ? -0.0 : x * weight; }

double gelu_tanh(double x) {
  const double scale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return gated(x, sigmoid(2 * scale * (x + (0.044715 * x * x * x))));
}

double silu(double x) {
  // Far down, e^x alone would be subnormal, and have fewer digits than the product needs.
  return x < -700 ? gated(x, std::exp(x / 2)) * std::exp(x / 2) : gated(x, sigmoid(x));
}

double round_to_even(double x) {
  const bool tie = std::abs(x - std::trunc(x)) == 0.5;
  return tie ? 2 * std::round(x / 2) : std::round(x);
}

/// The C library's double loses digits of such an angle, if it is very near a multiple of pi / 2.
bool is_huge(double angle) { return std::abs(angle) > 0x1p26; }

using RealFunction = double (*)(double);

// f32 results are computed in f64 and rounded, which makes them a fair judge of the JIT's.
RealFunction real_function(Fn fn) {
  switch (fn) {
    case Fn::sign:
      return [](double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x); };
    case Fn::floor: return [](double x) { return std::floor(x); };
    case Fn::ceil: return [](double x) { return std::ceil(x); };
    case Fn::trunc: return [](double x) { return std::trunc(x); };
    case Fn::round: return round_to_even;
    case Fn::sqrt: return [](double x) { return std::sqrt(x); };
    case Fn::rsqrt: return [](double x) { return 1 / std::sqrt(x); };
    case Fn::exp: return [](double x) { return std::exp(x); };
    case Fn::exp2: return [](double x) { return std::exp2(x); };
    case Fn::log: return [](double x) { return std::log(x); };
    case Fn::sin:
      return [](double x) { return is_huge(x) ? static_cast<double>(sinl(x)) : std::sin(x); };
    case Fn::cos:
      return [](double x) { return is_huge(x) ? static_cast<double>(cosl(x)) : std::cos(x); };
    case Fn::atan: return [](double x) { return std::atan(x); };
    case Fn::tanh: return [](double x) { return std::tanh(x); };
    case Fn::erf: return [](double x) { return std::erf(x); };
    case Fn::sigmoid: return sigmoid;
    case Fn::gelu:
      return [](double x) { return gated(x, std::erfc(-x / std::numbers::sqrt2) / 2); };
    case Fn::gelu_tanh: return gelu_tanh;
    case Fn::silu: return silu;
    case Fn::softplus:
      return [](double x) { return std::fmax(x, 0) + std::log1p(std::exp(-std::abs(x))); };
    case Fn::log1p: return [](double x) { return std::log1p(x); };
    case Fn::expm1: return [](double x) { return std::expm1(x); };
    case Fn::log2: return [](double x) { return std::log2(x); };
    case Fn::log10: return [](double x) { return std::log10(x); };
    case Fn::tan:
      return [](double x) { return is_huge(x) ? static_cast<double>(tanl(x)) : std::tan(x); };
    case Fn::asin: return [](double x) { return std::asin(x); };
    case Fn::acos: return [](double x) { return std::acos(x); };
    case Fn::sinh: return [](double x) { return std::sinh(x); };
    case Fn::cosh: return [](double x) { return std::cosh(x); };
    // The C library's forms of these two in double are several last places out.
    case Fn::cbrt: return [](double x) { return static_cast<double>(cbrtl(x)); };
    case Fn::erfc: return [](double x) { return static_cast<double>(erfcl(x)); };
    default: unsupported();
  }
}

template <class Float>
void apply_float(Fn fn, std::span<Cell> cells) {
  constexpr Cell sign = Cell{1} << ((8 * sizeof(Float)) - 1);
  if (fn == Fn::neg || fn == Fn::abs) {
    for (Cell& cell : cells) cell = fn == Fn::neg ? cell ^ sign : cell & ~sign;
    return;
  }
  const RealFunction function = real_function(fn);
  for (Cell& cell : cells) cell = cell_of(static_cast<Float>(function(float_of<Float>(cell))));
}

Cell integer_function(Fn fn, DType type, Cell cell) {
  const bool negative = is_signed_integer(type) && integer_of(type, cell) < 0;
  switch (fn) {
    case Fn::neg: return -cell;
    case Fn::abs: return negative ? -cell : cell;
    case Fn::sign: return negative ? ~Cell{0} : static_cast<Cell>(cell != 0);
    case Fn::bit_not: return ~cell;
    case Fn::popcount: return std::popcount(cell);
    case Fn::countl_zero: return (8 * size_of(type)) - std::bit_width(cell);
    case Fn::countr_zero: return std::min(std::countr_zero(cell), 8 * size_of(type));
    case Fn::floor:
    case Fn::ceil:
    case Fn::trunc:
    case Fn::round: return cell;
    default: unsupported();
  }
}

template <class Float>
Float float_maximum(Float a, Float b) {
  if (std::isnan(a) || std::isnan(b)) return a + b;
  if (a == b) return std::signbit(a) ? b : a;
  return a < b ? b : a;
}

template <class Float>
Float float_mod(Float a, Float b) {
  const Float rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(Float{0}, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

/// The floor of the exact quotient, which the rounded one may have passed.
template <class Float>
Float float_floor_div(Float a, Float b) {
  if (b == 0) return a / b;
  if (std::isinf(a)) return std::numeric_limits<Float>::quiet_NaN();
  const Float whole = std::floor(a / b);
  const Float rest = whole == 0 ? a : std::fma(-whole, b, a);
  return (b < 0 ? rest > 0 : rest < 0) ? whole - 1 : whole;
}

template <class Float>
void apply_float(Fn fn, std::span<Cell> left, const Cell* right) {
  const auto each = [&](auto function) {
    for (std::size_t at = 0; at < left.size(); ++at) {
      const auto result = function(float_of<Float>(left[at]), float_of<Float>(right[at]));
      if constexpr (std::is_same_v<decltype(result), const bool>) {
        left[at] = result;
      } else {
        left[at] = cell_of(static_cast<Float>(result));
      }
    }
  };
  switch (fn) {
    case Fn::add: return each([](Float a, Float b) { return a + b; });
    case Fn::sub: return each([](Float a, Float b) { return a - b; });
    case Fn::mul: return each([](Float a, Float b) { return a * b; });
    case Fn::div: return each([](Float a, Float b) { return a / b; });
    case Fn::rem: return each([](Float a, Float b) { return std::fmod(a, b); });
    case Fn::floor_div: return each(float_floor_div<Float>);
    case Fn::mod: return each(float_mod<Float>);
    case Fn::pow: return each([](double a, double b) { return std::pow(a, b); });
    case Fn::atan2: return each([](double a, double b) { return std::atan2(a, b); });
    case Fn::hypot: return each([](double a, double b) { return std::hypot(a, b); });
    case Fn::copysign: return each([](Float a, Float b) { return std::copysign(a, b); });
    case Fn::max: return each([](Float a, Float b) { return float_maximum(a, b); });
    case Fn::min: return each([](Float a, Float b) { return -float_maximum(-a, -b); });
    case Fn::equal: return each([](Float a, Float b) { return a == b; });
    case Fn::not_equal: return each([](Float a, Float b) { return a != b; });
    case Fn::less: return each([](Float a, Float b) { return a < b; });
    case Fn::less_equal: return each([](Float a, Float b) { return a <= b; });
    default: unsupported();
  }
}

Cell integer_division(Fn fn, DType type, Cell a, Cell b) {
  const bool quotient = fn == Fn::div || fn == Fn::floor_div;
  if (b == 0) return 0;
  if (!is_signed_integer(type)) return quotient ? a / b : a % b;
  const std::int64_t x = integer_of(type, a);
  const std::int64_t y = integer_of(type, b);
  if (y == -1) return quotient ? -a : 0;  // The lowest integer over -1 would trap.
  const bool down = (fn == Fn::floor_div || fn == Fn::mod) && x % y != 0 && (x < 0) != (y < 0);
  return quotient ? (x / y) - (down ? 1 : 0) : (x % y) + (down ? y : 0);
}

Cell integer_power(DType type, Cell base, Cell exponent) {
  // A negative power truncates to zero, unless the base is 1 or -1.
  const bool negative = is_signed_integer(type) && integer_of(type, exponent) < 0;
  if (negative && base != 1 && integer_of(type, base) != -1) return 0;
  Cell result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) {
    if ((exponent & 1) != 0) result *= base;
  }
  return result;
}

Cell integer_shift(Fn fn, DType type, Cell a, Cell count) {
  const bool all_out = count >= static_cast<Cell>(size_of(type)) * 8;
  if (fn == Fn::shift_left) return all_out ? 0 : a << count;
  if (is_signed_integer(type)) return integer_of(type, a) >> (all_out ? 63 : count);
  return all_out ? 0 : a >> count;
}

/// The functions that are plainest in an integer that is wide enough for any sum.
Cell widened(Fn fn, DType type, Cell a, Cell b) {
  using Wide = __int128_t;
  const bool is_signed = is_signed_integer(type);
  const Wide x = is_signed ? Wide{integer_of(type, a)} : Wide{a};
  const Wide y = is_signed ? Wide{integer_of(type, b)} : Wide{b};
  const int width = 8 * size_of(type);
  const Wide highest = bits_of(type) >> (is_signed ? 1 : 0);
  const Wide lowest = is_signed ? -highest - 1 : 0;
  switch (fn) {
    case Fn::rotl: return (((__uint128_t{a} << width) | a) << (b % width)) >> width;
    case Fn::mul_high: return (static_cast<__uint128_t>(x) * y) >> width;
    case Fn::add_sat: return std::clamp(x + y, lowest, highest);
    case Fn::sub_sat: return std::clamp(x - y, lowest, highest);
    case Fn::average: return (x + y + 1) >> 1;
    default: unsupported();
  }
}

void apply_integer(Fn fn, DType type, std::span<Cell> left, const Cell* right) {
  const Cell bits = bits_of(type);
  const auto each = [&](auto function) {
    for (std::size_t at = 0; at < left.size(); ++at) {
      left[at] = static_cast<Cell>(function(left[at], right[at])) & bits;
    }
  };
  // Flipping the sign bit turns signed order into unsigned order.
  const Cell flip = is_signed_integer(type) ? (bits >> 1) + 1 : 0;
  const auto less = [flip](Cell a, Cell b) { return (a ^ flip) < (b ^ flip); };
  switch (fn) {
    case Fn::add: return each([](Cell a, Cell b) { return a + b; });
    case Fn::sub: return each([](Cell a, Cell b) { return a - b; });
    case Fn::mul: return each([](Cell a, Cell b) { return a * b; });
    case Fn::div:
    case Fn::rem:
    case Fn::floor_div:
    case Fn::mod: return each([&](Cell a, Cell b) { return integer_division(fn, type, a, b); });
    case Fn::pow: return each([&](Cell a, Cell b) { return integer_power(type, a, b); });
    case Fn::max: return each([&](Cell a, Cell b) { return less(a, b) ? b : a; });
    case Fn::min: return each([&](Cell a, Cell b) { return less(a, b) ? a : b; });
    case Fn::bit_and: return each([](Cell a, Cell b) { return a & b; });
    case Fn::bit_or: return each([](Cell a, Cell b) { return a | b; });
    case Fn::bit_xor: return each([](Cell a, Cell b) { return a ^ b; });
    case Fn::shift_left:
    case Fn::shift_right:
      return each([&](Cell a, Cell b) { return integer_shift(fn, type, a, b); });
    case Fn::rotl:
    case Fn::mul_high:
    case Fn::add_sat:
    case Fn::sub_sat:
    case Fn::average: return each([&](Cell a, Cell b) { return widened(fn, type, a, b); });
    case Fn::equal: return each([](Cell a, Cell b) { return a == b; });
    case Fn::not_equal: return each([](Cell a, Cell b) { return a != b; });
    case Fn::less: return each(less);
    case Fn::less_equal: return each([&](Cell a, Cell b) { return !less(b, a); });
    default: unsupported();
  }
}

}  // namespace

void apply(Fn fn, DType type, std::span<Cell> cells) {
  if (type == DType::f32) return apply_float<float>(fn, cells);
  if (type == DType::f64) return apply_float<double>(fn, cells);
  if (is_float(type)) unsupported();
  for (Cell& cell : cells) cell = integer_function(fn, type, cell) & bits_of(type);
}

void apply(Fn fn, DType type, std::span<Cell> left, const Cell* right) {
  if (type == DType::f32) return apply_float<float>(fn, left, right);
  if (type == DType::f64) return apply_float<double>(fn, left, right);
  if (is_float(type)) unsupported();
  apply_integer(fn, type, left, right);
}

Cell fused_multiply_add(DType type, Cell a, Cell b, Cell c) {
  if (type == DType::f32)
    return cell_of(std::fma(float_of<float>(a), float_of<float>(b), float_of<float>(c)));
  return cell_of(std::fma(float_of<double>(a), float_of<double>(b), float_of<double>(c)));
}

}  // namespace tilewright::detail::interpreter
