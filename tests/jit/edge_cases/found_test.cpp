// Faults that random kernels have found, each as a small kernel with a plain answer.
#include <numeric>

#include <tilewright/kernel.hpp>
#include <tilewright/language.hpp>

#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"

namespace tilewright::test {
namespace {

TEST_CASE("A view of one row takes a store through a larger tile") {
  EVERYWHERE(options);
  const auto body = [](Out<float> y) {
    parallel_for(tiles(1, 8), [&](const Slice& rows) {
      store(y.slice(slice(1, 1), all)(rows, all), full<float>({rows, 2}, 7));
    });
  };
  const Tensor y = Tensor::zeros<float>({2, 2});
  kernel("one_row", body, options)(y);
  CHECK(difference(y, {0, 0, 7, 7}) == "");
}

TEST_CASE("A constant keeps its layout when only part of it can be live") {
  EVERYWHERE(options);
  const auto corner = kernel(
      "corner",
      [](Out<float> y) {
        serial_for(tiles(y.shape(1), 3),
                   [&](Slice s) { store(y(all, s), constant<float>({2, s}, {1, 2, 3, 4, 5, 6})); });
      },
      options);
  const Tensor y = Tensor::zeros<float>({2, 2});
  corner(y);
  CHECK(difference(y, {1, 2, 4, 5}) == "");
}

TEST_CASE("A view of one column takes a store of run-time width") {
  EVERYWHERE(options);
  const auto body = [](In<float> x, Out<float> y) {
    serial_for(tiles(x.extent(1), 4), [&](const Slice& s) {
      store(y.slice(all, slice(1, 1, -1))(all, s), load(x(all, s)));
    });
  };
  const Tensor y = Tensor::zeros<float>({2, 2});
  kernel("one_column", body, options)(tensor_of(DType::f32, {2, 1}, {3, 4}), y);
  CHECK(difference(y, {0, 3, 0, 4}) == "");
}

TEST_CASE("A column that one matmul makes can be the next one's B") {
  EVERYWHERE(options);
  const auto body = [](In<float> a, In<float> v, Out<float> y) {
    store(y(), matmul(load(a()), matmul(load(a()), load(v()))));
  };
  const Tensor y = Tensor::zeros<float>({12, 1});
  std::vector<double> counting(12);
  std::iota(counting.begin(), counting.end(), 1);
  kernel("twice", body, options)(tensor_of(DType::f32, {12, 12}, std::vector<double>(144, 1)),
                                 tensor_of(DType::f32, {12, 1}, counting), y);
  CHECK(difference(y, std::vector<double>(12, 12 * 78)) == "");
}

}  // namespace
}  // namespace tilewright::test
