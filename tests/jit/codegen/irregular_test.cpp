// Kernels whose accesses are not a plain sweep, which the compiler gives other forms.
#include "tests/jit/codegen/samples.hpp"
#include "tests/support/everywhere.hpp"
#include "tests/support/throws.hpp"

namespace tilewright::test {
namespace {

using Byte = std::uint8_t;

template <class T>
void check_compaction(const Options& options) {
  const auto body = [](In<T> x, InOut<T> y) {
    Tile count = zeros<int>({1, 1});
    serial_for(tiles(x.shape(0), 128), [&](Slice some) {
      const Tile values = load(x(some));
      const Tile kept = cast<int>(values > 0);
      store(y(count + cumsum(kept, 1) - 1), values.masked(values > 0));
      count += sum(kept, 1);
    });
  };
  const Tensor x = random_integers(dtype_of<T>, {301}, 1, -9, 9);
  std::vector<double> expected = values_of(x);
  std::erase_if(expected, [](double value) { return value <= 0; });
  const auto count = std::ssize(expected);
  // What follows the last element kept must stay.
  expected.resize(count + 20, 77);
  const Tensor y = random_integers(dtype_of<T>, {count + 20}, 0, 77, 77);
  const auto compact = kernel("compact", body, options);
  compact(x, y);
  CHECK(difference(y, expected) == "");
  compact(x, y.slice(0, 0, count));
  CHECK(difference(y, expected) == "");
  CHECK_THROWS_WITH(compact(x, y.slice(0, 0, count - 1)), Catch::Contains("index-out-of-range"));
}

TEST_CASE("Compaction writes the live elements in order, and no others") {
  EVERYWHERE(options, Target::cpu());
  check_compaction<float>(options);
  check_compaction<std::int64_t>(options);
  check_compaction<std::int16_t>(options);
}

TEST_CASE("A histogram is the same with private tables, and keeps what the table held") {
  Options options = GENERATE(from_range(every_isa(Target::cpu())));
  options.threads = 2;
  const auto body = [](In<Byte> x, InOut<int> counts, InOut<float> greatest) {
    parallel_for(tiles(x.shape(0), 512), [&](Slice some) {
      const Tile value = cast<int>(load(x(some)));
      atomic_add(counts(value % counts.shape(0)), 1);
      atomic_max(greatest(value / 4 % greatest.shape(0)), cast<float>(-value));
    });
  };
  const Tensor x = random_integers(DType::u8, {5001}, 1, 0, 200);
  std::vector<double> counts(37, 5);
  std::vector<double> greatest(64, -99);
  const Tensor got_counts = tensor_of(DType::i32, {37}, counts);
  const Tensor got_greatest = tensor_of(DType::f32, {64}, greatest);
  for (const Byte value : x.to_vector<Byte>()) {
    ++counts[value % 37];
    greatest[value / 4] = std::max<double>(greatest[value / 4], -value);
  }
  const auto histogram = kernel("histogram", body, options);
  histogram(x, got_counts, got_greatest);
  CHECK(difference(got_counts, counts) == "");
  CHECK(difference(got_greatest, greatest) == "");
  CHECK_THAT(histogram.compile(x, got_counts, got_greatest).dump(Stage::loops),
             Catch::Contains("own"));
}

TEST_CASE("A look-up in a table of 16 bytes gives its entries") {
  EVERYWHERE(options, Target::cpu());
  static constexpr std::array<std::int8_t, 16> entries = {-128, 127, 0,  -1, 5,  -7, 9,  11,
                                                          13,   -15, 17, 19, 21, 23, 25, -27};
  const auto body = [](In<Byte> x, Out<std::int8_t> y) {
    const Tile table = constant<std::int8_t>({1, 16}, entries);
    store(y(), gather(table(0, load(x()) >> 4)));
  };
  const Tensor x = random_integers(DType::u8, {3, 77}, 1, 0, 255);
  const Tensor y = Tensor::zeros<std::int8_t>({3, 77});
  kernel("look_up", body, options)(x, y);
  std::vector<double> expected;
  for (const Byte value : x.to_vector<Byte>()) expected.push_back(entries.at(value >> 4));
  CHECK(difference(y, expected) == "");
}

TEST_CASE("Channels that are stored one at a time each get their own result") {
  EVERYWHERE(options, Target::cpu());
  const auto body = [](In<float> x, Out<float> y) {
    parallel_for(tiles(x.shape(0), 64), [&](Slice some) {
      for (int c = 0; c < 3; ++c)
        store(y(some, c), (load(x(some, c)) * (c + 2)) + load(x(some, (c + 1) % 3)));
    });
  };
  const Tensor x = random_integers(DType::f32, {203, 3}, 1);
  const Tensor y = Tensor::zeros<float>({203, 3});
  kernel("channels", body, options)(x, y);
  const std::vector<double> in = values_of(x);
  std::vector<double> expected(in.size());
  for (std::size_t i = 0; i < in.size(); ++i)
    expected[i] = (in[i] * static_cast<double>((i % 3) + 2)) + in[i - (i % 3) + ((i + 1) % 3)];
  CHECK(difference(y, expected) == "");
}

TEST_CASE("A stencil whose rows share their loads is right at edges that wrap round") {
  EVERYWHERE(options, Target::cpu());
  const auto body = [](In<Byte> x, Out<Byte> y) {
    const auto world = x.padded(0, 1, 1, Edge::wrap).padded(1, 1, 1, Edge::wrap);
    parallel_for(tiles(x.shape(0), 16), [&](Slice rows) {
      Tile total = zeros<int>({rows, x.shape(1)});
      for (int tap = 0; tap < 9; ++tap)
        total += cast<int>(load(world(rows + (tap / 3), slice(tap % 3, x.shape(1))))) * (tap + 1);
      store(y(rows, all), cast<Byte>(total));
    });
  };
  const auto [height, width] = GENERATE(table<int, int>({{23, 131}, {5, 7}}));
  const Tensor x = random_integers(DType::u8, {height, width}, 1, 0, 5);
  const Tensor y = Tensor::zeros<Byte>({height, width});
  kernel("wrapped", body, options)(x, y);
  const std::vector<double> in = values_of(x);
  std::vector<double> expected(in.size());
  for (int i = 0; i < height * width; ++i) {
    for (int tap = 0; tap < 9; ++tap) {
      const int row = ((i / width) + (tap / 3) + height - 1) % height;
      const int column = ((i % width) + (tap % 3) + width - 1) % width;
      expected[i] += in[(row * width) + column] * (tap + 1);
    }
  }
  CHECK(difference(y, expected) == "");
}

TEST_CASE("On AVX2, LLVM is given a masked load one register at a time") {
  const auto body = [](In<float> x, In<float> signs, Out<float> y) {
    store(y(all), load(x(all), load(signs(all)) < 0, 0));
  };
  const Tensor x = Tensor::zeros<float>({256});
  const std::string text = on_cpu(kernel("masked", body), with_avx2)
                               .compile_for({x, x.clone(), x.clone()})
                               .dump(Stage::llvm);
  CHECK_THAT(text, Catch::Contains("masked.load.v8f32") && !Catch::Contains("masked.load.v16") &&
                       !Catch::Contains("masked.load.v32"));
}

TEST_CASE("Of many unrolled accesses, the first that leaves its tensor is the one reported") {
  EVERYWHERE(options);
  int line = 0;
  const auto body = [&](In<float> x, Out<float> y) {
    std::ignore = x.extent(0);
    for (std::int64_t i = 0; i < 40; ++i) {
      line = __LINE__ + 1;
      store(y(slice(i * 4, 4)), load(x(slice((i * 4) + x.extent(1), 4), 0)));
    }
  };
  const auto copies = kernel("copies", body, options);
  const Tensor x = random_integers(DType::f32, {161, 1}, 1);
  const Tensor y = Tensor::zeros<float>({160});
  copies(x, y);
  CHECK(difference(y, x.slice(0, 1, 160).select(1, 0)) == "");
  check_throws([&] { copies(x.slice(0, 0, 100), y); }, "out-of-bounds", line,
               {"'arg0'", "index 100"});
}

}  // namespace
}  // namespace tilewright::test
