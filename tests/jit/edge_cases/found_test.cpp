// Faults that random kernels have found, each as a small kernel with a plain answer.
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

}  // namespace
}  // namespace tilewright::test
