// Tensors with a few elements in each row, as points, pixels and complex numbers have.
#include <numeric>

#include "tests/jit/codegen/samples.hpp"
#include "tests/support/everywhere.hpp"

namespace tilewright::test {
namespace {

constexpr std::int64_t count = 203;

/// Runs a kernel from `x` to a tensor of `shape`: both dense, as its code expects, then each as a
/// part of a wider tensor, whose other elements must stay. All of it must move as whole vectors.
void check_layouts(const AnyKernel& kernel, const Tensor& x, const IntList& shape,
                   const std::vector<double>& expected) {
  const auto widened = [&](IntList sizes, int gap) {
    sizes[sizes.size() - 1] += gap;
    return random_integers(x.dtype(), sizes, 9, 0, 4);
  };
  for (const auto& [gap_in, gap_out] : {std::pair(0, 0), {1, 0}, {0, 2}}) {
    INFO("gaps of " << gap_in << " and " << gap_out);
    const Tensor input = widened(x.shape(), gap_in).slice(-1, 0, x.shape(-1));
    input.copy_from(x);
    const Tensor around = widened(shape, gap_out);
    const Tensor right = around.clone();
    right.slice(-1, 0, shape.back()).copy_from(tensor_of(x.dtype(), shape, expected));
    const std::vector<Argument> arguments = {input, around.slice(-1, 0, shape.back())};
    kernel.call(arguments);
    CHECK(difference(around, right) == "");
    if (kernel.options().engine != Engine::jit) continue;
    for (const Remark& remark : kernel.compile_for(arguments).remarks())
      CHECK(remark.code == "stride-check");
  }
}

/// Each element, less the sum of its run of `width`.
std::vector<double> centred(const Tensor& x, std::int64_t width) {
  std::vector<double> values = values_of(x);
  for (auto row = values.begin(); row != values.end(); row += width) {
    const double total = std::reduce(row, row + width);
    std::for_each(row, row + width, [&](double& value) { value -= total; });
  }
  return values;
}

}  // namespace

TEST_CASE("Lanes run across narrow rows, of a matrix or of an image") {
  EVERYWHERE(options);
  const auto centre = kernel(
      "centre",
      [](In<float> x, Out<float> y) {
        parallel_for(tiles(x.shape(0), 64), [&](Slice rows) {
          const Tile t = load(x(rows));
          store(y(rows), t - sum(t, -1));
        });
      },
      options);
  for (const IntList& shape : {IntList{count, 2}, {count, 3}, {count, 4}, {5, count, 3}}) {
    const Tensor x = random_integers(DType::f32, shape, 1);
    check_layouts(centre, x, shape, centred(x, shape.back()));
  }
}

TEST_CASE("A narrow row's sum rounds alike however the threads cut the tile") {
  const auto body = [](In<float> x, Out<float> y) {
    parallel_for(tiles(x.shape(0), 128),
                 [&](Slice rows) { store(y(rows, new_axis), sum(load(x(rows, all)), 1)); });
  };
  const Tensor x = random_tensor(DType::f32, {100, 4}, 1);
  const auto sums = [&](int threads) {
    const Tensor y = Tensor::empty<float>({100});
    kernel("sums", body, {.threads = threads})(x, y);
    return y;
  };
  CHECK(difference(sums(16), sums(1)) == "");
}

TEST_CASE("Narrow rows are right for each size of element") {
  EVERYWHERE(options);
  const std::int64_t width = GENERATE(2, 3, 4);
  const auto check = [&]<class T>(T /*zero*/) {
    const auto body = [](In<T> x, Out<T> y) {
      parallel_for(tiles(x.shape(0), 128), [&](Slice rows) {
        const Tile t = load(x(rows, all));
        store(y(rows, all), t + t(all, slice(1, 1)));
      });
    };
    const Tensor x = random_integers(dtype_of<T>, {count, width}, 1, 0, 60);
    const std::vector<double> v = values_of(x);
    std::vector<double> expected = v;
    for (std::int64_t i = 0; i < std::ssize(v); ++i) expected[i] += v[i - (i % width) + 1];
    check_layouts(kernel("add_second", body, options), x, x.shape(), expected);
  };
  check(std::uint8_t{});
  check(std::int16_t{});
  check(double{});
}

TEST_CASE("Narrow rows stream past the caches, from any alignment") {
  const auto scale = kernel("scale", [](In<float> x, Out<float> y) {
    parallel_for(tiles(x.shape(0), 128), [&](Slice rows) {
      store(y(rows, all), load(x(rows, all)) * iota<float>({1, 3}, 1));
    });
  });
  constexpr std::int64_t pixels = 1'500'001;
  const Tensor x = random_integers(DType::f32, {pixels, 3}, 1);
  std::vector<double> expected = values_of(x);
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] *= static_cast<double>(i % 3);
  for (const int first : {0, 1}) {
    const Tensor y = Tensor::empty<float>({pixels + 1, 3}).slice(0, first, pixels);
    scale(x, y);
    CHECK(difference(y, expected) == "");
    CHECK(on_cpu(scale, with_avx2).compile_for({x, y}).dump(Stage::assembly).find("movnt") !=
          std::string::npos);
  }
}

TEST_CASE("Stores that fill each other's gaps are interleaved") {
  EVERYWHERE(options);
  const std::int64_t width = GENERATE(2, 3, 4);
  const auto by_step = [width](In<std::uint8_t> x, Out<std::uint8_t> y) {
    const auto channel = [&](std::int64_t c) { return slice(c, count, width); };
    for (std::int64_t c = width; c-- > 0;) store(y(channel(c)), load(x(channel(width - 1 - c))));
  };
  const auto by_column = [width](In<std::uint8_t> x, Out<std::uint8_t> y) {
    parallel_for(tiles(x.shape(0), 128), [&](Slice rows) {
      for (std::int64_t c = 0; c < width; ++c) store(y(rows, c), load(x(rows, width - 1 - c)));
    });
  };
  const Tensor x = random_integers(DType::u8, {count, width}, 1, 0, 255);
  const std::vector<double> reversed = values_of(x.slice(1, width - 1, width, -1));
  check_layouts(kernel("by_step", by_step, options), x.reshape({-1}), {count * width}, reversed);
  check_layouts(kernel("by_column", by_column, options), x, x.shape(), reversed);
}

TEST_CASE("Interleaved stores may overwrite what they read, on scattered pages too") {
  EVERYWHERE(options);
  const SmallPages small;
  const auto body = [](InOut<float> x) {
    const Tile even = load(x(slice(0, 3000, 2)));
    const Tile odd = load(x(slice(1, 3000, 2)));
    store(x(slice(0, 3000, 2)), odd);
    store(x(slice(1, 3000, 2)), even);
  };
  const Tensor x = random_integers(DType::f32, {3000, 2}, 1, -99, 99);
  const std::vector<double> swapped = values_of(x.slice(1, 1, 2, -1));
  kernel("swap", body, options)(x.reshape({-1}));
  CHECK(difference(x, swapped) == "");
}

TEST_CASE("A narrow tile is transposed either way") {
  EVERYWHERE(options);
  const auto body = [](In<float> x, Out<float> y) {
    const std::int64_t most = 128;
    parallel_for(tiles(x.shape(0), std::min(x.shape(0), most)), [&](Slice rows) {
      parallel_for(tiles(x.shape(1), std::min(x.shape(1), most)), [&](Slice columns) {
        store(y(columns, rows), transpose(load(x(rows, columns))));
      });
    });
  };
  for (const IntList& shape : {IntList{count, 2}, {count, 3}, {3, count}, {4, count}}) {
    const Tensor x = random_integers(DType::f32, shape, 1, -99, 99);
    check_layouts(kernel("turn", body, options), x, {shape[1], shape[0]},
                  values_of(x.permute({1, 0})));
  }
}

TEST_CASE("Points times a small matrix need no register block") {
  EVERYWHERE(options);
  const std::vector<float> weights = {1, 2, -3, 0, 5, 7};
  const auto body = [&](In<float> x, Out<float> y) {
    parallel_for(tiles(x.shape(0), 128), [&](Slice rows) {
      store(y(rows, all), matmul(load(x(rows, all)), constant<float>({3, 2}, weights)));
    });
  };
  const Tensor x = random_integers(DType::f32, {count, 3}, 1);
  check_layouts(kernel("project", body, options), x, {count, 2},
                product_of(x, Tensor::from_vector(weights, {3, 2})));
}

TEST_CASE("A histogram counts every element, on all threads") {
  EVERYWHERE(options);
  const auto body = [](In<float> x, InOut<std::int32_t> bins) {
    parallel_for(tiles(x.shape(0), 128), [&](Slice rows) {
      atomic_add(bins(cast<std::int32_t>(load(x(rows, new_axis)) * 8)), 1);
    });
  };
  const Tensor x = random_tensor(DType::f32, {100'003}, 1, 0, 0.99);
  std::vector<double> expected(8);
  for (const double value : values_of(x)) ++expected[static_cast<std::size_t>(value * 8)];
  const Tensor bins = Tensor::zeros<std::int32_t>({8});
  kernel("histogram", body, options)(x, bins);
  CHECK(difference(bins, expected) == "");
}

}  // namespace tilewright::test
