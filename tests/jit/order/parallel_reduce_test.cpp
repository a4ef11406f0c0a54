// parallel_reduce, against plain loops.
#include <cmath>
#include <limits>

#include <tilewright/kernel.hpp>
#include <tilewright/language.hpp>

#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

namespace tilewright::test {
namespace {

const auto plus = [](auto a, auto b) { return a + b; };

/// A word is the map x -> high * x + low, on 32 bits. This does `a` and then `b`, so any change of
/// order, and any term that is lost or repeated, shows.
const auto then = [](auto a, auto b) {
  return (((a >> 32) * (b >> 32)) << 32) | (((a * (b >> 32)) + b) & 0xFFFF'FFFFU);
};
const auto map_of = [](auto number) { return (((number * 2) + 3) << 32) | (number + 1); };
constexpr std::uint64_t first_map = (std::uint64_t{7} << 32) | 5;

Tile<std::uint64_t> word(const Index& number) { return full<std::uint64_t>({1, 1}, number); }
Tile<std::uint64_t> start() { return full<std::uint64_t>({1, 1}, first_map); }
std::uint64_t only(const Tensor& tensor) { return tensor.to_vector<std::uint64_t>()[0]; }

std::uint64_t maps_up_to(std::int64_t count) {
  std::uint64_t right = first_map;
  for (std::int64_t i = 0; i < count; ++i) right = then(right, map_of(std::uint64_t(i)));
  return right;
}

TEST_CASE("parallel_reduce keeps the order of a count, and takes `initial` once") {
  EVERYWHERE(options);
  const auto body = [](Scalar<std::int64_t> count, Out<std::uint64_t> y) {
    store(y(), parallel_reduce(count, start(), [](Index i) { return map_of(word(i)); }, then));
  };
  const auto maps = kernel("maps", body, options);
  const Tensor y = Tensor::zeros<std::uint64_t>({1, 1});
  for (const std::int64_t count : {-3, 0, 1, 2, 255, 256, 257, 513, 3001}) {
    CAPTURE(count);
    maps(count, y);
    CHECK(only(y) == maps_up_to(count));
  }
}

TEST_CASE("parallel_reduce keeps the order of batches, whose bodies may store") {
  EVERYWHERE(options);
  const auto body = [](In<std::uint64_t> x, Out<std::uint64_t> copy, Out<std::uint64_t> y) {
    const auto one = [&](const Batch& batch) {
      const Tile number = load(x(batch, all));
      store(copy(batch, all), number);
      return map_of(number);
    };
    store(y(), parallel_reduce(batches(x, 1), start(), one, then));
  };
  const auto maps = kernel("maps", body, options);
  for (const IntList& shape : {IntList{7, 11, 13, 1}, IntList{2, 1, 700, 1}, IntList{600, 2, 2, 1},
                               IntList{2, 3, 4, 1}, IntList{3, 0, 2, 1}, IntList{1}}) {
    const Tensor copy = Tensor::zeros<std::uint64_t>(shape);
    std::vector<std::uint64_t> numbers(copy.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    const Tensor y = Tensor::zeros<std::uint64_t>({1, 1});
    maps(Tensor::from_vector(numbers, shape), copy, y);
    CHECK(only(y) == maps_up_to(copy.size()));
    CHECK(copy.to_vector<std::uint64_t>() == numbers);
  }
}

TEST_CASE("parallel_reduce leaves out the dead elements of ragged and masked tiles") {
  EVERYWHERE(options);
  const bool masks = GENERATE(false, true);
  const auto body = [masks](In<std::uint64_t> x, Scalar<int> begin, Scalar<int> end,
                            Out<std::uint64_t> y) {
    const auto part = [&](Slice columns) -> Tile<std::uint64_t> {
      const Tile t = load(x(columns));
      if (masks) return map_of(t).masked(t > 2);
      return map_of(t);
    };
    store(y(all),
          parallel_reduce(tiles(begin, end, 11), broadcast_to(start(), {1, 11}), part, then));
  };
  const auto maps = kernel("maps", body, options);
  const Tensor x = random_integers(DType::u64, {9000}, 1, 0, 4);
  const std::vector<std::uint64_t> numbers = x.to_vector<std::uint64_t>();
  for (const auto& [begin, end] : {std::pair{5, 2}, {3, 7}, {0, 25}, {4, 9000}}) {
    const Tensor y = Tensor::zeros<std::uint64_t>({11});
    maps(x, begin, end, y);
    std::vector<std::uint64_t> right(11, first_map);
    for (int i = begin; i < end; ++i) {
      std::uint64_t& total = right[(i - begin) % 11];
      if (!masks || numbers[i] > 2) total = then(total, map_of(numbers[i]));
    }
    CHECK(y.to_vector<std::uint64_t>() == right);
  }
}

TEST_CASE("The combiner of a parallel_reduce may mix elements") {
  EVERYWHERE(options);
  const auto body = [](In<std::uint32_t> x, Out<std::uint32_t> y) {
    store(y(),
          parallel_reduce(
              x.extent(0), constant<std::uint32_t>({2, 2}, {1, 2, 3, 5}),
              [&](Index i) { return load(x(i)); }, [](auto a, auto b) { return matmul(a, b); }));
  };
  std::vector<std::uint32_t> x;
  std::vector<std::uint32_t> m = {1, 2, 3, 5};
  for (std::uint32_t i = 0; i < 700; ++i) {
    x.insert(x.end(), {i, 1, 1, 0});
    m = {(m[0] * i) + m[1], m[0], (m[2] * i) + m[3], m[2]};
  }
  const Tensor y = Tensor::zeros<std::uint32_t>({2, 2});
  kernel("chain", body, options)(Tensor::from_vector(x, {700, 2, 2}), y);
  CHECK(y.to_vector<std::uint32_t>() == m);
}

TEST_CASE("parallel_reduce works inside loops, and inside itself") {
  EVERYWHERE(options);
  const auto body = [](Out<std::uint64_t> y, Out<std::uint64_t> z) {
    const auto maps = [](const Index& count) {
      return parallel_reduce(count, start(), [](Index i) { return map_of(word(i)); }, then);
    };
    parallel_for(4, [&](Index i) { store(y(0, i), maps(200 * i)); });
    serial_for(4, [&](Index i) { store(y(1, i), maps(200 * i)); });
    store(z(), parallel_reduce(4, start(), [&](Index i) { return maps(200 * i); }, then));
  };
  const Tensor y = Tensor::zeros<std::uint64_t>({2, 4});
  const Tensor z = Tensor::zeros<std::uint64_t>({1, 1});
  kernel("nested", body, options)(y, z);
  std::uint64_t all_four = first_map;
  for (std::int64_t i = 0; i < 8; ++i) {
    CHECK(y.to_vector<std::uint64_t>()[i] == maps_up_to(200 * (i % 4)));
    if (i < 4) all_four = then(all_four, maps_up_to(200 * i));
  }
  CHECK(only(z) == all_four);
}

TEST_CASE("A sum of floats is the same on any number of threads") {
  EVERYWHERE(options);
  const auto body = [](In<float> x, Out<float> y) {
    const auto part = [&](Slice rows) { return partition_sum(load(x(rows, all))); };
    store(y(all), parallel_reduce(tiles(x.shape(0), 16), zeros<float>({1, 19}), part, plus));
  };
  for (const std::int64_t rows : {40, 9001}) {
    std::vector<double> x = values_of(random_tensor(DType::f32, {rows, 19}, 1));
    x[22] = std::numeric_limits<double>::quiet_NaN();
    std::vector<double> right(19);
    for (std::size_t i = 0; i < x.size(); ++i) right[i % 19] += x[i];
    std::vector<Tensor> sums;
    for (const int threads : {1, 2, 7}) {
      Options own = options;
      own.threads = threads;
      sums.push_back(Tensor::zeros<float>({19}));
      kernel("sums", body, own)(tensor_of(DType::f32, {rows, 19}, x), sums.back());
      CHECK(difference(sums.back(), right, {1e-3, 0}) == "");
      CHECK(difference(sums.back(), sums[0]) == "");
    }
  }
}

TEST_CASE("The mistakes of a parallel_reduce are reported at their line") {
  int line = 0;
  const auto running = [](auto body) {
    return [body] { kernel("bad", body)(Tensor::zeros<float>({1, 4})); };
  };
  const auto giving = [&](auto part, auto combiner) {
    return running([&line, part, combiner](Out<float> y) {
      line = __LINE__ + 1;
      store(y(), parallel_reduce(9, zeros<float>({1, 4}), part, combiner));
    });
  };
  const auto row = [](Index) { return zeros<float>({1, 4}); };
  check_throws(giving([](Index) { return zeros<float>({1, 5}); }, plus), "shape-mismatch", line,
               {"body's result", "[1, 5]", "[1, 4]"});
  check_throws(giving([](Index) { return zeros<int>({1, 4}); }, plus), "dtype-mismatch", line);
  check_throws(giving(row, [](auto a, auto) { return transpose(a); }), "shape-mismatch", line,
               {"combiner's result", "[4, 1]"});
  check_throws(giving(row, [](auto a, auto b) { return a < b; }), "dtype-mismatch", line);

  const auto stores_to_one_place = [&](Out<float> y) {
    const auto part = [&](Index i) {
      line = __LINE__ + 1;
      store(y(0, floor_div(i, 2)), 1);
      return row(i);
    };
    std::ignore = parallel_reduce(8, row(0), part, plus);
  };
  check_throws(running(stores_to_one_place), "parallel-dependence", line, {"iteration"});
  const auto assigns_outer_tile = [&](Out<float> y) {
    Tile outer = row(0);
    const auto part = [&](Index i) {
      line = __LINE__ + 1;
      outer += 1;
      return row(i);
    };
    store(y(), parallel_reduce(8, row(0), part, plus));
  };
  check_throws(running(assigns_outer_tile), "parallel-dependence", line);
}

}  // namespace
}  // namespace tilewright::test
