// Kernels with no loops, on Target::cpu(), which the compiler cuts up.
#include <cmath>

#include <tilewright/tilewright.hpp>

#include "jit/kernel/state.hpp"
#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

namespace tilewright::test {
namespace {

void whole_softmax(In<float> x, Out<float> y) {
  const Tile t = load(x());
  const Tile e = exp(t - max(t, -1));
  store(y(), e / sum(e, -1));
}

void whole_centring(InOut<float> x) { store(x(), load(x()) - mean(load(x()), 0)); }

void whole_product(In<float> a, In<float> b, Out<float> c) {
  store(c(), matmul(load(a()), load(b())));
}

std::int64_t scratch_of(const Compiled& compiled) {
  const detail::Footprint& bytes = detail::KernelAccess::variant(compiled).code->footprint;
  return bytes.root_arena + bytes.arena + bytes.packing;
}

/// A tensor of this shape that takes one row's memory.
Tensor repeated(std::int64_t rows, std::int64_t columns) {
  return Tensor::empty<float>({1, columns}).broadcast_to({rows, columns});
}

}  // namespace

TEST_CASE("A softmax of a whole tensor") {
  EVERYWHERE(options, Target::cpu());
  for (const IntList& shape : {IntList{701, 99}, IntList{9, 130, 99}}) {
    const Tensor x = random_tensor(DType::f32, shape, 1, -5, 5);
    const Tensor y = x.clone();
    kernel("softmax", [](In<float> a, Out<float> b) { whole_softmax(a, b); }, options)(x, y);
    std::vector<double> expected = values_of(x);
    for (auto row = expected.begin(); row != expected.end(); row += 99) {
      double total = 0;
      for (double& value : std::span(row, 99)) total += value = std::exp(value);
      for (double& value : std::span(row, 99)) value /= total;
    }
    CHECK(difference(y, expected, {0, 1e-5}) == "");
  }
}

TEST_CASE("Columns of a whole tensor are centred in place") {
  EVERYWHERE(options, Target::cpu());
  for (const auto& [rows, columns] : {std::pair{1300, 150}, std::pair{140, 1100}}) {
    const Tensor x = random_tensor(DType::f32, {rows, columns}, 1, 10, 11);
    std::vector<double> expected = values_of(x);
    std::vector<double> means(columns);
    for (std::size_t at = 0; at < expected.size(); ++at) means[at % columns] += expected[at] / rows;
    for (std::size_t at = 0; at < expected.size(); ++at) expected[at] -= means[at % columns];
    kernel("centre", [](InOut<float> a) { whole_centring(a); }, options)(x);
    // A chain of n additions strays by up to about the root of n ulp, and an ulp of 10 is 2^-20.
    CHECK(difference(x, expected, {std::sqrt(std::min(rows, 512)) * 0x1p-20, 0}) == "");
  }
}

TEST_CASE("The mean of a whole column is exact where it is constant, whatever its neighbours are") {
  EVERYWHERE(options, Target::cpu());
  constexpr int rows = 1300;
  constexpr int columns = 150;
  // Column 7 is constant. Column 140 differs in one row, which no sample of rows would meet.
  std::vector<double> values = values_of(random_integers(DType::f32, {rows, columns}, 1));
  for (int row = 0; row < rows; ++row) {
    values[(row * columns) + 7] = 0.1F;
    values[(row * columns) + 140] = row == 77 ? rows + 1 : 1;
  }
  const Tensor y = Tensor::empty<float>({columns});
  kernel(
      "means", [](In<float> x, Out<float> m) { store(m(all), mean(load(x()), 0)); }, options)(
      tensor_of(DType::f32, {rows, columns}, values), y);
  CHECK(y.to_vector<float>()[7] == 0.1F);
  CHECK(y.to_vector<float>()[140] == 2);
}

TEST_CASE("A product of whole tensors") {
  EVERYWHERE(options, Target::cpu());
  for (const auto& [m, k, n] : {std::tuple{135, 9, 530}, std::tuple{131, 1100, 19}}) {
    const Tensor a = random_integers(DType::f32, {m, k}, 1);
    const Tensor b = random_integers(DType::f32, {k, n}, 2);
    const Tensor c = Tensor::empty<float>({m, n});
    kernel(
        "product", [](In<float> p, In<float> q, Out<float> r) { whole_product(p, q, r); }, options)(
        a, b, c);
    const std::vector<double> left = values_of(a);
    const std::vector<double> right = values_of(b);
    std::vector<double> expected(std::size_t{1} * m * n);
    for (int at = 0; at < m * n; ++at) {
      for (int i = 0; i < k; ++i)
        expected[at] += left[(at / n * k) + i] * right[(i * n) + (at % n)];
    }
    CHECK(difference(c, expected) == "");
  }
}

TEST_CASE("A tile that is cut up is still read in full before it is stored") {
  EVERYWHERE(options, Target::cpu());
  const auto body = [](InOut<float> x) {
    const Tile t = load(x());
    store(x(), (2 * transpose(t)) + t);
  };
  const Tensor x = random_integers(DType::f32, {300, 300}, 1);
  const std::vector<double> before = values_of(x);
  std::vector<double> expected(before.size());
  for (int at = 0; at < 300 * 300; ++at)
    expected[at] = (2 * before[(at % 300 * 300) + (at / 300)]) + before[at];
  kernel("mirror", body, options)(x);
  CHECK(difference(x, expected) == "");
}

TEST_CASE("A piece of an access reports its fault at the access's line") {
  EVERYWHERE(options, Target::cpu());
  int line = 0;
  const auto body = [&](In<float> table, In<std::int32_t> ids, Out<float> y) {
    line = __LINE__ + 1;
    const Tile rows = load(table(load(ids(all, new_axis)), all));
    store(y(), rows * 2);
  };
  std::vector<double> ids(1000, 3);
  ids[900] = 10;
  check_throws(
      [&] {
        kernel("lookup", body, options)(random_tensor(DType::f32, {10, 100}, 1),
                                        tensor_of(DType::i32, {1000}, ids),
                                        Tensor::empty<float>({1000, 100}));
      },
      "index-out-of-range", line, {"10"});
}

TEST_CASE("Whole tensors are threaded, in scratch that does not grow with them") {
  const Options options{.target = Target::cpu(), .engine = Engine::jit, .threads = 2};
  const auto softmax =
      kernel("softmax", [](In<float> a, Out<float> b) { whole_softmax(a, b); }, options);
  const auto means = kernel(
      "means", [](In<float> x, Out<float> y) { store(y(all), mean(load(x()), 0)); }, options);
  const auto product = kernel(
      "product", [](In<float> p, In<float> q, Out<float> r) { whole_product(p, q, r); }, options);
  const std::vector<Compiled> all_three = {
      softmax.compile_for({repeated(20'000, 1000), Tensor::empty<float>({20'000, 1000})}),
      means.compile_for({repeated(1 << 20, 1 << 16), Tensor::empty<float>({1 << 16})}),
      product.compile_for(
          {repeated(4096, 1 << 16), repeated(1 << 16, 4096), Tensor::empty<float>({4096, 4096})})};
  for (const Compiled& compiled : all_three) {
    CHECK(compiled.dump(Stage::loops).find("parallel for") != std::string::npos);
    CHECK(scratch_of(compiled) < (compiled.name() == "product" ? 24 << 20 : 1 << 20));
  }
}

TEST_CASE("A sum down very many rows does not drift") {
  const auto body = [](In<float> x, Out<float> y) { store(y(all), sum(load(x()), 0)); };
  const Tensor x = tensor_of(DType::f32, {1, 200}, std::vector<double>(200, 0.1));
  const Tensor y = Tensor::empty<float>({200});
  for (const Options& options : every_isa(Target::cpu())) {
    kernel("sums", body, options)(x.broadcast_to({1 << 18, 200}), y);
    CHECK(difference(y, std::vector<double>(200, 0.1 * (1 << 18)), {0, 5e-6}) == "");
  }
}

}  // namespace tilewright::test
