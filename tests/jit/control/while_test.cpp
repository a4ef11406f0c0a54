// while_loop, against plain loops.
#include <cmath>

#include <tilewright/tilewright.hpp>

#include "tests/jit/control/refusing.hpp"
#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

namespace tilewright::test {

TEST_CASE("while_loop runs each tile until all of its elements have finished") {
  EVERYWHERE(options);
  const std::int64_t width = GENERATE(1, 8, 32, 200);
  const auto body = [width](In<std::int32_t> x, Out<std::int32_t> y) {
    parallel_for(tiles(x.extent(0), width), [&](Slice some) {
      Tile n = load(x(some));
      Tile steps = zeros<std::int32_t>({1, some});
      while_loop([&] { return any_of(n != 1, 1); },
                 [&] {
                   steps += cast<std::int32_t>(n != 1);
                   n = where(n == 1, 1, where((n & 1) == 0, n >> 1, (3 * n) + 1));
                 });
      store(y(some), steps);
    });
  };
  const auto collatz = kernel("collatz", body, options);
  for (const std::int64_t count : {0, 5, 77, 256}) {
    const Tensor x = random_integers(DType::i32, {count}, 1, 1, 500);
    const Tensor y = Tensor::empty<std::int32_t>({count});
    collatz(x, y);
    std::vector<double> expected;
    for (std::int32_t n : x.to_vector<std::int32_t>()) {
      for (expected.push_back(0); n != 1; ++expected.back()) n = n % 2 == 0 ? n / 2 : (3 * n) + 1;
    }
    CHECK(difference(y, expected) == "");
  }
}

TEST_CASE("while_loop: NaN and dead elements end it, and an Index is a condition") {
  EVERYWHERE(options);
  const auto body = [](In<float> x, Out<float> y, Out<std::int32_t> trips) {
    Tile t = load(x(all, all));
    const Tile lives = t != 64;
    Tile count = zeros<std::int32_t>({1, 1});
    while_loop([&] { return partition_max(any_of((t > 1).masked(lives), 1)); },
               [&] {
                 t = t * 0.5F;
                 count += 1;
               });
    while_loop([&] { return to_index(count) < 0; }, [&] { count = 99; });
    store(y(all, all), t);
    store(trips(all), count);
  };
  const Tensor y = Tensor::empty<float>({2, 3});
  const Tensor trips = Tensor::empty<std::int32_t>({1});
  kernel("halve", body, options)(tensor_of(DType::f32, {2, 3}, {8, NAN, 64, 1, 2, -4}), y, trips);
  CHECK(difference(y, {1, NAN, 8, 0.125, 0.25, -0.5}) == "");
  CHECK(difference(trips, {3}) == "");
}

TEST_CASE("while_loops nest, hold parallel loops, and may assign in their conditions") {
  EVERYWHERE(options);
  const auto body = [](InOut<float> x) {
    Tile i = zeros<std::int32_t>({1, 1});
    while_loop(
        [&] {
          i += 1;
          return i <= 3;
        },
        [&] {
          Tile j = zeros<std::int32_t>({1, 1});
          while_loop([&] { return j < i; },
                     [&] {
                       j += 1;
                       parallel_for(tiles(x.extent(0), 16),
                                    [&](Slice s) { store(x(s), load(x(s)) + cast<float>(j)); });
                     });
        });
  };
  const Tensor x = tensor_of(DType::f32, {37}, std::vector<double>(37, 0.5));
  kernel("nested", body, options)(x);
  CHECK(difference(x, std::vector<double>(37, 0.5 + 1 + 3 + 6)) == "");
}

TEST_CASE("A while_loop in a parallel_for ends when another iteration faults") {
  int line = 0;
  const auto body = [&](In<std::int32_t> table, Out<std::int32_t> y) {
    parallel_for(2, [&](Index i) {
      // The other iteration has the time to start looping before the first fails.
      Tile n = full<std::int32_t>({1, 1}, 0);
      while_loop([&] { return (i == 1) + to_index(n < 3'000'000); }, [&] { n += 1; });
      line = __LINE__ + 1;
      store(y(i), load(table(n)));
    });
  };
  for (Options options : every_isa()) {
    options.threads = 2;
    const auto waits = kernel("waits", body, options);
    check_throws([&] { waits(Tensor::empty<std::int32_t>({4}), Tensor::empty<std::int32_t>({2})); },
                 "index-out-of-range", line);
  }
}

TEST_CASE("while_loop: mistakes") {
  int line = 0;
  const auto refuses = refusing(line);
  refuses("shape-mismatch", [&](Tile<float>& t) {
    line = __LINE__ + 1;
    while_loop([&] { return t > 1; }, [&] { t *= 0.5F; });
  });
  refuses("dtype-mismatch", [&](Tile<float>& t) {
    line = __LINE__ + 1;
    while_loop([&] { return t(slice(0, 1), slice(0, 1)); }, [&] { t *= 0.5F; });
  });
  refuses("unbound-address", [&](Tile<float>& /*t*/) {
    Index i = 0;
    line = __LINE__ + 1;
    while_loop([&] { return i < 3; }, [&] { i = 5; });
  });
}

}  // namespace tilewright::test
