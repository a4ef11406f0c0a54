// concat, flip, permute, reshape, bitcast between sizes, grown slices and partition_min.
#include <cstring>

#include "array.hpp"

using tw::Slice;
using tw::Tile;

TEST_CASE("concat joins the live parts end to end") {
  EVERYWHERE(options);
  for (const int width : {0, 1, 13, 20}) {
    INFO(width);
    const Values found = run(options, counting({5, width}), {5, 45}, [](Input x, Output y) {
      const Slice rows = ragged(x, 0, 8);
      const Tile t = tw::load(x(rows, ragged(x, 1, 20)));
      const Tile nan = tw::full<float>({8, 3}, not_a_number);
      tw::store(y(rows, tw::slice(0, 43)), tw::concat({t, nan, t + 1000}, -1));
    });
    CHECK(differs(found, table(5, 45, [&](int i, int j) -> double {
                    if (j < width) return (i * width) + j;
                    if (j < width + 3) return not_a_number;
                    return j < (2 * width) + 3 ? 1000 + (i * width) + j - width - 3 : -1;
                  })) == "");
  }
}

TEST_CASE("concat keeps masks, takes a vector, and interleaves along a new axis") {
  EVERYWHERE(options);
  CHECK(compute(options, counting({2, 3}), {2, 6}, [](Tile<float>& t) {
          return tw::concat({t.masked(t != 1), t(all, all)}, 1);
        }) == Values{0, -1, 2, 0, 1, 2, 3, 4, 5, 3, 4, 5});
  CHECK(compute(options, counting({3, 37}), {3, 37, 3}, [](Tile<float>& t) {
          std::vector<Tile<float>> planes;
          for (const int c : {1, 2, 3}) planes.emplace_back(tw::expand_dims(t * c, 2));
          return tw::concat(planes, 2);
        }) == table(3 * 37, 3, [](int i, int c) { return i * (c + 1); }));
  CHECK(compute(options, counting({1, 2}), {1, 4}, [](Tile<float>& t) {
          return tw::concat({tw::cast<tw::bf16>(t), t + 0.25F}, 1);
        }) == Values{0, 1, 0.25, 1.25});
}

TEST_CASE("a loop carries a tile that concat shifts along") {
  EVERYWHERE(options);
  CHECK(run(options, counting({2, 9}), {2, 4}, [](Input x, Output y) {
          Tile last = tw::zeros<float>({2, 4});
          tw::serial_for(x.extent(1), [&](const tw::Index& i) {
            last = tw::concat({last(all, tw::slice(1, 3)), tw::load(x(all, tw::slice(i, 1)))}, 1);
          });
          tw::store(y(), last);
        }) == Values{5, 6, 7, 8, 14, 15, 16, 17});
}

TEST_CASE("flip reverses the live length, with its mask") {
  EVERYWHERE(options);
  const Values found = run(options, counting({3, 45}), {3, 45}, [](Input x, Output y) {
    tw::parallel_for(tw::tiles(x.extent(1), 32), [&](Slice columns) {
      const Tile t = tw::load(x(all, columns));
      tw::store(y(all, columns), tw::flip(t.masked(t != 40), 1));
    });
  });
  CHECK(found == table(3, 45, [](int i, int j) {
          const int value = (i * 45) + (j < 32 ? 31 - j : 32 + 44 - j);
          return value == 40 ? -1 : value;
        }));
}

TEST_CASE("permute reorders free axes, with their lengths") {
  EVERYWHERE(options);
  const Values found = run(options, counting({2, 5, 19}), {2, 24, 5}, [](Input x, Output y) {
    const Tile t = tw::load(x(all, all, ragged(x, 2, 24)));
    tw::store(y(), tw::permute(t * 2, {0, -1, 1}));
  });
  CHECK(found == for_each({2, 24, 5}, [](const Position& at) {
          return at[1] < 19 ? 2 * count_at({2, 5, 19}, {at[0], at[2], at[1]}) : -1;
        }));
}

TEST_CASE("reshape counts at full capacity, and dead elements stay dead") {
  EVERYWHERE(options);
  for (const int width : {0, 7, 12, 24}) {
    INFO(width);
    const auto split = [](Input x, Output y) {
      const Tile t = tw::load(x(all, ragged(x, 1, 24)));
      tw::store(y(), tw::reshape(t, {3, -1, 4}));
    };
    CHECK(run(options, counting({3, width}), {3, 6, 4}, split) ==
          table(3, 24, [&](int i, int j) { return j < width ? (i * width) + j : -1; }));
  }
  for (const Position& live : {Position{2, 6, 4}, {2, 5, 4}, {1, 6, 3}, {2, 2, 1}}) {
    const auto expected = [&](const Position& at) {
      return at[0] < live[0] && at[1] < live[1] && at[2] < live[2] ? count_at(live, at) : -1;
    };
    for (const Position& shape : {Position{2, 24}, {2, 8, 3}, {2, 1, 2, 12}}) {
      const Values found = run(options, counting(live), shape, [&](Input x, Output y) {
        const Slice last = live[2] == 4 ? tw::slice(0, 4) : ragged(x, 2, 4);
        tw::store(y(), tw::reshape(tw::load(x(ragged(x, 0, 2), ragged(x, 1, 6), last)), shape));
      });
      CHECK(found == for_each({2, 6, 4}, expected));
    }
  }
}

TEST_CASE("a sum over a reshaped axis sees neither masked elements nor those past the length") {
  EVERYWHERE(options);
  const tw::Tensor x = floats({1, 7}, {1, 2, not_a_number, 4, 5, 6, 7});
  CHECK(run(options, x, {1, 4, 1}, [](Input in, Output y) {
          const Tile t = tw::load(in(all, ragged(in, 1, 12)));
          tw::store(y(), tw::sum(tw::reshape(t.masked(t < 100), {1, 4, 3}), 2));
        }) == Values{3, 15, 7, -1});
}

namespace {

/// The bytes of 3 rows, of which `live` in each are loaded, must come out as they went in.
template <class From, class To>
void check_bitcast(const tw::Options& options, std::int64_t live) {
  constexpr std::int64_t bytes = 200;
  INFO(sizeof(From) << " to " << sizeof(To) << " bytes, with " << live << " live");
  std::vector<From> x(3 * bytes / sizeof(From));
  auto* const given = reinterpret_cast<unsigned char*>(x.data());
  for (int i = 0; i < 3 * bytes; ++i) given[i] = static_cast<unsigned char>((i * 37) + 200);
  std::vector<To> y(3 * bytes / sizeof(To));
  const auto body = [](tw::In<From> in, tw::Scalar<std::int64_t> count, tw::Out<To> out) {
    tw::store(out(), tw::bitcast<To>(tw::load(in(all, tw::slice(0, in.shape(1)).take(count)))));
  };
  tw::kernel("bitcast", body, options)(tw::borrow(x).reshape({3, -1}),
                                       live / std::int64_t{sizeof(From)},
                                       tw::borrow(y).reshape({3, -1}));
  std::vector<unsigned char> expected(3 * bytes);
  const std::int64_t whole = live - (live % std::int64_t{std::max(sizeof(From), sizeof(To))});
  for (int row = 0; row < 3; ++row)
    std::memcpy(&expected[row * bytes], given + (row * bytes), whole);
  CHECK(std::memcmp(y.data(), expected.data(), expected.size()) == 0);
}

}  // namespace

TEST_CASE("bitcast between sizes keeps the bytes in memory order") {
  EVERYWHERE(options);
  for (const std::int64_t live : {200, 77}) {
    check_bitcast<std::int8_t, std::uint16_t>(options, live);
    check_bitcast<std::uint8_t, float>(options, live);
    check_bitcast<std::int8_t, std::int64_t>(options, live);
    check_bitcast<float, std::int16_t>(options, live);
    check_bitcast<std::int32_t, std::uint8_t>(options, live);
    check_bitcast<double, std::int8_t>(options, live);
  }
}

TEST_CASE("after a bitcast an element is live if all of its bytes are") {
  EVERYWHERE(options);
  CHECK(compute(options, counting({1, 6}), {1, 3}, [](Tile<float>& t) -> Tile<float> {
          const auto bytes = tw::cast<std::uint8_t>(t).masked(t != 3);
          return tw::cast<float>(tw::bitcast<std::uint16_t>(bytes));
        }) == Values{256, -1, 4 + (5 * 256)});
  CHECK(compute(options, counting({1, 3}), {1, 6}, [](Tile<float>& t) -> Tile<float> {
          const auto words = tw::cast<std::uint16_t>(t + 512).masked(t != 1);
          return tw::cast<float>(tw::bitcast<std::uint8_t>(words));
        }) == Values{0, 2, -1, -1, 2, 2});
}

TEST_CASE("a grown slice has its halo in the short last tile too") {
  EVERYWHERE(options);
  const tw::Tensor y = untouched({2, 41});
  const auto body = [](tw::In<float> x, tw::Out<float> out) {
    tw::parallel_for(tw::tiles(out.extent(1), 16), [&](Slice columns) {
      const Tile t = tw::load(x(all, (columns + 1).grown(1, 2)));
      tw::store(out(all, columns), t(all, tw::slice(0, 16)) * t(all, tw::slice(3, 16)));
    });
  };
  const auto kernel = tw::kernel("halo", body, options);
  kernel(counting({2, 44}), y);
  CHECK(values_of(y) ==
        table(2, 41, [](int i, int j) { return ((i * 44) + j) * ((i * 44) + j + 3); }));
  CHECK(kernel.compile(counting({2, 44}), y).warnings().empty());

  CHECK(run(options, counting({12}), {5}, [](Input x, Output out) {
          tw::store(out(), tw::load(x(tw::slice(7, 2, -2).grown(1, 2))));
        }) == Values{9, 7, 5, 3, 1});
}

TEST_CASE("partition_min sees live rows only, and NaN") {
  EVERYWHERE(options);
  const tw::Tensor x = floats({3, 4}, {5, 2, not_a_number, 9, 4, -7, 1, 9, 6, 3, 0, 9});
  const Values found = run(options, x, {1, 4}, [](Input in, Output y) {
    const Tile t = tw::load(in(ragged(in, 0, 8), all));
    tw::store(y(), tw::partition_min(t.masked(t != -7 && t != 9)));
  });
  CHECK(differs(found, {4, 2, not_a_number, std::numeric_limits<double>::infinity()}) == "");
}

TEST_CASE("mistakes in shapes") {
  int line = 0;
  const auto refused = [&](std::string_view code, std::string_view part,
                           const std::function<void(Tile<float>&)>& mistake) {
    const auto attempt = [&](Tile<float>& t) {
      mistake(t);
      return t;
    };
    check_throws([&] { compute({}, counting({4, 6}), {4, 6}, attempt); }, code, line, {part});
  };
#define AT_THIS_LINE(...)                \
  [&]([[maybe_unused]] Tile<float>& t) { \
    line = __LINE__;                     \
    (void)(__VA_ARGS__);                 \
  }
  // clang-format off
  refused("shape-mismatch", "axis 0", AT_THIS_LINE(tw::concat({t, t(tw::slice(0, 2))}, 1)));
  refused("rank-mismatch", "[4, 6, 1]", AT_THIS_LINE(tw::concat({t, t.expand_dims(2)}, 1)));
  refused("rank-mismatch", "dimension 2", AT_THIS_LINE(tw::concat({t, t}, 2)));
  refused("dtype-mismatch", "i32", AT_THIS_LINE(tw::concat({t, tw::cast<int>(t)}, 1)));
  refused("bad-argument", "no parts", AT_THIS_LINE(tw::concat(std::vector<Tile<float>>(), 1)));
  refused("reshape-size", "24 elements", AT_THIS_LINE(tw::reshape(t, {4, 5})));
  refused("reshape-size", "multiple of 20", AT_THIS_LINE(tw::reshape(t, {4, 5, -1})));
  refused("bad-argument", "-1", AT_THIS_LINE(tw::reshape(t, {4, -1, -1})));
  refused("bad-argument", "twice", AT_THIS_LINE(tw::permute(t, {0, 0})));
  refused("rank-mismatch", "permutation", AT_THIS_LINE(tw::permute(t, {0, 1, 2})));
  refused("rank-mismatch", "dimension -3", AT_THIS_LINE(tw::flip(t, -3)));
  refused("shape-mismatch", "12 bytes", AT_THIS_LINE(Tile(tw::bitcast<double>(t(all, tw::slice(0, 3))))));
  refused("dtype-mismatch", "bool", AT_THIS_LINE(Tile(tw::bitcast<bool>(t))));
  refused("bad-argument", "-1 and 0", AT_THIS_LINE(tw::slice(0, 4).grown(-1, 0)));
  // clang-format on
#undef AT_THIS_LINE
}
