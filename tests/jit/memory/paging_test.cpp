// Compiled kernels over tensors that only window translation makes possible.
#include <fstream>

#include <tilewright/tilewright.hpp>

#include "tests/runtime/common.hpp"
#include "tests/support/everywhere.hpp"
#include "tests/support/folder.hpp"

namespace tilewright::test {
namespace {

constexpr std::int64_t floats_in_page = page / 4;

auto affine(const Options& options) {
  const auto body = [](In<float> x, Out<float> y) {
    parallel_for(tiles(x.shape(0), 128),
                 [&](Slice rows) { store(y(rows, all), (load(x(rows, all)) * 2.0F) + 1.0F); });
  };
  return kernel("affine", body, options);
}

auto lookup(const Options& options) {
  const auto body = [](In<float> table, In<std::int64_t> ids, Out<float> y) {
    Tile id = load(ids(all, new_axis));
    store(y(all, all), load(table(id, all)));
  };
  return kernel("lookup", body, options);
}

auto add_rows(const Options& options) {
  const auto body = [](InOut<float> table, In<std::int64_t> ids, In<float> rows) {
    Tile id = load(ids(all, new_axis));
    atomic_add(table(id, all), load(rows(all, all)));
  };
  return kernel("add_rows", body, options);
}

auto product(const Options& options) {
  const auto body = [](In<float> a, In<float> b, Out<float> c) {
    parallel_for(tiles(a.shape(0), 128), [&](Slice m) {
      parallel_for(tiles(b.shape(1), 512), [&](Slice n) {
        Tile acc = zeros<float>({m, n}, psum);
        serial_for(tiles(a.shape(1), 128),
                   [&](Slice k) { acc += matmul(load(a(m, k)), load(b(k, n))); });
        store(c(m, n), acc);
      });
    });
  };
  return kernel("product", body, options);
}

std::vector<double> affine_of(const Tensor& x) {
  std::vector<double> values = values_of(x);
  for (double& value : values) value = (2 * value) + 1;
  return values;
}

/// Two pages, the second below the first in host memory, aligned only for a float, and with
/// untouched memory around them.
class SplitPages {
 public:
  /// A matrix with the edge between the pages just before its element number `edge`.
  [[nodiscard]] Tensor matrix(std::int64_t rows, std::int64_t columns, std::int64_t edge) const {
    return whole_.slice(0, floats_in_page - edge, rows * columns).reshape({rows, columns});
  }
  [[nodiscard]] Tensor filled(const Tensor& values, std::int64_t edge) const {
    Tensor result = matrix(values.shape(0), values.shape(1), edge);
    result.copy_from(values);
    return result;
  }
  /// Whether nothing was written where the pages would go on if they adjoined.
  [[nodiscard]] bool surroundings_untouched() const {
    const auto zero = [](const float* from) {
      return std::all_of(from, from + 1024, [](float value) { return value == 0; });
    };
    return zero(first_ + floats_in_page) && zero(second_ - 1024);
  }

 private:
  Sparse<float> memory_{5 * floats_in_page};
  float* first_ = memory_.data() + (3 * floats_in_page) + 1;
  float* second_ = memory_.data() + floats_in_page + 3;
  Tensor whole_ = borrow_pages<float>({first_, second_}, {2 * floats_in_page});
};

TEST_CASE("loads and stores cross pages between rows, within a row and within a vector") {
  EVERYWHERE(options);
  const auto run = affine(options);
  const Tensor values = random_integers(DType::f32, {150, 77}, 1);
  for (const std::int64_t edge :
       {77 * 128, 77 * 40, (77 * 40) + 16, (77 * 40) + 3, (77 * 150) - 1}) {
    INFO("edge " << edge);
    const SplitPages in;
    const SplitPages out;
    const Tensor y = out.matrix(150, 77, (77 * 150) - edge);
    run(in.filled(values, edge), y);
    CHECK(difference(y, affine_of(values)) == "");
    CHECK(out.surroundings_untouched());

    const Tensor backwards = in.matrix(150, 77, edge).slice(1, 76, 77, -1);
    run(backwards, y);
    CHECK(difference(y, affine_of(backwards)) == "");
  }
}

TEST_CASE("gathers and atomics reach a row that straddles two pages") {
  EVERYWHERE(options);
  const SplitPages pages;
  const Tensor values = random_integers(DType::f32, {9, 77}, 2);
  const Tensor table = pages.filled(values, (77 * 4) + 13);
  const std::vector<std::int64_t> ids = {8, 4, 0, 4, 5, 3};
  const Tensor picked = Tensor::zeros<float>({6, 77});
  lookup(options)(table, borrow(ids), picked);
  add_rows(options)(table, borrow(ids), picked);

  const std::vector<double> before = values_of(values);
  std::vector<double> after = before;
  std::vector<double> rows;
  for (const std::int64_t id : ids) {
    for (std::int64_t at = id * 77; at < (id + 1) * 77; ++at) {
      after[at] += rows.emplace_back(before[at]);
    }
  }
  CHECK(difference(picked, rows) == "");
  CHECK(difference(table, after) == "");
  CHECK(pages.surroundings_untouched());
}

TEST_CASE("matmul is right when all three matrices straddle pages") {
  EVERYWHERE(options);
  constexpr std::int64_t k = 131;
  constexpr std::int64_t n = 53;
  const std::int64_t m = GENERATE(1, 29);
  const std::array<SplitPages, 3> pages;
  const Tensor a = pages[0].filled(random_integers(DType::f32, {m, k}, 3), (m / 2 * k) + 5);
  const Tensor b = pages[1].filled(random_integers(DType::f32, {k, n}, 4), (70 * n) + 19);
  const Tensor c = pages[2].matrix(m, n, (m / 3 * n) + 35);
  const std::vector<double> left = values_of(a);
  const std::vector<double> right = values_of(b);
  std::vector<double> expected(m * n);
  for (std::int64_t i = 0; i < m * n * k; ++i) {
    expected[i / k] += left[(i / k / n * k) + (i % k)] * right[(i % k * n) + (i / k % n)];
  }
  const auto run = product(options);
  for (const Tensor& weights : {b, pack(b)}) {
    c.copy_from(Tensor::zeros<float>({m, n}));
    run(a, weights, c);
    CHECK(difference(c, expected) == "");
  }
  CHECK(pages[2].surroundings_untouched());
}

TEST_CASE("a kernel works across the blocks that a tensor has grown by") {
  EVERYWHERE(options);
  constexpr std::int64_t rows_in_page = floats_in_page / 77;
  Tensor cache = Tensor::growing<float>({1, 77});
  cache.grow_to(rows_in_page + 100);
  const Tensor around_the_edge = cache.slice(0, rows_in_page - 50, 150);
  const Tensor values = random_integers(DType::f32, {150, 77}, 5);
  affine(options)(values, around_the_edge);
  CHECK(difference(around_the_edge, affine_of(values)) == "");
}

TEST_CASE("offsets past 2^32 elements do not wrap") {
  EVERYWHERE(options);
  constexpr std::int64_t stride = (std::int64_t{1} << 31) + 5;
  const Sparse<float> memory(3 * stride);
  const Tensor x = borrow(memory.data(), {3, 77}, {stride, 1});
  const Tensor y = borrow(memory.data() + (2 * stride) + 100, {3, 77}, {-stride, 1});
  x.copy_from(random_integers(DType::f32, {3, 77}, 6));
  memory.data()[(2 * stride) + 76] = 50;
  affine(options)(x, y);
  CHECK(difference(y, affine_of(x)) == "");
  CHECK(memory.data()[100 + 76] == 101);

  // The same last row, as row number 2^32 + 10 of a table whose rows overlap.
  const std::vector<std::int64_t> ids = {2 * stride, 0};
  const Tensor picked = Tensor::zeros<float>({2, 77});
  lookup(options)(borrow(memory.data(), {(2 * stride) + 1, 77}, {1, 1}), borrow(ids), picked);
  CHECK(difference(picked, x.slice(0, 2, 2, -2)) == "");
}

std::int64_t anonymous_kib() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "RssAnon:") {
  }
  std::int64_t kib = -1;
  status >> kib;
  return kib;
}

/// Writes a .npy file of 4 GiB of zeros that take no disk, but for `value` at each of `places`.
void write_sparse_npy(const std::string& path, const std::vector<std::int64_t>& places,
                      float value) {
  std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (65536, 16384)}";
  header.resize(118, ' ');
  std::ofstream file(path, std::ios::binary);
  file << "\x93NUMPY\1" << '\0' << static_cast<char>(118) << '\0' << header;
  for (const std::int64_t place : places) {
    file.seekp(128 + (4 * place)).write(reinterpret_cast<const char*>(&value), 4);
  }
}

TEST_CASE("a reduction over a mapped 4 GiB file needs little anonymous memory") {
  if (detail::device().scatter) return;  // A second pass over the file would show nothing new.
  const Folder folder;
  write_sparse_npy(folder.path("large.npy"), {0, (1 << 29) + 1, (1 << 30) - 1}, 3);
  const Tensor x = load_npy(folder.path("large.npy"));
  const Tensor sums = Tensor::empty<float>({65536, 1});
  const auto body = [](In<float> in, Out<float> out) {
    parallel_for(tiles(in.shape(0), 128),
                 [&](Slice rows) { store(out(rows, all), sum(load(in(rows, all)), 1)); });
  };
  kernel("row_sums", body, {.engine = Engine::jit})(x, sums);

  std::vector<double> expected(65536);
  expected[0] = expected[32768] = expected[65535] = 3;
  CHECK(difference(sums, expected) == "");
  // Workers keep their arenas after a launch, so whatever the kernel used is still counted here.
  CHECK(anonymous_kib() > 0);
  CHECK(anonymous_kib() < 200 << 10);
}

}  // namespace
}  // namespace tilewright::test
