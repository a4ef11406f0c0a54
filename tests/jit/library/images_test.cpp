// Pooling, convolution and resizing.
#include "check.hpp"

TEST_CASE("pooling leaves the padding out") {
  for (const char* pool : {"max_pool", "average_pool"}) {
    check(pool, floats({{2, 3, 7, 9}}));
    check(pool, floats({{1, 1, 263, 21}}), {{"stride_h", 2}, {"stride_w", 2}});
    check(pool, {seeded({1, 2, 9, 38}, -2, -1)},
          {{"size_h", 3},
           {"size_w", 4},
           {"stride_h", 2},
           {"stride_w", 3},
           {"padding_h", 1},
           {"padding_w", 2}});
    check(pool, floats({{1, 1, 2, wide}}));
    check(pool, floats({{1, 1, 2, wide}}), {{"size_w", wide - 1}});
    check(pool, floats({{1, 2, 230, 230}}), {{"size_h", 230}, {"size_w", 230}});
    check(pool, floats({{0, 3, 4, 4}}));
    check(pool, floats({{1, 1, 1, 4}}));
    CHECK(error_of(pool, floats({{4, 4}})) == "rank-mismatch");
  }
}

TEST_CASE("convolution") {
  check("conv2d", floats({{2, 3, 7, 9}, {4, 3, 3, 2}, {4}}));
  check("conv2d", floats({{1, 131, 2, 3}, {130, 131, 1, 1}}));
  check("conv2d", floats({{1, 4, 9, 11}, {6, 2, 3, 3}, {6}}),
        {{"groups", 2},
         {"stride_h", 2},
         {"stride_w", 3},
         {"padding_h", 3},
         {"padding_w", 1},
         {"dilation_h", 2},
         {"dilation_w", 2}});
  check("conv2d", floats({{1, 1, 1, wide}, {1, 1, 1, 3}, {1}}), {{"padding_w", 1}});
  check("conv2d", floats({{0, 3, 4, 4}, {2, 3, 2, 2}}));
  check("conv2d", floats({{1, 0, 4, 4}, {2, 0, 2, 2}, {2}}));
  CHECK(error_of("conv2d", floats({{1, 3, 4, 4}, {2, 4, 2, 2}})) == "shape-mismatch");
  CHECK(error_of("conv2d", floats({{1, 3, 4, 4}, {2, 3, 2, 2}}), {{"groups", 0}}) ==
        "bad-argument");
}

TEST_CASE("nearest-neighbour resize") {
  const auto size = [](double height, double width) {
    return Changes{{"size_h", height}, {"size_w", width}};
  };
  check("resize_nearest", floats({{2, 3, 5, 7}}), size(131, 20));
  check("resize_nearest", floats({{1, 1, 8, 12}}), size(4, 3));
  check("resize_nearest", floats({{1, 1, 1, wide}}), size(2, 60'000));
  check("resize_nearest", floats({{1, 1, 2, wide}}), size(1, 3));
  check("resize_nearest", floats({{1, 1, 3, 3}}), size(0, 2));
  CHECK(error_of("resize_nearest", floats({{1, 1, 0, 3}}), size(2, 2)) == "shape-mismatch");
}
