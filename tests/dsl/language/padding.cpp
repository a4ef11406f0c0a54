// Padded views, against numpy.pad's rules spelled out one step at a time.
#include "array.hpp"

using tw::Edge;
using tw::Slice;
using tw::Tile;

namespace {

enum class Mode : std::uint8_t { constant, nearest, reflect, wrap };
constexpr std::array modes = {Mode::constant, Mode::nearest, Mode::reflect, Mode::wrap};

Edge edge_of(Mode mode, double value = 0.5) {
  if (mode == Mode::constant) return Edge::constant(value);
  if (mode == Mode::nearest) return Edge::nearest;
  return mode == Mode::reflect ? Edge::reflect : Edge::wrap;
}

/// The element that stands at `at`, counted from the first real one; -1 for the constant.
std::int64_t source_of(Mode mode, std::int64_t at, std::int64_t size) {
  while (at < 0 || at >= size) {
    if (mode == Mode::constant) return -1;
    if (mode == Mode::nearest || size == 1) return at < 0 ? 0 : size - 1;
    if (mode == Mode::wrap) at += at < 0 ? size : -size;
    if (mode == Mode::reflect) at = at < 0 ? -at : (2 * (size - 1)) - at;
  }
  return at;
}

/// An element of `counting({rows, size})` with padded rows.
double padded_count(Mode mode, std::int64_t row, std::int64_t at, std::int64_t size) {
  const std::int64_t source = source_of(mode, at, size);
  return source < 0 ? 0.5 : static_cast<double>((row * size) + source);
}

}  // namespace

TEST_CASE("the edges are those of numpy.pad") {
  const auto pad = [](const Edge& edge) {
    return run({}, floats({3}, {1, 2, 3}), {12},
               [&](Input x, Output y) { tw::store(y(), tw::load(x.padded(0, 5, 4, edge)())); });
  };
  CHECK(pad(Edge::constant(9)) == Values{9, 9, 9, 9, 9, 1, 2, 3, 9, 9, 9, 9});
  CHECK(pad(Edge::nearest) == Values{1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3});
  CHECK(pad(Edge::reflect) == Values{2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3});
  CHECK(pad(Edge::wrap) == Values{2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1});
}

TEST_CASE("the manual's stencil") {
  EVERYWHERE(options);
  const auto smooth = [](tw::In<float> x, tw::Out<float> y) {
    const auto padded = x.padded(0, 1, 1, tw::Edge::reflect);
    tw::parallel_for(tw::tiles(x.extent(0), 512), [&](tw::Slice columns) {
      const auto tap = [&](int shift) { return tw::load(padded(columns + shift)); };
      tw::store(y(columns), tap(0) + 2 * tap(1) + tap(2));
    });
  };
  const tw::Tensor y = untouched({1100});
  tw::kernel("smooth", smooth, options)(counting({1100}), y);
  Values expected = table(1, 1100, [](int, int i) { return 4 * i; });
  expected.front() += 2;
  expected.back() -= 2;
  CHECK(values_of(y) == expected);
}

TEST_CASE("padding of a size that is fixed, known only at run time, or a tile's live length") {
  EVERYWHERE(options);
  for (const Mode mode : modes) {
    const auto at_run_time = tw::kernel(
        "pad",
        [&](tw::In<float> x, tw::Out<float> y) {
          const auto padded = x.padded(1, 5, 3, edge_of(mode));
          tw::parallel_for(tw::tiles(padded.extent(1), 16), [&](Slice columns) {
            tw::store(y(all, columns), tw::load(padded(all, columns)));
          });
        },
        options);
    const auto on_chip = tw::kernel(
        "pad",
        [&](tw::In<float> x, tw::Out<float> y) {
          const Tile t = tw::load(x(all, ragged(x, 1, 40)));
          y(all, tw::slice(0, 48).take(y.extent(1))) = t.view().padded(-1, 5, 3, edge_of(mode))();
        },
        options);
    for (const int size : {37, 1, 2, 6}) {
      INFO("mode " << static_cast<int>(mode) << ", size " << size);
      const Values expected =
          table(2, size + 8, [&](int i, int j) { return padded_count(mode, i, j - 5, size); });
      for (const auto& kernel : {at_run_time, on_chip}) {
        const tw::Tensor y = untouched({2, size + 8});
        kernel(counting({2, size}), y);
        CHECK(values_of(y) == expected);
      }
      CHECK(run(options, counting({2, size}), {2, size + 8}, [&](Input x, Output y) {
              tw::store(
                  y(), tw::load(x.slice(all, tw::slice(0, size)).padded(1, 5, 3, edge_of(mode))()));
            }) == expected);
    }
  }
}

TEST_CASE("two padded dimensions, where a corner goes to the later") {
  EVERYWHERE(options);
  for (const Mode down : modes) {
    for (const Mode across : {Mode::constant, Mode::reflect}) {
      const Values found = run(options, counting({3, 11}), {6, 15}, [&](Input x, Output y) {
        const auto rows = x.padded(0, 1, 2, edge_of(down, not_a_number));
        tw::store(y(), tw::load(rows.padded(1, 3, 1, edge_of(across, 77))()));
      });
      CHECK(differs(found, table(6, 15, [&](int i, int j) -> double {
                      const std::int64_t row = source_of(down, i - 1, 3);
                      const std::int64_t column = source_of(across, j - 3, 11);
                      if (column < 0) return 77;
                      return row < 0 ? not_a_number : count_at({3, 11}, {row, column});
                    })) == "");
    }
  }
}

TEST_CASE("padding composes with slices, permute, windows and reshape") {
  EVERYWHERE(options);
  for (const Mode mode : modes) {
    const auto at = [&](std::int64_t row, std::int64_t position) {
      const std::int64_t source = source_of(mode, position - 2, 9);
      return source < 0 ? 0.5 : count_at({20, 3}, {18 - (2 * source), row});
    };
    const auto padded = [&](Input x) {
      return x.slice(tw::slice(18, 9, -2)).padded(0, 2, 2, edge_of(mode)).permute({1, 0});
    };
    CHECK(run(options, counting({20, 3}), {3, 6, 3},
              [&](Input x, Output y) { tw::store(y(), tw::load(padded(x).windows(1, 3, 2)())); }) ==
          for_each({3, 6, 3}, [&](const Position& p) { return at(p[0], (2 * p[1]) + p[2]); }));
    CHECK(run(options, counting({20, 3}), {39}, [&](Input x, Output y) {
            tw::store(y(), tw::load(padded(x).reshape({-1})()));
          }) == table(3, 13, at));
  }
}

TEST_CASE("address tiles index a padded dimension") {
  EVERYWHERE(options);
  const std::vector<int> ids = {0, 8, 3, 1, -1, 6, 9, 7, 2};
  for (const Mode mode : modes) {
    const Values found = run(options, counting({4, 19}), {9, 19}, [&](Input x, Output y) {
      const Tile id = tw::constant<int>({9, 1}, ids);
      const auto rows = x.padded(0, 2, 3, edge_of(mode))(id, all).skip_out_of_range();
      tw::store(y(), tw::load(rows, id != 7, 99));
    });
    CHECK(found == table(9, 19, [&](int i, int j) {
            if (ids[i] < 0 || ids[i] > 8 || ids[i] == 7) return 99.0;
            const std::int64_t row = source_of(mode, ids[i] - 2, 4);
            return row < 0 ? 0.5 : count_at({4, 19}, {row, j});
          }));
  }
}

TEST_CASE("a constant edge is live beside masked elements, may be a Scalar, and pads nothing") {
  EVERYWHERE(options);
  const auto pad_masked = [&](const Edge& edge) {
    return compute(options, counting({1, 3}), {1, 5}, [&](Tile<float>& t) -> Tile<float> {
      return Tile(t.masked(t != 0)).view().padded(1, 1, 1, edge)();
    });
  };
  CHECK(pad_masked(Edge::constant(7)) == Values{7, -1, 1, 2, 7});
  CHECK(pad_masked(Edge::wrap) == Values{2, -1, 1, 2, -1});

  const auto body = [](tw::In<float> x, tw::Scalar<float> value, tw::Out<float> y) {
    tw::store(y(), tw::load(x.padded(0, 1, 2, Edge::constant(value))(tw::slice(0, 3))));
  };
  const tw::Tensor y = untouched({3});
  tw::kernel("empty", body, options)(counting({0}), 4.0F, y);
  CHECK(values_of(y) == Values{4, 4, 4});
}

TEST_CASE("a stencil over a padded view has no bound left to check") {
  for (const Mode mode : modes) {
    const auto blur = [&](tw::In<float> x, tw::InOut<float> y) {
      const auto padded = x.padded(0, 1, 1, edge_of(mode)).padded(1, 1, 1, edge_of(mode));
      tw::parallel_for(tw::tiles(tw::minimum(x.extent(0), y.extent(0)), 64), [&](Slice rows) {
        tw::parallel_for(tw::tiles(tw::minimum(x.extent(1), y.extent(1)), 256), [&](Slice columns) {
          tw::store(y(rows, columns),
                    tw::load(padded(rows, columns + 2)) + tw::load(padded(rows + 2, columns)));
        });
      });
    };
    const std::string plan = tw::kernel("blur", blur, tw::test::interpreted())
                                 .compile(counting({9, 9}), untouched({9, 9}))
                                 .dump(tw::Stage::plan);
    INFO(plan);
    CHECK(plan.find("in bounds") != std::string::npos);
    CHECK(plan.find("checks") == std::string::npos);
  }
}

TEST_CASE("an access past the padding is an error") {
  EVERYWHERE(options);
  int line = 0;
  for (const Mode mode : modes) {
    const auto past = [&](Input x, Output y) {
      const auto padded = x.named("image").padded(0, 1, 1, edge_of(mode));
      line = __LINE__ + 1;
      tw::store(y(), tw::load(padded(tw::slice(0, 7))));
    };
    check_throws([&] { run(options, counting({4}), {7}, past); }, "out-of-bounds", line,
                 {"'image'", "index 6"});
    const auto by_data = [&](Input x, Output y) {
      const Tile id = tw::constant<int>({2, 1}, {5, 6});
      line = __LINE__ + 1;
      tw::store(y(), tw::load(x.named("image").padded(0, 1, 1, edge_of(mode))(id)));
    };
    check_throws([&] { run(options, counting({4}), {2, 1}, by_data); }, "index-out-of-range", line,
                 {"'image'", "index 6"});
    if (mode == Mode::constant) continue;
    const auto of_nothing = [&](Input x, Output y) {
      line = __LINE__ + 1;
      tw::store(y(), tw::load(x.padded(0, 1, 1, edge_of(mode))(tw::slice(0, 2))));
    };
    check_throws([&] { run(options, counting({0}), {2}, of_nothing); }, "out-of-bounds", line);
  }
}

TEST_CASE("mistakes in padding") {
  int line = 0;
  const auto refused = [&](std::string_view code, std::string_view part,
                           const std::function<void(Input, Output)>& body) {
    check_throws([&] { run({}, counting({4, 6}), {4, 6}, body); }, code, line, {part});
  };
  refused("bad-destination", "padded", [&](Input, Output y) {
    const auto padded = y.padded(1, 1, 1, Edge::wrap).slice(all, tw::slice(1, 6));
    line = __LINE__ + 1;
    tw::store(padded(), 0);
  });
  refused("bad-argument", "-1 and 2", [&](Input x, Output) {
    line = __LINE__ + 1;
    std::ignore = x.padded(0, -1, 2, Edge::nearest);
  });
  refused("rank-mismatch", "dimension 2", [&](Input x, Output) {
    line = __LINE__ + 1;
    std::ignore = x.padded(2, 1, 1, Edge::nearest);
  });
  refused("bad-argument", "must be a number", [&](Input x, Output) {
    const Tile t = tw::load(x());
    line = __LINE__ + 1;
    std::ignore = x.padded(0, 1, 1, Edge::constant(t));
  });
  refused("dtype-mismatch", "0.5", [&](Input, Output) {
    Tile t = tw::zeros<int>({2, 2});
    line = __LINE__ + 1;
    std::ignore = t.view().padded(1, 1, 1, Edge::constant(0.5));
  });
}
