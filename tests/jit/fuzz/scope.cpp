// Sizes, shapes, types and indices that suit the loops around the statement being written.
#include <algorithm>

#include "tests/jit/fuzz/generator.hpp"

namespace tilewright::fuzz {

DType Generator::some_type() {
  if (!choose_.percent(mixed_)) return usual_type_;
  return static_cast<DType>(choose_.weighted({8, 3, 4, 2, 1, 1, 3, 2, 6, 2, 3, 1, 1, 1, 2}));
}

std::int64_t Generator::some_size(std::int64_t limit) {
  std::int64_t size = 0;
  switch (choose_.weighted({3, 3, 2, sizes_.empty() ? 0 : 7, 1})) {
    case 0: size = choose_.percent(40) ? choose_.between(2, 4) : choose_.between(1, 9); break;
    case 1: {
      // At and beside the widths of vectors and register blocks.
      const int width = choose_.one_of({4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256});
      size = width + choose_.one_of({0, 0, 1, -1});
      break;
    }
    case 2: size = choose_.between(1, 140); break;
    case 3: size = choose_.one_of(sizes_); break;
    default: size = choose_.between(1, 1100);
  }
  limit = std::max<std::int64_t>(limit, 1);
  if (size > limit) size = limit - (size % (1 + (limit / 2)));
  if (sizes_.size() < 6 && size > 1) sizes_.push_back(size);
  return size;
}

std::int64_t Generator::trips() const {
  std::int64_t count = 1;
  for (const Range& range : ranges_) count *= std::max<std::int64_t>(range.trips, 1);
  return count;
}

std::int64_t Generator::room(const Shape& shape, std::size_t at) const {
  std::int64_t left = budget_ / trips();
  for (std::size_t d = 0; d < shape.size(); ++d) left /= d == at ? 1 : shape[d].capacity;
  return std::max<std::int64_t>(left, 2);
}

Axis Generator::some_axis(const Shape& shape, std::size_t at, std::int64_t most) {
  const std::int64_t limit = std::min(most, room(shape, at));
  std::vector<Axis> slices;
  std::vector<Axis> seen;
  const auto offer = [&](std::vector<Axis>& to, const Axis& axis) {
    if (axis.capacity <= std::min(most, 4 * limit)) to.push_back(axis);
  };
  for (const Range& range : ranges_) {
    const Axis axis{range.capacity, range.id};
    if (range.capacity > 0 && (std::ranges::count(shape, axis) == 0 || exotic(4)))
      offer(slices, axis);
  }
  for (const Variable& variable : variables_) {
    if (variable.shape.size() == shape.size()) offer(seen, variable.shape[at]);
  }
  switch (choose_.weighted({slices.empty() ? 0 : 12, seen.empty() ? 0 : 6, 2})) {
    case 0: return choose_.percent(25) ? choose_.one_of(slices) : slices.front();
    case 1: return choose_.one_of(seen);
    default: return {some_size(limit)};
  }
}

Shape Generator::some_shape() {
  if (!variables_.empty() && choose_.percent(60)) {
    return variables_[choose_.between(0, static_cast<int>(variables_.size()) - 1)].shape;
  }
  const bool pixels = choose_.percent(pixels_);
  Shape shape(2 + choose_.weighted({40, pixels ? 30 : exotic_ / 3, exotic_ / 12}));
  if (pixels) shape.back() = {choose_.between(2, 4)};
  for (std::size_t d = 0; d < shape.size() - (pixels ? 1 : 0); ++d) {
    if (!choose_.percent(10)) shape[d] = some_axis(shape, d, d == 0 ? partitions : 2048);
  }
  return shape;
}

Range* Generator::running(int id) {
  const auto found = std::ranges::find(ranges_, id, &Range::id);
  return found == ranges_.end() ? nullptr : &*found;
}

Code<Slice> Generator::slice_of(const Axis& axis) {
  if (axis.range == none) {
    return code<Slice>(fmt::format("tw::slice(0, {})", axis.capacity),
                       [axis] { return slice(0, axis.capacity); });
  }
  return {fmt::format("s{}", axis.range),
          [axis](Names& names) { return names.slices.at(axis.range); }};
}

Code<Index> Generator::index_of(const Range& range) {
  if (range.capacity == 0) {
    return {fmt::format("i{}", range.id),
            [id = range.id](Names& names) { return names.indices.at(id); }};
  }
  return code<Index>(
      fmt::format("tw::floor_div({{}}.start(), {})", range.capacity),
      [size = range.capacity](const Slice& s) { return floor_div(s.start(), size); },
      slice_of({range.capacity, range.id}));
}

Code<TileShape> Generator::shape_of(const Shape& shape) {
  std::vector<Code<TileSize>> sizes;
  for (const Axis& axis : shape) {
    sizes.push_back(axis.range == none ? number<TileSize>(axis.capacity)
                                       : as<TileSize>(slice_of(axis)));
  }
  return code<TileShape>(
      "{{{}}}", [](const std::vector<TileSize>& all) { return all; }, listed(sizes));
}

Code<Index> Generator::integer_argument(std::int64_t value) {
  const int id = static_cast<int>(recipes_.size());
  Recipe& recipe = recipes_.emplace_back();
  recipe.name = fmt::format("n{}", id);
  recipe.type = {detail::ParameterKind::scalar, DType::i64};
  recipe.value = value;
  return {recipe.name,
          [id](Names&) -> Index { return Scalar<std::int64_t>(detail::ParameterNumber{id}); }};
}

Code<Index> Generator::some_index(std::int64_t limit, int depth) {
  const auto constant = [&] { return choose_.between(0, static_cast<int>(limit) - 1); };
  const auto some_loop = [&]() -> const Range& {
    return ranges_[choose_.between(0, static_cast<int>(ranges_.size()) - 1)];
  };
  const auto wrapped = [limit](const Code<Index>& index) {
    return code<Index>(
        fmt::format("tw::mod({{}}, {})", limit), [limit](const Index& i) { return mod(i, limit); },
        index);
  };
  const int looped = ranges_.empty() ? 0 : 1;
  switch (choose_.weighted({3, 6 * looped, 1, looped, looped, depth > 0 ? 1 : 0})) {
    case 0: return number<Index>(constant());
    case 1: {
      const Range& range = some_loop();
      return range.capacity == 0 && range.end <= limit ? index_of(range) : wrapped(index_of(range));
    }
    case 2: return integer_argument(constant());
    case 3: {
      const Code<Index> left = index_of(some_loop());
      const auto times = [](const Index& a, const Index& b) { return (a * b) - 1; };
      return wrapped(code<Index>("{} * {} - 1", times, left, index_of(some_loop())));
    }
    case 4: {
      const Range& range = some_loop();
      if (range.capacity == 0) return wrapped(index_of(range));
      // These tell one tiling of a loop from another.
      const Code<Slice> slice = slice_of({range.capacity, range.id});
      return wrapped(choose_.percent(50)
                         ? code<Index>("{}.length()", std::mem_fn(&Slice::length), slice)
                         : code<Index>("{}.start()", std::mem_fn(&Slice::start), slice));
    }
    default: {
      const auto read = [](const Operand& value) { return to_index(AnyExpression(value)); };
      return wrapped(code<Index>("tw::to_index({})", read, tile(DType::i32, Shape(2), depth - 1)));
    }
  }
}

}  // namespace tilewright::fuzz
