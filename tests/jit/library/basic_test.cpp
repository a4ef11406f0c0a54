// Elementwise kernels, products and moves.
#include "check.hpp"

using tw::DType;

TEST_CASE("add broadcasts at any shape") {
  check("add", floats({{}, {}}));
  check("add", floats({{wide}, {wide}}));
  check("add", floats({{130, 77}, {77}}));
  check("add", floats({{2, wide}, {2, 1}}));
  check("add", floats({{3, 1, 5}, {2, 1, 4, 1}}));
  check("add", floats({{2, 1, 2, 1, 2, 1, 2, 3}, {2, 1, 2, 1, 2, 1, 1}}));
  check("add", floats({{0, 5}, {1, 5}}));
  check("add", floats({{3, 0}, {}}));
  check("add", {seeded({5, 4, 3}).permute({2, 0, 1}), seeded({3, 5, 4}).slice(1, 4, 5, -1)});
  CHECK(error_of("add", floats({{3, 4}, {3, 5}})) == "shape-mismatch");
}

TEST_CASE("gelu in both forms") {
  check("gelu", {seeded({}, -5, 5)});
  check("gelu", {seeded({3, 45, 7}, -5, 5)});
  check("gelu", {seeded({wide}, -5, 5)}, {{"approximate", 1}});
  check("gelu", floats({{4, 0, 2}}));
}

TEST_CASE("matmul follows NumPy's rules for batches and vectors") {
  check("matmul", floats({{130, 129}, {129, 515}}));
  check("matmul", floats({{1, 128}, {128, 1}}));
  check("matmul", floats({{3, 1, 5, 7}, {2, 7, 9}}));
  check("matmul", floats({{3, 5, 7}, {7, 9}}));
  check("matmul", floats({{7}, {2, 7, 9}}));
  check("matmul", floats({{2, 5, 7}, {7}}));
  check("matmul", floats({{wide}, {wide}}));
  check("matmul", floats({{5, 0}, {0, 3}}));
  check("matmul", floats({{0, 4}, {4, 3}}));
  check("matmul", floats({{0, 2, 4}, {1, 4, 3}}));
  check("matmul", floats({{40, 70}, {70, 50}}), {{"tile_m", 32}, {"tile_k", 16}, {"tile_n", 24}});
  CHECK(error_of("matmul", floats({{3, 4}, {5, 3}})) == "shape-mismatch");
  CHECK(error_of("matmul", floats({{3, 4}, {1, 3}})) == "shape-mismatch");
  CHECK(error_of("matmul", floats({{2, 3, 4}, {3, 4, 3}})) == "shape-mismatch");
  CHECK(error_of("matmul", floats({{}, {3}})) == "rank-mismatch");
}

TEST_CASE("matmul in narrow types") {
  for (const auto& [a, b] : std::vector<std::pair<tw::IntList, tw::IntList>>{
           {{130, 131}, {131, 33}}, {{2, 1, 3}, {3, 515}}, {{4, 0}, {0, 4}}}) {
    check("matmul_bf16", {seeded(a, -1, 1, DType::bf16), seeded(b, -1, 1, DType::bf16, 1)});
    check("matmul_int8", {seeded(a, -128, 128, DType::i8), seeded(b, -128, 128, DType::i8, 1)});
  }
}

TEST_CASE("matmul with bias and GELU") {
  check("matmul_bias_gelu", floats({{130, 40}, {40, 515}, {515}}));
  check("matmul_bias_gelu", floats({{2, 3, 130}, {130, 5}, {3, 1}}), {{"approximate", 1}});
  check("matmul_bias_gelu", floats({{4, 6}, {6}, {4}}));
  check("matmul_bias_gelu", floats({{3, 0}, {0, 5}, {5}}));
  CHECK(error_of("matmul_bias_gelu", floats({{3, 4}, {4, 5}, {4}})) == "shape-mismatch");
}

TEST_CASE("transpose") {
  for (const tw::IntList& shape :
       std::vector<tw::IntList>{{}, {5}, {130, 259}, {2, wide}, {3, 4, 5, 6}, {0, 3}}) {
    check("transpose", floats({shape}));
  }
  const tw::Tensor x = seeded({3, 4, 5});
  for (const std::vector<int>& order : {std::vector{1, 0, 2}, {1, 2, 0}, {0, 2, 1}}) {
    const tw::Tensor y = tw::Tensor::zeros<float>(x.permute(order).shape());
    tw::kernels::transpose({order})(x, y);
    CHECK(y.to_vector<float>() == x.permute(order).to_vector<float>());
  }
  CHECK_THROWS_WITH(tw::kernels::transpose({{0, 0, 1}})(x, x.clone()),
                    Catch::Matchers::Contains("bad-argument"));
}

TEST_CASE("embedding is ONNX's Gather along axis 0") {
  check("embedding", {seeded({50, 33}), seeded({130}, -50, 50, DType::i32)});
  check("embedding", {seeded({7, 3, 2, 5}), seeded({2, 3}, -7, 7, DType::i64)});
  check("embedding", {seeded({9}), seeded({4}, 0, 9, DType::i64)});
  check("embedding", {seeded({3, wide}), seeded({}, 2, 3, DType::i32)});
  check("embedding", {seeded({3, 4}), seeded({0, 2}, 0, 3, DType::i32)});
  check("embedding", {seeded({3, 0}), seeded({2}, 0, 3, DType::i32)});
  for (const double id : {3.0, -4.0, 4294967296.0}) {
    CHECK(error_of("embedding", {seeded({3, 4}), seeded({2}, id, id, DType::i64)}) ==
          "index-out-of-range");
  }
}

TEST_CASE("the embedding's gradient counts every duplicate") {
  check("embedding_gradient",
        {seeded({300}, -7, 7, DType::i32), seeded({300, 33}), seeded({7, 33})});
  check("embedding_gradient",
        {seeded({2, 3}, 0, 4, DType::i64), seeded({2, 3, 2, 5}), seeded({4, 2, 5})});
  check("embedding_gradient",
        {seeded({3}, 0, 2, DType::i32), seeded({3, wide}), seeded({2, wide})});
  check("embedding_gradient", {seeded({0}, 0, 2, DType::i32), seeded({0, 3}), seeded({2, 3})});
}

TEST_CASE("every kernel's samples make a call that the planner accepts") {
  for (const tw::KernelEntry& entry : registry().entries()) {
    INFO(entry.name);
    const tw::Request request = tw::sample_request(entry, {.engine = tw::Engine::interpreter});
    CHECK(entry.make(request).compile().warnings().empty());
  }
}
