// Awkward sizes, strides and overlaps of arguments.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <tilewright/kernel.hpp>
#include <tilewright/language.hpp>

#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

namespace tilewright::test {
namespace {

/// Memory that costs nothing until it is touched, between two pages that fault.
class Guarded {
 public:
  explicit Guarded(std::size_t floats)
      : page_(sysconf(_SC_PAGESIZE)), bytes_(((floats * sizeof(float) / page_) + 1) * page_) {
    void* memory = mmap(nullptr, bytes_ + (2 * page_), PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    start_ = static_cast<char*>(memory);
    REQUIRE(mprotect(begin(), bytes_, PROT_READ | PROT_WRITE) == 0);
  }
  Guarded(const Guarded&) = delete;
  Guarded& operator=(const Guarded&) = delete;
  ~Guarded() { munmap(start_, bytes_ + (2 * page_)); }

  [[nodiscard]] float* begin() const { return reinterpret_cast<float*>(start_ + page_); }
  [[nodiscard]] float* end() const { return begin() + (bytes_ / sizeof(float)); }

 private:
  std::size_t page_;
  std::size_t bytes_;
  char* start_ = nullptr;
};

void add(In<float> a, In<float> b, Out<float> c) {
  parallel_for(tiles(a.extent(0), 4096),
               [&](const Slice& part) { store(c(part), load(a(part)) + load(b(part))); });
}

void multiply(In<float> a, In<float> b, Out<float> c) {
  parallel_for(tiles(a.extent(0), 128), [&](const Slice& m) {
    parallel_for(tiles(b.extent(1), 512), [&](const Slice& n) {
      Tile acc = zeros<float>({m, n}, psum);
      serial_for(tiles(a.extent(1), 128),
                 [&](const Slice& k) { acc += matmul(load(a(m, k)), load(b(k, n))); });
      store(c(m, n), acc);
    });
  });
}

void centre(In<float> x, Out<float> y) {
  parallel_for(tiles(x.shape(0), 16), [&](const Slice& rows) {
    const Tile t = load(x(rows, all));
    store(y(rows, all), t - sum(t, 1));
  });
}

std::vector<double> centred(const Tensor& x) {
  std::vector<double> values = values_of(x);
  for (auto row = values.begin(); row != values.end(); row += x.shape(1)) {
    double total = 0;
    std::for_each(row, row + x.shape(1), [&](double value) { total += value; });
    std::for_each(row, row + x.shape(1), [&](double& value) { value -= total; });
  }
  return values;
}

std::vector<double> times(const Tensor& matrix, const std::vector<double>& column) {
  const std::vector<float> values = matrix.to_vector<float>();
  std::vector<double> result(matrix.shape(0));
  const float* value = values.data();
  for (double& total : result) {
    for (const double factor : column) total += *value++ * factor;
  }
  return result;
}

TEST_CASE("An add touches no byte outside its arguments") {
  EVERYWHERE(options);
  const auto sum_of = kernel("add", add, options);
  for (const std::int64_t length : {0, 1, 127, 129, 1'000'003}) {
    for (const bool at_end : {false, true}) {
      CAPTURE(length, at_end);
      const Guarded first(length + 1);
      const Guarded second(length + 1);
      const Guarded third(length + 1);
      // Each argument touches a guard page in one run or the other, and is unaligned in one.
      float* a = at_end ? first.end() - length : first.begin();
      float* b = at_end ? second.begin() : second.end() - length;
      float* c = at_end ? third.end() - length : third.begin() + 1;
      for (std::int64_t at = 0; at < length; ++at) b[at] = 1 + (a[at] = static_cast<float>(at));
      sum_of(borrow(a, {length}), borrow(b, {length}), borrow(c, {length}));
      std::int64_t wrong = 0;
      for (const float *at = third.begin(), *end = third.end(); at != end; ++at) {
        const std::int64_t index = at - c;
        wrong += *at != static_cast<float>(index >= 0 && index < length ? (2 * index) + 1 : 0);
      }
      CHECK(wrong == 0);
    }
  }
}

TEST_CASE("Matmul is right at 1x128x1, at 1000x999x1001 and with K = 0") {
  struct Problem {
    Tensor a, b;
    std::vector<double> probe, expected;
  };
  // C v = A (B v) for a random v checks every element of C, at the cost of three passes.
  std::vector<Problem> problems;
  for (const auto [m, k, n] : {std::array{1, 128, 1}, {1000, 999, 1001}, {5, 0, 7}}) {
    Problem& problem =
        problems.emplace_back(Problem{random_integers(DType::f32, {m, k}, 1),
                                      random_integers(DType::f32, {k, n}, 2),
                                      values_of(random_integers(DType::f64, {n}, 3, 1, 1'000'000)),
                                      {}});
    problem.expected = times(problem.a, times(problem.b, problem.probe));
  }
  for (const Options& options : everywhere()) {
    const auto product = kernel("multiply", multiply, options);
    for (const Problem& problem : problems) {
      CAPTURE(describe(options), problem.a.shape(1));
      std::vector<float> stale(problem.a.shape(0) * problem.b.shape(1), 9);
      const Tensor c = borrow(stale, {problem.a.shape(0), problem.b.shape(1)});
      product(problem.a, problem.b, c);
      CHECK((times(c, problem.probe) == problem.expected));
    }
  }
}

TEST_CASE("An offset past 2^31 elements does not wrap") {
  EVERYWHERE(options);
  constexpr std::int64_t stride = 7'864'320;
  constexpr std::int64_t offset = 2'508'718'080;
  const Guarded memory(offset + 4);
  for (int at = 0; at < 4; ++at) memory.begin()[offset + at] = static_cast<float>(at + 1);
  const auto body = [](In<float> x, In<std::int32_t> id, Out<float> y) {
    store(y(0, all), load(x(319, all)));
    store(y(slice(1, 2), all), load(x(load(id(all, new_axis)), all)));
    store(y(3, all), partition_sum(load(x(slice(317, 3), all))));
  };
  const Tensor y = Tensor::zeros<float>({4, 4});
  kernel("far", body, options)(borrow(memory.begin(), {320, 4}, {stride, 1}),
                               tensor_of(DType::i32, {2}, {319, 319}), y);
  for (int row = 0; row < 4; ++row) CHECK(difference(y.select(0, row), {1, 2, 3, 4}) == "");
}

TEST_CASE("One buffer may be both input and output, but a shifted overlap is refused") {
  EVERYWHERE(options);
  const auto in_place = kernel("centre", centre, options);
  const Tensor x = random_integers(DType::f32, {37, 21}, 1);
  const std::vector<double> expected = centred(x);
  in_place(x, x);
  CHECK(difference(x, expected) == "");

  const Tensor flat = random_integers(DType::f32, {11}, 2);
  const Tensor before = flat.clone();
  const Tensor front = flat.slice(0, 0, 6).reshape({2, 3});
  const Tensor back = flat.slice(0, 5, 6).reshape({2, 3});
  check_throws([&] { in_place(front, back); }, "aliased-arguments", __LINE__);
  CHECK(difference(flat, before) == "");
}

TEST_CASE("Transposed, sliced, reversed and zero-stride arguments follow a dense call") {
  EVERYWHERE(options);
  const auto centring = kernel("centre", centre, options);
  const Tensor large = random_integers(DType::f32, {80, 80}, 1);
  const Tensor corner = large.slice(0, 0, 19).slice(1, 0, 35);
  for (const Tensor& x :
       {corner.clone(), large.permute({1, 0}).slice(0, 3, 19).slice(1, 0, 35), corner,
        large.slice(0, 1, 19, 3).slice(1, 2, 35, 2), corner.slice(0, 18, 19, -1),
        corner.slice(1, 34, 35, -1), corner.slice(0, 4, 1).broadcast_to({19, 35}),
        corner.slice(1, 4, 1).broadcast_to({19, 35})}) {
    CAPTURE(to_string(x.strides()));
    const Tensor y = Tensor::zeros<float>({19, 35});
    centring(x, y);
    CHECK(difference(y, centred(x)) == "");
  }
}

TEST_CASE("Rounding does not depend on the thread count") {
  const Tensor a = random_tensor(DType::f32, {150, 700}, 1);
  const Tensor b = random_tensor(DType::f32, {700, 130}, 2);
  for (Options options : every_isa()) {
    INFO(describe(options));
    std::vector<Tensor> products;
    std::vector<Tensor> sums;
    for (const int threads : {1, 0}) {
      options.threads = threads;
      kernel("multiply", multiply, options)(
          a, b, products.emplace_back(Tensor::zeros<float>({150, 130})));
      kernel("centre", centre, options)(a, sums.emplace_back(a.clone()));
    }
    CHECK(difference(products[1], products[0]) == "");
    CHECK(difference(sums[1], sums[0]) == "");
  }
}

}  // namespace
}  // namespace tilewright::test
