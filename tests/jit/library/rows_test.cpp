// The kernels that work along the last axis.
#include <limits>

#include "check.hpp"

using tw::DType;

namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

const std::vector<tw::IntList>& row_shapes() {
  static const std::vector<tw::IntList> shapes = {{1},       {130, 77}, {2, 3, 5},
                                                  {2, wide}, {0, 4},    {3, 0}};
  return shapes;
}

}  // namespace

TEST_CASE("softmax") {
  for (const tw::IntList& shape : row_shapes()) check("softmax", {seeded(shape, -30, 30)});
  check("softmax", floats({{}}));
  check("softmax", {seeded({3, 9}, -10010, -10000)});
  check("softmax", {seeded({4, 5, 6}).permute({2, 0, 1})});
}

TEST_CASE("a wide softmax survives chunks that are all minus infinity") {
  std::vector<float> x(wide, -infinity);
  x[wide - 2] = x[wide - 1] = 0;
  std::vector<float> expected(wide, 0);
  expected[wide - 2] = expected[wide - 1] = 0.5;
  CHECK((run("softmax", {tw::borrow(x)})[0].to_vector<float>() == expected));
}

TEST_CASE("the normalisations") {
  for (const tw::IntList& shape : row_shapes()) {
    check("layer_norm", floats({shape, {shape.back()}, {shape.back()}}));
    check("rms_norm", floats({shape, {shape.back()}}));
  }
  check("layer_norm", floats({{2, 3, 5}, {3, 5}, {1}}), {{"epsilon", 0.1}});
  check("layer_norm", floats({{3, 5}, {5}}));
  check("rms_norm", floats({{2, 3, 5}, {2, 1, 5}}), {{"epsilon", 0.1}});
  CHECK(error_of("layer_norm", floats({{3, 5}, {4}, {5}})) == "shape-mismatch");
  CHECK(error_of("rms_norm", floats({{3, 5}, {2, 3, 5}})) == "shape-mismatch");
}

TEST_CASE("layer norm centres before it squares") {
  check("layer_norm", {seeded({2, 64}, 99, 101), seeded({64})});
  check("layer_norm", {seeded({1, wide}, 99, 101), seeded({wide})});
}

TEST_CASE("layer norm of a constant row is zero") {
  for (const std::int64_t width : {std::int64_t{7}, std::int64_t{768}, wide}) {
    for (const float value : {1234.567F, -12345678.0F, 3e38F}) {
      std::vector<float> x(width, value);
      const tw::Tensor y =
          run("layer_norm", {tw::borrow(x), seeded({1}), tw::Tensor::zeros<float>({1})})[0];
      CHECK((y.to_vector<float>() == std::vector<float>(width, 0)));
    }
  }
}

TEST_CASE("RMS norm fused with the QKV projection") {
  check("rms_norm_qkv", floats({{130, 131}, {131}, {131, 21}}));
  check("rms_norm_qkv", floats({{2, 3, 700}, {700}, {700, 516}}));
  check("rms_norm_qkv", {seeded({wide}), seeded({wide}, -0.1, 0.1), seeded({wide, 3})});
  check("rms_norm_qkv", floats({{0, 4}, {4}, {4, 3}}));
  check("rms_norm_qkv", floats({{2, 0}, {0}, {0, 3}}));
}

TEST_CASE("cumsum") {
  for (const tw::IntList& shape : row_shapes()) check("cumsum", floats({shape}));
}

TEST_CASE("top_k keeps the first of equals") {
  const auto tied = [](const tw::IntList& shape, double levels) {
    return seeded(shape, 0, levels, DType::i32).cast<float>();
  };
  check("top_k", {tied({130, 77}, 20)}, {{"k", 5}});
  check("top_k", {tied({2, 3, 5}, 3)}, {{"k", 5}});
  check("top_k", {tied({2, wide}, 10000)}, {{"k", 40}});
  // This one makes 81 million comparisons, which would take the interpreter too long.
  check("top_k", {tied({9000}, 500)}, {{"k", 4500}}, {tw::Engine::jit});
  check("top_k", {tied({2, 23'000}, 10000)}, {{"k", 2100}}, {tw::Engine::jit});
  check("top_k", floats({{3, 4}}), {{"k", 0}});
  check("top_k", floats({{0, 4}}), {{"k", 2}});
  const std::vector<float> special = {-infinity, 1, std::numeric_limits<float>::quiet_NaN(),
                                      -infinity, infinity};
  check("top_k", {tw::borrow(special)}, {{"k", 5}});
  CHECK(error_of("top_k", floats({{3, 4}}), {{"k", 5}}) == "bad-argument");
}

TEST_CASE("cross entropy") {
  check("cross_entropy", {seeded({130, 77}, -30, 30), seeded({130}, -77, 77, DType::i32)});
  check("cross_entropy", {seeded({2, 3, 5}), seeded({2, 3}, 0, 5, DType::i64)});
  check("cross_entropy", {seeded({wide}, -9, 9), seeded({}, 0, wide, DType::i64)});
  check("cross_entropy", {seeded({0, 5}), seeded({0}, 0, 5, DType::i32)});
  CHECK(error_of("cross_entropy", {seeded({2, 5}), seeded({2}, 5, 6, DType::i32)}) ==
        "index-out-of-range");
  CHECK(error_of("cross_entropy", {seeded({2, 5}), seeded({3}, 0, 5, DType::i32)}) ==
        "shape-mismatch");
}

TEST_CASE("cross entropy with a label to ignore") {
  check("cross_entropy", {seeded({130, 7}, -9, 9), seeded({130}, -1, 7, DType::i32)},
        {{"ignore_index", -1}});
  check("cross_entropy", {seeded({2, 9, 5}), seeded({2, 9}, 0, 5, DType::i64)},
        {{"ignore_index", 3}});

  const float nan = std::numeric_limits<float>::quiet_NaN();
  const tw::Tensor logits = tw::Tensor::from_vector<float>({0, 0, nan, 1, 5, 5}, {3, 2});
  const tw::Tensor labels = tw::Tensor::from_vector<std::int32_t>({1, -100, -1}, {3});
  const std::vector<float> loss =
      run("cross_entropy", {logits, labels}, {{"ignore_index", -100}})[0].to_vector<float>();
  CHECK(std::abs(loss[0] - std::log(2.0)) < 1e-6);
  CHECK(loss[1] == 0);
  CHECK(std::abs(loss[2] - std::log(2.0)) < 1e-6);
  // No int32 is this label, although -100 has its low bits.
  for (const Changes& changes : {Changes{}, Changes{{"ignore_index", 0x1p32 - 100}}}) {
    CHECK(error_of("cross_entropy", {logits, labels}, changes) == "index-out-of-range");
  }
}
