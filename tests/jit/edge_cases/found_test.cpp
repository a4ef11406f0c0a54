// Faults that random kernels have found, each as a small kernel with a plain answer.
#include <numeric>

#include <tilewright/kernel.hpp>
#include <tilewright/language.hpp>

#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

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

TEST_CASE("Short stores that overlap keep their order, when the first is reversed") {
  EVERYWHERE(options);
  const auto body = [](In<int> x, Out<int> y) {
    const Tile t = load(x(all));
    store(y(slice(3, 4, -1)), t);
    store(y(slice(0, 4)), t);
  };
  const Tensor y = Tensor::zeros<int>({4});
  kernel("twice", body, options)(tensor_of(DType::i32, {4}, {1, 2, 3, 4}), y);
  CHECK(difference(y, {1, 2, 3, 4}) == "");
}

TEST_CASE("A scan goes on from a ragged interior into the border") {
  EVERYWHERE(options);
  const auto body = [](In<int> x, Out<int> y) {
    const Tile padded = load(x.padded(0, 0, 3, Edge::constant(0))(slice(0, y.shape(0))));
    store(y(all), cumsum(iota<int>({1, y.shape(0)}, 1), 1) + padded);
  };
  const Tensor y = Tensor::zeros<int>({22});
  kernel("scan", body, options)(Tensor::zeros<int>({19}), y);
  std::vector<double> expected(22);
  for (int i = 0; i < 22; ++i) expected[i] = i * (i + 1) / 2.0;
  CHECK(difference(y, expected) == "");
}

TEST_CASE("A scan keeps its order where the rows that it reads come in short runs") {
  EVERYWHERE(options, Target::cpu());
  const auto body = [](In<int> x, Out<int> y) {
    store(y(all), cumsum(load(x.windows(0, 24, 25).reshape({-1})(all)), 1));
  };
  std::vector<double> counting(49);
  std::iota(counting.begin(), counting.end(), 0);
  const Tensor y = Tensor::zeros<int>({48});
  kernel("scan", body, options)(tensor_of(DType::i32, {49}, counting), y);
  counting.erase(counting.begin() + 24);
  std::partial_sum(counting.begin(), counting.end(), counting.begin());
  CHECK(difference(y, counting) == "");
}

TEST_CASE("Tiles of two types take turns at one address") {
  EVERYWHERE(options);
  const detail::ScopedDevice small_pages({256, true});
  const auto body = [](In<std::int8_t> b, Out<int> sums, Out<int> before, Out<int> counts) {
    parallel_for(tiles(11, 6), [&](const Slice& s) {
      Tile count = zeros<int>({1, s});
      serial_for(counts.extent(0), [&](const Index&) { count += 1; });
      const Tile old = fetch_add(sums(s, s), matmul(full<std::int8_t>({s, s}, 1), load(b(s, s))));
      store(counts(s), count);
      store(before(s, s), old);
    });
  };
  const Tensor sums = Tensor::zeros<int>({11, 11});
  kernel("turns", body, options)(tensor_of(DType::i8, {11, 11}, std::vector<double>(121, 2)), sums,
                                 Tensor::zeros<int>({11, 11}), Tensor::zeros<int>({11}));
  std::vector<double> expected(121);
  for (int at = 0; at < 121; ++at) {
    if ((at / 11 < 6) == (at % 11 < 6)) expected[at] = at / 11 < 6 ? 12 : 10;
  }
  CHECK(difference(sums, expected) == "");
}

TEST_CASE("A product of a tile that was copied for a view adds each step once") {
  EVERYWHERE(options, Target::cpu());
  const auto body = [](In<float> a, In<float> b, InOut<float> y) {
    Tile sums = load(y(all, all));
    serial_for(tiles(4, 2), [&](const Slice& k) {
      Tile part = load(a(all, k));
      const Tile copied = load(part.view().padded(0, 0, 1, Edge::constant(0))(all));
      sums += matmul(copied(slice(0, 53)), load(b(k, all)));
    });
    store(y(all, all), sums);
  };
  std::vector<double> counting(212);
  std::iota(counting.begin(), counting.end(), 0);
  const Tensor y = Tensor::zeros<float>({53, 22});
  kernel("steps", body, options)(tensor_of(DType::f32, {53, 4}, counting),
                                 tensor_of(DType::f32, {4, 22}, std::vector<double>(88, 1)), y);
  std::vector<double> expected;
  for (int row = 0; row < 53; ++row) expected.insert(expected.end(), 22, (16 * row) + 6);
  CHECK(difference(y, expected) == "");
}

TEST_CASE("A masked load may start one element before a packed panel") {
  EVERYWHERE(options, Target::cpu());
  const auto body = [](In<float> x, Out<float> y) {
    serial_for(tiles(18, 16), [&](const Slice& s) {
      store(y.slice(all, all, 0)(all, s), load(x(slice(0, 1), s - 1), positions(s, 1) >= 1, -1));
    });
  };
  std::vector<double> counting(18);
  std::iota(counting.begin(), counting.end(), 0);
  const Tensor y = Tensor::zeros<float>({1, 18, 2});
  kernel("shifted", body, options)(pack(tensor_of(DType::f32, {1, 18}, counting), Packing{}), y);
  std::vector<double> expected;
  for (const double i : counting) expected.insert(expected.end(), {i - 1, 0});
  CHECK(difference(y, expected) == "");
}

TEST_CASE("The rows that a constant has past its live ones add nothing to its short sums") {
  EVERYWHERE(options, Target::cpu());
  const int width = GENERATE(1, 2);
  std::vector<int> counting(std::size_t{16} * width);
  std::iota(counting.begin(), counting.end(), 0);
  const auto body = [&](Out<int> y) {
    serial_for(tiles(8, 16), [&](const Slice& rows) {
      store(y(rows, new_axis), sum(constant<int>({rows, width}, counting), 1));
    });
  };
  const Tensor y = Tensor::zeros<int>({8});
  kernel("sums", body, options)(y);
  std::vector<double> expected(8);
  for (int i = 0; i < 8 * width; ++i) expected[i / width] += i;
  CHECK(difference(y, expected) == "");
}

template <class Wide, class Narrow>
void check_narrowed_row(const Options& options, std::int64_t width) {
  const auto body = [&](In<Wide> x, InOut<Narrow> y) {
    // An update cannot end with a vector that overlaps the one before.
    const auto row = y(slice(0, width));
    store(row, cast<Narrow>(load(x(slice(0, width))) + cast<Wide>(load(row))));
  };
  const Tensor y = Tensor::from_vector(std::vector<Narrow>(width + 8, 7), {width + 8});
  kernel("narrow", body, options)(Tensor::from_vector(std::vector<Wide>(width, 3), {width}), y);
  std::vector<double> expected(width, 10);
  expected.resize(width + 8, 7);
  CHECK(difference(y, expected) == "");
}

TEST_CASE("A narrowed row with one element in its last vector leaves what follows it alone") {
  EVERYWHERE(options, Target::cpu());
  const int width = GENERATE(17, 65);
  check_narrowed_row<int, std::int16_t>(options, width);
  check_narrowed_row<int, std::uint8_t>(options, width);
  check_narrowed_row<std::int64_t, int>(options, width);
}

template <class A, class B, class Sum>
void check_product_of_literal(const Options& options) {
  const auto body = [](In<B> b, Out<Sum> y) {
    store(y(all, all), matmul(full<A>({14, 8}, 3), load(b(all, all))));
  };
  const Tensor b = Tensor::from_vector(std::vector<int>(std::size_t{8} * 200, 2), {8, 200});
  const Tensor y = Tensor::zeros<Sum>({14, 200});
  kernel("product", body, options)(b.cast<B>(), y);
  CHECK(difference(y, std::vector<double>(std::size_t{14} * 200, 48)) == "");
}

TEST_CASE("The left side of a product of small elements may be one number throughout") {
  EVERYWHERE(options, Target::cpu());
  check_product_of_literal<std::uint8_t, std::int8_t, int>(options);
  check_product_of_literal<std::int8_t, std::int8_t, int>(options);
  check_product_of_literal<bf16, bf16, float>(options);
}

TEST_CASE("A tiny scaled product may have a left side that lies by columns") {
  EVERYWHERE(options, Target::cpu());
  const auto body = [](In<std::uint8_t> a, In<std::int8_t> scales, In<std::uint8_t> b,
                       Out<float> y) {
    const auto signs = [&] { return sign(cast<float>(load(scales(all, all))) + 1); };
    const auto right = allocate<std::uint8_t>({4, 4}, sbuf);
    store(right(all, all), load(b(all, all)));
    const Tile of_right = transpose(signs());
    const Tile of_left = signs();
    store(y(all, all), scaled_matmul(load(a(all, all)), of_left, load(right(all, all)), of_right));
  };
  std::vector<std::uint8_t> counting(16);
  std::iota(counting.begin(), counting.end(), 0);
  const Tensor b = Tensor::from_vector(counting, {4, 4});
  const Tensor y = Tensor::zeros<float>({4, 4});
  kernel("product", body, options)(b.permute({1, 0}), Tensor::zeros<std::int8_t>({4, 1}), b, y);
  std::vector<double> expected(16);
  for (int at = 0; at < 16; ++at) {
    for (int k = 0; k < 4; ++k)
      expected[at] += counting[(4 * k) + (at / 4)] * counting[(4 * k) + (at % 4)];
  }
  CHECK(difference(y, expected) == "");
}

TEST_CASE("A store to a carried tile of one element is checked") {
  EVERYWHERE(options, Target::cpu());
  const int line = __LINE__ + 3;
  const auto body = [](Scalar<std::int64_t> at, Out<float> y) {
    Tile one = zeros<float>({1, 1});
    serial_for(1, [&](const Index&) { store(one(all, slice(at, 1)), full<float>({1, 1}, 7)); });
    store(y(all, all), one);
  };
  const auto put = kernel("put", body, options);
  const Tensor y = Tensor::zeros<float>({1, 1});
  put(0, y);
  CHECK(difference(y, {7}) == "");
  check_throws([&] { put(1, y); }, "out-of-bounds", line);
}

}  // namespace
}  // namespace tilewright::test
