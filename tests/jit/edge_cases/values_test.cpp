// Tiles behave as values, however the compiler stores them.
#include <utility>

#include <tilewright/kernel.hpp>
#include <tilewright/language.hpp>

#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"

namespace tilewright::test {
namespace {

TEST_CASE("Duplicates all count in atomic_add, and the last wins in a store") {
  EVERYWHERE(options);
  const auto body = [](In<std::int32_t> ids, InOut<float> counts, Out<float> last) {
    const Tile id = load(ids(all, new_axis));
    atomic_add(counts(id), full<float>({3, 1}, 1));
    store(last(id), iota<float>({3, 1}, 0) + 5);
  };
  const Tensor counts = Tensor::zeros<float>({4});
  const Tensor last = Tensor::zeros<float>({4});
  kernel("count", body, options)(tensor_of(DType::i32, {3}, {0, 1, 1}), counts, last);
  CHECK(difference(counts, {1, 2, 0, 0}) == "");
  CHECK(difference(last, {5, 7, 0, 0}) == "");
}

TEST_CASE("The right side is read in full before the left is written") {
  EVERYWHERE(options);
  const auto body = [](In<float> x, Scalar<int> once, Out<float> y) {
    Tile plain = load(x(all, all));
    plain += transpose(plain);
    store(y(0, all, all), plain);

    Tile carried = load(x(all, all));
    serial_for(once, [&](const Index&) { carried += transpose(carried); });
    store(y(1, all, all), carried);

    KernelTensor<float> held = allocate<float>({2, 2}, psum);
    held = load(x(all, all));
    held += transpose(held);
    store(y(2, all, all), held);

    store(y(3, all, all), load(x(all, all)));
    store(y(3, all, all), load(y(3, all, all)) + transpose(load(y(3, all, all))));
  };
  const Tensor y = Tensor::zeros<float>({4, 2, 2});
  kernel("symmetric", body, options)(tensor_of(DType::f32, {2, 2}, {1, 2, 3, 4}), 1, y);
  for (int form = 0; form < 4; ++form) CHECK(difference(y.select(0, form), {2, 5, 5, 8}) == "");
}

TEST_CASE("Carried tiles are snapshots, swap, and survive zero iterations") {
  EVERYWHERE(options);
  const auto body = [](In<float> x, Scalar<int> count, Out<float> y) {
    Tile peak = full<float>({1, 1}, 1);
    Tile rises = zeros<float>({1, 1});
    Tile a = full<float>({1, 1}, 10);
    Tile b = full<float>({1, 1}, 20);
    serial_for(count, [&](const Index& i) {
      const Tile old = peak;
      peak = maximum(peak, load(x(slice(i, 1))));
      rises = (rises * 10) + (peak - old);
      std::swap(a, b);
    });
    int at = 0;
    for (const Tile<float>& result : {peak, rises, a, b}) store(y(slice(at++, 1)), result);
  };
  const auto running = kernel("running", body, options);
  const Tensor x = tensor_of(DType::f32, {3}, {3, 2, 8});
  const Tensor y = Tensor::zeros<float>({4});
  running(x, 3, y);
  CHECK(difference(y, {8, 205, 20, 10}) == "");
  running(x, 2, y);
  CHECK(difference(y, {3, 20, 10, 20}) == "");
  running(x, 0, y);
  CHECK(difference(y, {1, 0, 10, 20}) == "");
}

TEST_CASE("A short last tile leaves the rest of a carried tile alone") {
  EVERYWHERE(options);
  const auto body = [](In<float> x, Out<float> y) {
    Tile total = zeros<float>({1, 4});
    serial_for(tiles(x.extent(0), 4), [&](const Slice& part) { total += load(x(part)); });
    store(y(all), total);
  };
  const Tensor y = Tensor::zeros<float>({4});
  kernel("fold", body, options)(tensor_of(DType::f32, {6}, {1, 2, 3, 4, 10, 20}), y);
  CHECK(difference(y, {11, 22, 3, 4}) == "");
}

auto shifted_square(const In<float>& x, float shift) {
  Tile local = load(x(all));
  const float scale = 2;
  const auto result = (local * local * scale) + shift;
  local = 0;
  return result;
}

TEST_CASE("A helper may return an expression of its locals") {
  EVERYWHERE(options);
  const auto body = [](In<float> x, Out<float> y) {
    const auto first = shifted_square(x, 1);
    const auto second = shifted_square(x, 100);
    store(y(all), first + second);
  };
  const Tensor y = Tensor::zeros<float>({3});
  kernel("helper", body, options)(tensor_of(DType::f32, {3}, {1, 2, 3}), y);
  CHECK(difference(y, {105, 117, 137}) == "");
}

TEST_CASE("One factory gives a different kernel for each capture") {
  EVERYWHERE(options);
  const auto factory = [&](std::int64_t size) {
    const auto body = [size](Out<std::int32_t> y) {
      parallel_for(tiles(y.shape(0), size),
                   [&](const Slice& part) { store(y(part), iota({1, part}, 1)); });
    };
    return kernel("count_up", body, options);
  };
  const Tensor y = Tensor::zeros<std::int32_t>({300});
  for (const std::int64_t size : {128, 256}) {
    factory(size)(y);
    CHECK(y.to_vector<std::int32_t>()[200] == 200 % size);
  }
}

}  // namespace
}  // namespace tilewright::test
