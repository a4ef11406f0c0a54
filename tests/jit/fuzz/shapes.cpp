// Expressions that join, reorder, pad and gather elements, along any axis.
#include <algorithm>
#include <numeric>

#include "tests/jit/fuzz/generator.hpp"

namespace tilewright::fuzz {
namespace {

using Entries = std::vector<Subscript>;

Expr moved(const std::string& format, const Expr& a,
           const std::function<Operand(const AnyExpression&)>& move) {
  const auto apply = [move](const Operand& x) { return move(AnyExpression(x)); };
  return {code<Operand>(format, apply, a), a.type, a.bound};
}

Expr flipped(const Expr& a, int axis) {
  return moved(fmt::format("tw::flip({{}}, {})", axis), a,
               [axis](const AnyExpression& x) { return flip(x, axis); });
}

Expr permuted(const Expr& a, const std::vector<int>& order) {
  return moved(fmt::format("tw::permute({{}}, {{{{{}}}}})", commas(order)), a,
               [order](const AnyExpression& x) { return permute(x, order); });
}

Expr reshaped(const Expr& a, const std::vector<std::int64_t>& sizes) {
  return moved(fmt::format("tw::reshape({{}}, {{{{{}}}}})", commas(sizes)), a,
               [sizes](const AnyExpression& x) { return reshape(x, sizes); });
}

Expr reshaped(const Expr& a, const Code<TileShape>& shape) {
  const auto apply = [](const Operand& x, const TileShape& s) {
    return reshape(AnyExpression(x), s);
  };
  return {code<Operand>("tw::reshape({}, {})", apply, a, shape), a.type, a.bound};
}

Expr bitcast_as(DType type, const Expr& a) {
  const auto apply = [type, from = a.type](const Operand& x) {
    return detail::lang::apply(detail::Fn::bitcast, from, type, {x});
  };
  return {code<Operand>(fmt::format("tw::bitcast<{}>({{}})", spelled(type)), apply, a), type,
          a.bound};
}

Expr joined(const std::vector<Expr>& parts, int axis) {
  const auto apply = [axis, type = parts[0].type](const std::vector<Operand>& all) {
    return Tile<float>(detail::lang::concat(all, axis, type, std::source_location::current()));
  };
  return {code<Operand>(fmt::format("tw::concat({{{{{{}}}}}}, {})", axis), apply,
                        listed<Operand>({parts.begin(), parts.end()})),
          parts[0].type, std::ranges::max(parts, {}, &Expr::bound).bound};
}

/// As many positions along `axis` as `like` has, from `start`.
Expr part_of(const Expr& a, int axis, std::int64_t start, const Code<Slice>& like) {
  std::string leading;
  for (int d = 0; d < axis; ++d) leading += "tw::all, ";
  const auto apply = [=](const Operand& x, const Slice& s) {
    Entries entries(axis, all);
    entries.emplace_back(s - s.start() + start);
    return AnyExpression(x)(entries);
  };
  return {code<Operand>(fmt::format("({{0}})({}{{1}} - {{1}}.start() + {})", leading, start), apply,
                        a, like),
          a.type, a.bound};
}

std::int64_t count_of(const Shape& shape) {
  std::int64_t count = 1;
  for (const Axis& axis : shape) count *= axis.capacity;
  return count;
}

}  // namespace

std::vector<int> Generator::some_order(std::size_t rank) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  for (int d = 1; d < std::ssize(order); ++d) std::swap(order[d], order[choose_.between(0, d)]);
  return order;
}

Code<AnyView> Generator::with_padding(const Code<AnyView>& view, DType type, int dim,
                                      std::int64_t before, std::int64_t after) {
  const int kind = choose_.between(0, 4);
  const int value = choose_.between(0, type == DType::boolean ? 1 : 3);
  const std::vector<std::pair<std::string, Edge>> edges = {
      {fmt::format("constant({})", value), Edge::constant(value)},
      {"nearest", Edge::nearest},
      {"reflect", Edge::reflect},
      {"wrap", Edge::wrap}};
  const auto& [name, edge] = edges[kind % 4];
  return code<AnyView>(
      fmt::format("{{}}.padded({}, {}, {}, tw::Edge::{})", dim, before, after, name),
      [=, edge = edge](const AnyView& v) { return v.padded(dim, before, after, edge); }, view);
}

void Generator::pad_some(Code<AnyView>& view, DType type, std::vector<std::int64_t>& sizes) {
  for (int count = choose_.between(1, 3); count > 0; --count) {
    const int dim = choose_.between(0, static_cast<int>(sizes.size()) - 1);
    const auto some = [&] {
      const auto spare = static_cast<int>(sizes[dim] - 1);
      const int width = choose_.between(0, choose_.percent(70) ? std::min(spare, 3) : spare);
      sizes[dim] -= width;
      return width;
    };
    const int before = some();
    view = with_padding(view, type, dim, before, some());
  }
}

Expr Generator::shuffled(const Expr& value, const Shape& shape) {
  const int axis = choose_.between(0, static_cast<int>(shape.size()) - 1);
  const bool has_bytes = size_of(value.type) > 1;
  switch (choose_.weighted({2, 2, 2, has_bytes ? 1 : 0, 1})) {
    case 0: return flipped(value, axis);
    case 1: {
      // A ragged first part moves the second along.
      const Expr twice = joined({value, flipped(value, axis)}, axis);
      return part_of(twice, axis, shape[axis].range == none ? choose_.between(0, 1) : 0,
                     slice_of(shape[axis]));
    }
    case 2: {
      const std::int64_t rows =
          choose_.one_of({shape[0].capacity, std::int64_t{1}, count_of(shape)});
      return reshaped(reshaped(value, {rows, -1}), shape_of(shape));
    }
    case 3: {
      // Bytes in reverse order would make floats that are no small whole numbers.
      const Expr bytes = bitcast_as(DType::u8, value);
      return bitcast_as(value.type, detail::is_float(value.type) ? bytes : flipped(bytes, axis));
    }
    default: {
      if (std::ranges::count(shape, none, &Axis::range) < std::ssize(shape)) return value;
      std::vector<std::int64_t> factors;
      std::int64_t rest = count_of(shape);
      for (std::int64_t factor = 2; factors.size() < 7 && factor < 8;) {
        rest % factor == 0 ? rest /= factors.emplace_back(factor) : ++factor;
      }
      factors.push_back(rest);
      factors.resize(std::max<std::size_t>(factors.size(), choose_.between(2, 8)), 1);
      return reshaped(permuted(reshaped(value, factors), some_order(factors.size())),
                      shape_of(shape));
    }
  }
}

Expr Generator::concatenated(DType type, const Shape& shape, int depth) {
  const int axis = choose_.between(0, static_cast<int>(shape.size()) - 1);
  Shape own = shape;
  std::vector<Expr> parts;
  if (shape[axis].range != none || shape[axis].capacity == 1 || choose_.percent(30)) {
    own[axis] = some_axis(own, axis, 64);
    parts.push_back(tile(type, own, depth));
    own[axis] = {shape[axis].capacity};
    parts.push_back(tile(type, own, depth));
    return part_of(joined(parts, axis), axis, 0, slice_of(shape[axis]));
  }
  for (auto left = static_cast<int>(shape[axis].capacity); left > 0;) {
    own[axis] = {parts.size() == 2 ? left : choose_.between(1, left)};
    left -= static_cast<int>(own[axis].capacity);
    parts.push_back(tile(type, own, depth));
  }
  return joined(parts, axis);
}

Expr Generator::reinterpreted(DType type, const Shape& shape, int depth) {
  const DType from = choose_.one_of({DType::u8, DType::i8, DType::i16, DType::u32, DType::i64});
  const std::int64_t bytes = shape.back().capacity * size_of(type);
  Shape source = shape;
  source.back() = {(bytes + size_of(from) - 1) / size_of(from)};
  return part_of(bitcast_as(type, tile(from, source, depth)), static_cast<int>(shape.size()) - 1, 0,
                 slice_of(shape.back()));
}

Expr Generator::with_halo(DType type, const Shape& shape, int depth) {
  const int axis = choose_.between(0, static_cast<int>(shape.size()) - 1);
  const int before = choose_.between(0, 3);
  const int after = choose_.between(0, 3);
  std::vector<Code<Subscript>> entries;
  Code<AnyView> view;
  double bound = 8;
  if (choose_.percent(50)) {
    const Expr a = tile(type, shape, depth);
    bound = std::max(bound, a.bound);
    view = code<AnyView>(
        "tw::Tile({}).view()", [](const Operand& x) { return AnyExpression(x)(all).view(); }, a);
    entries.push_back(code<Subscript>("tw::all", [] { return all; }));
  } else {
    std::vector<std::int64_t> dims;
    for (const Axis& each : shape) {
      const int more = std::ssize(dims) == axis ? 1 : 0;
      const auto grow = [=](const Slice& s) {
        return s.grown(before * more, after * more) + (before * more);
      };
      entries.push_back(
          code<Subscript>(fmt::format("{{}}.grown({0}, {1}) + {0}", before * more, after * more),
                          grow, slice_of(each)));
      dims.push_back(std::max<std::int64_t>(reach(each), 1));
    }
    Store& store = new_argument(type, dims, false);
    store.read = true;
    store.last_use = next_id_++;
    view = store.view;
  }
  const auto apply = [](const AnyView& v, const Entries& e) { return tilewright::load(v(e)); };
  const Code<Operand> halo = code<Operand>(
      "tw::load({}({}))", apply, with_padding(view, type, axis, before, after), listed(entries));
  return part_of({halo, type, bound}, axis, choose_.between(0, before + after),
                 slice_of(shape[axis]));
}

Code<AnyRef> Generator::addressed(const Code<AnyView>& view, const std::vector<std::int64_t>& dims,
                                  const Shape& shape) {
  Store sizes;
  sizes.dims = dims;
  const bool skips = choose_.percent(30);
  std::vector<Code<Subscript>> entries;
  entries.reserve(std::ssize(dims));
  for (int dim = 0; dim < std::ssize(dims); ++dim) {
    entries.push_back(address(sizes, dim, shape, dim == 0 ? 1 : choose_.between(0, 1), skips));
  }
  const auto apply = [skips](const AnyView& v, const Entries& e) {
    return skips ? v(e).skip_out_of_range() : v(e);
  };
  return code<AnyRef>(skips ? "{}({}).skip_out_of_range()" : "{}({})", apply, view,
                      listed(entries));
}

Expr Generator::gathered(DType type, const Shape& shape, int depth) {
  const auto read = [](const AnyRef& r) { return tilewright::load(r); };
  std::vector<std::int64_t> dims = {some_size(20), some_size(20)};
  if (choose_.percent(40)) {
    if (choose_.percent(30)) dims.push_back(some_size(5));
    Store& store = new_argument(type, dims, false);
    store.read = true;
    store.last_use = next_id_++;
    const Code<AnyView> view = store.view;
    return {code<Operand>("tw::load({})", read, addressed(view, dims, shape)), type, 8};
  }
  const bool by_rows = choose_.percent(50);
  const Expr table = tile(type, {{dims[0]}, by_rows ? shape[1] : Axis{dims[1]}}, depth);
  const Code<AnyView> view = code<AnyView>(
      "tw::Tile({}).view()", [](const Operand& x) { return AnyExpression(x)(all).view(); }, table);
  const Code<AnyRef> ref =
      by_rows ? addressed(view, {dims[0]}, {shape[0], {}}) : addressed(view, dims, shape);
  return {code<Operand>("tw::gather({})", read, ref), type, table.bound};
}

Expr Generator::reordered(DType type, const Shape& shape, int depth) {
  const int integers = detail::is_integer(type) ? 4 : 0;
  switch (choose_.weighted({4, 2, 3, integers, 3, shape.size() == 2 ? 2 : 0})) {
    case 0: return shuffled(tile(type, shape, depth), shape);
    case 1: {
      const std::vector<int> order = some_order(shape.size());
      Shape source = shape;
      for (std::size_t d = 0; d < shape.size(); ++d) source[order[d]] = shape[d];
      return permuted(tile(type, source, depth), order);
    }
    case 2: return concatenated(type, shape, depth);
    case 3: return reinterpreted(type, shape, depth);
    case 4: return with_halo(type, shape, depth);
    default: return gathered(type, shape, depth);
  }
}

Statement Generator::scatter_by_pairs() {
  Shape shape = some_shape();
  shape.resize(2);
  const std::vector<std::int64_t> dims = {some_size(20), some_size(20)};
  Store& target = new_argument(DType::i32, dims, true);
  target.written = true;
  target.writable = false;
  target.visible = false;
  const Code<AnyRef> ref = addressed(Code<AnyView>(target.view), dims, shape);
  const bool adds = std::ranges::any_of(ranges_, &Range::parallel) || choose_.percent(50);
  const auto apply = [adds](const AnyRef& r, const Operand& v) {
    adds ? atomic_add(r, v) : tilewright::store(r, v);
  };
  return code<void>(adds ? "tw::atomic_add({}, {});\n" : "tw::store({}, {});\n", apply, ref,
                    tile(DType::i32, shape, depth_));
}

}  // namespace tilewright::fuzz
