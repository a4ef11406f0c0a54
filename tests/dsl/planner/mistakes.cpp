// The mistakes that show while a kernel is traced. Each is beside the nearest thing that is right.
#include "tests/dsl/planner/kernels.hpp"

namespace tilewright::test {
namespace {

/// Makes its mistake, on the marked line, only if `wrong`. x and y are 4 by 6.
using Attempt = std::function<void(X x, Y y, bool wrong, int& line)>;

void check_mistake(std::string_view code, std::initializer_list<std::string_view> parts,
                   const Attempt& attempt,
                   std::source_location caller = std::source_location::current()) {
  int line = 0;
  const auto compile = [&](bool wrong) {
    planned({4, 6}, [&](X x, Y y) {
      x.named("x");
      y.named("y");
      attempt(x, y, wrong, line);
      store(y(0, 0), 0);
    });
  };
  check_throws([&] { compile(true); }, code, line, {"'sample'"}, caller);
  check_throws([&] { compile(true); }, code, line, parts, caller);
  // After the failures, to show that they leave nothing behind.
  CHECK_NOTHROW(compile(false));
}

#define ATTEMPT [&]([[maybe_unused]] X x, [[maybe_unused]] Y y, bool wrong, int& line)

TEST_CASE("rank-mismatch") {
  check_mistake(
      "rank-mismatch", {"'x'", "2 dimension", "3 indices"}, ATTEMPT {
        line = next_line();
        load(wrong ? x(0, 0, 0) : x(0, 0));
      });
  check_mistake(
      "rank-mismatch", {"dimension 2", "rank 2"}, ATTEMPT {
        const Tile t = load(x(all));
        line = next_line();
        sum(t, wrong ? 2 : 1);
      });
}

TEST_CASE("out-of-bounds, on chip") {
  check_mistake(
      "out-of-bounds", {"dimension 1", "size is 6"}, ATTEMPT {
        const Tile t = load(x(all));
        line = next_line();
        sum(t(all, slice(wrong ? 3 : 2, 4)), 1);
      });
}

TEST_CASE("partition-access") {
  check_mistake(
      "partition-access", {"step 2"}, ATTEMPT {
        const Tile t = load(x(slice(0, 2, 2), all));
        line = next_line();
        sum(t(slice(0, 2, wrong ? 2 : 1), all), 1);
      });
  check_mistake(
      "partition-access", {"axis 0", "partition_sum"}, ATTEMPT {
        const Tile t = load(x(all));
        line = next_line();
        sum(t, wrong ? 0 : 1);
      });
}

TEST_CASE("the indirect rules") {
  check_mistake(
      "multiple-indirect-dims", {"'x'", "2 address tiles"}, ATTEMPT {
        const Tile id = iota({4, 1}, 0);
        line = next_line();
        load(wrong ? x(id, id) : x(id, 0));
      });
  check_mistake(
      "address-not-in-sbuf", {"'x'", "PSUM"}, ATTEMPT {
        const Tile id = zeros<int>({4, 1}, wrong ? psum : sbuf);
        line = next_line();
        load(x(id, all));
      });
  check_mistake(
      "indirect-partition-dim", {"dimension 0"}, ATTEMPT {
        const Tile t = load(x(all));
        const Tile id = iota({4, 1}, 0);
        line = next_line();
        gather(wrong ? t(id, all) : t(all, id));
      });
  check_mistake(
      "indirect-copy", {"address tile", "gather"}, ATTEMPT {
        const Tile t = load(x(all));
        const Tile id = iota({4, 2}, 1);
        line = next_line();
        wrong ? copy(t(all, id)) : gather(t(all, id));
      });
  check_mistake(
      "indirect-copy", {"'y'", "store"}, ATTEMPT {
        const Tile id = iota({4, 1}, 0);
        store(y(id, all), load(x(all)));
        line = next_line();
        if (wrong) y(id, all) = load(x(all));
      });
}

TEST_CASE("variable-size-slice") {
  check_mistake(
      "variable-size-slice", {"run time", "take"}, ATTEMPT {
        serial_for(2, [&](const Index& i) {
          line = next_line();
          load(x(wrong ? slice(2, i) : slice(i, 2)));
        });
      });
}

TEST_CASE("subtensor-stride") {
  for (const Slice& part : {slice(0, 3, 2), slice(1, 3)}) {
    check_mistake(
        "subtensor-stride", {"'t'", "2 of the 3", "dimension 1"}, ATTEMPT {
          const auto t = allocate<float>({4, 6}, sbuf, {.name = "t", .initial = 0});
          line = next_line();
          sum(t(all, wrong ? part : slice(0, 3)).subtensor({4, 2}), 1);
        });
  }
}

TEST_CASE("bad-destination") {
  check_mistake(
      "bad-destination", {"'y'", "3 positions", "dimension 0"}, ATTEMPT {
        const auto row = y.slice(slice(0, 1), slice(0, 6));
        line = next_line();
        store(row.broadcast_to({wrong ? 3 : 1, 6})(all, all), 1);
      });
}

TEST_CASE("out-of-scope") {
  check_mistake(
      "out-of-scope", {"'inner'", "after the loop"}, ATTEMPT {
        KernelTensor<float> kept = allocate<float>({4, 6}, sbuf, {.initial = 0});
        serial_for(2, [&](const Index&) {
          if (wrong) kept = allocate<float>({4, 6}, sbuf, {.name = "inner", .initial = 0});
        });
        line = next_line();
        store(y(all), kept);
      });
  check_mistake(
      "out-of-scope", {"made at line", "after the loop"}, ATTEMPT {
        std::vector<Tile<float>> kept = {load(x(all))};
        kept.reserve(2);
        serial_for(2, [&](const Index&) { kept.push_back(load(x(all))); });
        line = next_line();
        store(y(all), kept[wrong ? 1 : 0] + 1);
      });

  std::vector<Tile<float>> foreign;
  planned({4, 6}, [&](X x, Y y) { store(y(all), foreign.emplace_back(load(x(all)))); });
  check_mistake(
      "out-of-scope", {"another kernel"}, ATTEMPT {
        const Tile own = load(x(all));
        line = next_line();
        store(y(all), wrong ? foreign[0] : own);
      });
}

TEST_CASE("unbound-address") {
  check_mistake(
      "unbound-address", {"after the loop"}, ATTEMPT {
        std::vector<Index> kept = {0};
        serial_for(2, [&](const Index& i) { kept.push_back(i); });
        line = next_line();
        load(x(kept[wrong ? 1 : 0] + 1));
      });
  check_mistake(
      "unbound-address", {"never set"}, ATTEMPT {
        Index row;
        if (!wrong) row = 1;
        line = next_line();
        load(x(row));
      });
}

TEST_CASE("outside-kernel") {
  int line = 0;
  const auto make = [&] {
    line = next_line();
    return zeros<float>({1, 1});
  };
  CHECK_NOTHROW(planned({1, 1}, [&](X, Y y) { store(y(all), make()); }));
  check_throws(make, "outside-kernel", line, {"tw::kernel"});
}

TEST_CASE("reshaping and new axes") {
  check_mistake(
      "reshape-on-chip", {"'t'", "HBM"}, ATTEMPT {
        const auto t = allocate<float>({4, 6}, wrong ? sbuf : hbm, {.name = "t"});
        line = next_line();
        (void)t.view().reshape({6, 4});
      });
  check_mistake(
      "reshape-size", {"'x'", "24 elements", "25"}, ATTEMPT {
        line = next_line();
        (void)x.reshape({wrong ? 25 : 24, 1});
      });
  check_mistake(
      "expand-before-partition", {"dimension 0"}, ATTEMPT {
        const Tile t = load(x.expand_dims(0)(all));
        line = next_line();
        expand_dims(t, wrong ? 0 : 1);
      });
  check_mistake(
      "expand-before-partition", {"new_axis"}, ATTEMPT {
        const Tile t = load(x(all));
        line = next_line();
        sum(wrong ? t(new_axis, all) : t(all, new_axis), 1);
      });
}

TEST_CASE("not-a-broadcast") {
  check_mistake(
      "not-a-broadcast", {"dimension 1", "size 2", "become 6"}, ATTEMPT {
        const Tile t = load(x(all, slice(0, wrong ? 2 : 1)));
        line = next_line();
        broadcast_to(t, {4, 6});
      });
  check_mistake(
      "not-a-broadcast", {"rank 2", "rank 3"}, ATTEMPT {
        const Tile t = load(x(all));
        line = next_line();
        wrong ? broadcast_to(t, {4, 1, 6}) : broadcast_to(t, {4, 6});
      });
}

TEST_CASE("shape-mismatch") {
  check_mistake(
      "shape-mismatch", {"[4, 6]", "[4, 5]"}, ATTEMPT {
        const auto pending = load(x(all)) + load(x(all, slice(0, wrong ? 5 : 1)));
        line = next_line();
        store(y(all), pending);
      });
  check_mistake(
      "shape-mismatch", {"'y'", "[4, 6]", "[3, 6]"}, ATTEMPT {
        const Tile t = load(x(all));
        line = next_line();
        store(y(slice(0, wrong ? 3 : 4), all), t);
      });
  check_mistake(
      "shape-mismatch", {"K is 6", "and 5"}, ATTEMPT {
        const Tile b = zeros<float>({wrong ? 5 : 6, 2});
        line = next_line();
        matmul(load(x(all)), b);
      });
}

TEST_CASE("dtype-mismatch") {
  check_mistake(
      "dtype-mismatch", {"i32", "f32", "cast"}, ATTEMPT {
        const Tile counts = iota({4, 6}, 1);
        store(y(all), load(x(all)) + cast<float>(counts));
        line = next_line();
        if (wrong) store(y(all), load(x(all)) + counts);
      });
  check_mistake(
      "dtype-mismatch", {"i8", "128"}, ATTEMPT {
        line = next_line();
        full<std::int8_t>({1, 1}, wrong ? 128 : 127);
      });
}

TEST_CASE("bad-argument, while tracing") {
  check_mistake(
      "bad-argument", {"'t'", "alignment 48"}, ATTEMPT {
        line = next_line();
        allocate<float>({4, 6}, sbuf, {.name = "t", .alignment = wrong ? 48 : 64});
      });
}

TEST_CASE("limit-exceeded, while tracing") {
  check_mistake(
      "limit-exceeded", {"rank 9", "limit of 8"}, ATTEMPT {
        line = next_line();
        allocate<float>(std::vector<std::int64_t>(wrong ? 9 : 8, 1), hbm);
      });
  check_mistake(
      "limit-exceeded", {"32 deep"}, ATTEMPT {
        const std::function<void(int)> nest = [&](int depth) {
          line = next_line();
          if (depth > 0) serial_for(2, [&](const Index&) { nest(depth - 1); });
        };
        nest(wrong ? 33 : 32);
      });
  check_mistake(
      "limit-exceeded", {"256 levels"}, ATTEMPT {
        Index row = x.extent(0);
        for (int level = 0; level < (wrong ? 257 : 256); ++level) row = minimum(3 - row, 2);
        line = next_line();
        load(x(row));
      });
  check_mistake(
      "limit-exceeded", {"1099511627776 bytes"}, ATTEMPT {
        line = next_line();
        allocate<std::uint8_t>({1, (std::int64_t{1} << 40) + (wrong ? 1 : 0)}, hbm);
      });
}

TEST_CASE("limit-exceeded, for an endless graph") {
  int line = 0;
  const Body body = [&](X, Y y) {
    const auto first = y(0);
    line = next_line();
    for (int count = 0; count < 1'000'000; ++count) store(first, 1);
  };
  check_throws([&] { planned({1}, body); }, "limit-exceeded", line, {"100001", "100000"});
}

}  // namespace
}  // namespace tilewright::test
