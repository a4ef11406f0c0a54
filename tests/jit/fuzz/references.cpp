// Subscripts, and the loads and stores through them.
#include <algorithm>

#include "tests/jit/fuzz/generator.hpp"

namespace tilewright::fuzz {
namespace {

using Entries = std::vector<Subscript>;

Code<Subscript> whole() {
  return code<Subscript>("tw::all", [] { return all; });
}

Code<Subscript> run_of(const Code<Index>& start, std::int64_t length, std::int64_t step) {
  return code<Subscript>(
      fmt::format("tw::slice({{}}, {}, {})", length, step),
      [=](const Index& first) { return slice(first, length, step); }, start);
}

Code<Subscript> shifted(const Code<Slice>& slice, std::int64_t offset) {
  if (offset == 0) return as<Subscript>(slice);
  return code<Subscript>(
      fmt::format("{{}} + {}", offset), [offset](const Slice& s) { return s + offset; }, slice);
}

Code<AnyRef> subscripted(const Code<AnyView>& view, const std::vector<Code<Subscript>>& entries) {
  return code<AnyRef>(
      "{}({})", [](const AnyView& v, const Entries& e) { return v(e); }, view, listed(entries));
}

/// Subscripts `view` so that axis a of the result is its dimension `binding[a]`.
Code<AnyRef> arranged(Code<AnyView> view, const std::vector<Code<Subscript>>& by_dim,
                      const Binding& binding) {
  std::vector<int> bound = binding;
  std::erase(bound, none);
  std::vector<int> order;
  std::vector<Code<Subscript>> entries;
  auto axis = binding.begin();
  const auto add_new_axes = [&] {
    for (; axis != binding.end() && *axis == none; ++axis) {
      entries.push_back(code<Subscript>("tw::new_axis", [] { return new_axis; }));
    }
  };
  for (int dim = 0; dim < std::ssize(by_dim); ++dim) {
    const bool kept = std::ranges::count(bound, dim) > 0;
    if (kept) add_new_axes();
    order.push_back(kept ? *axis++ : dim);
    entries.push_back(by_dim[order.back()]);
  }
  add_new_axes();
  if (!std::ranges::is_sorted(order)) {
    view = code<AnyView>(
        fmt::format("{{}}.permute({{{{{}}}}})", commas(order)),
        [order](const AnyView& v) { return v.permute(order); }, view);
  }
  return subscripted(view, entries);
}

Code<Operand> masked_load(const Code<AnyRef>& ref, const Expr& mask, const Expr& fill) {
  const auto apply = [](const AnyRef& r, const Operand& m, const Operand& f) {
    return load(r, m, f);
  };
  return code<Operand>("tw::load({}, {}, {})", apply, ref, mask, fill);
}

}  // namespace

Pin Generator::placement(const Store& store, int dim, const Axis& axis) {
  const std::int64_t count = reach(axis);
  Pin placed{axis.range, true};
  if (count > 0 && (exotic() || (churning_ && choose_.percent(15)))) {
    placed.step = choose_.one_of({-1, 2, -2, 3});
    if ((count - 1) * std::abs(placed.step) >= store.dims[dim]) placed.step = -1;
  }
  const std::int64_t span = (count - 1) * std::abs(placed.step);
  // Equal offsets are what let two accesses fuse.
  if (choose_.percent(60))
    placed.offset = choose_.between(0, static_cast<int>(store.dims[dim] - 1 - span));
  if (placed.step < 0) placed.offset += span;
  return placed;
}

Code<Subscript> Generator::address(const Store& store, int dim, const Shape& shape, int axis,
                                   bool skips) {
  const DType type = choose_.one_of({DType::i32, DType::i32, DType::i64, DType::i16});
  const std::int64_t size = std::min<std::int64_t>(store.dims[dim], 30'000);
  Expr ids = tile(type, axis == 0 ? Shape{shape[0], {}} : shape, choose_.between(0, 1));
  ids = binary("tw::mod", ids, literal(type, skips ? size + 2 : size));
  if (skips) ids = binary("-", ids, literal(type, 1));
  return code<Subscript>("{}", [](const Operand& value) { return AnyExpression(value); }, ids);
}

Code<AnyView> Generator::source_view(Store& store, Purpose purpose) {
  if (!store.channels.empty()) {
    std::ranges::rotate(store.channels, store.channels.begin() + 1);
    return store.channels.back();
  }
  if (purpose.writes || !store.may_alias || !store.plain || store.recipe == none || !exotic()) {
    return store.view;
  }
  // The caller passes the same tensor twice.
  const int number = static_cast<int>(recipes_.size());
  Recipe& recipe = recipes_.emplace_back();
  recipe.name = fmt::format("x{}", number);
  recipe.type = {detail::ParameterKind::in, store.type};
  recipe.alias_of = store.recipe;
  return {recipe.name,
          [number](Names&) { return AnyView(detail::lang::tensor_parameter({number})); }};
}

Code<AnyRef> Generator::reference(Store& store, const Shape& shape, const Binding& binding,
                                  Purpose purpose) {
  const bool skips = purpose.indirect != none && choose_.percent(30);
  std::vector<Code<Subscript>> entries;
  std::vector<Code<Subscript>> strided(store.dims.size(), whole());
  bool any_strided = false;
  for (int dim = 0; dim < std::ssize(store.dims); ++dim) {
    const auto at = static_cast<int>(std::ranges::find(binding, dim) - binding.begin());
    const Range* pinned = running(store.pins[dim].range);
    if (at == std::ssize(binding)) {
      entries.push_back(as<Subscript>(pinned ? index_of(*pinned)
                                             : some_index(store.dims[dim], exotic() ? 1 : 0)));
      continue;
    }
    if (at == purpose.indirect) {
      entries.push_back(address(store, dim, shape, at, skips));
      continue;
    }
    const Axis& axis = shape[at];
    const Pin placed = pinned ? store.pins[dim] : placement(store, dim, axis);
    const std::int64_t slack = store.dims[dim] - reach(axis);
    if (axis.range == none && placed.step == 1 && slack == 0) {
      entries.push_back(whole());
    } else if (axis.range == none) {
      const bool moves = placed.step == 1 && exotic();
      entries.push_back(run_of(moves ? some_index(slack + 1, 1) : number<Index>(placed.offset),
                               axis.capacity, placed.step));
    } else if (placed.step == 1) {
      entries.push_back(shifted(slice_of(axis), placed.offset));
      if (slack == 0 && store.plain && store.recipe != none) {
        running(axis.range)->extent = code<Index>(
            fmt::format("{{}}.extent({})", dim), [dim](const AnyView& v) { return v.extent(dim); },
            store.view);
      }
    } else {
      entries.push_back(as<Subscript>(slice_of(axis)));
      strided[dim] = run_of(number<Index>(placed.offset), reach(axis), placed.step);
      any_strided = true;
    }
  }
  Code<AnyView> view = source_view(store, purpose);
  if (any_strided) {
    view = code<AnyView>(
        "{}.slice({})", [](const AnyView& v, const Entries& e) { return v.slice(e); }, view,
        listed(strided));
  }
  Code<AnyRef> ref = arranged(view, entries, binding);
  if (!skips) return ref;
  return code<AnyRef>(
      "{}.skip_out_of_range()", [](const AnyRef& r) { return r.skip_out_of_range(); }, ref);
}

Expr Generator::load(DType type, const Shape& shape, int depth) {
  Purpose purpose;
  if (depth >= 0 && exotic(2)) purpose.indirect = shape.size() == 2 ? choose_.between(0, 1) : 0;
  const auto [store, binding] = some_store(type, shape, purpose);
  // A later store may reach this load by way of a loop, so the bound is settled now.
  if (!store->read && (store->written || std::ranges::count(focus_, store->id) > 0)) {
    store->bound = std::max(store->bound, 64.0);
  }
  store->read = true;
  const Code<AnyRef> ref = reference(*store, shape, binding, purpose);
  if (depth >= 0 && exotic(3)) {
    const Expr mask = operand(DType::boolean, shape, depth - 1, true);
    const Expr fill = operand(type, shape, depth - 1);
    return {masked_load(ref, mask, fill), type, std::max(store->bound, fill.bound)};
  }
  if (store->on_chip && purpose.indirect == none && choose_.percent(60)) {
    return {as<Operand>(ref), type, store->bound};
  }
  return {code<Operand>(
              "tw::load({})", [](const AnyRef& r) { return tilewright::load(r); }, ref),
          type, store->bound};
}

Expr Generator::padded_load(DType type, const Shape& shape) {
  const int axis = choose_.between(0, 1);
  const int shift = choose_.one_of({-1, 1, -3, 9});
  std::vector<std::int64_t> dims;
  std::vector<Code<Subscript>> entries;
  for (int d = 0; d < 2; ++d) {
    dims.push_back(reach(shape[d]));
    entries.push_back(shifted(slice_of(shape[d]), d == axis ? shift : 0));
  }
  Store& store = new_argument(type, dims, false);
  store.read = true;
  store.last_use = next_id_++;
  const auto place = [axis](const Slice& s) { return positions(s, axis); };
  const Expr at{
      code<Operand>(fmt::format("tw::positions({{}}, {})", axis), place, slice_of(shape[axis])),
      DType::i32};
  const Expr inside = shift < 0 ? binary(">=", at, literal(DType::i32, -shift))
                                : binary("<", at, literal(DType::i32, dims[axis] - shift));
  return {masked_load(subscripted(store.view, entries), inside, literal(type, 1)), type,
          store.bound};
}

Statement Generator::store(const Shape& shape, DType type,
                           const std::function<Expr()>& make_value) {
  Purpose purpose{.writes = true};
  if (exotic(3)) purpose.indirect = shape.size() == 2 ? choose_.between(0, 1) : 0;
  const auto [target, binding] = some_store(type, shape, purpose);
  // An input that shares its memory with an output must be read before anything is written.
  target->may_alias = !target->written && std::ranges::all_of(ranges_, &Range::parallel);
  target->written = true;
  if (exotic_ > 0 || churning_ || choose_.percent(30)) focus_.push_back(target->id);
  const Code<AnyRef> ref = choose_.part([&, &target = target, &binding = binding] {
    return reference(*target, shape, binding, purpose);
  });
  Expr value = ready_for(type, choose_.part(make_value));
  const std::optional<Expr> mask =
      exotic(2) ? std::optional(operand(DType::boolean, shape, 1, true)) : std::nullopt;
  target->may_alias = false;
  if (target->read) value = tamed(value, target->bound);
  if (!target->read) target->bound = std::max(target->bound, value.bound);
  if (!mask) {
    return code<void>(
        "tw::store({}, {});\n", [](const AnyRef& r, const Operand& v) { tilewright::store(r, v); },
        ref, value);
  }
  const auto apply = [](const AnyRef& r, const Operand& v, const Operand& m) {
    tilewright::store(r, v, m);
  };
  return code<void>("tw::store({}, {}, {});\n", apply, ref, value, *mask);
}

Statement Generator::atomic() {
  const Shape shape = some_shape();
  const std::string name = choose_.one_of({"add", "add", "max", "min"});
  DType type = some_type();
  // A narrow float would round differently in each order.
  if (type == DType::boolean || (name == "add" && detail::is_narrow_float(type))) type = DType::f32;
  Purpose purpose{.writes = true, .atomic = true};
  if (choose_.percent(60)) purpose.indirect = shape.size() == 2 ? choose_.between(0, 1) : 0;
  const auto [target, binding] = some_store(type, shape, purpose);
  target->written = true;
  target->writable = false;
  target->visible = false;
  const Code<AnyRef> ref = reference(*target, shape, binding, purpose);
  const Expr value = maybe_masked(tamed(tile(type, shape, depth_), 8), shape, 1);
  target->visible = true;
  target->bound = detail::is_narrow_float(type) ? 8 : 2 * exact_limit;
  const auto outermost = std::ranges::find(ranges_, true, &Range::parallel);
  if (outermost != ranges_.end()) target->busy_in = outermost->id;
  const auto apply = [name](const AnyRef& r, const Operand& v) {
    if (name == "add") return atomic_add(r, v);
    return name == "max" ? atomic_max(r, v) : atomic_min(r, v);
  };
  return code<void>("tw::atomic_" + name + "({}, {});\n", apply, ref, value);
}

}  // namespace tilewright::fuzz
