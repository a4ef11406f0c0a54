#include <tilewright/kernel.hpp>
#include <tilewright/language.hpp>

#include "tests/support/everywhere.hpp"
#include "tests/support/output.hpp"
#include "tests/support/tensors.hpp"

namespace tw = tilewright;
using namespace tilewright::test;

TEST_CASE("print shows the live elements of each iteration, alike on every engine") {
  EVERYWHERE(options);
  const auto body = [](tw::In<float> x) {
    tw::serial_for(tw::tiles(x.shape(0), 2),
                   [&](tw::Slice rows) { tw::print("doubled", tw::load(x(rows, tw::all)) * 2); });
  };
  const tw::Tensor x = tensor_of(tw::DType::f32, {3, 2}, {1, 2, 3, 4, 5, 0.25});
  CHECK(output_of([&] { tw::kernel("show", body, options)(x); }) ==
        "doubled: f32[2, 2]\n[[2, 4],\n [6, 8]]\n"
        "doubled: f32[1, 2]\n[[10, 0.5]]\n");
}
