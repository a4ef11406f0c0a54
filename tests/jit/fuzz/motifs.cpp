// Loops that have passes of their own, and that chance alone would seldom make.
#include <utility>

#include "tests/jit/fuzz/generator.hpp"

namespace tilewright::fuzz {

void Generator::tiny_iterations() {
  Range range;
  range.parallel = true;
  range.end = range.trips = choose_.between(16, 150);
  const std::int64_t outer = std::exchange(budget_, range.trips * choose_.one_of({2, 6, 24}));
  loop(range, [&](const Axis&) { statements(1, 3); });
  budget_ = outer;
}

void Generator::along_columns() {
  DType type = some_type();
  if (type == DType::boolean || detail::is_narrow_float(type)) type = DType::f32;
  Range steps;
  steps.end = steps.trips = choose_.between(1, 45);
  loop(some_range(choose_.percent(80), partitions, 150), [&](const Axis& rows) {
    const Shape shape = {rows, {}};
    Variable& state = declare(tamed(tile(type, shape, 0), 64), shape);
    state.bound = 64;
    const auto argument = [&](bool writes) -> Store& {
      Store& made = new_argument(type, {reach(rows), steps.end + 2}, writes);
      made.visible = false;
      (writes ? made.written : made.read) = true;
      return made;
    };
    const Store& from = argument(false);
    Store& to = argument(true);
    loop(steps, [&](const Axis& step) {
      const bool backwards = choose_.percent(30);
      const auto column = [&](const Store& of) {
        const std::int64_t first = choose_.between(0, 2) + (backwards ? steps.end - 1 : 0);
        const std::int64_t sign = backwards ? -1 : 1;
        const auto apply = [=](const AnyView& v, const Slice& s, const Index& i) {
          return v(s, (i * sign) + first, new_axis);
        };
        return code<AnyRef>(fmt::format("{{}}({{}}, {{}} * {} + {}, tw::new_axis)", sign, first),
                            apply, of.view, slice_of(rows), index_of(*running(step.range)));
      };
      const auto loaded = [&](const Store& of) -> Expr {
        const auto apply = [](const AnyRef& r) { return tilewright::load(r); };
        return {code<Operand>("tw::load({})", apply, column(of)), type, 64};
      };
      to.read = choose_.percent(30);
      const Expr other = to.read ? loaded(to) : tile(type, shape, std::min(depth_, 1));
      const Expr next = binary("+", read(state), binary("-", loaded(from), other));
      emit(assignment(state, tamed(next, 64)));
      const auto apply = [](const AnyRef& r, const Operand& v) { tilewright::store(r, v); };
      emit(code<void>("tw::store({}, {});\n", apply, column(to), read(state)));
    });
    state.read = false;
  });
}

void Generator::compact() {
  const DType type = some_type();
  const Range range = some_range(false, 1024, 2000);
  const int first = choose_.between(0, 3);
  Store& to = new_argument(type, {range.end + first}, true);
  to.visible = false;
  to.written = true;
  const auto start = [=] { return full_as(DType::i32, {1, 1}, first, sbuf); };
  Variable& count = declare(
      {code<Operand>(fmt::format("tw::full<int>({{{{1, 1}}}}, {})", first), start), DType::i32},
      Shape(2));
  loop(range, [&](const Axis& part) {
    const Shape shape = {{}, part};
    const Expr keeps = read(declare(tile(DType::boolean, shape, std::min(depth_, 2)), shape));
    const Expr ones = cast(DType::i32, keeps);
    const auto along_row = [&](const std::string& name) -> Expr {
      const auto apply = [=](const Operand& x) { return along(name, DType::i32, x, {1}); };
      return {code<Operand>("tw::" + name + "({}, 1)", apply, ones), DType::i32};
    };
    const Expr place = binary("-", binary("+", read(count), along_row("cumsum")),
                              choose_.percent(50) ? ones : literal(DType::i32, 1));
    const auto apply = [](const AnyView& v, const Operand& at, const Operand& x, const Operand& m) {
      tilewright::store(v(AnyExpression(at)), x, m);
    };
    emit(code<void>("tw::store({}({}), {}, {});\n", apply, to.view, place,
                    ready_for(type, tile(type, shape, depth_)), keeps));
    emit(assignment(count, binary("+", read(count), along_row("sum"))));
  });
  count.read = false;
}

}  // namespace tilewright::fuzz
