// Expressions that combine or move elements: reductions, scans, matmul and views of tiles.
#include <algorithm>

#include "tests/jit/fuzz/generator.hpp"

namespace tilewright::fuzz {
namespace {

using detail::is_float;

Expr across(const std::string& name, DType result, const Expr& a, const std::vector<int>& axes,
            double bound) {
  const auto apply = [=, type = a.type](const Operand& x) { return along(name, type, x, axes); };
  std::string list = axes.size() == 1 ? ", " + commas(axes) : ", {{" + commas(axes) + "}}";
  if (name.starts_with("partition_")) list.clear();
  return {code<Operand>("tw::" + name + "({}" + list + ")", apply, a), result, bound};
}

}  // namespace

Expr Generator::reduction(DType type, const Shape& shape, int depth) {
  if (type != DType::boolean && choose_.percent(12)) return combination(type, shape, depth);
  Shape source = shape;
  std::vector<int> axes;
  double count = 1;
  for (int d = static_cast<int>(shape.size()) - 1; d >= 0; --d) {
    if (shape[d] != Axis{} || (!axes.empty() && choose_.percent(40))) continue;
    axes.insert(axes.begin(), d);
    source[d] = some_axis(source, d, d == 0 ? partitions : 2048);
    count *= static_cast<double>(source[d].capacity);
  }
  const bool sums = size_of(type) >= 4;
  std::vector<std::string> names = {"max", "min"};
  if (sums) names.insert(names.begin(), {"sum", "sum", "sum", "prod"});
  if (type == DType::i32) names.insert(names.end(), {"argmax", "argmin"});
  if (type == DType::boolean) names = {"any_of", "all_of"};
  if (axes == std::vector{0} && choose_.percent(50)) {
    names = {sums ? "partition_sum" : "partition_max", "partition_max", "partition_min"};
  }
  const std::string name = choose_.one_of(names);

  DType from = name.starts_with("arg") || name.ends_with("_of") ? some_type() : type;
  if (name.ends_with("sum") && choose_.percent(mixed_)) {
    if (type == DType::f32) from = choose_.one_of({DType::bf16, DType::f16});
    if (type == DType::i32)
      from = choose_.one_of({DType::i8, DType::u8, DType::i16, DType::boolean});
  }
  Expr a = tile(from, source, depth);
  if (name == "prod") a = unary("tw::sign", a);
  if (name.ends_with("sum")) a = tamed(a, exact_limit / count);
  const Expr masked = maybe_masked(a, source, depth);
  Expr result = across(name, type, masked, axes, name.ends_with("sum") ? a.bound * count : a.bound);
  const bool may_be_empty =
      masked.text != a.text || std::ranges::any_of(axes, [&](int d) {
        return source[d].range != none && running(source[d].range)->taken_from;
      });
  if (!is_float(type) || !may_be_empty || name.ends_with("sum") || name == "prod") return result;
  // The identity is infinite.
  return name.ends_with("min") ? binary("tw::minimum", result, literal(type, 9))
                               : binary("tw::maximum", result, literal(type, -9));
}

Expr Generator::scan(DType type, const Shape& shape, int depth) {
  if (choose_.percent(30)) return combination(type, shape, depth);
  const int axis = choose_.between(0, static_cast<int>(shape.size()) - 1);
  const auto length = static_cast<double>(shape[axis].capacity);
  const bool linear = is_float(type) && choose_.percent(50);
  const Expr b = tamed(tile(type, shape, depth), exact_limit / length);
  if (!linear) return across("cumsum", type, b, {axis}, b.bound * length);
  const Expr a = unary("tw::sign", operand(type, shape, depth, true));
  Shape first = shape;
  first[axis] = {};
  const Expr initial = tamed(operand(type, first, depth), exact_limit);
  const auto apply = [=](const Operand& x, const Operand& y, const Operand& s) {
    return scan_as(type, x, y, s, axis);
  };
  return {code<Operand>(fmt::format("tw::linear_scan({{}}, {{}}, {{}}, {})", axis), apply, a, b,
                        initial),
          type, initial.bound + (b.bound * length)};
}

Expr Generator::ranking(DType type, const Shape& shape, int depth) {
  const int last = static_cast<int>(shape.size()) - 1;
  const int axis = choose_.percent(30) ? choose_.between(0, last) : last;
  const std::int64_t k = shape[axis].capacity;
  if (k > 40 || shape[axis].range != none || type == DType::boolean)
    return leaf(type, shape, depth);
  Shape source = shape;
  source[axis].capacity += some_size(room(shape, axis)) - 1;
  const bool indices = type == DType::i32 && choose_.percent(70);
  const Expr a = tile(indices ? some_type() : type, source, depth);
  const auto apply = [=](const Operand& x) -> Operand {
    const TopK<float> top = top_k(AnyExpression(x), k, axis);
    return indices ? Operand(top.indices) : Operand(top.values);
  };
  return {code<Operand>(
              fmt::format("tw::top_k({{}}, {}, {}).{}", k, axis, indices ? "indices" : "values"),
              apply, a),
          type, a.bound};
}

Expr Generator::product(DType type, const Shape& shape, const Axis& inner, int depth) {
  // So few products of bytes add exactly as floats.
  constexpr std::int64_t most_bytes = 64;
  if (type == DType::f32 && shape.size() == 2 && inner.range == none && choose_.percent(25))
    return scaled_product(shape, std::min(inner.capacity * choose_.one_of({1, 4, 16}), most_bytes),
                          depth);
  const auto side = [&](DType from, const Shape& own) {
    Expr value;
    if (own.size() == 2 && own[1].capacity <= partitions && choose_.percent(20)) {
      value = tile(from, {own[1], own[0]}, depth);
      const auto flip = [](const Operand& x) { return transpose(AnyExpression(x)); };
      value = {code<Operand>("tw::transpose({})", flip, value), from, value.bound};
    } else {
      value = tile(from, own, depth);
    }
    return maybe_masked(tamed(value, 64), own, depth);
  };
  DType left = type;
  DType right = type;
  if (type == DType::f32 && choose_.percent(std::max(mixed_, 10))) {
    left = choose_.one_of({DType::bf16, DType::bf16, DType::f16, DType::f32, DType::f8e4m3});
    right = choose_.percent(30) ? choose_.one_of({DType::bf16, DType::f32, DType::f16}) : left;
  } else if (type == DType::i32 && !choose_.percent(10)) {
    left = choose_.one_of({DType::i8, DType::u8});
    right = choose_.one_of({DType::i8, DType::u8});
  }
  Shape rows = shape;
  Shape columns = shape;
  rows.back() = columns[shape.size() - 2] = inner;
  if (shape.size() == 3 && choose_.percent(40)) (choose_.percent(50) ? rows : columns)[0] = {};
  const Expr a = side(left, rows);
  const Expr b = side(right, columns);
  Expr result = binary("tw::matmul", a, b);
  result.type = type;
  result.bound = a.bound * b.bound * static_cast<double>(inner.capacity);
  return result;
}

Expr Generator::weights(DType type, const Axis& columns, std::int64_t length, int depth) {
  if (length % 2 != 0 || columns.range != none || columns.capacity > partitions ||
      choose_.percent(40))
    return tile(type, {{length}, columns}, depth);
  std::int64_t run = choose_.one_of({1, 4, 8, 16});
  while (length / 2 % run != 0) run /= 2;
  const int zero = type == DType::i8 ? choose_.one_of({0, 8}) : 0;
  const auto decode = [=, rows = columns.capacity](const Operand& x) -> Operand {
    const Tile runs = reshape(Tile<std::uint8_t>(AnyExpression(x)), {rows, length / 2 / run, run});
    const Tile nibbles = transpose(reshape(concat({runs & 15, runs >> 4}, 2), {rows, length}));
    if (type == DType::u8) return nibbles;
    return tilewright::cast<std::int8_t>(tilewright::cast<std::int8_t>(nibbles) - zero);
  };
  return {code<Operand>(
              fmt::format("nibbles<{}>({{}}, /*run*/ {}, /*less*/ {})", spelled(type), run, zero),
              decode, tile(DType::u8, {columns, {length / 2}}, depth)),
          type, 15};
}

Expr Generator::scaled_product(const Shape& shape, std::int64_t length, int depth) {
  std::array<std::int64_t, 2> blocks{};
  for (std::int64_t whole = length; std::int64_t& block : blocks) {
    block = choose_.one_of({2, 4, 8, 16, 32, 64});
    while (whole % block != 0) --block;
    whole = block;
  }
  if (choose_.percent(50)) std::swap(blocks[0], blocks[1]);
  const auto byte = [&] { return choose_.one_of({DType::i8, DType::u8}); };
  const auto scales = [&](const Shape& own) {
    return unary("tw::sign", cast(DType::f32, tile(DType::i8, own, 0)));
  };
  const Shape rows = {shape[0], {length}};
  const Expr a = maybe_masked(tile(byte(), rows, depth), rows, depth);
  const Expr a_scales = scales({shape[0], {length / blocks[0]}});
  const Expr b = weights(byte(), shape[1], length, depth);
  const Expr b_scales = scales({{length / blocks[1]}, shape[1]});
  const auto apply = [](const auto&... x) -> Operand { return scaled_matmul(AnyExpression(x)...); };
  return {code<Operand>("tw::scaled_matmul({}, {}, {}, {})", apply, a, a_scales, b, b_scales),
          DType::f32, 255.0 * 255 * static_cast<double>(length)};
}

Expr Generator::rearranged(DType type, const Shape& shape, int depth) {
  const int axis = choose_.between(0, static_cast<int>(shape.size()) - 1);
  const bool flips = shape.size() == 2 && shape[1].capacity <= partitions;
  const bool expands = shape.size() > 2 && shape[axis] == Axis{};
  Shape source = shape;
  const auto wrap = [&](const std::string& format,
                        const std::function<Operand(const AnyExpression&)>& apply) -> Expr {
    const Expr a = tile(type, source, depth);
    return {code<Operand>(
                format, [apply](const Operand& x) { return apply(AnyExpression(x)); }, a),
            type, a.bound};
  };
  switch (choose_.weighted({2, flips ? 6 : 0, expands ? 6 : 0, shape.size() > 2 ? 3 : 0})) {
    case 0: {
      source[choose_.percent(30) ? 0 : axis] = {};
      const Expr a = tile(type, source, depth);
      const auto apply = [](const Operand& x, const TileShape& s) {
        return broadcast_to(AnyExpression(x), s);
      };
      return {code<Operand>("tw::broadcast_to({}, {})", apply, a, shape_of(shape)), type, a.bound};
    }
    case 1:
      std::swap(source[0], source[1]);
      return wrap("tw::transpose({})", [](const AnyExpression& x) { return transpose(x); });
    case 2:
      source.erase(source.begin() + axis);
      return wrap(fmt::format("tw::expand_dims({{}}, {})", axis),
                  [axis](const AnyExpression& x) { return expand_dims(x, axis); });
    default: {
      std::vector<int> order = {0, 2, 1, 3};
      order.resize(shape.size());
      std::swap(source[1], source[2]);
      return wrap(
          fmt::format("tw::Tile({{}}).view().permute({{{{{}}}}})()", commas(order)),
          [order](const AnyExpression& x) -> Operand { return x(all).view().permute(order)(); });
    }
  }
}

Expr Generator::sliced(DType type, const Shape& shape, int depth) {
  // The source is larger along one axis, or has an extra axis that an index drops.
  const bool drops = shape.size() < 4 && choose_.percent(25);
  const int axis = choose_.between(drops ? 1 : 0, static_cast<int>(shape.size()) - (drops ? 0 : 1));
  Shape source = shape;
  std::vector<Code<Subscript>> entries(axis, code<Subscript>("tw::all", [] { return all; }));
  if (drops) {
    source.insert(source.begin() + axis, Axis{choose_.between(1, 4)});
    entries.push_back(as<Subscript>(some_index(source[axis].capacity, depth)));
  } else if (shape[axis].range != none) {
    source[axis] = {std::max(reach(shape[axis]), shape[axis].capacity)};
    entries.push_back(as<Subscript>(slice_of(shape[axis])));
  } else {
    const std::int64_t length = shape[axis].capacity;
    const std::int64_t step = choose_.one_of({1, 1, -1, 2, -3});
    const std::int64_t span = (length - 1) * std::abs(step);
    const std::int64_t slack = choose_.between(0, 9);
    source[axis] = {span + 1 + slack};
    const std::int64_t lead = step < 0 ? span : 0;
    entries.push_back(code<Subscript>(
        fmt::format("tw::slice({{}} + {}, {}, {})", lead, length, step),
        [=](const Index& start) { return slice(start + lead, length, step); },
        some_index(slack + 1, depth)));
  }
  if (source[0].capacity > partitions || source[axis].capacity > 8 * room(source, axis))
    return leaf(type, shape, depth);
  const Expr a = tile(type, source, depth);
  const auto apply = [](const Operand& x, const std::vector<Subscript>& e) {
    return AnyExpression(x)(e);
  };
  return {code<Operand>("({})({})", apply, a, listed(entries)), type, a.bound};
}

}  // namespace tilewright::fuzz
