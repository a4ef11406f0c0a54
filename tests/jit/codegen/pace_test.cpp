// Row groups whose rows take turns in several nests, against plain loops.
#include <algorithm>
#include <numeric>

#include "tests/jit/codegen/samples.hpp"
#include "tests/support/everywhere.hpp"
#include "tests/support/throws.hpp"

namespace tilewright::test {
namespace {

bool is_pipelined(const AnyKernel& kernel, const std::vector<Argument>& arguments) {
  return kernel.compile_for(arguments).dump(Stage::schedule).find("pipelined") != std::string::npos;
}

/// Each of its three nests needs the last one's reduction, and the first one's values.
auto three_passes(const Options& options) {
  const auto body = [](In<float> x, Out<float> y) {
    parallel_for(tiles(x.extent(0), 32), [&](Slice rows) {
      const Tile t = load(x(rows, all));
      const Tile cubic = (t * t * t) + 1;
      const Tile total = sum(cubic, 1);
      store(y(rows, all), t + (2 * cubic) - sum((cubic * t) - total, 1));
    });
  };
  return kernel("three_passes", body, options);
}

std::vector<double> three_passes_of(const Tensor& x) {
  std::vector<double> values = values_of(x);
  const auto cubic = [](double t) { return (t * t * t) + 1; };
  for (auto row = values.begin(); row != values.end(); row += x.shape(1)) {
    const auto end = row + x.shape(1);
    const double total = std::transform_reduce(row, end, 0.0, std::plus(), cubic);
    const double shift = std::transform_reduce(row, end, 0.0, std::plus(),
                                               [&](double t) { return (cubic(t) * t) - total; });
    std::transform(row, end, row, [&](double t) { return t + (2 * cubic(t)) - shift; });
  }
  return values;
}

}  // namespace

TEST_CASE("Pipelined rows are right with fewer rows than stages, with many, and in place") {
  const Options options = GENERATE(from_range(every_isa()));
  const std::int64_t width = GENERATE(256, 301);
  const auto kernel = three_passes(options);
  for (const std::int64_t rows : {70, 0, 1, 2, 3, 4, 5, 33}) {
    INFO(describe(options) << ", " << rows << " x " << width);
    const Tensor x = random_integers(DType::f32, {rows, width}, rows, -2, 2);
    const Tensor y = Tensor::empty<float>({rows, width});
    const std::vector<double> expected = three_passes_of(x);
    CHECK(is_pipelined(kernel, {x, y}));
    kernel(x, y);
    CHECK(difference(y, expected) == "");
    kernel(x, x);
    CHECK(difference(x, expected) == "");
  }
}

TEST_CASE("The stages of a pipeline share one loop") {
  const Tensor x = Tensor::empty<float>({64, 1024});
  const std::string loops = three_passes({.threads = 1}).compile(x, x.clone()).dump(Stage::loops);
  // The first loop along a row reads a later row of x and stores an earlier one of y.
  const std::size_t loop = loops.find("for a1");
  CHECK(loops.find("arg0[", loop) < loops.find("for a1", loop + 1));
  CHECK(loops.find("arg1[", loop) < loops.find("for a1", loop + 1));
}

TEST_CASE("Long chains of functions get loops of their own") {
  const auto nests = [](bool is_long) {
    const auto chain = kernel("chain", [=](In<float> x, Out<float> y) {
      const Tile t = load(x(all, all));
      const Tile first = is_long ? Tile(log(exp(t) + 1)) : Tile(exp(t));
      store(y(all, all), tanh(first) + first);
    });
    const Tensor x = Tensor::empty<float>({2, 512});
    const std::string text = chain.compile(x, x.clone()).dump(Stage::schedule);
    const std::string group = text.substr(0, text.find("otherwise"));
    return group.find("nest over") == group.rfind("nest over") ? 1 : 2;
  };
  CHECK(nests(false) == 1);
  CHECK(nests(true) == 2);
}

TEST_CASE("Pipelined rows are right when they are gathered from scattered pages") {
  const SmallPages small;
  const auto body = [](In<float> table, In<std::int32_t> ids, Out<float> y) {
    const Tile t = load(table(load(ids(all, new_axis)), all));
    store(y(all, all), t - sum(t, 1));
  };
  const auto centre = kernel("centre", body, {.threads = 1});
  constexpr std::int64_t width = 1500;
  const Tensor table = random_integers(DType::f32, {9, width}, 1);
  const Tensor ids = random_integers(DType::i32, {20}, 2, 0, 8);
  const Tensor y = Tensor::empty<float>({20, width});
  std::vector<double> expected;
  for (const double id : values_of(ids)) {
    const std::vector<double> row = values_of(table.select(0, static_cast<std::int64_t>(id)));
    const double total = std::reduce(row.begin(), row.end());
    for (const double value : row) expected.push_back(value - total);
  }
  CHECK(is_pipelined(centre, {table, ids, y}));
  centre(table, ids, y);
  CHECK(difference(y, expected) == "");
}

TEST_CASE("Rows that fetch the next are right for any count, and a wild id is only reported") {
  const auto body = [](In<float> table, In<std::int64_t> ids, Out<float> y) {
    parallel_for(tiles(ids.extent(0), 128), [&](Slice rows) {
      store(y(rows, all), load(table(load(ids(rows, new_axis)), all)));
    });
  };
  const int line = __LINE__ - 3;
  const auto pick = kernel("pick", body);
  const Tensor table = random_integers(DType::f32, {50, 100}, 1);
  for (const std::int64_t count : {1, 16, 17, 150}) {
    const Tensor ids = random_integers(DType::i64, {count}, 2, 0, 49);
    const Tensor y = Tensor::empty<float>({count, 100});
    std::vector<double> expected;
    for (const std::int64_t id : ids.to_vector<std::int64_t>())
      std::ranges::copy(values_of(table.select(0, id)), std::back_inserter(expected));
    pick(table, ids, y);
    CHECK(difference(y, expected) == "");
    CHECK(pick.compile(table, ids, y).dump(Stage::loops).find("prefetch") != std::string::npos);
  }
  const Tensor wild = Tensor::from_vector<std::int64_t>({1, INT64_MAX / 3, 2}, {3});
  check_throws([&] { pick(table, wild, Tensor::empty<float>({3, 100})); }, "index-out-of-range",
               line);
}

TEST_CASE("Each nest reduces an empty row to its identity") {
  const auto body = [](In<float> x, Scalar<std::int64_t> length, Out<float> y) {
    const Tile t = load(x(all, slice(0, 256).take(length)));
    store(y(all, new_axis), prod(t - sum(t, 1), 1));
  };
  const auto product = kernel("product", body);
  const Tensor x = random_tensor(DType::f32, {20, 256}, 1);
  const Tensor y = Tensor::zeros<float>({20});
  product(x, 0, y);
  CHECK(difference(y, std::vector<double>(20, 1)) == "");
}

TEST_CASE("A row rounds alike wherever it falls in a pipelined group, and alone") {
  const auto kernel = three_passes({});
  const Tensor x = random_tensor(DType::f32, {40, 777}, 1);
  const Tensor together = Tensor::empty<float>({40, 777});
  const Tensor apart = Tensor::empty<float>({40, 777});
  kernel(x, together);
  for (int row = 0; row < 40; ++row) kernel(x.slice(0, row, 1), apart.slice(0, row, 1));
  CHECK(difference(apart, together) == "");
}

}  // namespace tilewright::test
