// The targets' limits, storage and warnings.
#include <fmt/core.h>

#include "tests/dsl/planner/kernels.hpp"

namespace tilewright::test {
namespace {

/// Copied from the published tables, not from Target.
struct Figures {
  Target target;
  int sbuf_kib, reserved, psum_partitions, banks, m, n;
};

std::vector<Figures> neuron_targets() {
  return {{Target::tonga(), 96, 16'384, 64, 4, 64, 512},
          {Target::sunda(), 192, 16'384, 128, 8, 128, 512},
          {Target::cayman(), 224, 16'392, 128, 8, 128, 512},
          {Target::mariana(), 256, 16'392, 128, 8, 128, 4096}};
}

std::string warnings_of(const Compiled& compiled) {
  std::string codes;
  for (const Warning& warning : compiled.warnings()) codes += warning.code + ';';
  return codes;
}

TEST_CASE("partition-limit") {
  const Target target = GENERATE(Target::tonga(), Target::sunda());
  int line = 0;
  const Body copy = [&](X x, Y y) {
    line = next_line();
    const Tile t = load(x.named("weights")(all, all));
    store(y(all, all), t);
  };
  CHECK_NOTHROW(planned({128, 7}, copy, target));
  check_throws([&] { planned({129, 7}, copy, target); }, "partition-limit", line,
               {"'sample'", "'weights'", "129 partitions", "has 128", "tw::tiles(129, 128)"});

  const Body turn = [&](X x, Y y) {
    line = next_line();
    const Tile t = transpose(load(x(all, all)));
    store(y.permute({1, 0})(all, all), t);
  };
  CHECK_NOTHROW(planned({7, 128}, turn, target));
  check_throws([&] { planned({7, 129}, turn, target); }, "partition-limit", line, {"129", "128"});
}

TEST_CASE("a ragged tile counts at its capacity") {
  int line = 0;
  const auto tiled = [&](int size) {
    planned({5, 7}, [&](X x, Y y) {
      parallel_for(tiles(x.shape(0), size), [&](const Slice& rows) {
        line = next_line();
        store(y(rows, all), load(x(rows, all)));
      });
    });
  };
  CHECK_NOTHROW(tiled(128));
  check_throws([&] { tiled(129); }, "partition-limit", line, {"129", "128"});
}

TEST_CASE("one tile must fit each target's SBUF and PSUM") {
  const Figures on = GENERATE(from_range(neuron_targets()));
  INFO(on.target.name);
  int line = 0;
  const auto make = [&](int partitions, int bytes, Space space, const Target& target) {
    const Body body = [&](X, Y y) {
      line = next_line();
      const Tile t = zeros<std::uint8_t>({partitions, bytes}, space);
      store(y(0, 0), cast<float>(t(slice(0, 1), slice(0, 1))));
    };
    return planned({1, 1}, body, target);
  };
  const int bytes = on.sbuf_kib * 1024;
  CHECK(warnings_of(make(128, bytes - on.reserved, sbuf, on.target)).empty());
  CHECK(warnings_of(make(128, bytes - on.reserved + 1, sbuf, on.target)) == "sbuf-reserved;");
  CHECK_NOTHROW(make(128, bytes, sbuf, on.target));
  check_throws([&] { make(128, bytes + 1, sbuf, on.target); }, "sbuf-overflow", line,
               {fmt::format("takes {} bytes", bytes + 1), fmt::format("has {} bytes", bytes)});

  CHECK(warnings_of(make(on.psum_partitions, on.banks * 2048, psum, on.target)).empty());
  check_throws(
      [&] { make(1, (on.banks * 2048) + 1, psum, on.target); }, "psum-overflow", line,
      {fmt::format("needs {} banks", on.banks + 1), fmt::format("has {} banks", on.banks)});
  check_throws([&] { make(on.psum_partitions + 1, 4, psum, on.target); }, "partition-limit", line,
               {fmt::format("has {} in PSUM", on.psum_partitions)});

  CHECK(warnings_of(make(128, 4 * bytes, sbuf, Target::cpu())).empty());
  CHECK(warnings_of(make(128, 4 * bytes, psum, Target::cpu())).empty());
}

TEST_CASE("matmul-limit") {
  const Figures on = GENERATE(from_range(neuron_targets()));
  INFO(on.target.name);
  // More partitions, so that the matmul is the first statement over a limit.
  Target target = on.target;
  target.sbuf_partitions = 256;
  int line = 0;
  const auto multiply = [&](int m, int k, int n) {
    const Body body = [&](X, Y y) {
      const Tile a = zeros<float>({m, k});
      const Tile b = zeros<float>({k, n});
      line = next_line();
      const Tile c = matmul(a, b);
      store(y(slice(0, m), slice(0, 1)), sum(c, 1));
    };
    planned({256, 1}, body, target);
  };
  CHECK_NOTHROW(multiply(on.m, 128, on.n));
  check_throws([&] { multiply(on.m + 1, 8, 8); }, "matmul-limit", line,
               {fmt::format("M = {}", on.m + 1), fmt::format("allows {}", on.m)});
  check_throws([&] { multiply(8, 129, 8); }, "matmul-limit", line, {"K = 129", "allows 128"});
  check_throws([&] { multiply(8, 8, on.n + 1); }, "matmul-limit", line,
               {fmt::format("N = {}", on.n + 1), fmt::format("allows {}", on.n)});
  target = Target::cpu();
  CHECK_NOTHROW(multiply(128, 128, 10'000));
}

TEST_CASE("free-dim-limit") {
  int line = 0;
  const Body copy = [&](X x, Y y) {
    line = next_line();
    const Tile t = load(x(all));
    store(y(all), t);
  };
  CHECK_NOTHROW(planned({2, 2, 2, 2, 2}, copy));
  check_throws([&] { planned({2, 2, 2, 2, 2, 2}, copy); }, "free-dim-limit", line,
               {"5 free dimensions", "allows 4"});
}

TEST_CASE("indirect-free-axis") {
  int line = 0;
  const auto lookup = [&](int columns, const Target& target) {
    const Body body = [&](X x, Y y) {
      const Tile ids = iota({4, columns}, 0);
      line = next_line();
      const Tile found = load(x.named("table")(slice(0, 4), ids));
      store(y(slice(0, 4), slice(0, columns)), found);
    };
    planned({4, 4}, body, target);
  };
  CHECK_NOTHROW(lookup(1, Target::sunda()));
  CHECK_NOTHROW(lookup(2, Target::cpu()));
  check_throws([&] { lookup(2, Target::sunda()); }, "indirect-free-axis", line,
               {"i32[4, 2]", "'table'", "sunda"});
}

TEST_CASE("a custom target has its own limits") {
  const tw::Target small = {.name = "small", .sbuf_partitions = 32, .sbuf_bytes = 65'536};
  int line = 0;
  const Body copy = [&](X x, Y y) {
    line = next_line();
    store(y(all, all), load(x(all, all)));
  };
  CHECK_NOTHROW(planned({32, 8}, copy, small));
  check_throws([&] { planned({33, 8}, copy, small); }, "partition-limit", line, {"small has 32"});

  const auto broken = kernel("broken", copy, {.target = {.psum_bank_bytes = 0}});
  const Tensor x = Tensor::zeros<float>({1, 1});
  const int call_line = next_line();
  const auto call = [&] { broken(x, x.clone()); };
  check_throws(call, "bad-argument", call_line, {"psum_bank_bytes = 0"});
}

TEST_CASE("a live total over the limit only warns") {
  int line = 0;
  const auto both = [&](int columns, Space space, bool together) {
    return planned({1, 2}, [&](X, Y y) {
      const Tile a = zeros<float>({1, columns}, space);
      if (!together) store(y(0, 0), sum(a, 1));
      line = next_line();
      const Tile b = zeros<float>({1, columns}, space);
      store(y(0, 1), together ? sum(a + b, 1) : sum(b, 1));
    });
  };
  CHECK(warnings_of(both(25'000, sbuf, false)).empty());
  CHECK(warnings_of(both(22'000, sbuf, true)).empty());
  CHECK(warnings_of(both(23'000, sbuf, true)) == "sbuf-reserved;");
  CHECK(warnings_of(both(25'000, sbuf, true)) == "sbuf-pressure;");
  CHECK(warnings_of(both(2048, psum, true)).empty());
  const std::vector<Warning> warnings = both(2049, psum, true).warnings();
  REQUIRE(warnings.size() == 1);
  CHECK(warnings[0].code == "psum-pressure");
  CHECK(warnings[0].line == line);
  CHECK(warnings[0].message.starts_with("10 banks are live"));
}

TEST_CASE("a product accumulates in its destination's banks") {
  const Body body = [](X x, Y y) {
    Tile acc = zeros<float>({128, 4096}, psum);
    serial_for(
        2, [&](const Index&) { acc += matmul(load(x(all, slice(0, 128))), load(x(all, all))); });
    store(y(all, all), acc);
  };
  CHECK(warnings_of(planned({128, 4096}, body, Target::mariana())).empty());
}

TEST_CASE("allocation-overlap") {
  int line = 0;
  const auto fix = [&](Space space, int address, bool first_used_again) {
    planned({1, 2}, [&](X, Y y) {
      const auto a = allocate<float>({1, 64}, space, {.name = "a", .initial = 1, .address = 0});
      store(y(0, 0), sum(a, 1));
      const TensorOptions second = {.name = "b", .initial = 2, .address = address};
      line = next_line();
      const auto b = allocate<float>({1, 64}, space, second);
      store(y(0, 1), first_used_again ? sum(a + b, 1) : sum(b, 1));
    });
  };
  CHECK_NOTHROW(fix(sbuf, 0, false));
  CHECK_NOTHROW(fix(sbuf, 256, true));
  check_throws([&] { fix(sbuf, 252, true); }, "allocation-overlap", line,
               {"'a'", "'b'", "[252, 508)", "[0, 256)"});
  CHECK_NOTHROW(fix(psum, 2048, true));
  check_throws([&] { fix(psum, 1024, true); }, "allocation-overlap", line, {"[0, 2048)"});
  CHECK_NOTHROW(fix(sbuf, 196'608 - 256, true));
  check_throws([&] { fix(sbuf, 196'608 - 252, true); }, "sbuf-overflow", line, {"to 196612"});
}

TEST_CASE("what a loop reads is live until the loop ends") {
  int line = 0;
  const Body body = [&](X, Y y) {
    const auto a = allocate<float>({1, 8}, sbuf, {.initial = 1, .address = 0});
    serial_for(2, [&](const Index& i) {
      store(y(i, 0), sum(a, 1));
      line = next_line();
      const auto b = allocate<float>({1, 8}, sbuf, {.initial = 2, .address = 0});
      store(y(i, 1), sum(b, 1));
    });
  };
  check_throws([&] { planned({2, 2}, body); }, "allocation-overlap", line);
}

TEST_CASE("only the slots of a block tensor count") {
  int line = 0;
  const auto blocks = [&](int slots) {
    planned({1, 1}, [&](X, Y y) {
      line = next_line();
      const auto t = allocate<float>({100, par_dim(1), 16'384}, sbuf, {.multi_buffer = slots});
      t[0] = 1;
      store(y(0, 0), sum(t[0], 1));
    });
  };
  CHECK_NOTHROW(blocks(3));
  check_throws([&] { blocks(4); }, "sbuf-overflow", line, {"4 slots", "262144", "196608"});
}

TEST_CASE("an internal tensor goes where there is room") {
  EVERYWHERE(options);
  const auto [rows, columns, place] = GENERATE(table<int, int, std::string>(
      {{100, 8, "middle: sbuf"}, {300, 8, "middle: hbm"}, {2, 50'000, "middle: hbm"}}));
  const Body body = [](X x, Y y) {
    const auto middle = allocate<float>({x.shape(0), x.shape(1)}, internal, {.name = "middle"});
    for (const bool back : {false, true}) {
      serial_for(tiles(x.shape(0), 128), [&](const Slice& m) {
        serial_for(tiles(x.shape(1), 512), [&](const Slice& n) {
          if (back) store(y(m, n), load(middle(m, n)));
          if (!back) store(middle(m, n), load(x(m, n)));
        });
      });
    }
  };
  const auto relay = kernel("relay", body, options);
  const Tensor x = random_tensor(DType::f32, {rows, columns}, 1);
  const Tensor y = Tensor::zeros<float>({rows, columns});
  CHECK(relay.compile(x, y).dump(Stage::plan).find(place) != std::string::npos);
  relay(x, y);
  CHECK(difference(y, x) == "");
}

}  // namespace
}  // namespace tilewright::test
