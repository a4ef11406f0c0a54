// The matmul of rank 3, against plain loops.
#include <cmath>
#include <limits>

#include <tilewright/kernel.hpp>
#include <tilewright/language.hpp>

#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

namespace tilewright::test {
namespace {

/// `a` is [P or 1, M, K] and `b` is [P or 1, K, N].
std::vector<double> products(const Tensor& a, const Tensor& b) {
  const std::vector<double> left = values_of(a);
  const std::vector<double> right = values_of(b);
  const std::int64_t rows = a.shape(1);
  const std::int64_t depth = a.shape(2);
  const std::int64_t columns = b.shape(2);
  std::vector<double> c(std::max(a.shape(0), b.shape(0)) * rows * columns);
  for (std::int64_t i = 0; i < std::ssize(c); ++i) {
    const std::int64_t p = i / (rows * columns);
    for (std::int64_t k = 0; k < depth; ++k) {
      c[i] += left[(((p % a.shape(0) * rows) + (i / columns % rows)) * depth) + k] *
              right[(((p % b.shape(0) * depth) + k) * columns) + (i % columns)];
    }
  }
  return c;
}

template <class A, class B = A>
void check_products(const Options& options, const IntList& left, const IntList& right) {
  using C = detail::lang::Summed<A>;
  const auto body = [](In<A> a, In<B> b, Out<C> c) {
    parallel_for(tiles(c.extent(0), 16), [&](Slice p) {
      const auto part = [&](const auto& x) {
        return load(x(x.shape(0) == 1 ? Subscript(all) : p));
      };
      store(c(p), matmul(part(a), part(b)));
    });
  };
  const Tensor a = random_integers(dtype_of<A>, left, 1, 0, 120);
  const Tensor b = random_integers(dtype_of<B>, right, 2, -120, 120);
  const Tensor c = Tensor::zeros<C>({std::max(left[0], right[0]), left[1], right[2]});
  kernel("products", body, options)(a, b, c);
  CHECK(difference(c, products(a, b)) == "");
}

TEST_CASE("Each partition has its own product, and either side may be shared") {
  EVERYWHERE(options);
  check_products<float>(options, {37, 4, 4}, {37, 4, 4});
  check_products<float>(options, {21, 15, 15}, {21, 15, 15});
  check_products<float>(options, {1, 3, 9}, {19, 9, 17});
  check_products<float>(options, {19, 7, 33}, {1, 33, 1});
  check_products<float>(options, {5, 2, 1}, {5, 1, 3});
  check_products<float>(options, {5, 2, 0}, {5, 0, 3});
}

TEST_CASE("A matmul of rank 3 has the types of one of rank 2") {
  EVERYWHERE(options);
  check_products<double>(options, {18, 3, 5}, {18, 5, 9});
  check_products<bf16, f16>(options, {18, 3, 5}, {18, 5, 9});
  check_products<std::uint8_t, std::int8_t>(options, {18, 3, 5}, {18, 5, 9});
  check_products<std::int16_t>(options, {18, 3, 5}, {18, 5, 9});
  check_products<std::int64_t>(options, {18, 3, 5}, {18, 5, 9});
}

TEST_CASE("Dead elements of a matmul of rank 3 count as zero, and live NaNs spread") {
  EVERYWHERE(options);
  const auto body = [](In<float> a, In<float> b, Out<float> c) {
    const Slice m = slice(0, 8).take(a.extent(1));
    const Slice n = slice(0, 16).take(b.extent(2));
    Tile total = zeros<float>({3, m, n}, psum);
    serial_for(tiles(a.extent(2), 4), [&](Slice k) {
      const Tile left = load(a(all, m, k));
      total += matmul(left.masked(left < 100), load(b(all, k, n)));
    });
    store(c(all, m, n), total);
  };
  std::vector<double> a = values_of(random_integers(DType::f32, {3, 5, 10}, 1));
  std::vector<double> b = values_of(random_integers(DType::f32, {3, 10, 11}, 2));
  a[17] = b[200] = std::numeric_limits<double>::quiet_NaN();
  const Tensor right = tensor_of(DType::f32, {3, 10, 11}, b);
  const Tensor c = Tensor::zeros<float>({3, 5, 11});
  kernel("dead", body, options)(tensor_of(DType::f32, {3, 5, 10}, a), right, c);
  a[17] = 0;
  CHECK(difference(c, products(tensor_of(DType::f32, {3, 5, 10}, a), right)) == "");
}

TEST_CASE("Only the operands and the result of a matmul of rank 3 count against limits") {
  // The terms would take 2 MiB in each partition, and a third free dimension.
  Target target = Target::sunda();
  target.free_dims = 2;
  EVERYWHERE(options, target);
  check_products<float>(options, {2, 64, 128}, {2, 128, 64});
}

TEST_CASE("The mistakes of a matmul of rank 3 are reported at their line") {
  int line = 0;
  const auto multiplying = [&line]<class B = float>(IntList left, IntList right, B /*type*/ = {}) {
    return [&line, left, right] {
      const auto body = [&](In<float> a, In<B> b, Out<float> y) {
        line = __LINE__ + 1;
        std::ignore = matmul(load(a()), load(b()));
        store(y(), 0);
      };
      kernel("bad", body)(Tensor::zeros<float>(left), Tensor::zeros<B>(right),
                          Tensor::zeros<float>({1}));
    };
  };
  check_throws(multiplying({2, 3, 4}, {2, 5, 3}), "shape-mismatch", line, {"K is 4", "5"});
  check_throws(multiplying({2, 3, 4}, {3, 4, 3}), "shape-mismatch", line, {"P is 2", "3"});
  check_throws(multiplying({2, 3, 4}, {4, 3}), "shape-mismatch", line, {"ranks differ"});
  check_throws(multiplying({2, 2, 3, 4}, {2, 2, 4, 3}), "shape-mismatch", line, {"rank 2 or 3"});
  check_throws(multiplying({2, 3, 4}, {2, 4, 3}, 0.0), "dtype-mismatch", line);
  check_throws(multiplying({2, 129, 1}, {2, 1, 1}), "matmul-limit", line, {"M = 129"});
  check_throws(multiplying({2, 1, 129}, {2, 129, 1}), "matmul-limit", line, {"K = 129"});
  check_throws(multiplying({2, 1, 1}, {2, 1, 513}), "matmul-limit", line, {"N = 513"});
  check_throws(multiplying({2, 65, 1}, {2, 1, 64}), "psum-overflow", line);
}

}  // namespace
}  // namespace tilewright::test
