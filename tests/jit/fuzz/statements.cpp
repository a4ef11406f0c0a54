// Statements: tiles that are declared, assigned and accumulated, and tensors that are allocated.
#include <algorithm>
#include <utility>

#include "tests/jit/fuzz/generator.hpp"

namespace tilewright::fuzz {
namespace {

Code<AnyTile*> named(const Variable& variable) {
  return {fmt::format("t{}", variable.id),
          [id = variable.id](Names& names) { return names.tiles.at(id).get(); }};
}

Statement addition(const Variable& variable, const Expr& value) {
  return code<void>("{} += {};\n", std::mem_fn(&AnyTile::add), named(variable), value);
}

Statement stored(const Code<AnyRef>& ref, const Expr& value) {
  return code<void>(
      "tw::store({}, {});\n", [](const AnyRef& r, const Operand& v) { store(r, v); }, ref, value);
}

Code<AnyView> allocated(int id) {
  return {fmt::format("b{}", id), [id](Names& names) { return names.tensors.at(id); }};
}

}  // namespace

Statement assignment(const Variable& variable, const Expr& value) {
  return code<void>("{} = {};\n", std::mem_fn(&AnyTile::assign), named(variable), value);
}

void Generator::statements(int low, int high) {
  choose_.repeat(low, high, [&] {
    if (statements_left_-- > 0 || blocks_.back().empty()) statement();
  });
}

void Generator::statement() {
  std::int64_t left = budget_;
  for (const Range& range : ranges_)
    left /= range.taken_from ? 1 : std::max<std::int64_t>(range.end, 1);
  const int nesting = static_cast<int>(blocks_.size());
  const int loops = nesting <= 3 && left >= 8 && statements_left_ >= 0 ? 1 : 0;
  const int rare = exotic_ / 10;
  const bool top = nesting == 1;
  switch (choose_.weighted({8, 8, loops * (top ? 24 : 6),
                            top                            ? 6
                            : nesting == 2 && trips() <= 4 ? 1
                                                           : 0,
                            variables_.empty() ? 0 : 8, loops * 5, loops * (1 + rare), 3, 7, rare,
                            loops * 4, loops * rare / 2, pixels_ / 2, top ? 5 : 0, top ? 3 : 0,
                            top ? 2 : 0})) {
    case 0: return exotic(2) ? write_sorted() : write();
    case 1: {
      const Shape shape = some_shape();
      Variable& variable = declare(tile(some_type(), shape, depth_), shape);
      variable.assignable = choose_.percent(50);
      if (variable.assignable) variable.bound = std::max(variable.bound, 64.0);
      return;
    }
    case 2: {
      const bool parallel = choose_.percent(top ? 75 : 45);
      const std::int64_t most = choose_.percent(25)          ? 0
                                : top || choose_.percent(60) ? partitions
                                                             : 1024;
      return loop(some_range(parallel, most, top ? left / 16 : left / 2),
                  [&](const Axis&) { statements(1, 4); });
    }
    case 3: return grid_of_products();
    case 4: return assign();
    case 5: {
      if (choose_.percent(40)) return reduce_in_parallel();
      const Shape shape = some_shape();
      return accumulate(shape, shape.size() == 2 && choose_.percent(40));
    }
    case 6: return branch();
    case 7: return choose_.percent(50) ? fetch() : emit(exotic() ? scatter_by_pairs() : atomic());
    case 8: return churn();
    case 9: return take();
    case 10: return carry();
    case 11: return rotate_blocks();
    case 12: return interleave();
    case 13: return tiny_iterations();
    case 14: return along_columns();
    default: return compact();
  }
}

void Generator::write() {
  const Shape shape = some_shape();
  const DType type = some_type();
  // A float may be rounded by the store itself.
  const DType from = detail::is_narrow_float(type) && choose_.percent(50) ? DType::f32 : type;
  emit(store(shape, type, [&] {
    return exotic(3) ? operand(from, shape, depth_)
                     : maybe_masked(tile(from, shape, depth_), shape, 1);
  }));
}

Variable& Generator::declare(const Expr& value, const Shape& shape) {
  const int id = next_id_++;
  emit({fmt::format("tw::Tile<{}> t{} = {};\n", spelled(value.type), id, value.text),
        [value, id](Names& names) { names.tiles[id] = tile_as(value.type, value.trace(names)); }});
  return variables_.emplace_back(
      Variable{id, value.type, shape, value.bound, static_cast<int>(blocks_.size())});
}

void Generator::assign() {
  std::vector<Variable*> open;
  for (Variable& variable : variables_) {
    const auto bars = [&](const Range& range) { return range.parallel && range.id > variable.id; };
    if (variable.assignable && std::ranges::none_of(ranges_, bars)) open.push_back(&variable);
  }
  if (open.empty()) return write();
  Variable& target = *choose_.one_of(open);
  Variable& other = *choose_.one_of(open);
  const auto value_of = [&](const Shape& shape) {
    return tamed(tile(target.type, shape, depth_), target.bound);
  };
  Shape shape = target.shape;
  if (&other != &target && other.type == target.type && other.shape == shape &&
      other.bound == target.bound && choose_.percent(40)) {
    emit(code<void>(
        "std::swap({}, {});\n", [](AnyTile* a, AnyTile* b) { a->exchange_with(*b); }, named(target),
        named(other)));
  } else if (shape[1].range == none && exotic()) {
    const std::int64_t length = choose_.between(1, static_cast<int>(shape[1].capacity));
    const auto part = [length](AnyTile* t, const Index& start) {
      return t->view()(all, slice(start, length));
    };
    const Code<AnyRef> ref =
        code<AnyRef>(fmt::format("{{}}(tw::all, tw::slice({{}}, {}))", length), part, named(target),
                     some_index(shape[1].capacity - length + 1, 0));
    shape[1] = {length};
    emit(stored(ref, value_of(shape)));
  } else if (target.block < std::ssize(blocks_)) {
    // A carried tile keeps its elements where the new value is dead.
    for (Axis& axis : shape) {
      for (const Range& range : ranges_) {
        const bool inside = range.taken_from.value_or(Axis{range.capacity}) == axis;
        if (inside && axis.capacity > 1 && choose_.percent(50)) axis = {range.capacity, range.id};
      }
    }
    emit(assignment(target, maybe_masked(value_of(shape), shape, 1)));
  } else {
    emit(assignment(target, value_of(shape)));
  }
  target.read = false;
}

void Generator::carry() {
  const Shape shape = some_shape();
  const DType type = some_type();
  for (int twin = 0; twin < 2; ++twin) {
    Variable& variable = declare(tamed(tile(type, shape, 0), 64), shape);
    variable.assignable = true;
    variable.bound = 64;
  }
  const std::int64_t most = choose_.percent(50) ? partitions : 0;
  loop(some_range(false, most, room(shape, 1)), [&](const Axis&) {
    choose_.repeat(1, 3, [&] {
      // A snapshot must not see the assignments that follow it.
      if (choose_.percent(30)) declare(tile(type, shape, choose_.between(0, 1)), shape);
      assign();
    });
  });
}

void Generator::accumulate(const Shape& shape, bool products) {
  DType type = some_type();
  if (products && type != DType::f64) type = detail::is_float(type) ? DType::f32 : DType::i32;
  if (type == DType::boolean || detail::is_narrow_float(type)) type = DType::f32;
  const Space space = products && shape[1].capacity <= 512 && !choose_.percent(25) ? psum : sbuf;
  const auto zero = [=](const TileShape& s) { return full_as(type, s, 0, space); };
  const std::string zeros =
      fmt::format("tw::zeros<{}>({{}}, tw::{})", spelled(type), space == psum ? "psum" : "sbuf");
  Variable& total =
      declare(choose_.percent(25) ? tamed(tile(type, shape, 1), 4096)
                                  : Expr{code<Operand>(zeros, zero, shape_of(shape)), type},
              shape);
  total.bound = 2 * exact_limit;
  double bound = 4096;

  Range range = some_range(false, products || choose_.percent(60) ? partitions : 0,
                           products ? 600 : room(shape, 1));
  const bool ragged =
      !products && shape[1].range == none && shape[1].capacity > 1 && choose_.percent(40);
  if (ragged) {
    range.capacity = shape[1].capacity;
    range.trips = std::min<std::int64_t>(range.trips, 3) + 1;
    range.end =
        (range.trips * range.capacity) - choose_.between(0, static_cast<int>(range.capacity) - 1);
  }
  const std::int64_t area = trips() * shape[0].capacity * shape[1].capacity;
  if (products && area < 4000 && trips() < 10 && choose_.percent(20)) {
    // Deep enough to need several blocks along K even after the JIT has made them larger.
    range.capacity = choose_.one_of({128, 100});
    range.end = choose_.between(1000, 2300);
    range.trips = (range.end / range.capacity) + 1;
  }
  loop(range, [&](const Axis& axis) {
    if (exotic()) statements(1, 2);
    const int form = choose_.weighted({10, 3, 2, exotic_ / 10, products ? 0 : 3});
    const auto add_term = [&] {
      Shape own = shape;
      if (ragged) own[1] = axis;
      const int depth = products ? choose_.percent(30) ? 1 : 0 : depth_;
      Expr term = choose_.part(
          [&] { return products ? product(type, own, axis, depth) : tile(type, own, depth); });
      term = tamed(term, exact_limit / 2 / static_cast<double>(range.trips + 1));
      bound += term.bound * static_cast<double>(range.trips + 1);
      Expr old = read(total);
      old.bound = 0;  // Already allowed for.
      if (form == 3) old = binary("*", old, unary("tw::sign", operand(type, shape, 0, true)));
      if (form == 0) return emit(addition(total, term));
      emit(assignment(total, form == 2 ? binary("+", term, old)
                                       : binary(form == 4 ? "tw::maximum" : "+", old, term)));
    };
    if (exotic(3)) {
      const Code<Index> condition = some_index(3, 0);
      const Statement body = block(add_term);
      emit({fmt::format("tw::when({}, [&] {});\n", condition.text, braced(body)),
            [=](Names& names) { when(condition.trace(names), [&] { body.trace(names); }); }});
    } else {
      add_term();
    }
    if (exotic(3)) add_term();
    if (exotic(2)) statements(1, 1);
  });
  total.bound = bound;
  total.read = false;
}

void Generator::churn() {
  const Shape shape = some_shape();
  const DType type = some_type();
  const bool outer = std::exchange(churning_, true);
  if (choose_.percent(50)) allocate(shape, type);
  choose_.repeat(1, 4, [&] {
    const int depth = choose_.between(0, 1);
    if (choose_.percent(30)) {
      declare(tile(type, shape, depth), shape);
    } else {
      emit(store(shape, type, [&] { return tile(type, shape, depth); }));
    }
  });
  churning_ = outer;
  statements(0, 1);
}

void Generator::interleave() {
  const Shape shape = some_shape();
  const DType type = some_type();
  const int count = choose_.between(2, 4);
  const int outer = std::exchange(channels_, count);
  // A channel that is left out must keep what it held.
  choose_.repeat(choose_.percent(20) ? count - 1 : count, count, [&] {
    emit(store(shape, type, [&] { return tile(type, shape, std::min(depth_, 1)); }));
  });
  channels_ = outer;
}

void Generator::allocate(Shape shape, DType type) {
  std::vector<std::int64_t> dims;
  for (Axis& axis : shape) {
    const bool first = dims.empty();
    const std::int64_t size =
        std::max(std::min(reach(axis), 4 * axis.capacity), axis.capacity) + choose_.between(0, 2);
    axis = {first ? std::min(size, partitions) : size};
    dims.push_back(axis.capacity);
  }
  const Space space = choose_.one_of({sbuf, sbuf, hbm, internal});
  const Expr initial = tamed(choose_.percent(50) ? tile(type, shape, 1) : scalar(type), 64);
  Store& store = stores_.emplace_back();
  store.id = store.last_use = next_id_++;
  store.type = type;
  store.dims = dims;
  store.pins.resize(dims.size());
  store.view = allocated(store.id);
  store.on_chip = space != hbm;
  store.bound = 64;
  store.written = true;
  focus_.push_back(store.id);
  const char* space_name = space == sbuf ? "sbuf" : space == hbm ? "hbm" : "internal";
  emit({fmt::format("auto b{} = tw::allocate<{}>({{{}}}, tw::{}).view();\n", store.id,
                    spelled(type), commas(dims), space_name),
        [=, id = store.id](Names& names) {
          names.tensors.emplace(id, allocate_as(type, dims, space, {}));
        }});
  emit(stored(code<AnyRef>("{}()", [](const AnyView& v) { return v(); }, store.view), initial));
}

void Generator::rotate_blocks() {
  const Shape shape = {{some_size(16)}, {some_size(room({{16}, {}}, 1) / 4)}};
  const DType type = some_type();
  const std::int64_t slots = choose_.between(2, 3);
  Range range = some_range(false, 0, 0);
  const int id = next_id_++;
  emit({fmt::format("auto b{} = tw::allocate<{}>({{{}, tw::par_dim({}), {}}}, tw::sbuf, "
                    "{{.multi_buffer = {}}});\n",
                    id, spelled(type), range.end + 1, shape[0].capacity, shape[1].capacity, slots),
        [=](Names& names) {
          const TileShape sizes = {range.end + 1, par_dim(shape[0].capacity), shape[1].capacity};
          names.tensors.emplace(id, allocate_as(type, sizes, sbuf, {.multi_buffer = slots}));
        }});
  const auto slot = [id](const Code<Index>& index) {
    return code<AnyRef>(
        "{}({})", [](const AnyView& v, const Index& i) { return v(i); }, allocated(id), index);
  };
  emit(stored(slot(number<Index>(0)), tamed(tile(type, shape, 1), 64)));
  loop(range, [&](const Axis& axis) {
    const Code<Index> index = index_of(*running(axis.range));
    const Code<Index> next = code<Index>("{} + 1", [](const Index& i) { return i + 1; }, index);
    const bool early = choose_.percent(50);
    const auto take_block = [&] { declare({as<Operand>(slot(index)), type, 64}, shape); };
    if (early) take_block();
    emit(stored(slot(next), tamed(tile(type, shape, depth_), 64)));
    if (!early) take_block();
    statements(0, 1);
  });
}

}  // namespace tilewright::fuzz
