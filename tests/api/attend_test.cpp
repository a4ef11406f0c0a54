// The library's attention on one tile, as a user spells it.
#include <vector>

#include <tilewright/attend.hpp>
#include <tilewright/tilewright.hpp>

#include "tests/support/catch.hpp"

namespace tw = tilewright;

TEST_CASE("attend averages the values that each query reaches") {
  const auto body = [](tw::In<float> q, tw::In<float> v, tw::Out<float> y) {
    const tw::kernels::Reach pair = {.before = 1, .after = 0, .shift = 0};
    const tw::Slice queries = tw::slice(0, 3);
    const tw::Slice columns = tw::slice(0, 1);
    tw::store(y(queries, columns), tw::kernels::attend(q, q, v, queries, columns, 1, pair));
  };
  const tw::Tensor y = tw::Tensor::zeros<float>({3, 1});
  tw::kernel("attend", body)(tw::Tensor::zeros<float>({3, 2}),
                             tw::Tensor::from_vector<float>({2, 4, 8}, {3, 1}), y);
  CHECK(y.to_vector<float>() == std::vector<float>{2, 3, 6});
}
