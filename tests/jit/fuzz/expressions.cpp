// Elementwise expressions and their leaves.
#include <algorithm>
#include <cmath>

#include "runtime/call/arguments.hpp"
#include "tests/jit/fuzz/generator.hpp"

namespace tilewright::fuzz {

using detail::is_float;
using detail::is_narrow_float;

Expr Generator::tile(DType type, const Shape& shape, int depth) {
  return choose_.part([&]() -> Expr {
    // What has been begun needs the parameters that are left.
    if (std::ssize(recipes_) >= detail::max_parameters * 3 / 4) {
      statements_left_ = -1;
      return made(type, shape);
    }
    if ((type == DType::f32 || type == DType::f64) && depth >= 0 &&
        choose_.percent(fractions_ / (depth == 0 ? 6 : 2))) {
      return fraction(type, shape, std::max(depth - 1, 0));
    }
    if (depth <= 0) return leaf(type, shape, depth);
    if (exotic(2)) return reordered(type, shape, depth - 1);
    if (is_narrow_float(type) && choose_.percent(60))
      return cast(type, tile(DType::f32, shape, depth));
    const bool number = type != DType::boolean && !is_narrow_float(type);
    const bool sums = number && size_of(type) >= 4;
    const bool flat = shape.size() == 2;
    const bool reduced = !is_narrow_float(type) && std::ranges::count(shape, Axis{}) > 0;
    const bool multiplies =
        shape.size() <= 3 && (type == DType::i32 || type == DType::f32 || type == DType::f64);
    const int rare = 1 + (exotic_ / 10);
    const auto weight = [](bool allowed, int share) { return allowed ? share : 0; };
    switch (
        choose_.weighted({8, weight(number, 24), weight(number, 6),
                          weight(type == DType::boolean, 40), 2 + (mixed_ / 5), weight(reduced, 30),
                          weight(sums, rare), weight(multiplies, flat ? 3 : 12), rare, rare,
                          weight(shape.back().range == none, rare / 2)})) {
      case 0: return leaf(type, shape, depth);
      case 1: return arithmetic(type, shape, depth - 1);
      case 2: return function(type, shape, depth - 1);
      case 3: return predicate(shape, depth - 1);
      case 4: return cast(type, tile(some_type(), shape, depth - 1));
      case 5: return reduction(type, shape, depth - 1);
      case 6: return scan(type, shape, depth - 1);
      case 7: {
        if (!flat) {
          Shape terms = shape;
          terms.emplace_back();
          if (shape[1].capacity > partitions || shape[2].capacity > 512)
            return leaf(type, shape, depth);
          return product(type, shape, some_axis(terms, 3, partitions), depth - 1);
        }
        const Shape widest = {shape[0].capacity > shape[1].capacity ? shape[0] : shape[1], {}};
        return product(type, shape, some_axis(widest, 1, partitions), depth - 1);
      }
      case 8: return rearranged(type, shape, depth - 1);
      case 9: return sliced(type, shape, depth - 1);
      default:
        return choose_.percent(50) ? sorted(type, shape, depth - 1, false)
                                   : ranking(type, shape, depth - 1);
    }
  });
}

Expr Generator::operand(DType type, const Shape& shape, int depth, bool tiles_only) {
  Shape own = shape;
  switch (choose_.weighted({5, tiles_only ? 0 : 2, 4, exotic_ / 15})) {
    case 0: break;
    case 1: return scalar(type);
    case 2:
      for (std::size_t d = 0; d < own.size(); ++d) {
        if (choose_.percent(d == 0 ? 30 : 70)) own[d] = {};
      }
      // Favours reductions, whose results broadcast.
      if (depth == 0 && choose_.percent(40)) depth = 1;
      break;
    default:
      // A larger region, which the other operand cuts down.
      for (Axis& axis : own) {
        if (axis.range != none)
          axis = running(axis.range)->taken_from.value_or(Axis{axis.capacity});
      }
  }
  return tile(type, own, depth);
}

Expr Generator::read(Variable& variable) {
  variable.read = true;
  return {{fmt::format("t{}", variable.id),
           [id = variable.id](Names& names) { return names.tiles.at(id)->read(); }},
          variable.type,
          variable.bound};
}

Expr Generator::leaf(DType type, const Shape& shape, int depth) {
  std::vector<Variable*> fitting;
  for (auto variable = variables_.rbegin(); variable != variables_.rend(); ++variable) {
    if (variable->shape == shape) fitting.push_back(&*variable);
  }
  const int padded = shape.size() == 2 ? exotic_ / 10 : 0;
  switch (choose_.weighted({16, fitting.empty() ? 0 : 30, 1 + (exotic_ / 10), padded})) {
    case 0: return load(type, shape, depth);
    case 1: return cast(type, read(*choose_.one_of(fitting)));
    case 2: return made(type, shape);
    default: return padded_load(type, shape);
  }
}

Expr Generator::scalar(DType type) {
  if (type == DType::boolean) return literal(type, choose_.between(0, 1));
  if ((type == DType::f32 || type == DType::f64) && choose_.percent(specials_ / 8)) {
    Expr special = real_number(type, choose_.one_of({INFINITY, -INFINITY, NAN}));
    special.bound = 0;
    return special;
  }
  switch (choose_.weighted({4, 1, is_float(type) ? 1 : 0})) {
    case 0: {
      const bool negative =
          (is_float(type) || detail::is_signed_integer(type)) && choose_.percent(30);
      return literal(type, choose_.between(0, 5) * (negative ? -1 : 1));
    }
    case 1: return {as<Operand>(some_index(5, 0)), type, 4};
    default: {
      const int id = static_cast<int>(recipes_.size());
      const std::string name = integer_argument(choose_.between(-3, 3)).text;
      recipes_.back().type.type = DType::f32;
      return {
          {name, [id](Names&) -> Operand { return Scalar<float>(detail::ParameterNumber{id}); }},
          type,
          3};
    }
  }
}

Expr Generator::made(DType type, const Shape& shape) {
  const int axis = choose_.between(0, static_cast<int>(shape.size()) - 1);
  const auto fill = [&](const Expr& value) -> Expr {
    const auto apply = [type](const TileShape& s, const Operand& v) {
      return full_as(type, s, v, sbuf);
    };
    return {code<Operand>(fmt::format("tw::full<{}>({{}}, {{}})", spelled(type)), apply,
                          shape_of(shape), value),
            type, value.bound};
  };
  std::int64_t count = 1;
  for (const Axis& each : shape) count *= each.capacity;
  switch (choose_.weighted({2, 3, shape.size() == 2 ? 3 : 0, count <= 40 ? 2 : 0})) {
    case 0: return fill(scalar(type));
    case 1: {
      const auto apply = [axis](const TileShape& s) { return iota(s, axis); };
      return cast(type,
                  {code<Operand>(fmt::format("tw::iota({{}}, {})", axis), apply, shape_of(shape)),
                   DType::i32});
    }
    case 2: {
      const auto apply = [axis](const Slice& s) { return positions(s, axis); };
      return fill(cast(type, {code<Operand>(fmt::format("tw::positions({{}}, {})", axis), apply,
                                            slice_of(shape[axis])),
                              DType::i32}));
    }
    default: {
      std::vector<int> values(count);
      for (int at = 0; at < count; ++at) values[at] = (at * at + at / 3) % 5;
      const auto apply = [type, values](const TileShape& s) {
        return constant_as(type, s, values);
      };
      return {code<Operand>(
                  fmt::format("tw::constant<{}>({{}}, {{{{{}}}}})", spelled(type), commas(values)),
                  apply, shape_of(shape)),
              type, 4};
    }
  }
}

Expr Generator::arithmetic(DType type, const Shape& shape, int depth) {
  std::vector<std::string> names = {"+", "-", "*", "+", "*", "tw::maximum", "tw::minimum", "where"};
  if (!is_float(type))
    names.insert(names.end(), {"/", "%", "&", "^", "<<", ">>", "tw::mod", "tw::floor_div"});
  const std::string name = choose_.one_of(names);
  const bool swapped = choose_.percent(25);
  // A narrow float needs no cast to meet a float.
  const bool narrow = type == DType::f32 && name != "where" && choose_.percent(mixed_ / 2);
  Expr a = tile(narrow ? DType::bf16 : type, shape, depth);
  Expr b = operand(type, shape, depth);
  if (swapped) std::swap(a, b);
  if (name != "where") return binary(name, a, b);
  return where(operand(DType::boolean, shape, depth + 1, true), a, b);
}

Expr Generator::function(DType type, const Shape& shape, int depth) {
  if (choose_.percent(40))
    return is_float(type) ? float_function(type, shape, depth)
                          : integer_function(type, shape, depth);
  const int form = choose_.between(0, is_float(type) ? 7 : 3);
  const Expr a = tile(type, shape, depth);
  const Expr whole = a.bound == unbounded ? tamed(a, 0) : a;
  // Scaled by 8, no value of these at a whole number is near a half, so rounding makes them exact.
  const auto rounded = [&](const std::string& name, const Expr& x) {
    Expr result = unary(name, x);
    result.bound = 1;
    return unary("tw::round", binary("*", result, literal(type, 8)));
  };
  switch (form) {
    case 0: return unary("-", a);
    case 1: return unary("tw::abs", a);
    case 2: return unary("tw::sign", a);
    case 3: return is_float(type) ? rounded("tw::tanh", whole) : unary("~", a);
    case 4: return rounded("tw::sigmoid", whole);
    case 5: return rounded("tw::exp", unary("-", unary("tw::abs", whole)));
    case 6: return unary("tw::floor", unary("tw::sqrt", unary("tw::abs", a)));
    default: {
      // A power of two has an exact reciprocal.
      const Expr choice = operand(DType::boolean, shape, depth, true);
      const Expr divisor =
          binary("+", binary("*", cast(type, choice), literal(type, 2)), literal(type, 2));
      return unary("tw::floor", binary("/", a, divisor));
    }
  }
}

Expr Generator::predicate(const Shape& shape, int depth) {
  const std::string name = choose_.one_of({"<", ">=", "!=", "<", "&&", "||", "!"});
  const bool logical = name == "&&" || name == "||" || name == "!";
  const DType type = logical ? DType::boolean : some_type();
  const Expr a = tile(type, shape, depth);
  return name == "!" ? unary(name, a) : binary(name, a, operand(type, shape, depth));
}

Expr Generator::maybe_masked(const Expr& value, const Shape& shape, int depth) {
  if (!exotic(2)) return value;
  const auto apply = [](const Operand& v, const Operand& m) { return AnyExpression(v).masked(m); };
  const Expr masked = {
      code<Operand>("({}).masked({})", apply, value, operand(DType::boolean, shape, depth, true)),
      value.type, value.bound};
  return choose_.percent(30) ? shuffled(masked, shape) : masked;
}

}  // namespace tilewright::fuzz
