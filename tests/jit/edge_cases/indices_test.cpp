// An Index beside an integer tile that cannot hold it, and positions that do not fit their type.
#include <algorithm>
#include <array>
#include <limits>

#include <tilewright/kernel.hpp>
#include <tilewright/language.hpp>

#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

namespace tilewright::test {
namespace {

__extension__ using Wide = __int128;

constexpr int operation_count = 14;

/// The operations of `store_all`, on the whole numbers, with results brought into T.
template <class T>
std::array<T, operation_count> exactly(Wide a, Wide b) {
  const auto nearest = [](Wide value) {
    return std::clamp<Wide>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
  };
  const Wide quotient = b == 0 ? 0 : a / b;
  const Wide rest = b == 0 ? 0 : a % b;
  const bool down = rest != 0 && (rest < 0) != (b < 0);
  const bool all_out = b < 0 || b >= 64;
  const std::array<Wide, operation_count> wide = {(a < b),
                                                  (a <= b),
                                                  (a > b),
                                                  (a >= b),
                                                  (a == b),
                                                  (a != b),
                                                  nearest(std::min(a, b)),
                                                  nearest(std::max(a, b)),
                                                  quotient,
                                                  rest,
                                                  down ? quotient - 1 : quotient,
                                                  down ? rest + b : rest,
                                                  all_out ? 0 : a << b,
                                                  a >> (all_out ? 127 : b)};
  std::array<T, operation_count> narrow{};
  std::ranges::transform(wide, narrow.begin(), [](Wide value) { return static_cast<T>(value); });
  return narrow;
}

template <class T>
void store_all(const Out<T>& y, int side, const auto& a, const auto& b) {
  const std::array<Expression<T>, operation_count> results = {
      cast<T>(a < b),  cast<T>(a <= b), cast<T>(a > b), cast<T>(a >= b), cast<T>(a == b),
      cast<T>(a != b), minimum(a, b),   maximum(a, b),  a / b,           a % b,
      floor_div(a, b), mod(a, b),       a << b,         a >> b};
  for (int i = 0; i < operation_count; ++i) store(y(side, i, all), results.at(i));
}

/// The numbers of type T around each power of two at which some type ends.
template <class T>
std::vector<T> awkward() {
  std::vector<T> values;
  for (const int bits : {0, 2, 7, 8, 15, 16, 31, 32, 63, 64}) {
    for (const int sign : {1, -1}) {
      for (const int step : {-1, 0, 1}) {
        const Wide value = (sign * (Wide{1} << bits)) + step;
        if (static_cast<T>(value) == value) values.push_back(static_cast<T>(value));
      }
    }
  }
  return values;
}

template <class T, class Number>
void check_true_values(const Options& options) {
  const auto body = [](In<T> x, Scalar<Number> n, Out<T> y) {
    const Tile t = load(x(all));
    store_all(y, 0, t, n);
    store_all(y, 1, n, t);
  };
  const auto mixed = kernel("mixed", body, options);
  const std::vector<T> row = awkward<T>();
  const Tensor y = Tensor::zeros<T>({2, operation_count, row.size()});
  for (const Number n : awkward<Number>()) {
    mixed(Tensor::from_vector(row, {row.size()}), n, y);
    std::vector<T> expected(y.size());
    for (std::size_t at = 0; at < row.size(); ++at) {
      for (int i = 0; i < operation_count; ++i) {
        expected[(i * row.size()) + at] = exactly<T>(row[at], n).at(i);
        expected[((operation_count + i) * row.size()) + at] = exactly<T>(n, row[at]).at(i);
      }
    }
    const std::vector<T> actual = y.to_vector<T>();
    const auto at =
        static_cast<std::size_t>(std::ranges::mismatch(actual, expected).in1 - actual.begin());
    INFO("operation " << at / row.size() << " of " << +row[at % row.size()] << " and " << +n);
    REQUIRE(at == actual.size());
  }
}

TEMPLATE_TEST_CASE("A Scalar keeps its value beside any integer tile", "", std::int8_t,
                   std::uint8_t, std::int16_t, std::int32_t, std::uint32_t, std::int64_t,
                   std::uint64_t) {
  EVERYWHERE(options);
  check_true_values<TestType, std::int64_t>(options);
  check_true_values<TestType, std::uint64_t>(options);
  // These pass some types at one end only.
  check_true_values<TestType, std::uint32_t>(options);
  check_true_values<TestType, std::int8_t>(options);
}

TEST_CASE("An Index that is never positive keeps its value, and sums still wrap") {
  EVERYWHERE(options);
  const auto body = [](In<std::int8_t> x, Scalar<std::uint16_t> n, Out<std::int8_t> y) {
    const Tile t = load(x(all));
    store(y(0, all), cast<std::int8_t>(t <= -n));
    store(y(1, all), cast<std::int8_t>(-n < t));
    store(y(2, all), t + n);
  };
  const auto mixed = kernel("mixed", body, options);
  const Tensor x = tensor_of(DType::i8, {2}, {-128, 127});
  const Tensor y = Tensor::zeros<std::int8_t>({3, 2});
  mixed(x, 128, y);
  CHECK(difference(y, {1, 0, 0, 1, 0, -1}) == "");
  mixed(x, 129, y);
  CHECK(difference(y, {0, 0, 1, 1, 1, 0}) == "");
}

TEST_CASE("The halo idiom holds on 2^31 elements, with one narrow comparison for each end") {
  EVERYWHERE(options);
  const auto body = [](In<std::uint8_t> x, Out<std::uint8_t> y) {
    const Slice halo = slice(-1, 4);
    const Tile at = positions(halo, 1);
    store(y(all), load(x(halo), at >= 0 && at < x.extent(0), 100));
  };
  std::uint8_t seven = 7;
  const Tensor x = borrow(&seven, {std::int64_t{1} << 31}, {0});
  const Tensor y = Tensor::zeros<std::uint8_t>({4});
  const auto padded = kernel("halo", body, options);
  padded(x, y);
  CHECK(difference(y, {100, 7, 7, 7}) == "");
  const std::string graph = padded.compile(x, y).dump(Stage::graph);
  CHECK(graph.find("i64") == std::string::npos);
  CHECK(graph.find("bit_or") == std::string::npos);
}

TEST_CASE("A position that does not fit its type is an error when the kernel runs") {
  EVERYWHERE(options);
  int line = 0;
  const auto body = [&](Scalar<std::int64_t> first, Scalar<int> count, Out<std::int32_t> y) {
    line = __LINE__ + 1;
    const Tile at = positions(slice(first, 4).take(count), 1);
    store(y(all), at);
  };
  const auto count_from = kernel("count", body, options);
  const Tensor y = Tensor::zeros<std::int32_t>({4});
  constexpr std::int64_t end = std::int64_t{1} << 31;
  count_from(end - 2, 2, y);
  CHECK(difference(y, {end - 2, end - 1, 0, 0}) == "");
  count_from(-end, 1, y);
  CHECK(values_of(y)[0] == -end);
  CHECK_NOTHROW(count_from(2 * end, 0, y));
  check_throws([&] { count_from(end - 2, 3, y); }, "dtype-mismatch", line, {"i32", "2147483648"});
  check_throws([&] { count_from(-end - 1, 1, y); }, "dtype-mismatch", line, {"-2147483649"});
}

TEST_CASE("Positions over a loop fit up to their type's last value") {
  EVERYWHERE(options);
  int line = 0;
  const auto make = [&](bool fixed) {
    const auto body = [&line, fixed](Out<std::uint8_t> y) {
      parallel_for(tiles(fixed ? Index(y.shape(0)) : y.extent(0), 100), [&](const Slice& part) {
        line = __LINE__ + 1;
        store(y(part), positions<std::uint8_t>(part, 1));
      });
    };
    return kernel("count", body, options);
  };
  const Tensor y = Tensor::zeros<std::uint8_t>({257});
  for (const bool fixed : {false, true}) {
    make(fixed)(y.slice(0, 0, 256));
    CHECK(values_of(y)[255] == 255);
    check_throws([&] { make(fixed)(y); }, "dtype-mismatch", line, {"u8 cannot hold the position"});
  }
  check_throws([&] { std::ignore = make(true).compile(y); }, "dtype-mismatch", line, {"256"});
}

TEST_CASE("iota, argmax and top_k refuse positions past their type before they run") {
  int line = 0;
  const auto refused = [&](std::string_view position, const std::function<void()>& statement) {
    const auto body = [&](In<float>) { statement(); };
    const auto compile = [&] {
      std::ignore =
          kernel("long", body, interpreted(Target::cpu())).compile(Tensor::zeros<float>({1}));
    };
    check_throws(compile, "dtype-mismatch", line, {position});
  };
  constexpr std::int64_t many = (std::int64_t{1} << 31) + 1;
  line = __LINE__ + 1;
  refused("position 128", [] { std::ignore = iota<std::int8_t>({2, 129}, 1); });
  line = __LINE__ + 1;
  refused("position 65505", [] { std::ignore = iota<f16>({1, 65506}, 1); });
  line = __LINE__ + 1;
  refused("position -1", [] { std::ignore = positions<std::uint64_t>(slice(-1, 4), 1); });
  line = __LINE__ + 1;
  refused("2147483648", [] { std::ignore = argmax(zeros<bool>({1, many}), 1); });
  line = __LINE__ + 1;
  refused("2147483648", [] { std::ignore = top_k(zeros<bool>({1, many}), 1); });
}

TEST_CASE("Checking positions leaves a loop's tile size free") {
  const auto body = [](Out<std::int32_t> y) {
    parallel_for(tiles(y.extent(0), 100),
                 [&](const Slice& part) { store(y(part), positions(part, 1)); });
  };
  const Options options{.engine = Engine::jit, .threads = 1};
  const std::string loops = kernel("count", body, options)
                                .compile(Tensor::zeros<std::int32_t>({9}))
                                .dump(Stage::schedule);
  INFO(loops);
  CHECK(loops.find("tiles(0, arg0.size0, ") != std::string::npos);
  CHECK(loops.find("tiles(0, arg0.size0, 100)") == std::string::npos);
}

}  // namespace
}  // namespace tilewright::test
