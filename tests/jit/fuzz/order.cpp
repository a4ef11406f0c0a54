// What shows the order of elements or iterations: sort, fetch_add and parallel_reduce.
#include <algorithm>

#include "tests/jit/fuzz/generator.hpp"

namespace tilewright::fuzz {
namespace {

using detail::is_float;

/// `name` is associative. Keeping the last that is not zero does not commute.
Expr combined(const std::string& name, DType type) {
  const auto side = [type](const char* text, int id) {
    return Expr{{text, [id](Names& names) { return names.tiles.at(id)->read(); }}, type};
  };
  const Expr a = side("a", -1);
  const Expr b = side("b", -2);
  return name == "last" ? where(binary("!=", b, literal(type, 0)), b, a) : binary(name, a, b);
}

}  // namespace

Expr Generator::sorted(DType type, const Shape& shape, int depth, bool may_mask) {
  const int axis = choose_.between(exotic() ? 0 : 1, static_cast<int>(shape.size()) - 1);
  const bool descending = choose_.percent(50);
  const bool indices = type == DType::i32 && choose_.percent(70);
  Expr a = tile(indices ? some_type() : type, shape, depth);
  if (may_mask) a = maybe_masked(a, shape, depth);
  const auto apply = [=](const Operand& x) -> Operand {
    const Sorted<float> result = sort(AnyExpression(x), axis, descending);
    return indices ? Operand(result.indices) : Operand(result.values);
  };
  const std::string format =
      fmt::format("tw::sort({{}}, {}, {}).{}", axis, descending, indices ? "indices" : "values");
  return {code<Operand>(format, apply, a), type, a.bound};
}

void Generator::write_sorted() {
  const Shape shape = some_shape();
  const DType type = choose_.percent(40) ? DType::i32 : some_type();
  emit(store(shape, type, [&] { return sorted(type, shape, depth_, true); }));
}

void Generator::fetch() {
  const Shape shape = some_shape();
  DType type = some_type();
  // The old values show the order of iterations, so parallel ones keep to their own elements. Those
  // may be of any tensor, and only an integer can grow with no bound.
  const bool is_own = choose_.percent(50) || std::ranges::any_of(ranges_, &Range::parallel);
  if (type == DType::boolean || detail::is_narrow_float(type) || (is_own && is_float(type)))
    type = DType::i32;
  Purpose purpose{.writes = true, .atomic = !is_own};
  if (choose_.percent(60)) purpose.indirect = shape.size() == 2 ? choose_.between(0, 1) : 0;
  const Expr whole = tamed(tile(type, shape, depth_), 8);
  const Expr value = maybe_masked(whole, shape, 1);
  const auto [target, binding] = some_store(type, shape, purpose);
  target->written = true;
  target->may_alias = false;
  target->writable = is_own;
  if (!is_own) target->bound = 2 * exact_limit;
  target->visible = is_own;
  const Code<AnyRef> ref = reference(*target, shape, binding, purpose);
  target->visible = true;
  const auto apply = [](const AnyRef& r, const Operand& v) { return fetch_add(r, v); };
  Variable& old = declare(
      {code<Operand>("tw::fetch_add({}, {})", apply, ref, value), type, 2 * exact_limit}, shape);
  if (value.text == whole.text) return;
  // It has dead elements, which other expressions do not expect.
  Expr result = read(old);
  variables_.pop_back();
  emit(store(shape, type, [&] { return result; }));
}

void Generator::reduce_in_parallel() {
  Shape shape = some_shape();
  DType type = some_type();
  if (type == DType::boolean || detail::is_narrow_float(type)) type = DType::f32;
  Range range = some_range(true, choose_.percent(60) ? partitions : 0, room(shape, 1));
  if (trips() == 1 && choose_.percent(30)) {
    // Only so many iterations make a run of more than one.
    shape = {{choose_.between(1, 3)}, {choose_.between(1, 9)}};
    range.capacity = std::min<std::int64_t>(range.capacity, 3);
    range.trips = choose_.between(257, 600);
    range.end = (range.trips * std::max<std::int64_t>(range.capacity, 1)) - (range.capacity / 2);
  }
  range.id = next_id_++;
  const Code<Index> end =
      choose_.percent(50) ? integer_argument(range.end) : number<Index>(range.end);
  const Expr initial = tamed(tile(type, shape, 1), 64);
  const Expr combiner = combined(choose_.one_of({"+", "tw::maximum", "last"}), type);

  Expr term;
  ranges_.push_back(range);
  const Statement body = block([&] {
    if (choose_.percent(40)) statements(1, 2);
    Shape own = shape;
    for (Axis& axis : own) {
      if (axis == Axis{range.capacity} && axis.capacity > 1) axis.range = range.id;
    }
    term = maybe_masked(tamed(tile(type, own, depth_), 4096), own, 1);
  });
  ranges_.pop_back();

  const auto apply = [=](Names& names) -> Operand {
    const auto iteration = [&](detail::lang::Scope& scope) {
      if (range.capacity == 0) {
        names.indices.emplace(range.id, scope.loop(end.trace(names), true));
      } else {
        names.slices.emplace(range.id, scope.loop(tiles(end.trace(names), range.capacity), true));
      }
      body.trace(names);
      return term.trace(names);
    };
    const auto combine = [&](detail::lang::TileHandle a, detail::lang::TileHandle b) {
      Names own;
      own.tiles = {{-1, tile_as(type, Tile<float>(a))}, {-2, tile_as(type, Tile<float>(b))}};
      return combiner.trace(own);
    };
    // What `parallel_reduce` does, without an instantiation for each type.
    return Tile<float>(
        detail::lang::parallel_reduce(initial.trace(names), type, iteration, combine, {}));
  };
  const std::string header =
      range.capacity == 0
          ? fmt::format("{}, {}, [&](tw::Index i{})", end.text, initial.text, range.id)
          : fmt::format("tw::tiles({}, {}), {}, [&](tw::Slice s{})", end.text, range.capacity,
                        initial.text, range.id);
  const std::string text =
      fmt::format("tw::parallel_reduce({} {}, [](auto a, auto b) {{ return {}; }})", header,
                  braced({body.text + "return " + term.text + ";\n", {}}), combiner.text);
  declare({{text, apply}, type, 64 + (term.bound * static_cast<double>(range.trips))}, shape);
}

}  // namespace tilewright::fuzz
