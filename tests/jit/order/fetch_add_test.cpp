// fetch_add, against plain loops.
#include <algorithm>
#include <limits>

#include <tilewright/kernel.hpp>
#include <tilewright/language.hpp>

#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

namespace tilewright::test {
namespace {

TEMPLATE_TEST_CASE("Duplicates in a fetch_add see one another in index order", "", int, float, bf16,
                   std::uint8_t) {
  EVERYWHERE(options, Target::cpu());
  using T = TestType;
  // The loop is parallel, so the compiler would like to cut its one tile up.
  const auto body = [](In<int> ids, In<T> x, InOut<T> table, Out<T> old) {
    parallel_for(tiles(ids.shape(0), 64), [&](Slice rows) {
      const Tile t = load(x(rows, all));
      store(old(rows, all), fetch_add(table(load(ids(rows, all))), t, t != 2));
    });
  };
  const Tensor ids = random_integers(DType::i32, {37, 11}, 1, 0, 19);
  const Tensor x = random_integers(dtype_of<T>, {37, 11}, 2, 0, 3);
  const Tensor table = random_integers(dtype_of<T>, {20}, 3, 0, 9);
  std::vector<double> right_table = values_of(table);
  std::vector<double> right_old(x.size(), 99);
  const Tensor old = tensor_of(dtype_of<T>, {37, 11}, right_old);
  kernel("fetch", body, options)(ids, x, table, old);
  const std::vector<int> places = ids.to_vector<int>();
  for (std::size_t i = 0; const double value : values_of(x)) {
    double& held = right_table[places[i]];
    if (value != 2) right_old[i] = std::exchange(held, held + value);
    ++i;
  }
  CHECK(difference(old, right_old) == "");
  CHECK(difference(table, right_table) == "");
}

TEST_CASE("fetch_add takes whole rows, skips addresses, and carries NaN") {
  EVERYWHERE(options);
  const auto body = [](In<int> ids, In<float> x, InOut<float> table, Out<float> old) {
    serial_for(tiles(ids.extent(0), 8), [&](Slice rows) {
      const Tile id = load(ids(rows, new_axis));
      store(old(0, rows), fetch_add(table(id, all).skip_out_of_range(), load(x(rows, all))));
      store(old(1, rows), fetch_add(table(mod(id, 4), all), load(x(rows, all))) + 1);
    });
  };
  constexpr std::int64_t rows = 21;
  constexpr std::int64_t width = 35;
  const Tensor ids = random_integers(DType::i32, {rows}, 1, 0, 5);
  std::vector<double> x = values_of(random_integers(DType::f32, {rows, width}, 2));
  x[40] = std::numeric_limits<double>::quiet_NaN();
  const Tensor table = random_integers(DType::f32, {4, width}, 3);
  std::vector<double> right_table = values_of(table);
  const Tensor old = random_integers(DType::f32, {2, rows, width}, 4);
  kernel("rows", body, options)(ids, tensor_of(DType::f32, {rows, width}, x), table, old);
  std::vector<double> right_old(old.size());
  const std::vector<int> places = ids.to_vector<int>();
  for (std::int64_t first = 0; first < rows; first += 8) {
    for (const int pass : {0, 1}) {
      for (std::int64_t i = first * width; i < std::min(first + 8, rows) * width; ++i) {
        if (pass == 0 && places[i / width] >= 4) continue;
        double& held = right_table[(places[i / width] % 4 * width) + (i % width)];
        right_old[(pass * rows * width) + i] = std::exchange(held, held + x[i]) + pass;
      }
    }
  }
  CHECK(difference(old, right_old) == "");
  CHECK(difference(table, right_table) == "");
}

TEST_CASE("A fetch_add happens once, though the compiler cuts up what reads it") {
  EVERYWHERE(options, Target::cpu());
  const auto body = [](InOut<float> x, Out<float> y) { store(y(), fetch_add(x(), 1) * 2); };
  const Tensor x = random_integers(DType::f32, {600, 700}, 1);
  const Tensor y = Tensor::zeros<float>({600, 700});
  std::vector<double> right_x = values_of(x);
  std::vector<double> right_y;
  right_y.reserve(right_x.size());
  for (double& value : right_x) right_y.push_back(2 * value++);
  kernel("whole", body, options)(x, y);
  CHECK(difference(x, right_x) == "");
  CHECK(difference(y, right_y) == "");
}

TEST_CASE("fetch_add works on chip") {
  EVERYWHERE(options);
  const auto body = [](Out<int> y) {
    const auto counts = allocate<int>({1, 3}, sbuf, {.initial = 10});
    store(y(all), fetch_add(counts(all, constant<int>({1, 6}, {2, 0, 2, 2, 1, 0})), 1));
  };
  const Tensor y = Tensor::zeros<int>({6});
  kernel("ranks", body, options)(y);
  CHECK(difference(y, {10, 10, 11, 12, 10, 11}) == "");
}

TEST_CASE("Parallel iterations compact a tensor, each reserving a run") {
  EVERYWHERE(options, Target::cpu());
  const auto body = [](In<int> x, InOut<int> count, Out<int> y) {
    parallel_for(tiles(x.extent(0), 100), [&](Slice part) {
      const Tile t = load(x(part));
      const Tile first = fetch_add(count(0), sum(t > 0, 1));
      store(y(first + cumsum(t > 0) - 1), t, t > 0);
    });
  };
  const Tensor x = random_integers(DType::i32, {100'003}, 1, -9999, 9999);
  const Tensor count = Tensor::zeros<int>({1});
  std::vector<int> right = x.to_vector<int>();
  std::erase_if(right, [](int value) { return value <= 0; });
  const Tensor y = Tensor::zeros<int>({std::ssize(right)});
  kernel("compact", body, options)(x, count, y);
  CHECK(count.to_vector<int>()[0] == std::ssize(right));
  std::vector<int> found = y.to_vector<int>();
  std::ranges::sort(found);
  std::ranges::sort(right);
  CHECK(found == right);
}

TEST_CASE("Parallel iterations do a counting sort") {
  EVERYWHERE(options);
  const auto body = [](In<int> keys, InOut<int> next, Out<int> order) {
    const auto parts = tiles(keys.extent(0), 128);
    parallel_for(parts, [&](Slice part) { atomic_add(next(load(keys(part, new_axis))), 1); });
    const Tile counts = load(next(all));
    store(next(all), cumsum(counts) - counts);
    parallel_for(parts, [&](Slice part) {
      store(order(fetch_add(next(load(keys(part, new_axis))), 1)), positions(part, 0));
    });
  };
  constexpr int count = 50'001;
  const Tensor keys = random_integers(DType::i32, {count}, 1, 0, 12);
  const Tensor order = Tensor::zeros<int>({count});
  kernel("counting", body, options)(keys, Tensor::zeros<int>({13}), order);
  const std::vector<int> given = keys.to_vector<int>();
  std::vector<int> found = order.to_vector<int>();
  CHECK(std::ranges::is_sorted(found, {}, [&](int i) { return given.at(i); }));
  std::ranges::sort(found);
  CHECK(std::ranges::adjacent_find(found) == found.end());
}

TEST_CASE("The mistakes of a fetch_add are reported at their line") {
  EVERYWHERE(options);
  int line = 0;
  const auto running = [&](auto body) {
    return [&options, body] { kernel("bad", body, options)(Tensor::zeros<int>({4})); };
  };
  check_throws(running([&](InOut<int>) {
                 line = __LINE__ + 1;
                 std::ignore = fetch_add(allocate<bool>({1, 4})(), true);
               }),
               "dtype-mismatch", line, {"bools"});
  check_throws(running([&](InOut<int> y) {
                 line = __LINE__ + 1;
                 std::ignore = fetch_add(y(all), zeros<int>({1, 5}));
               }),
               "shape-mismatch", line);
  check_throws(running([&](InOut<int> y) {
                 line = __LINE__ + 1;
                 std::ignore = fetch_add(y(load(y(all, new_axis)) + 4), 1);
               }),
               "index-out-of-range", line);
  check_throws(running([&](InOut<int> y) {
                 parallel_for(2, [&](Index i) {
                   line = __LINE__ + 1;
                   store(y(i + 1), fetch_add(y(0), 1) + load(y(0)));
                 });
               }),
               "parallel-dependence", line);
}

}  // namespace
}  // namespace tilewright::test
