// Floats that are not small whole numbers. They meet only operations whose result is specified to
// the last bit, so the engines must still agree.
#include <cmath>

#include "tests/jit/fuzz/generator.hpp"

namespace tilewright::fuzz {
namespace {

/// Whatever the operands, with nothing tamed.
Expr rounded(const std::string& name, Expr a, Expr b) {
  a.bound = b.bound = 0;
  Expr result = binary(name, a, b);
  result.bound = unbounded;
  return result;
}

Expr extreme(const std::string& name, const Expr& a, int axis) {
  const auto apply = [=, type = a.type](const Operand& x) { return along(name, type, x, {axis}); };
  return {code<Operand>(fmt::format("tw::{}({{}}, {})", name, axis), apply, a), a.type, a.bound};
}

}  // namespace

Expr Generator::real_number(DType type, double value) {
  if (type == DType::f32) value = static_cast<float>(value);
  if (choose_.percent(50)) {
    const std::string text = std::isnan(value)   ? "NAN"
                             : std::isinf(value) ? (value < 0 ? "-INFINITY" : "INFINITY")
                                                 : fmt::format("{:a}", value);
    return {{text, [value](Names&) { return Operand(value); }}, type, unbounded};
  }
  const int id = static_cast<int>(recipes_.size());
  const std::string name = integer_argument(0).text;
  recipes_.back().type.type = type;
  recipes_.back().real = value;
  const auto trace = [id, type](Names&) {
    const detail::ParameterNumber number{id};
    return type == DType::f32 ? Operand(Scalar<float>(number)) : Operand(Scalar<double>(number));
  };
  return {{name, trace}, type, unbounded};
}

Expr Generator::some_scale(DType type) {
  // Products with the later ones overflow, or are subnormal.
  const double largest = type == DType::f32 ? 1e38 : 5e307;
  const double size = choose_.one_of(
      {1.0, 1.0, 1e4, 1e10, 1e14, 1e-9, 1e30, 1e-30, largest, 1 / largest, 1e-4 / largest});
  const double digits = 1 + (choose_.between(1, 9'999) / 1e4);
  return real_number(type, size * digits * (choose_.percent(25) ? -1 : 1));
}

Expr Generator::scaled(DType type, const Shape& shape, int depth) {
  const Expr a = tile(type, shape, depth);
  if (!choose_.percent(25)) return rounded("*", a, some_scale(type));
  const Expr b = operand(type, shape, depth, true);
  return rounded("*", a, rounded("*", b, some_scale(type)));
}

Expr Generator::with_tile(const Expr& value, const std::function<Expr(const Expr&)>& use) {
  Variable variable{next_id_++, value.type, {}, value.bound};
  const int id = variable.id;
  const Expr result = use(read(variable));
  const auto trace = [=](Names& names) {
    names.tiles[id] = tile_as(value.type, value.trace(names));
    return result.trace(names);
  };
  return {{fmt::format("[&] {{ tw::Tile t{} = {}; return {}; }}()", id, value.text, result.text),
           trace},
          result.type,
          result.bound};
}

// Each form reads the product in one way that cannot be fused, so a sum must see it rounded too.
Expr Generator::used_twice(DType type, const Shape& shape, int depth) {
  return with_tile(scaled(type, shape, depth), [&](const Expr& t) {
    const int axis = choose_.between(1, static_cast<int>(shape.size()) - 1);
    switch (choose_.weighted({4, 2, 2, 1, 1})) {
      case 0: return rounded("-", t, extreme("max", t, axis));
      case 1: return rounded("-", extreme("min", t, axis), t);
      case 2: return rounded("/", t, extreme("max", unary("tw::abs", t), axis));
      case 3: return rounded("-", t, unary("tw::floor", t));
      default: {
        const Expr whole = tamed(operand(type, shape, depth), exact_limit);
        return binary("tw::maximum", rounded("+", t, whole), t);
      }
    }
  });
}

Expr Generator::quotient(DType type, const Shape& shape, int depth) {
  if (choose_.percent(50)) {
    // An exact quotient, which the least error would truncate to one less.
    const Expr a = tamed(tile(type, shape, depth), 1024);
    const Expr least = literal(type, choose_.between(1, 120));
    const auto undo = [&](const Expr& by) {
      Expr result = binary("/", binary("*", a, by), by);
      result.bound = a.bound;
      return choose_.percent(50) ? unary("tw::floor", result) : result;
    };
    if (choose_.percent(30)) return undo(least);
    const Expr size = unary("tw::abs", tamed(operand(type, shape, depth, true), 1024));
    return with_tile(binary("+", size, least), undo);
  }
  const Expr a = scaled(type, shape, depth);
  Expr by = some_scale(type);
  // The sign of a zero that a sum or a maximum gave is not compared, so no infinity may show it.
  if (choose_.percent(70))
    by = rounded("*", unary("tw::abs", operand(type, shape, depth, true)), by);
  return rounded(choose_.one_of({"/", "/", "/", "/", "tw::floor_div", "tw::mod", "%"}), a, by);
}

Expr Generator::fraction(DType type, const Shape& shape, int depth) {
  switch (choose_.weighted({2, 4, 4})) {
    case 0: return scaled(type, shape, depth);
    case 1: return used_twice(type, shape, depth);
    default: return quotient(type, shape, depth);
  }
}

}  // namespace tilewright::fuzz
