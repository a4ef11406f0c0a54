// scaled_matmul, against plain loops. Scales are small whole numbers, so every answer is exact.
#include "tests/jit/quantised/machines.hpp"
#include "tests/support/throws.hpp"

namespace tilewright::test {
namespace {

using i8 = std::int8_t;
using u8 = std::uint8_t;

struct Problem {
  std::int64_t m, k, n, block_of_a, block_of_b;
};

std::vector<double> scaled_product(const Tensor& a, const Tensor& a_scales, const Tensor& b,
                                   const Tensor& b_scales) {
  const std::int64_t depth = a.shape(1);
  const auto scaled = [depth](const Tensor& rows, const Tensor& scales) {
    std::vector<double> values = values_of(rows);
    const std::vector<double> factors = values_of(scales);
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] *= factors[i / (depth / scales.shape(1))];
    return tensor_of(DType::f64, rows.shape(), values);
  };
  return product_of(scaled(a, a_scales),
                    scaled(b.permute({1, 0}), b_scales.permute({1, 0})).permute({1, 0}));
}

template <class A, class B>
AnyKernel scaled_kernel() {
  return kernel("scaled", [](In<A> a, In<float> as, In<B> b, In<float> bs, Out<float> c) {
    parallel_for(tiles(c.shape(0), 40), [&](Slice m) {
      parallel_for(tiles(c.shape(1), 48), [&](Slice n) {
        store(c(m, n),
              scaled_matmul(load(a(m, all)), load(as(m, all)), load(b(all, n)), load(bs(all, n))));
      });
    });
  });
}

/// Any bytes, but the first row has only the least, and the last only the greatest.
template <class T>
Tensor extreme_bytes(std::int64_t rows, std::int64_t length, std::uint64_t seed) {
  constexpr int least = std::is_signed_v<T> ? -128 : 0;
  const Tensor bytes = random_integers(dtype_of<T>, {rows, length}, seed, least, least + 255);
  for (const auto& [row, value] : {std::pair(rows - 1, least + 255), {0, least}})
    bytes.select(0, row).copy_from(random_integers(dtype_of<T>, {length}, 0, value, value));
  return bytes;
}

template <class A, class B>
void check_scaled(const Problem& p, Tensor (*lay_out)(const Tensor&)) {
  const Tensor a = extreme_bytes<A>(p.m, p.k, 1);
  const Tensor b = extreme_bytes<B>(p.n, p.k, 2).permute({1, 0});
  const Tensor a_scales = random_integers(DType::f32, {p.m, p.k / p.block_of_a}, 3, 1, 2);
  const Tensor b_scales = random_integers(DType::f32, {p.k / p.block_of_b, p.n}, 4, -1, 1);
  const std::vector<double> expected = scaled_product(a, a_scales, b, b_scales);
  for (const auto& [name, product] : every_way(scaled_kernel<A, B>())) {
    INFO(name << ", " << p.m << "x" << p.k << "x" << p.n);
    const Tensor c = Tensor::zeros<float>({p.m, p.n});
    product.call({a, a_scales, lay_out(b), b_scales, c});
    CHECK(difference(c, expected) == "");
  }
}

Tensor by_columns(const Tensor& b) { return b; }
Tensor by_rows(const Tensor& b) { return b.clone(); }
Tensor in_panels(const Tensor& b) { return pack(b, {.keep_unpacked = false}); }

TEST_CASE("scaled_matmul is exact for every pair of byte types, with the extreme bytes") {
  check_scaled<i8, i8>({19, 96, 53, 32, 32}, by_rows);
  check_scaled<u8, i8>({3, 96, 53, 32, 32}, by_columns);
  check_scaled<i8, u8>({2, 96, 53, 32, 32}, in_panels);
  check_scaled<u8, u8>({19, 96, 17, 32, 32}, in_panels);
  check_scaled<i8, i8>({45, 96, 17, 32, 32}, in_panels);
}

TEST_CASE("scaled_matmul takes blocks of any size, and different ones on each side") {
  check_scaled<i8, i8>({1, 128, 35, 64, 16}, by_columns);
  check_scaled<i8, i8>({7, 96, 9, 8, 96}, by_rows);
  check_scaled<u8, i8>({5, 42, 20, 7, 21}, in_panels);
  check_scaled<i8, u8>({5, 10, 1, 1, 2}, by_rows);
}

TEST_CASE("A product fuses with what decodes its operand, for few rows and for many") {
  // A row of the weights is in blocks of 8 bytes, whose nibbles are 16 weights.
  const auto decoded = [](const In<u8>& weights, const Slice& n) {
    const Tile bytes = load(weights.reshape({weights.shape(0), -1, 8})(n, all, all));
    const Tile nibbles = concat({bytes & 15, bytes >> 4}, 2);
    return transpose(reshape(cast<i8>(cast<i8>(nibbles) - 8), {n, weights.shape(1) * 2}));
  };
  const auto body = [&](In<i8> a, In<u8> weights, Out<float> scaled, Out<float> plain) {
    parallel_for(tiles(weights.shape(0), 32), [&](Slice n) {
      const Tile left = load(a());
      store(scaled(all, n), scaled_matmul(left, full<float>({1, 1}, 2), decoded(weights, n),
                                          full<float>({a.shape(1) / 16, 1}, 0.5F)));
      store(plain(all, n), matmul(cast<float>(left), cast<float>(decoded(weights, n))));
    });
  };
  const auto [rows, is_packed] = GENERATE(table<int, bool>({{1, true}, {3, false}, {21, true}}));
  const Tensor a = extreme_bytes<i8>(rows, 80, 1);
  const Tensor stored = extreme_bytes<u8>(41, 40, 2);
  const std::vector<u8> bytes = stored.to_vector<u8>();
  std::vector<double> weights(2 * bytes.size());
  for (std::size_t i = 0; i < weights.size(); ++i)
    weights[i] = ((bytes[(i / 16 * 8) + (i % 8)] >> (i % 16 / 8 * 4)) & 15) - 8;
  const auto expected = product_of(a, tensor_of(DType::f32, {41, 80}, weights).permute({1, 0}));
  for (const auto& [name, product] : every_way(kernel("decoding", body))) {
    INFO(name << ", " << rows << " rows");
    const Tensor scaled = Tensor::zeros<float>({rows, 41});
    const Tensor plain = Tensor::zeros<float>({rows, 41});
    product.call({a, is_packed ? pack(stored, {.axis = 1, .block = 8}) : stored, scaled, plain});
    CHECK(difference(scaled, expected) == "");
    CHECK(difference(plain, expected) == "");
  }
}

TEST_CASE("Dead bytes and dead scales count as zero in scaled_matmul") {
  EVERYWHERE(options);
  const auto body = [](In<i8> a, In<float> as, In<i8> b, In<float> bs, Out<float> c) {
    Tile total = zeros<float>({c.shape(0), c.shape(1)}, psum);
    // The last tile of bytes is half dead, and so is that of their scales.
    serial_for(tiles(a.shape(1) / 16, 4), [&](Slice blocks) {
      const Slice k = slice(blocks.start() * 16, 64).take(blocks.length() * 16);
      total += scaled_matmul(load(a(all, k)), load(as(all, blocks)), load(b(k, all)),
                             load(bs(blocks, all)));
    });
    store(c(), total);
  };
  const Tensor a = extreme_bytes<i8>(5, 96, 1);
  const Tensor b = extreme_bytes<i8>(96, 19, 2);
  const Tensor a_scales = random_integers(DType::f32, {5, 6}, 3, 1, 2);
  const Tensor b_scales = random_integers(DType::f32, {6, 19}, 4, -2, 2);
  const Tensor c = Tensor::zeros<float>({5, 19});
  kernel("ragged", body, options)(a, a_scales, b, b_scales, c);
  CHECK(difference(c, scaled_product(a, a_scales, b, b_scales)) == "");
}

TEST_CASE("A scaled product with no terms is zero") {
  const auto body = [](In<i8> a, In<float> as, In<i8> b, In<float> bs, Out<float> y) {
    store(y(), scaled_matmul(load(a()), load(as()), load(b()), load(bs())));
  };
  for (const Engine engine : {Engine::interpreter, Engine::jit}) {
    const Tensor y = Tensor::from_vector<float>(std::vector(6, 1.0F), {2, 3});
    kernel("empty", body, {.target = Target::cpu(), .engine = engine})(
        Tensor::zeros<i8>({2, 0}), Tensor::zeros<float>({2, 0}), Tensor::zeros<i8>({0, 3}),
        Tensor::zeros<float>({0, 3}), y);
    CHECK(difference(y, std::vector<double>(6)) == "");
  }
}

TEST_CASE("The mistakes of scaled_matmul are reported at their line") {
  int line = 0;
  const auto multiplying = [&line]<class B = i8>(const std::vector<IntList>& shapes,
                                                 B /*type*/ = {}) {
    return [&line, shapes] {
      const auto body = [&](In<i8> a, In<float> as, In<B> b, In<float> bs, Out<float> y) {
        line = __LINE__ + 1;
        std::ignore = scaled_matmul(load(a()), load(as()), load(b()), load(bs()));
        store(y(), 0);
      };
      kernel("bad", body, {.target = Target::cpu()})(
          Tensor::zeros<i8>(shapes[0]), Tensor::zeros<float>(shapes[1]),
          Tensor::zeros<B>(shapes[2]), Tensor::zeros<float>(shapes[3]), Tensor::zeros<float>({1}));
    };
  };
  check_throws(multiplying({{2, 8}, {2, 2}, {8, 3}, {2, 3}}, 0.0F), "dtype-mismatch", line,
               {"f32"});
  check_throws(multiplying({{2, 8}, {2, 2}, {4, 3}, {2, 3}}), "shape-mismatch", line, {"K is 8"});
  check_throws(multiplying({{2, 8}, {2, 3}, {8, 3}, {2, 3}}), "shape-mismatch", line,
               {"[M, K / block]"});
  check_throws(multiplying({{2, 8}, {2, 0}, {8, 3}, {2, 3}}), "shape-mismatch", line,
               {"[M, K / block]"});
  check_throws(multiplying({{2, 8}, {2, 2}, {8, 3}, {3, 2}}), "shape-mismatch", line,
               {"[K / block, N]"});
  check_throws(multiplying({{2, 12}, {2, 2}, {12, 3}, {3, 3}}), "shape-mismatch", line,
               {"blocks of 6", "of 4"});
  check_throws(multiplying({{1, 40000}, {1, 1}, {40000, 1}, {1, 1}}), "limit-exceeded", line,
               {"32768"});
}

}  // namespace
}  // namespace tilewright::test
