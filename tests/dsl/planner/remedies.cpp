// A message names sizes in the user's terms, and its remedy works.
#include "tests/dsl/planner/kernels.hpp"

namespace tilewright::test {
namespace {

TEST_CASE("too many partitions that are summed need a serial loop") {
  int line = 0;
  using Use = std::function<Tile<float>(const Tile<float>&)>;
  for (const Use& use : std::vector<Use>{
           [](const Tile<float>& t) { return partition_sum(t * t); },
           [](const Tile<float>& t) { return transpose(sum(transpose(t), 1)); },
           [](const Tile<float>& t) { return matmul(transpose(t(all, slice(0, 1))), t); }}) {
    const Body whole = [&](X x, Y y) {
      line = next_line();
      const Tile t = load(x(all, all));
      store(y(0, all), use(t));
    };
    check_throws([&] { planned({300, 8}, whole); }, "partition-limit", line,
                 {"tw::serial_for(tw::tiles(300, 128)"});
    CHECK_NOTHROW(planned({300, 8}, [&](X x, Y y) {
      Tile total = zeros<float>({1, 8});
      serial_for(tiles(300, 128), [&](const Slice& rows) { total += use(load(x(rows, all))); });
      store(y(0, all), total);
    }));
  }
}

TEST_CASE("a halo counts against the partitions") {
  int line = 0;
  const auto stencil = [&](int size) {
    planned({1000, 8}, [&](X x, Y y) {
      parallel_for(tiles(998, size), [&](const Slice& rows) {
        line = next_line();
        const Tile t = load(x(slice(rows.start(), size + 2).take(rows.length() + 2), all));
        store(y(rows, all), t(slice(0, size)) + t(slice(2, size)));
      });
    });
  };
  check_throws([&] { stencil(128); }, "partition-limit", line, {"halo of 2", "at most 126"});
  CHECK_NOTHROW(stencil(126));
  const Body whole = [&](X x, Y y) {
    line = next_line();
    const Tile t = load(x(all, all));
    store(y(slice(0, 128), all), t(slice(0, 128)) + t(slice(2, 128)));
  };
  check_throws([&] { planned({130, 8}, whole); }, "partition-limit", line, {"each shifted slice"});
}

TEST_CASE("a sum across parallel iterations is told of atomic_add") {
  int line = 0;
  const Body in_tile = [&](X x, Y y) {
    Tile total = zeros<float>({1, 1});
    parallel_for(tiles(64, 8), [&](const Slice& part) {
      line = next_line();
      total += sum(load(x(part)), 1);
    });
    store(y(0), total);
  };
  check_throws([&] { planned({64}, in_tile); }, "parallel-dependence", line,
               {"tw::atomic_add", "tw::allocate"});
  const Body in_tensor = [&](X x, Y y) {
    parallel_for(tiles(64, 8), [&](const Slice& part) {
      line = next_line();
      store(y(0), sum(load(x(part)), 1));
    });
  };
  check_throws([&] { planned({64}, in_tensor); }, "parallel-dependence", line, {"tw::atomic_add"});
}

TEST_CASE("blocks that conflict through a slot say so") {
  int line = 0;
  const auto staged = [&](std::optional<std::int64_t> slots) {
    planned({8, 4}, [&](X x, Y y) {
      const auto stage = allocate<float>({8, par_dim(1), 4}, sbuf, {.multi_buffer = slots});
      parallel_for(8, [&](const Index& i) {
        line = next_line();
        stage[i] = load(x(i, all));
        store(y(i, all), stage[i]);
      });
    });
  };
  check_throws([&] { staged(2); }, "parallel-dependence", line,
               {"blocks 0 and 2 share one of its 2 slots", "multi_buffer"});
  CHECK_NOTHROW(staged(std::nullopt));
}

TEST_CASE("run-time sizes are named as the user made them") {
  int line = 0;
  const Body by_extent = [&](X x, Y) {
    line = next_line();
    std::ignore = slice(0, x.named("x").extent(0) - 1);
  };
  check_throws([&] { planned({8}, by_extent); }, "variable-size-slice", line, {"x.extent(0) - 1"});
  const Body by_data = [&](X x, Y) {
    line = next_line();
    std::ignore = zeros<float>({1, to_index(cast<int>(load(x(0))))});
  };
  const std::string source = "the to_index at line " + std::to_string(__LINE__ - 2);
  check_throws([&] { planned({8}, by_data); }, "variable-size-slice", line, {source});
  const auto by_scalar = [&](In<float> x, Scalar<int> width) {
    line = next_line();
    std::ignore = x.reshape({-1, width});
  };
  check_throws([&] { kernel("k", by_scalar, interpreted())(Tensor::zeros<float>({8}), 4); },
               "variable-size-slice", line, {"reshape of 'arg0'", "the Scalar arg1"});
}

}  // namespace
}  // namespace tilewright::test
