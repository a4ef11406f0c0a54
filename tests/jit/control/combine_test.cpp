// reduce and scan with the user's combiner, against plain loops.
#include <cmath>
#include <numeric>

#include <tilewright/tilewright.hpp>

#include "tests/jit/control/refusing.hpp"
#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

namespace tilewright::test {
namespace {

using Word = std::uint32_t;

/// x -> a * x + b, and then another such map. It does not commute.
const auto compose = [](const auto& first, const auto& second) {
  const auto& [a, b] = first;
  const auto& [c, d] = second;
  return std::tuple{a * c, (b * c) + d};
};

}  // namespace

TEST_CASE("Tuples are combined in order, from the initial value, at ragged sizes and masked") {
  EVERYWHERE(options);
  const auto [rows, capacity] = GENERATE(std::pair{1, 700}, std::pair{3, 300}, std::pair{21, 45});
  const bool masks = GENERATE(false, true);
  const auto body = [=, n = capacity](In<Word> a, In<Word> b, Out<Word> total, Out<Word> running) {
    const Slice columns = slice(0, n).take(a.extent(1));
    const Tile factors = load(a(all, columns));
    const Tile terms = load(b(all, columns));
    const std::tuple maps{factors, masks ? Tile(terms.masked(terms % 3 != 0)) : terms};
    store(total(all, new_axis), std::get<1>(reduce(maps, 1, std::tuple{5, 7}, compose)));
    store(running(all, columns), std::get<1>(scan(maps, -1, std::tuple{5, 7}, compose)));
  };
  const auto maps = kernel("maps", body, options);
  for (const int length : {0, 1, capacity / 2, capacity}) {
    const Tensor a = random_integers(DType::u32, {rows, length}, 1, 1, 1000);
    const Tensor b = random_integers(DType::u32, {rows, length}, 2, 0, 1000);
    const Tensor total = Tensor::empty<Word>({rows});
    const Tensor running = b.clone();
    maps(a, b, total, running);
    const std::vector<Word> factors = a.to_vector<Word>();
    std::vector<Word> states = b.to_vector<Word>();
    std::vector<Word> totals(rows, 7);
    for (std::size_t at = 0; at < states.size(); ++at) {
      Word& state = totals[at / length];
      if (!masks || states[at] % 3 != 0) states[at] = state = (state * factors[at]) + states[at];
    }
    CHECK(total.to_vector<Word>() == totals);
    CHECK(running.to_vector<Word>() == states);
  }
}

TEST_CASE("A combiner may hold loops, and capture tiles") {
  EVERYWHERE(options);
  const auto body = [](In<std::int32_t> x, In<std::int32_t> moduli, Out<std::int32_t> divisors,
                       Out<std::int32_t> products) {
    const auto gcd = [](Tile<std::int32_t> a, Tile<std::int32_t> b) {
      while_loop([&] { return partition_max(any_of(b != 0, 1)); },
                 [&] {
                   const Tile rest = a % b;
                   a = where(b == 0, a, b);
                   b = rest;
                 });
      return a;
    };
    parallel_for(tiles(x.extent(0), 16), [&](Slice rows) {
      const Tile t = load(x(rows, all));
      const Tile m = load(moduli(rows, new_axis));
      store(divisors(rows, new_axis), reduce(t * m, 1, 0, gcd));
      store(products(rows, new_axis), reduce(t, 1, 1, [&](auto a, auto b) { return a * b % m; }));
    });
  };
  const Tensor x = random_integers(DType::i32, {19, 5}, 1, 1, 60);
  const Tensor moduli = random_integers(DType::i32, {19}, 2, 61, 400);
  const Tensor divisors = Tensor::empty<std::int32_t>({19});
  const Tensor products = Tensor::empty<std::int32_t>({19});
  kernel("gcds", body, options)(x, moduli, divisors, products);
  const auto values = x.to_vector<std::int32_t>();
  const auto m = moduli.to_vector<std::int32_t>();
  std::vector<std::int32_t> common(19);
  std::vector<std::int32_t> product(19, 1);
  for (std::size_t at = 0; at < values.size(); ++at) {
    common[at / 5] = std::gcd(common[at / 5], values[at] * m[at / 5]);
    product[at / 5] = product[at / 5] * values[at] % m[at / 5];
  }
  CHECK(divisors.to_vector<std::int32_t>() == common);
  CHECK(products.to_vector<std::int32_t>() == product);
}

TEST_CASE("Plain combiners take the initial value once, and keep NaN, along any free axis") {
  EVERYWHERE(options);
  const auto body = [](In<float> x, Out<float> sums, Out<float> peaks, Out<float> lasts) {
    const Tile t = load(x());
    store(sums(), reduce(t, 1, 100, [](auto a, auto b) { return b + a; }));
    store(peaks(), scan(t, 1, 2, [](auto a, auto b) { return maximum(a, b); }));
    store(lasts(), scan(t, 1, -1, [](auto a, auto b) { return where(b == b, b, a); }));
  };
  const Tensor x = tensor_of(DType::f32, {1, 3, 2}, {1, NAN, 5, 3, NAN, 4});
  const Tensor sums = Tensor::empty<float>({1, 1, 2});
  const Tensor peaks = x.clone();
  const Tensor lasts = x.clone();
  const auto plain = kernel("plain", body, options);
  plain(x, sums, peaks, lasts);
  CHECK(difference(sums, {NAN, NAN}) == "");
  CHECK(difference(peaks, {2, NAN, 5, NAN, NAN, NAN}) == "");
  CHECK(difference(lasts, {1, -1, 5, 3, 5, 4}) == "");
  plain(tensor_of(DType::f32, {1, 3, 2}, {1, 2, 3, 4, 5, 6}), sums, peaks, lasts);
  CHECK(difference(sums, {109, 112}) == "");
}

TEST_CASE("The online softmax is one reduction of two tiles") {
  EVERYWHERE(options);
  const auto body = [](In<float> x, Out<float> y) {
    const Tile t = load(x(all, all));
    const auto [top, total] = reduce(
        std::tuple{t, full<float>({1, 1}, 1)}, 1, std::tuple{-3e38F, 0.0F}, [](auto a, auto b) {
          const Tile peak = maximum(std::get<0>(a), std::get<0>(b));
          return std::tuple{peak, (std::get<1>(a) * exp(std::get<0>(a) - peak)) +
                                      (std::get<1>(b) * exp(std::get<0>(b) - peak))};
        });
    store(y(all, new_axis), top + log(total));
  };
  const Tensor x = random_tensor(DType::f32, {9, 77}, 1, -20, 20);
  const Tensor y = Tensor::empty<float>({9});
  kernel("log_sum_exp", body, options)(x, y);
  std::vector<double> expected(9);
  for (std::size_t at = 0; const double value : values_of(x))
    expected[at++ / 77] += std::exp(value);
  for (double& value : expected) value = std::log(value);
  CHECK(difference(y, expected, {1e-5, 1e-6}) == "");
}

TEST_CASE("A row whose initial value is masked away has no result") {
  EVERYWHERE(options);
  const bool is_plain = GENERATE(false, true);
  const auto body = [=](In<int> x, Out<int> total, Out<int> running) {
    const Tile t = load(x(all, all));
    const Tile first = t(all, slice(0, 1));
    const Tile start = first.masked(first != 4);
    const auto larger = [=](auto a, auto b) -> Tile<int> {
      if (is_plain) return maximum(a, b);
      return where(a > b, a, b);
    };
    store(total(all, new_axis), reduce(t, 1, start, larger));
    store(running(all, all), scan(t, 1, start, larger));
  };
  const Tensor total = Tensor::from_vector<int>({-1, -1, -1}, {3});
  const Tensor running = Tensor::from_vector<int>(std::vector(9, -1), {3, 3});
  kernel("peaks", body, options)(Tensor::from_vector<int>({1, 3, 2, 4, 5, 6, 8, 7, 9}, {3, 3}),
                                 total, running);
  CHECK(total.to_vector<int>() == std::vector{3, -1, 9});
  CHECK(running.to_vector<int>() == std::vector{1, 3, 3, -1, -1, -1, 8, 8, 9});
}

TEST_CASE("reduce and scan: mistakes") {
  int line = 0;
  const auto refuses = refusing(line);
  const auto add = [](auto a, auto b) { return a + b; };
  refuses("partition-access", [&](Tile<float>& t) { line = __LINE__, scan(t, 0, 0, add); });
  refuses("rank-mismatch", [&](Tile<float>& t) { line = __LINE__, reduce(t, 2, 0, add); });
  refuses("shape-mismatch", [&](Tile<float>& t) { line = __LINE__, reduce(t, 1, t, add); });
  refuses("dtype-mismatch", [&](Tile<float>& t) {
    line = __LINE__, reduce(t, 1, 0, [](auto a, auto b) { return a < b; });
  });
  refuses("shape-mismatch", [&](Tile<float>& t) {
    line = __LINE__, reduce(t, 1, 0, [&](auto a, auto b) { return a + b + t; });
  });
  refuses("bad-argument", [&](Tile<float>& t) {
    line = __LINE__, reduce(t, 1, 0, [](auto a, auto b) { return a.masked(b > 0); });
  });
}

}  // namespace tilewright::test
