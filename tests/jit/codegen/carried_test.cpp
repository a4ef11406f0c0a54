// Loops that the compiler writes out, batches or cuts, against plain ones.
#include "tests/jit/codegen/samples.hpp"
#include "tests/support/everywhere.hpp"
#include "tests/support/throws.hpp"

namespace tilewright::test {
namespace {

TEST_CASE("A loop over taps gives the same whether it is written out or cut into pieces") {
  EVERYWHERE(options);
  const std::int64_t taps = GENERATE(3, 45);
  constexpr std::int64_t height = 7;
  constexpr std::int64_t width = 75;
  const auto body = [=](In<float> x, In<float> w, Out<float> y) {
    parallel_for(tiles(height, 128), [&](Slice rows) {
      Tile total = zeros<float>({rows, width});
      serial_for(taps, [&](Index k) { total += load(x(rows, slice(k, width))) * load(w(k)); });
      store(y(rows, all), total);
    });
  };
  const Tensor x = random_integers(DType::f32, {height, width + taps - 1}, 1);
  const Tensor w = random_integers(DType::f32, {taps}, 2);
  const Tensor y = Tensor::zeros<float>({height, width});
  const auto filter = kernel("filter", body, options);
  filter(x, w, y);
  const std::vector<double> in = values_of(x);
  const std::vector<double> weights = values_of(w);
  std::vector<double> expected(height * width);
  for (std::int64_t at = 0; at < height * width; ++at) {
    for (std::int64_t k = 0; k < taps; ++k)
      expected[at] += in[at + (at / width * (taps - 1)) + k] * weights[k];
  }
  CHECK(difference(y, expected) == "");
}

TEST_CASE("A check that was made before its loop names the first index that fails") {
  EVERYWHERE(options);
  const int line = __LINE__ + 3;
  const auto body = [](In<float> x, Out<float> y) {
    Tile total = zeros<float>({1, 1});
    serial_for(500, [&](Index i) { total += load(x(3 * i)); });
    store(y(0), total);
  };
  const auto total = kernel("total", body, options);
  const Tensor y = Tensor::zeros<float>({1});
  total(random_integers(DType::f32, {1500}, 1, 2, 2), y);
  CHECK(difference(y, {1000}) == "");
  try {
    total(Tensor::zeros<float>({1000}), y);
    FAIL("no error");
  } catch (const Error& error) {
    CHECK(error.code() == "out-of-bounds");
    CHECK(error.line() == line);
    CHECK_THAT(error.what(), Catch::Contains("1002"));
  }
}

TEST_CASE("Sparse rows may be empty, short, or longer than a tile") {
  EVERYWHERE(options, Target::cpu());
  const auto body = [](In<int> start, In<int> column, In<double> x, Out<double> y) {
    parallel_for(y.extent(0), [&](Index row) {
      Tile total = zeros<double>({1, 1});
      serial_for(tiles(to_index(load(start(row))), to_index(load(start(row + 1))), 16),
                 [&](Slice some) { total += sum(load(x(load(column(some)))), 1); });
      store(y(row), total);
    });
  };
  const std::vector<double> starts = {0, 0, 1, 5, 10, 26, 43, 40, 100};
  const Tensor column = random_integers(DType::i32, {100}, 1, 0, 29);
  const Tensor x = random_integers(DType::f64, {30}, 2);
  const Tensor y = Tensor::zeros<double>({8});
  kernel("rows", body, options)(tensor_of(DType::i32, {9}, starts), column, x, y);
  const std::vector<int> columns = column.to_vector<int>();
  const std::vector<double> in = values_of(x);
  std::vector<double> expected(8);
  for (std::size_t row = 0; row < expected.size(); ++row) {
    for (auto at = static_cast<int>(starts[row]); at < starts[row + 1]; ++at)
      expected[row] += in[columns[at]];
  }
  CHECK(difference(y, expected) == "");
}

TEST_CASE("Three channels are read from pixels of any size, whichever came first") {
  EVERYWHERE(options);
  const auto body = [](In<std::uint8_t> x, Out<std::uint8_t> y) {
    parallel_for(tiles(y.shape(0), 128),
                 [&](Slice some) { store(y(some, all), load(x(some, slice(0, 3)))); });
  };
  const auto colours = kernel("colours", body, options);
  for (const std::int64_t channels : {4, 3, 5}) {
    const Tensor x = random_integers(DType::u8, {203, channels}, 1, 0, 255);
    const Tensor y = Tensor::zeros<std::uint8_t>({203, 3});
    colours(x, y);
    CHECK(difference(y, x.slice(1, 0, 3)) == "");
  }
}

TEST_CASE("Padding of every kind has an interior, though the sizes come at run time") {
  const int kind = GENERATE(0, 1, 2);
  const auto body = [=](In<float> x, Out<float> y) {
    const auto wide = x.padded(0, 1, 1,
                               kind == 0   ? Edge::nearest
                               : kind == 1 ? Edge::reflect
                                           : Edge::wrap);
    parallel_for(tiles(x.extent(0), 512),
                 [&](Slice part) { store(y(part), load(wide(part)) + load(wide(part + 2))); });
  };
  Options options = interpreted();
  const Tensor x = random_integers(DType::f32, {9001}, 1);
  const Tensor expected = Tensor::zeros<float>({9001});
  kernel("neighbours", body, options)(x, expected);
  options.engine = Engine::jit;
  const auto neighbours = kernel("neighbours", body, options);
  const Tensor y = Tensor::zeros<float>({9001});
  neighbours(x, y);
  CHECK(difference(y, expected) == "");
  CHECK(neighbours.compile(x, y).dump(Stage::remarks) == "");
}

TEST_CASE("Stencils of different widths share a loop, and each does all of its columns") {
  EVERYWHERE(options);
  constexpr std::int64_t height = 20;
  constexpr std::int64_t width = 141;
  const auto body = [](In<float> x, Out<float> y) {
    const auto rows = [&](int first) { return load(x(slice(first, height), all)); };
    const Tile down = rows(0) + rows(1) + rows(2);
    const auto columns = [&](int first) { return down(all, slice(first, width)); };
    store(y(all, all), columns(0) + columns(1) + columns(2));
  };
  const Tensor x = random_integers(DType::f32, {height + 2, width + 2}, 1);
  const Tensor y = Tensor::zeros<float>({height, width});
  const auto box = kernel("box", body, options);
  box(x, y);
  const std::vector<double> in = values_of(x);
  std::vector<double> expected(height * width);
  for (std::int64_t at = 0; at < height * width * 9; ++at) {
    const std::int64_t pixel = at / 9;
    expected[pixel] +=
        in[(((pixel / width) + (at % 9 / 3)) * (width + 2)) + (pixel % width) + (at % 3)];
  }
  CHECK(difference(y, expected) == "");
  CHECK_THAT(box.compile(x, y).dump(Stage::schedule), Catch::Contains("software pipelined"));
}

}  // namespace
}  // namespace tilewright::test
