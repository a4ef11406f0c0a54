#include "tests/jit/fuzz/code.hpp"

#include <algorithm>
#include <cmath>

namespace tilewright::fuzz {
namespace {

using detail::is_float;
using detail::is_narrow_float;

DType computed(DType type) { return is_narrow_float(type) ? DType::f32 : type; }

Expr plain_cast(DType type, const Expr& a, double bound) {
  const auto convert = [from = a.type, type](const Operand& x) { return cast_as(from, type, x); };
  return {code<Operand>(fmt::format("tw::cast<{}>({{}})", spelled(type)), convert, a), type, bound};
}

}  // namespace

Expr literal(DType type, std::int64_t value) {
  return {number<Operand>(value), type, std::abs(static_cast<double>(value))};
}

Expr unary(const std::string& name, const Expr& a) {
  const auto apply = [name, type = a.type](const Operand& x) { return unary(name, type, x); };
  return {code<Operand>(name + "({})", apply, a), computed(a.type),
          name == "tw::sign" ? 1 : a.bound};
}

Expr binary(const std::string& name, Expr a, Expr b) {
  const bool grows = name == "+" || name == "-" || name == "*";
  if (grows) {
    a = tamed(a,
              name == "*" ? exact_limit / std::min(std::max(b.bound, 1.0), 2048.0) : exact_limit);
    b = tamed(b, name == "*" ? exact_limit / std::max(a.bound, 1.0) : exact_limit);
  }
  double bound = std::max(a.bound, b.bound);
  if (grows) bound = name == "*" ? a.bound * b.bound : a.bound + b.bound;
  const bool compares = name == "<" || name == ">=" || name == "!=";
  const auto apply = [name, type = a.type](const Operand& x, const Operand& y) {
    return binary(name, type, x, y);
  };
  const std::string format = name.starts_with("tw::") ? name + "({}, {})" : "({} " + name + " {})";
  return {code<Operand>(format, apply, a, b), compares ? DType::boolean : computed(a.type), bound};
}

Expr where(const Expr& condition, const Expr& a, const Expr& b) {
  const auto apply = [type = a.type](const Operand& c, const Operand& x, const Operand& y) {
    return where_as(type, c, x, y);
  };
  return {code<Operand>("tw::where({}, {}, {})", apply, condition, a, b), a.type,
          std::max(a.bound, b.bound)};
}

Expr tamed(const Expr& a, double limit) {
  if (!is_float(a.type) || a.bound <= limit || a.bound <= 8) return a;
  // Clamping would hide a wrong value, and a remainder seldom does.
  return plain_cast(a.type, binary("%", plain_cast(DType::i32, a, 0), literal(DType::i32, 7)), 6);
}

Expr ready_for(DType type, Expr a) {
  if (!is_narrow_float(type) || a.type == type || a.bound == unbounded) return a;
  a = tamed(a, size_of(type) == 1 ? 256 : 1 << 15);
  a.bound = a.bound <= 8 ? a.bound : a.bound * 1.25;
  return a;
}

Expr cast(DType type, Expr a) {
  if (a.type == type) return a;
  if (is_float(type) && !is_float(a.type)) {
    // Integers wrap, so nothing is known of their size.
    if (size_of(a.type) > 1) a = binary("%", a, literal(a.type, 61));
    a.bound = a.type == DType::boolean ? 1 : 255;
  }
  a = ready_for(type, a);
  return plain_cast(type, a, a.bound);
}

Statement sequence(const std::vector<Statement>& statements) {
  std::string text;
  for (const Statement& statement : statements) text += statement.text;
  return {text, [statements](Names& names) {
            for (const Statement& statement : statements) statement.trace(names);
          }};
}

std::string braced(const Statement& body) {
  std::string text = "{\n";
  for (const char letter : body.text) {
    if (text.back() == '\n') text += "  ";
    text += letter;
  }
  return text + "}";
}

}  // namespace tilewright::fuzz
