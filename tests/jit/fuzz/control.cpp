// Blocks, loops and branches.
#include <algorithm>

#include "tests/jit/fuzz/generator.hpp"

namespace tilewright::fuzz {
namespace {

template <class Point>
void trace_loop(bool parallel, const auto& range, std::map<int, Point>& points, int id,
                const std::function<void()>& body) {
  const auto enter = [&](const Point& point) {
    points.emplace(id, point);
    body();
  };
  parallel ? parallel_for(range, enter) : serial_for(range, enter);
}

}  // namespace

Statement Generator::block(const std::function<void()>& fill) {
  const std::size_t variables = variables_.size();
  const std::size_t ranges = ranges_.size();
  const int first_id = next_id_;
  blocks_.emplace_back();
  fill();
  // What nothing has read would test nothing.
  choose_.part([&] {
    for (std::size_t at = variables; at < variables_.size(); ++at) {
      Variable& variable = variables_[at];
      if (!variable.read)
        emit(store(variable.shape, variable.type, [&] { return read(variable); }));
    }
    return 0;
  });
  for (Store& store : stores_) store.visible &= store.recipe != none || store.id < first_id;
  variables_.resize(variables);
  ranges_.resize(ranges);
  Statement body = sequence(blocks_.back());
  blocks_.pop_back();
  return body;
}

Range Generator::some_range(bool parallel, std::int64_t most, std::int64_t budget) {
  Range range;
  range.parallel = parallel;
  // Iterations cost the interpreter more than elements do.
  const int most_trips = static_cast<int>(std::clamp<std::int64_t>(150 / trips(), 1, 40));
  const int whole = choose_.percent(12) ? choose_.between(0, most_trips)
                                        : choose_.between(1, std::min(most_trips, 3));
  if (most == 0) {
    range.end = range.trips = whole;
    return range;
  }
  range.capacity = some_size(std::min(most, budget / (whole + 1)));
  const int rest =
      choose_.percent(75) ? choose_.between(0, static_cast<int>(range.capacity) - 1) : 0;
  range.end = (choose_.percent(10) ? 0 : whole * range.capacity) + rest;
  if (range.end == 0 && !exotic()) range.end = range.capacity;
  range.trips = (range.end + range.capacity - 1) / range.capacity;
  return range;
}

void Generator::loop(Range range, const std::function<void(const Axis&)>& fill) {
  if (!range.parallel && range.capacity == 0 && choose_.percent(30)) return repeat(range, fill);
  range.id = next_id_++;
  const int form = choose_.weighted({6, 6, 2, exotic_ / 10});
  Code<Index> end = number<Index>(range.end);
  if (form == 2) end = integer_argument(range.end);
  if (form == 3) {
    const auto rest = [](const Index& a, const Index& b) { return a - b; };
    end = code<Index>("{} - {}", rest, end, some_index(range.end + 2, 1));
  }
  const bool offset = range.capacity > 0 && exotic(3);
  const Code<Index> begin = offset ? some_index(range.capacity + 2, 1) : number<Index>(0);

  ranges_.push_back(range);
  const Statement body = block([&] { fill({range.capacity, range.id}); });
  if (form == 1) end = ranges_.back().extent.value_or(end);
  ranges_.pop_back();

  const std::string header = range.capacity == 0
                                 ? fmt::format("{}, [&](tw::Index i{})", end.text, range.id)
                                 : fmt::format("tw::tiles({}, {}, {}), [&](tw::Slice s{})",
                                               begin.text, end.text, range.capacity, range.id);
  emit({fmt::format("tw::{}_for({} {});\n", range.parallel ? "parallel" : "serial", header,
                    braced(body)),
        [=](Names& names) {
          const auto inside = [&] { body.trace(names); };
          if (range.capacity == 0) {
            trace_loop(range.parallel, end.trace(names), names.indices, range.id, inside);
          } else {
            const Index first = begin.trace(names);
            trace_loop(range.parallel, tiles(first, end.trace(names), range.capacity), names.slices,
                       range.id, inside);
          }
        }});
}

void Generator::branch() {
  const Code<Operand> condition = choose_.percent(30)
                                      ? Code<Operand>(tile(DType::boolean, Shape(2), 2))
                                      : as<Operand>(some_index(3, 1));
  const Statement body = block([&] { statements(1, 3); });
  emit({fmt::format("tw::when({}, [&] {});\n", condition.text, braced(body)),
        [=](Names& names) { when(condition.trace(names), [&] { body.trace(names); }); }});
}

void Generator::take() {
  const Axis from = some_axis(Shape(2), 0, partitions);
  if (from.capacity == 1) return;
  const auto apply = [](const Slice& slice, const Index& count) { return slice.take(count); };
  const Code<Slice> taken =
      code<Slice>("{}.take({})", apply, slice_of(from), some_index(from.capacity + 2, 1));
  Range range;
  range.id = next_id_++;
  range.capacity = from.capacity;
  range.end = reach(from);
  range.taken_from = from;
  ranges_.push_back(range);
  emit({fmt::format("tw::Slice s{} = {};\n", range.id, taken.text),
        [taken, id = range.id](Names& names) { names.slices.emplace(id, taken.trace(names)); }});
  statement();
}

void Generator::grid_of_products() {
  const std::int64_t side = budget_ > 100'000 ? 420 : 150;
  Range rows = some_range(!choose_.percent(15), partitions, side);
  const Range columns = some_range(!choose_.percent(15), 512, side);
  if (choose_.percent(15)) {
    rows.end = choose_.between(1, 4);
    rows.trips = (rows.end + rows.capacity - 1) / rows.capacity;
  }
  const bool swapped = choose_.percent(35);
  const auto between = [&] {
    if (exotic()) statements(1, 1);
  };
  loop(swapped ? columns : rows, [&](const Axis& outer) {
    between();
    loop(swapped ? rows : columns, [&](const Axis& inner) {
      const Shape shape = swapped ? Shape{inner, outer} : Shape{outer, inner};
      accumulate(shape, true);
      between();
      if (choose_.percent(50)) {
        const DType type = choose_.percent(30) ? some_type() : variables_.back().type;
        emit(store(shape, type, [&] { return tile(type, shape, choose_.between(1, 2)); }));
      }
    });
    between();
  });
}

}  // namespace tilewright::fuzz
