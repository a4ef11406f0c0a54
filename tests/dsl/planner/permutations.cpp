// Parallel loops whose iterations are kept apart by a rearrangement of their index's digits.
#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "tests/dsl/planner/kernels.hpp"

namespace tilewright::test {
namespace {

Index reversed(Index i, const std::vector<std::int64_t>& bases) {
  Index result = 0;
  for (const std::int64_t base : bases) {
    result = (result * base) + mod(i, base);
    i = floor_div(i, base);
  }
  return result;
}

std::string code_for(std::int64_t count, const std::function<void(X, Y, const Index&)>& body) {
  return code_of([&] {
    planned({1}, [&](X x, Y y) { parallel_for(count, [&](const Index& i) { body(x, y, i); }); });
  });
}

TEST_CASE("digit reversals pass") {
  using Bases = std::vector<std::int64_t>;
  const Bases bases = GENERATE(Bases(4, 2), Bases(10, 2), Bases(20, 2), Bases(40, 2), Bases(8, 4),
                               Bases(9, 10), Bases{2, 3, 5, 7, 4, 3, 2});
  const std::int64_t count =
      std::accumulate(bases.begin(), bases.end(), std::int64_t{1}, std::multiplies());
  INFO(count);
  const auto scatter = [&](X x, Y y, const Index& i) { store(y(reversed(i, bases)), load(x(i))); };
  CHECK(code_for(count, scatter) == "");
  CHECK(code_for(count - 3, scatter) == "");
  CHECK(code_for(count + 1, scatter) == "parallel-dependence");
}

TEST_CASE("a bit reversal passes however it is spelled and used") {
  const int bits = GENERATE(4, 12, 24);
  INFO(bits);
  const std::int64_t count = std::int64_t{1} << bits;
  const std::vector<std::int64_t> bases(bits, 2);
  using Bit = std::function<Index(const Index&, std::int64_t)>;
  for (const Bit& bit : std::vector<Bit>{
           [&](const Index& i, auto place) {
             return 2 * place == count ? i / place : i / place % 2;
           },
           [](const Index& i, auto place) { return i % (2 * place) / place; },
           [](const Index& i, auto place) { return (i / place) - (i / (2 * place) * 2); }}) {
    CHECK(code_for(count, [&](X x, Y y, const Index& i) {
            Index j = 0;
            for (std::int64_t place = count / 2; place > 0; place /= 2) {
              j += bit(i, place) * (count / 2 / place);
            }
            store(y(j), load(x(i)));
          }) == "");
  }
  const auto in_runs = [&](std::int64_t gap) {
    return code_for(count, [&](X x, Y y, const Index& i) {
      store(y(slice(reversed(i, bases) * gap, 3)), load(x(slice(i, 3))));
    });
  };
  CHECK(in_runs(3) == "");
  CHECK(in_runs(2) == "parallel-dependence");
  const auto swapping = [&](bool once) {
    return code_for(count, [&](X x, Y y, const Index& i) {
      const Index j = reversed(i, bases);
      when(once ? i < j : Index(1), [&] {
        store(y(i), load(x(j)));
        store(y(j), load(x(i)));
      });
    });
  };
  CHECK(swapping(true) == "");
  CHECK(swapping(false) == "parallel-dependence");
}

TEST_CASE("a weighted sum of digits passes just when no two iterations share it") {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed, cert-*)
  std::set<bool> answers;
  for (int round = 0; round < 200; ++round) {
    std::vector<std::int64_t> bases(4);
    std::vector<std::int64_t> weights(4);
    std::vector<int> order = {0, 1, 2, 3};
    std::ranges::shuffle(order, random);
    std::int64_t count = 1;
    for (const int d : order) {
      bases[d] = 2 + static_cast<std::int64_t>(random() % 3);
      weights[d] = count + (random() % 8 == 0 ? 1 : 0);
      count *= bases[d];
    }
    const auto place_of = [&](auto i) {
      decltype(i) place = 0;
      for (int d = 0; d < 4; ++d) {
        place += i % bases[d] * weights[d];
        i /= bases[d];
      }
      return place;
    };
    std::set<std::int64_t> places;
    for (std::int64_t i = 0; i < count; ++i) places.insert(place_of(i));
    const bool distinct = std::ssize(places) == count;
    answers.insert(distinct);
    INFO("round " << round);
    CHECK(code_for(count, [&](X x, Y y, const Index& i) { store(y(place_of(i)), load(x(i))); }) ==
          (distinct ? "" : "parallel-dependence"));
  }
  CHECK(answers.size() == 2);
}

TEST_CASE("short permutations that are not linear pass, and their near misses do not") {
  const auto scattered_by = [](const std::function<Index(const Index&, const Index&)>& place) {
    return code_of([&] {
      planned({1}, [&](X x, Y y) {
        serial_for(x.extent(0), [&](const Index& round) {
          parallel_for(256, [&](const Index& i) { store(y(place(i, round)), load(x(i))); });
        });
      });
    });
  };
  const auto gray = [](const Index& i, const Index& round) {
    Index code = round * 256;
    for (int place = 1; place < 256; place *= 2)
      code += ((i / place) + (i / place / 2)) % 2 * place;
    return code;
  };
  CHECK(scattered_by(gray) == "");
  CHECK(scattered_by([](const Index& i, const Index&) { return i * (i + 1) / 2 % 256; }) == "");
  CHECK(scattered_by([](const Index& i, const Index&) { return i * i % 256; }) ==
        "parallel-dependence");
  CHECK(scattered_by([](const Index& i, const Index& round) { return i * (i + round) * i; }) ==
        "parallel-dependence");
}

TEST_CASE("a mask made of indices counts though their type may not hold them") {
  const auto own_column = [](int spread) {
    return code_of([&] {
      planned({8}, [&](X x, Y y) {
        parallel_for(x.extent(0), [&](const Index& i) {
          const Tile at = iota({1, 8}, 1);
          store(y(slice(0, 8)), 1, at >= i && at < i + spread);
        });
      });
    });
  };
  CHECK(own_column(1) == "");
  CHECK(own_column(2) == "parallel-dependence");
  CHECK_NOTHROW(planned({8}, [](X x, Y y) {
    parallel_for(4, [&](const Index& i) {
      const auto mine = mod(iota({1, 64}, 1), x.extent(0)) == i;
      store(y(slice(0, 64)), x.shape(0), mine);
    });
  }));
}

}  // namespace
}  // namespace tilewright::test
