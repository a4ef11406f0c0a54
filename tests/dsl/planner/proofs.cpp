// Bounds, independence, aliasing and slots: what the planner proves, refuses, and leaves to run.
#include <fmt/core.h>

#include "tests/dsl/planner/kernels.hpp"

namespace tilewright::test {
namespace {

using Step = std::function<void(const InOut<float>&, const Index&)>;

/// The code that a parallel_for over 8 such steps gets.
std::string verdict_on(const Step& step) {
  const auto body = [&](const InOut<float>& y) {
    parallel_for(8, [&](const Index& i) { step(y, i); });
  };
  return code_of(
      [&] { kernel("steps", body, interpreted()).compile(Tensor::empty<float>({64, 64})); });
}

TEST_CASE("out-of-bounds, when planning") {
  int line = 0;
  const auto shifted = [&](int shift) {
    return planned({300, 8}, [&](X x, Y y) {
      parallel_for(tiles(x.shape(0) - 10, 128), [&](const Slice& rows) {
        line = next_line();
        const Tile t = load(x.named("x")(rows + shift, all));
        store(y(rows, all), t);
      });
    });
  };
  CHECK_NOTHROW(shifted(0));
  CHECK_NOTHROW(shifted(10));
  check_throws([&] { shifted(11); }, "out-of-bounds", line,
               {"index 300 in dimension 0 of 'x'", "size is 300"});
  check_throws([&] { shifted(50); }, "out-of-bounds", line, {"index 339"});
  check_throws([&] { shifted(-3); }, "out-of-bounds", line, {"index -3"});

  const auto last = [&](int back) {
    planned({5}, [&](X x, Y y) {
      line = next_line();
      store(y(0), load(x.named("x")(x.extent(0) - back)));
    });
  };
  CHECK_NOTHROW(last(1));
  check_throws([&] { last(0); }, "out-of-bounds", line, {"x.extent(0)"});
}

TEST_CASE("out-of-bounds, from the call") {
  EVERYWHERE(options);
  int line = 0;
  const auto body = [&](X x, Y y, const Scalar<std::int64_t>& start) {
    line = next_line();
    const Tile t = load(x.named("x")(slice(start, 4)));
    store(y(all), t);
  };
  const auto window = kernel("window", body, options);
  const Tensor x = tensor_of(DType::f32, {6}, {0, 1, 2, 3, 4, 5});
  const Tensor y = Tensor::zeros<float>({4});
  check_throws([&] { window(x, y, 3); }, "out-of-bounds", line, {"'x'", "index 6", "dimension 0"});
  check_throws([&] { window(x, y, -1); }, "out-of-bounds", line, {"index -1"});
  const std::int64_t most = std::numeric_limits<std::int64_t>::max();
  check_throws([&] { window(x, y, most - 1); }, "out-of-bounds", line);
  window(x, y, 2);
  CHECK(difference(y, {2, 3, 4, 5}) == "");
}

TEST_CASE("bounds are proved through run-time extents and conditions") {
  const auto over_tiles = [](const std::function<void(Y, const Slice&, const Index&)>& step) {
    return !has_checks(planned({300}, [&](X, Y y) {
      serial_for(tiles(y.extent(0), 128), [&](const Slice& part) { step(y, part, y.extent(0)); });
    }));
  };
  using S = const Slice&;
  using N = const Index&;
  CHECK(over_tiles([](Y y, S part, N) { store(y(part), 1); }));
  CHECK(over_tiles([](Y y, S part, N n) { store(y(n - 1 - part.start()), 1); }));
  CHECK(over_tiles([](Y y, S part, N) { store(y(part.start() + part.length() - 1), 1); }));
  CHECK(over_tiles([](Y y, S part, N) { store(y(floor_div(part.start(), 3)), 1); }));
  CHECK(over_tiles([](Y y, S part, N n) { store(y(minimum(part.start() + 7, n - 1)), 1); }));
  CHECK(over_tiles([](Y y, S part, N n) {
    when(part.start() > 0 && part.start() + 128 <= n,
         [&] { store(y(slice(part.start() - 1, 129)), 1); });
  }));
  CHECK_FALSE(over_tiles([](Y y, S part, N) { store(y(part + 1), 1); }));
  CHECK_FALSE(over_tiles([](Y y, S part, N n) {
    when(part.start() + 128 <= n, [&] { store(y(slice(part.start(), 129)), 1); });
  }));
  // The same access, once where it is safe and once where it is not.
  for (const bool guard_first : {false, true}) {
    CHECK_FALSE(over_tiles([&](Y y, S, N n) {
      if (!guard_first) store(y(500), 1);
      when(n > 500, [&] { store(y(500), 1); });
      if (guard_first) store(y(500), 1);
    }));
  }
}

TEST_CASE("a guard that can wrap proves nothing") {
  const auto guarded = []<class T>(T start) {
    const auto body = [](Y y, const Scalar<T>& at) {
      when(at >= 0 && at + 4 <= y.extent(0), [&] { store(y(slice(at, 4)), 1); });
    };
    return kernel("guarded", body, interpreted()).compile(Tensor::zeros<float>({8}), start);
  };
  CHECK_FALSE(has_checks(guarded(std::int32_t{0})));
  CHECK(has_checks(guarded(std::int64_t{0})));
}

TEST_CASE("an access that may not happen is left to the call") {
  CHECK(has_checks(planned({4}, [](X x, Y y) {
    store(y(all), load(x(slice(1, x.shape(0))), iota({1, 4}, 1) < 3, 0));
  })));
  CHECK(has_checks(
      planned({4}, [](X x, Y y) { when(load(x(0)) > 0, [&] { store(y(y.shape(0)), 1); }); })));
}

TEST_CASE("parallel-dependence") {
  int line = 0;
  const auto spaced = [&](int distance) {
    planned({64}, [&](X, Y y) {
      parallel_for(2, [&](const Index& i) {
        line = next_line();
        store(y.named("y")(slice(i * distance, 8)), 1);
      });
    });
  };
  CHECK_NOTHROW(spaced(8));
  check_throws([&] { spaced(7); }, "parallel-dependence", line,
               {"iteration 0", "iteration 1", "element [7] of 'y'", "serial_for"});

  const auto total = [&](bool parallel) {
    planned({4, 4}, [&](X x, Y y) {
      Tile acc = zeros<float>({1, 4});
      const auto add = [&](const Index& i) {
        line = next_line();
        acc += load(x(i, all));
      };
      parallel ? parallel_for(4, add) : serial_for(4, add);
      store(y(0, all), acc);
    });
  };
  CHECK_NOTHROW(total(false));
  check_throws([&] { total(true); }, "parallel-dependence", line,
               {"every iteration", "serial_for"});
}

TEST_CASE("the usual tilings are independent") {
  using T = const InOut<float>&;
  using I = const Index&;
  const std::vector<Step> steps = {
      [](T y, I i) { store(y(0, slice(i, 8, 8)), 1); },
      [](T y, I i) { store(y(7 - i, all), load(y(7 - i, all)) + 1); },
      [](T y, I i) { store(y(floor_div(i, 3), mod(i, 3)), 1); },
      [](T y, I i) { store(y(i / 3, i % 3), 1); },
      [](T y, I i) { store(y(floor_div(i, y.extent(1)), mod(i, y.extent(1))), 1); },
      [](T y, I i) { store(y(i / y.extent(1), i % y.extent(1)), 1); },
      [](T y, I i) { store(y(mod(i + 3, 8), all), 1); },
      [](T y, I i) { store(y(i * i, all), 1); },
      [](T y, I i) {
        serial_for(i + 1, [&](I j) { store(y(0, floor_div(i * (i + 1), 2) + j), 1); });
      },
      [](T y, I i) { store(y.reshape({-1})(slice(i * 100, 100)), 1); },
      [](T y, I i) { store(y.reshape({8, 16, 32})(i), 1); },
      [](T y, I i) { store(y.windows(1, 4, 4)(all, i), 1); },
      [](T y, I i) { store(y(2 * i), load(y((2 * i) + 1))); },
      [](T y, I i) { store(y(i), load(y(8))); },
      [](T y, I i) { when(i == 3, [&] { store(y(0), 1); }); },
      [](T y, I i) { store(y(0, slice(0, 8)), 1, iota({1, 8}, 1) == i); },
      [](T y, I) { atomic_add(y(0, all), 1); },
      [](T y, I i) { store(y(to_index(cast<int>(load(y(63, i))))), 1); },
      [](T y, I i) { store(y(cast<int>(load(y(slice(i, 2), slice(0, 1)))), all), 1); },
      [](T y, I i) {
        serial_for(tiles(y.extent(1), 16),
                   [&](const Slice& part) { store(y(0, part + (i * y.extent(1))), 1); });
      },
      [](T y, I i) {
        parallel_for(y.extent(0), [&](I head) {
          parallel_for(tiles(y.extent(1), 16), [&](const Slice& part) {
            store(y.reshape({-1})(part + (((i * y.extent(0)) + head) * y.extent(1))), 1);
          });
        });
      },
      [](T y, I i) {
        parallel_for(tiles(y.extent(0), 16),
                     [&](const Slice& part) { store(y.reshape({8, -1})(i, part), 1); });
      },
  };
  for (std::size_t number = 0; number < steps.size(); ++number) {
    INFO("step " << number);
    CHECK(verdict_on(steps[number]) == "");
  }
}

TEST_CASE("conflicts are found, also those that only some arguments cause") {
  using T = const InOut<float>&;
  using I = const Index&;
  const std::vector<Step> steps = {
      [](T y, I) { store(y(0), 1); },
      [](T y, I i) { store(y(0, slice(i, 8, 7)), 1); },
      [](T y, I i) { store(y(i), load(y(i + 1))); },
      [](T y, I i) { store(y(i), load(y(y.extent(0) - 1))); },
      [](T y, I i) { store(y(i, all), load(y(all, i))); },
      [](T y, I i) { store(y(floor_div(i, 2)), 1); },
      [](T y, I i) { store(y(mod(i, y.extent(0))), 1); },
      [](T y, I i) { store(y((i - 3) * (i - 3)), 1); },
      [](T y, I i) { store(y(0, slice(i * y.extent(0), 2)), 1); },
      [](T y, I i) { store(y.windows(1, 5, 4)(all, i), 1); },
      [](T y, I i) { when(i < 2, [&] { store(y(0), 1); }); },
      [](T y, I i) { store(y(0, slice(0, 8)), 1, iota({1, 8}, 1) <= i); },
      [](T y, I i) { when(load(y(63, i)) > 0, [&] { store(y(0), 1); }); },
      [](T y, I) { atomic_add(y(0), load(y(0))); },
      [](T y, I) {
        atomic_add(y(0), 1);
        atomic_max(y(0), 1);
      },
      [](T y, I i) {
        const auto scratch = allocate<float>({1, 64}, hbm, {.shared = true});
        store(scratch(0), load(y(i)));
      },
  };
  for (std::size_t number = 0; number < steps.size(); ++number) {
    INFO("step " << number);
    CHECK(verdict_on(steps[number]) == "parallel-dependence");
  }
}

TEST_CASE("one bad store is found among a thousand") {
  const auto unrolled = [](int last) {
    return code_of([&] {
      planned({4000}, [&](X, Y y) {
        parallel_for(4, [&](const Index& i) {
          for (int k = 0; k < 1000; ++k) store(y((i * 1000) + (k == 500 ? last : k)), 1);
        });
      });
    });
  };
  CHECK(unrolled(500) == "");
  CHECK(unrolled(1007) == "parallel-dependence");
}

TEST_CASE("limit-exceeded, for accesses that can only be compared in pairs") {
  int line = 0;
  const auto planes = [&](int count) {
    planned({8}, [&](X x, Y y) {
      parallel_for(x.extent(0), [&](const Index& i) {
        line = next_line();
        for (int k = 0; k < count; ++k) store(y.named("y")((k * x.extent(0)) + i), 1);
      });
    });
  };
  CHECK_NOTHROW(planes(100));
  check_throws([&] { planes(110); }, "limit-exceeded", line, {"'y'", "serial_for"});
}

TEST_CASE("aliased-arguments") {
  EVERYWHERE(options);
  int read_line = 0;
  const auto shift = [&](int distance) {
    const Body body = [&read_line, distance](X x, Y y) {
      serial_for(3, [&](const Index& i) {
        read_line = next_line();
        const Tile t = load(x.named("x")(i + 1 + distance));
        store(y.named("y")(i + 1), t * 10);
      });
    };
    return kernel("shift", body, options);
  };
  const Tensor x = tensor_of(DType::f32, {5}, {1, 2, 3, 4, 5});
  shift(0)(x, x);
  CHECK(difference(x, {1, 20, 30, 40, 5}) == "");

  const auto backwards = shift(-1);
  backwards(x, x.clone());
  int line = next_line();
  const auto same_view = [&] { backwards(x, x); };
  check_throws(same_view, "aliased-arguments", line,
               {"'x' and 'y'", fmt::format("line {} may read element [1]", read_line)});
  CHECK(difference(x, {1, 20, 30, 40, 5}) == "");

  const Tensor wide = Tensor::zeros<float>({10});
  backwards(wide.slice(0, 0, 5), wide.slice(0, 5, 5));
  line = next_line();
  const auto overlapping = [&] { backwards(wide.slice(0, 0, 5), wide.slice(0, 4, 5)); };
  check_throws(overlapping, "aliased-arguments", line, {"argument 1", "argument 0"});
}

TEST_CASE("a tile read from an aliased input keeps its values") {
  EVERYWHERE(options);
  const Body body = [](X x, Y y) {
    const Tile t = load(x(all, all));
    store(y(all, all), 0);
    store(y(all, all), transpose(t) + t);
  };
  const Tensor x = tensor_of(DType::f32, {2, 2}, {1, 2, 3, 4});
  kernel("symmetrise", body, options)(x, x);
  CHECK(difference(x, {2, 5, 5, 8}) == "");
}

TEST_CASE("two outputs cannot be one view") {
  const auto body = [](Y a, Y b) {
    store(a(all), 1);
    store(b(all), 2);
  };
  const Tensor x = Tensor::zeros<float>({4});
  const auto both = kernel("both", body, interpreted());
  CHECK(code_of([&] { both(x, x); }) == "aliased-arguments");
  const Tensor empty = Tensor::zeros<float>({0});
  CHECK(code_of([&] { both(empty, empty); }) == "");
}

TEST_CASE("stale-block") {
  const bool run_time_count = GENERATE(false, true);
  int line = 0;
  const auto lagging = [&](int lag) {
    planned({500, 8}, [&](X x, Y y) {
      const auto ring =
          allocate<float>({500, par_dim(1), 8}, sbuf, {.name = "ring", .multi_buffer = 3});
      serial_for(run_time_count ? x.extent(0) : Index(500), [&](const Index& i) {
        ring[i] = load(x(i, all));
        line = next_line();
        when(i >= lag, [&] { store(y(i, all), ring[i - lag]); });
      });
    });
  };
  CHECK_NOTHROW(lagging(2));
  check_throws([&] { lagging(3); }, "stale-block", line, {"block 0 of 'ring'", "block 3", "of 3"});

  const auto two_passes = [&](int slots) {
    planned({200, 8}, [&](X x, Y y) {
      const auto held = allocate<float>({200, par_dim(1), 8}, sbuf, {.multi_buffer = slots});
      const Index count = run_time_count ? x.extent(0) : Index(200);
      serial_for(count, [&](const Index& i) { held[i] = load(x(i, all)); });
      line = next_line();
      serial_for(count, [&](const Index& i) { store(y(i, all), held[i]); });
    });
  };
  CHECK_NOTHROW(two_passes(200));
  check_throws([&] { two_passes(199); }, "stale-block", line, {"block 0", "block 199"});
  check_throws([&] { two_passes(2); }, "stale-block", line, {"block 0"});
}

TEST_CASE("a slot that data may refill is left to the interpreter") {
  CHECK_NOTHROW(planned({2, 8}, [](X x, Y y) {
    const auto held = allocate<float>({2, par_dim(1), 8}, sbuf, {.multi_buffer = 1});
    held[0] = 1;
    held[1] = 2;
    when(load(x(0, 0)) > 0, [&] { held[0] = 3; });
    store(y(0, all), held[0]);
  }));
}

TEST_CASE("output-not-written") {
  const Tensor x = Tensor::zeros<float>({4});
  const auto run = [&](const Body& body, int& line) {
    line = next_line();
    kernel("lazy", body)(x, x.clone());
  };
  int line = 0;
  CHECK_NOTHROW(run([](X, Y y) { serial_for(0, [&](const Index& i) { store(y(i), 1); }); }, line));
  check_throws([&] { run([](X, Y y) { y.named("result"); }, line); }, "output-not-written", line,
               {"'lazy'", "'result'", "parameter 1"});
}

TEST_CASE("a run-time extent serves lengths 1 to 1,000 with one compilation") {
  const Body body = [](X x, Y y) {
    parallel_for(tiles(x.extent(0), 128),
                 [&](const Slice& part) { store(y(part), load(x(part)) * 2); });
  };
  const auto twice = kernel("twice", body);
  const Tensor source = random_integers(DType::f32, {1000}, 3, 1, 99);
  const std::vector<float> values = source.to_vector<float>();
  std::vector<float> expected(1001, 0);
  for (int length = 1; length <= 1000; ++length) {
    std::vector<float> result(1001, 0);
    twice(source.slice(0, 0, length), borrow(result.data(), {length}));
    expected[length - 1] = values[length - 1] * 2;
    REQUIRE(result == expected);
  }
  CHECK(twice.compilations() == 1);
}

}  // namespace
}  // namespace tilewright::test
