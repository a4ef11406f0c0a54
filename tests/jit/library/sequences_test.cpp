// Attention, rotary embedding and the selective scan.
#include "check.hpp"

using tw::DType;

TEST_CASE("attention at awkward sizes") {
  check("attention", floats({{2, 4, 5, 8}, {2, 2, 7, 8}, {2, 2, 7, 3}}));
  check("attention", floats({{1, 1, 130, 5}, {1, 1, 645, 5}, {1, 1, 645, 6}}), {{"scale", 9}});
  check("attention", floats({{1, 2, 1, 131}, {1, 1, 9, 131}, {1, 1, 9, 515}}));
  check("attention", floats({{1, 1, 2, wide}, {1, 1, 3, wide}, {1, 1, 3, 2}}));
  check("attention", floats({{1, 1, 3, 4}, {1, 1, 0, 4}, {1, 1, 0, 2}}));
  check("attention", floats({{1, 1, 3, 0}, {1, 1, 2, 0}, {1, 1, 2, 2}}));
  check("attention", floats({{0, 2, 3, 4}, {0, 1, 2, 4}, {0, 1, 2, 2}}));
  CHECK(error_of("attention", floats({{1, 3, 2, 4}, {1, 2, 2, 4}, {1, 2, 2, 4}})) ==
        "shape-mismatch");
  CHECK(error_of("attention", floats({{1, 2, 2, 4}, {1, 2, 2, 4}, {1, 2, 3, 4}})) ==
        "shape-mismatch");
}

TEST_CASE("attention's masks") {
  const auto inputs = [](std::int64_t queries, std::int64_t keys) {
    return floats({{1, 1, queries, 4}, {1, 1, keys, 4}, {1, 1, keys, 3}});
  };
  check("attention", inputs(700, 650), {{"causal", 1}});
  check("attention", inputs(5, 140), {{"causal", 1}});
  check("attention", inputs(400, 400), {{"causal", 1}, {"left_window", 200}});
  check("attention", inputs(140, 300), {{"left_window", 3}, {"right_window", 2}});
  check("attention", inputs(260, 300), {{"left_window", 0}});
  check("attention", inputs(9, 9), {{"left_window", 9e15}, {"right_window", 9e15}});
  CHECK(error_of("attention", inputs(2, 2), {{"left_window", -2}}) == "bad-argument");
}

TEST_CASE("a query that sees no key gives zeros") {
  const auto inputs = floats({{1, 1, 140, 4}, {1, 1, 3, 4}, {1, 1, 3, 2}});
  const Changes window = {{"causal", 1}, {"left_window", 1}};
  check("attention", inputs, window);
  CHECK(run("attention", inputs, window)[0].slice(2, 4, 136).to_vector<float>() ==
        std::vector<float>(272, 0));
}

TEST_CASE("paged attention") {
  const auto paged = [](std::vector<tw::Tensor> qkv, const std::vector<std::int32_t>& lengths,
                        std::int64_t blocks) {
    qkv.push_back(
        seeded({lengths.size(), blocks}, 0, static_cast<double>(qkv[1].shape(0)), DType::i32));
    qkv.push_back(tw::Tensor::from_vector(lengths, {lengths.size()}));
    return qkv;
  };
  const auto small = floats({{4, 6, 8}, {9, 2, 16, 8}, {9, 2, 16, 5}});
  check("paged_attention", paged(small, {0, 1, 16, 47}, 3));
  check("paged_attention", paged(floats({{1, 130, 3}, {3, 1, 600, 3}, {3, 1, 600, 2}}), {1190}, 2));
  check("paged_attention", paged(floats({{1, 1, 131}, {2, 1, 1, 131}, {2, 1, 1, 515}}), {3}, 3));
  check("paged_attention", paged(floats({{0, 2, 3}, {2, 1, 4, 3}, {2, 1, 4, 3}}), {}, 2));
  CHECK(error_of("paged_attention", paged(small, {0, 1, 16, 49}, 3)) == "out-of-bounds");
}

TEST_CASE("paged attention compiles once for all lengths") {
  const auto kernel = tw::kernels::paged_attention();
  const auto in = floats({{1, 2, 4}, {5, 1, 4, 4}, {5, 1, 4, 4}});
  for (const std::int32_t length : {1, 7, 20}) {
    const tw::Tensor table = seeded({1, (length + 3) / 4}, 0, 5, DType::i32);
    kernel(in[0], in[1], in[2], table, seeded({1}, length, length, DType::i32), in[0].clone());
  }
  CHECK(kernel.compilations() == 1);
}

TEST_CASE("rotary embedding") {
  for (const double interleaved : {0.0, 1.0}) {
    const Changes changes = {{"interleaved", interleaved}};
    check("rotary_embedding", floats({{2, 3, 130, 10}, {130, 5}, {130, 5}}), changes);
    check("rotary_embedding", floats({{2, 3, 4, 9}, {2, 1, 4, 3}, {2, 1, 4, 3}}), changes);
    check("rotary_embedding", floats({{1, wide}, {1, wide / 2}, {1, wide / 2}}), changes);
  }
  check("rotary_embedding", floats({{0, 4}, {0, 2}, {0, 2}}));
  check("rotary_embedding", floats({{3, 4}, {3, 0}, {3, 0}}));
  CHECK(error_of("rotary_embedding", floats({{3, 4}, {3, 3}, {3, 3}})) == "shape-mismatch");
}

TEST_CASE("selective scan") {
  const auto inputs = [](std::int64_t b, std::int64_t l, std::int64_t d, std::int64_t n) {
    auto in = floats({{b, l, d}, {}, {}, {b, l, n}, {b, l, n}, {d}});
    in[1] = seeded({b, l, d}, 0, 0.5);
    in[2] = seeded({d, n}, -2, 0);
    return in;
  };
  check("selective_scan", inputs(2, 37, 19, 16));
  check("selective_scan", inputs(1, 3, 5, 131));
  check("selective_scan", inputs(1, 2, wide, 1));
  check("selective_scan", inputs(1, 0, 3, 2));
  check("selective_scan", inputs(1, 4, 3, 0));
}

TEST_CASE("a library kernel is called like any other") {
  const auto in = floats({{1, 8, 100, 64}, {1, 2, 100, 64}, {1, 2, 100, 64}});
  const tw::Tensor &q = in[0], &k = in[1], &v = in[2];

  const auto attention = tw::kernels::attention({.causal = true});
  const tw::Tensor y = tw::Tensor::empty<float>({1, 8, 100, 64});
  attention(q, k, v, y);

  // The first query sees only the first key.
  CHECK(y.select(2, 0).slice(1, 0, 2, 4).to_vector<float>() == v.select(2, 0).to_vector<float>());
  CHECK_THROWS_WITH(attention(q, k, v, v.clone()), Catch::Matchers::Contains("y has shape"));
}
