// The less common functions of floats and of integers.
#include <algorithm>

#include "tests/jit/fuzz/generator.hpp"

namespace tilewright::fuzz {
namespace {

Expr ternary(const std::string& name, const Expr& a, const Expr& b, const Expr& c, double bound) {
  const auto apply = [name, type = a.type](const Operand& x, const Operand& y, const Operand& z) {
    return fuzz::ternary(name, type, x, y, z);
  };
  return {code<Operand>(name + "({}, {}, {})", apply, a, b, c), a.type, bound};
}

/// Scaled by 8, no value that is asked for here is near a half, so rounding makes it exact.
Expr in_eighths(Expr value, double bound) {
  value.bound = bound;
  return unary("tw::round", binary("*", value, literal(value.type, 8)));
}

}  // namespace

Expr Generator::clamped(DType type, const Shape& shape, int depth) {
  const Expr a = tile(type, shape, depth);
  const Expr low = operand(type, shape, depth);
  const Expr high = operand(type, shape, depth);
  return ternary("tw::clamp", a, low, high, std::max({a.bound, low.bound, high.bound}));
}

Expr Generator::float_function(DType type, const Shape& shape, int depth) {
  const auto any = [&] { return tile(type, shape, depth); };
  const auto small = [&] { return tamed(any(), 0); };
  // The sign of a zero or of a NaN is not compared, so nothing may show it.
  const auto positive = [&] {
    return binary("+", unary("tw::abs", tamed(operand(type, shape, depth, true), 0)),
                  literal(type, 1));
  };
  switch (choose_.weighted({10, 3, 2, 1, 1, 1, 2, 1, 2, 2})) {
    case 0: {
      const std::string name =
          choose_.one_of({"tw::log", "tw::log1p", "tw::log2", "tw::log10", "tw::sin", "tw::cos",
                          "tw::tan", "tw::atan", "tw::cbrt", "tw::erf", "tw::erfc"});
      return in_eighths(unary(name, small()), 7);
    }
    case 1:
      return in_eighths(unary(choose_.one_of({"tw::expm1", "tw::sinh", "tw::cosh"}), small()),
                        3000);
    case 2: {
      const Expr sine = binary("/", small(), literal(type, 8));
      return in_eighths(unary(choose_.one_of({"tw::asin", "tw::acos"}), sine), 4);
    }
    case 3: {
      const Expr rise = positive();
      return in_eighths(binary("tw::atan2", rise, small()), 4);
    }
    case 4: {
      const Expr side = positive();
      return in_eighths(binary("tw::hypot", side, small()), 13);
    }
    case 5: {
      // The base gives the result its shape, so it may not broadcast.
      const Expr base = binary("+", unary("tw::abs", small()), literal(type, 1));
      return in_eighths(binary("tw::pow", base, literal(type, 3)), 729);
    }
    case 6: {
      const Expr flag = cast(type, operand(DType::boolean, shape, depth, true));
      return binary("tw::copysign", any(), binary("-", binary("+", flag, flag), literal(type, 1)));
    }
    case 7: {
      Expr answer =
          unary(choose_.percent(50) ? "tw::isnan" : "tw::isinf", scaled(type, shape, depth));
      answer.type = DType::boolean;
      return cast(type, answer);
    }
    case 8: {
      const Expr a = scaled(type, shape, depth);
      const Expr b = some_scale(type);
      return ternary("tw::fma", a, b, operand(type, shape, depth), unbounded);
    }
    default: return clamped(type, shape, depth);
  }
}

Expr Generator::integer_function(DType type, const Shape& shape, int depth) {
  const int form = choose_.weighted({3, 5, 1});
  if (form == 2) return clamped(type, shape, depth);
  Expr a = tile(type, shape, depth);
  if (form == 0)
    return unary(choose_.one_of({"tw::popcount", "tw::countl_zero", "tw::countr_zero"}), a);
  Expr b = operand(type, shape, depth);
  if (choose_.percent(25)) std::swap(a, b);
  return binary(
      choose_.one_of({"tw::rotl", "tw::mul_high", "tw::add_sat", "tw::sub_sat", "tw::average"}), a,
      b);
}

}  // namespace tilewright::fuzz
