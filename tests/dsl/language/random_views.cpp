// Random chains of view steps, against an array of offsets that takes the same steps.
#include <algorithm>
#include <numeric>
#include <random>
#include <string>

#include "dsl/trace/trace.hpp"
#include "tests/dsl/language/common.hpp"

namespace {

using Shape = std::vector<std::int64_t>;
using View = tw::TensorView<const float>;

std::int64_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

Shape point_at(std::int64_t position, const Shape& shape) {
  Shape point(shape.size());
  for (std::size_t d = shape.size(); d-- > 0; position /= shape[d]) point[d] = position % shape[d];
  return point;
}

class Chain {
 public:
  explicit Chain(unsigned seed) : random_(seed) {
    for (int rank = between(1, 3); rank > 0; --rank) shape.push_back(between(1, 6));
    // The storage holds its own offsets, so an element's value says where it came from.
    argument = counting(shape);
    if (between(0, 1) == 0) {
      shape.back() = (shape.back() + 1) / 2;
      argument = argument.slice(-1, 0, shape.back(), between(1, 2));
    }
    offsets = values_of(argument);
    for (int steps = between(1, 5); steps > 0; --steps) add_step();
  }

  [[nodiscard]] View apply(View view) const {
    for (const auto& step : steps_) view = step(view);
    return view;
  }

  tw::Tensor argument;
  Shape shape;
  Values offsets;
  std::string story;

 private:
  int between(std::int64_t low, std::int64_t high) {
    return static_cast<int>(low + static_cast<std::int64_t>(random_() % (high - low + 1)));
  }

  void add_step() {
    const int dim = between(0, std::ssize(shape) - 1);
    const bool can_grow = shape.size() < 4 && count_of(shape) < 200;
    switch (between(0, can_grow ? 5 : 3)) {
      case 0: slice(dim); break;
      case 1: permute(dim); break;
      case 2: reshape(); break;
      case 3: shape.size() > 1 ? pick(dim) : reshape(); break;
      case 4: repeat(dim); break;
      default: windows(dim);
    }
  }

  /// `source` turns a point of the new shape into one of the old.
  void record(const std::string& name, const Shape& next, const std::function<void(Shape&)>& source,
              std::function<View(const View&)> step) {
    Values moved;
    for (std::int64_t i = 0; i < count_of(next); ++i) {
      Shape point = point_at(i, next);
      source(point);
      std::int64_t position = 0;
      for (std::size_t d = 0; d < shape.size(); ++d) position = (position * shape[d]) + point[d];
      moved.push_back(offsets.at(position));
    }
    offsets = moved;
    shape = next;
    story += " " + name;
    steps_.push_back(std::move(step));
  }

  void slice(int dim) {
    const int start = between(0, shape[dim] - 1);
    const int step = between(1, 2) * (between(0, 2) == 0 ? -1 : 1);
    Shape next = shape;
    next[dim] = between(1, ((step > 0 ? shape[dim] - 1 - start : -start) / step) + 1);
    record(
        "slice", next, [=](Shape& point) { point[dim] = start + (step * point[dim]); },
        [=](const View& view) {
          return view.slice(std::vector<tw::Subscript>(dim, all),
                            tw::slice(start, next[dim], step));
        });
  }

  void pick(int dim) {
    const int at = between(0, shape[dim] - 1);
    Shape next = shape;
    next.erase(next.begin() + dim);
    record(
        "pick", next, [=](Shape& point) { point.insert(point.begin() + dim, at); },
        [=](const View& view) { return view.slice(std::vector<tw::Subscript>(dim, all), at); });
  }

  void permute(int dim) {
    std::vector<int> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin(), order.begin() + dim, order.end());
    Shape next = shape;
    std::rotate(next.begin(), next.begin() + dim, next.end());
    record(
        "permute", next,
        [=](Shape& point) { std::rotate(point.begin(), point.end() - dim, point.end()); },
        [=](const View& view) { return view.permute(order); });
  }

  void reshape() {
    Shape next;
    std::int64_t left = count_of(shape);
    for (int more = between(0, 2); more > 0; --more) {
      next.push_back(std::gcd(left, between(2, 12)));
      left /= next.back();
    }
    next.push_back(left);
    Shape asked = next;
    if (between(0, 1) == 0) asked[between(0, std::ssize(asked) - 1)] = -1;
    shape = next;
    record("reshape", next, [](Shape&) {}, [=](const View& view) { return view.reshape(asked); });
  }

  void repeat(int dim) {
    Shape next = shape;
    next.insert(next.begin() + dim, between(1, 3));
    record(
        "broadcast", next, [=](Shape& point) { point.erase(point.begin() + dim); },
        [=](const View& view) { return view.expand_dims(dim).broadcast_to(next); });
  }

  void windows(int dim) {
    const int size = between(1, std::min<std::int64_t>(shape[dim], 4));
    const int step = between(1, 3);
    Shape next = shape;
    next[dim] = ((shape[dim] - size) / step) + 1;
    next.push_back(size);
    record(
        "windows", next, [=](Shape& point) { point[dim] = (point[dim] * step) + point.back(); },
        [=](const View& view) { return view.windows(dim, size, step); });
  }

  std::mt19937 random_;
  std::vector<std::function<View(const View&)>> steps_;
};

void copy_view(const Chain& chain, Input x, Output y) {
  y(tw::new_axis) = tw::load(chain.apply(x)(tw::new_axis));
}

/// The offsets that the graph's first load reaches: by its pattern, and by its indices.
std::pair<Values, Values> emitted_offsets(const Chain& chain) {
  namespace detail = tw::detail;
  const auto facts = [](const tw::Tensor& t) {
    return detail::ArgumentFacts{Shape(t.shape().begin(), t.shape().end()),
                                 Shape(t.strides().begin(), t.strides().end())};
  };
  const detail::Graph graph =
      trace(detail::make_body([&](Input x, Output y) { copy_view(chain, x, y); }), "view", {},
            {facts(chain.argument), facts(untouched(chain.shape))});
  const detail::MemrefTileND& access = graph.accesses.at(graph.nodes.at(0).access);
  std::pair<Values, Values> offsets;
  for (std::int64_t i = 0; i < count_of(chain.shape); ++i) {
    Shape point = point_at(i, chain.shape);
    point.insert(point.begin(), 0);
    const auto value = [&](detail::IndexId id) {
      return graph.indices.evaluate(id, [&](detail::Atom leaf) {
        if (leaf.kind == detail::AtomKind::axis) return point.at(leaf.a);
        const bool is_size = leaf.kind == detail::AtomKind::extent;
        return is_size ? chain.argument.shape(leaf.b) : chain.argument.stride(leaf.b);
      });
    };
    std::int64_t by_pattern = value(access.pattern.offset);
    for (std::size_t d = 0; d < point.size(); ++d)
      by_pattern += value(access.pattern.steps[d]) * point[d];
    std::int64_t by_indices = 0;
    for (int d = 0; d < chain.argument.rank(); ++d) {
      by_indices += value(access.indices[d]) * chain.argument.stride(d);
    }
    offsets.first.push_back(static_cast<double>(by_pattern));
    offsets.second.push_back(static_cast<double>(by_indices));
  }
  return offsets;
}

}  // namespace

TEST_CASE("The pattern of a random view agrees with index arithmetic") {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    const Chain chain(seed);
    INFO("seed " << seed << ":" << chain.story);
    const auto [by_pattern, by_indices] = emitted_offsets(chain);
    REQUIRE(by_pattern == chain.offsets);
    REQUIRE(by_indices == chain.offsets);
  }
}

TEST_CASE("A load through a random view agrees with index arithmetic") {
  const std::vector<tw::Options> engines = tw::test::everywhere();
  for (unsigned seed = 0; seed < 150; ++seed) {
    const Chain chain(seed);
    const tw::Options& options = engines[seed % engines.size()];
    INFO("seed " << seed << ":" << chain.story << ", " << tw::test::describe(options));
    REQUIRE(run(options, chain.argument, chain.shape,
                [&](Input x, Output y) { copy_view(chain, x, y); }) == chain.offsets);
  }
}
