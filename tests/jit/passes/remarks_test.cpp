// Each remark names the line to change, and goes away when its advice is taken.
#include "tests/jit/passes/sample_graphs.hpp"

namespace tilewright::test {
namespace {

/// The code and line of each remark.
std::string remarks_on(const AnyKernel& kernel, const std::vector<Argument>& arguments,
                       detail::CpuFeatures features = with_avx2) {
  Options options = no_code;
  options.target = Target::cpu();  // It allows an address for each element.
  std::string text;
  for (const Remark& remark :
       on_cpu(kernel.with_options(options), features).compile_for(arguments).remarks()) {
    CHECK(remark.file == __FILE__);
    text += remark.code + " at " + std::to_string(remark.line) + ";";
  }
  return text;
}

std::string only(const std::string& code, int line) {
  return code + " at " + std::to_string(line) + ";";
}

}  // namespace

TEST_CASE("remarks: plain softmax and matmul have none") {
  const detail::CpuFeatures features =
      GENERATE(detail::cpu::sse2, with_avx2, with_avx512, detail::cpu::neon);
  INFO("features " << features);
  CHECK(remarks_on(plain_softmax(), {floats({300, 777}), floats({300, 777})}, features) == "");
  CHECK(remarks_on(plain_matmul(), {floats({300, 2000}), floats({2000, 600}), floats({300, 600})},
                   features) == "");
}

TEST_CASE("remarks: scalar-loop, for a loop over elements") {
  const int line = __LINE__ + 2;
  const auto elements = kernel("elements", [](In<float> x, Out<float> y) {
    serial_for(x.shape(0), [&](Index i) { store(y(i), exp(load(x(i)))); });
  });
  const auto slices = kernel("slices", [](In<float> x, Out<float> y) {
    serial_for(tiles(x.shape(0), 64), [&](Slice part) { store(y(part), exp(load(x(part)))); });
  });
  CHECK(remarks_on(elements, {floats({256}), floats({256})}) == only("scalar-loop", line));
  CHECK(remarks_on(slices, {floats({256}), floats({256})}) == "");
}

TEST_CASE("remarks: scalar-loop, for a scan of one row") {
  const int line = __LINE__ + 2;
  const auto running = kernel("running", [](In<float> x, Out<float> y) {
    store(y(all, all), cumsum(load(x(all, all))));  // Each step needs the one before.
  });
  CHECK(remarks_on(running, {floats({1, 256}), floats({1, 256})}) == only("scalar-loop", line));
  CHECK(remarks_on(running, {floats({16, 256}), floats({16, 256})}) == "");
}

TEST_CASE("remarks: scalar-loop, for atomics on single elements") {
  const int line = __LINE__ + 2;
  const auto add = kernel("add", [](In<std::int32_t> ids, In<float> x, InOut<float> y) {
    atomic_add(y(load(ids(all, new_axis)), all), load(x(all, all)));
  });
  const Tensor ids = Tensor::empty<std::int32_t>({64});
  CHECK(remarks_on(add, {ids, floats({64, 1}), floats({9, 1})}) == only("scalar-loop", line));
  CHECK(remarks_on(add, {ids, floats({64, 256}), floats({9, 256})}) == "");
}

TEST_CASE("remarks: gather, for an address in each lane") {
  const int line = __LINE__ + 2;
  const auto elements = kernel("elements", [](In<float> x, In<std::int32_t> ids, Out<float> y) {
    store(y(all, all), exp(load(x(load(ids(all, all))))));
  });
  const auto rows = kernel("rows", [](In<float> x, In<std::int32_t> ids, Out<float> y) {
    store(y(all, all), exp(load(x(load(ids(all, all)), all))));
  });
  const Tensor y = floats({8, 256});
  CHECK(remarks_on(elements, {floats({4096}), Tensor::empty<std::int32_t>({8, 256}), y}) ==
        only("gather", line));
  CHECK(remarks_on(rows, {floats({16, 256}), Tensor::empty<std::int32_t>({8, 1}), y}) == "");
}

TEST_CASE("remarks: gather and scatter, for elements that do not adjoin") {
  const int line = __LINE__ + 2;
  const auto raise = kernel("raise", [](In<float> x, Out<float> y) {
    const Tile t = load(x(all, all));
    store(y(all, all), exp(t));
  });
  const Tensor spread = floats({8, 256, 16}).select(2, 0);
  CHECK(remarks_on(raise, {spread, floats({8, 256})}) == only("gather", line));
  CHECK(remarks_on(raise, {floats({8, 256}), spread}) == only("scatter", line + 1));
  CHECK(remarks_on(raise, {floats({8, 256}), floats({8, 256})}) == "");
}

TEST_CASE("remarks: tile-in-memory") {
  const int line = __LINE__ + 2;
  const auto columns = kernel("columns", [](In<float> x, Out<float> y) {
    const Tile e = exp(load(x(all, all)));
    store(y(all, all), e / partition_sum(e));
  });
  const auto rows = kernel("rows", [](In<float> x, Out<float> y) {
    const Tile e = exp(load(x(all, all)));
    store(y(all, all), e / sum(e, 1));
  });
  const std::vector<Argument> large = {floats({128, 256}), floats({128, 256})};
  CHECK(remarks_on(columns, large) == only("tile-in-memory", line));
  CHECK(remarks_on(rows, large) == "");
  CHECK(remarks_on(columns, {floats({16, 256}), floats({16, 256})}) == "");
}

TEST_CASE("remarks: stride-check") {
  const int line = __LINE__ + 2;
  const auto points = kernel("points", [](In<float> x, Out<float> y) {
    store(y(all, all), exp(load(x(all, all))));  // The stride of the rows comes at run time.
  });
  // Dense arguments only pass the test. It takes a reshape to put that in the signature.
  const auto flat = kernel("flat", [](In<float> x, Out<float> y) {
    store(y.view().reshape({384})(all), exp(load(x.view().reshape({384})(all))));
  });
  const std::vector<Argument> arguments = {floats({128, 3}), floats({128, 3})};
  CHECK(remarks_on(points, arguments) == only("stride-check", line));
  CHECK(remarks_on(flat, arguments) == "");
}

TEST_CASE("remarks: tile-size-kept") {
  const int line = __LINE__ + 3;
  const auto numbered = [](bool within_tile) {
    return kernel("numbered", [=](In<float> a, In<float> b, Out<float> c) {
      parallel_for(tiles(a.shape(0), 32), [&](Slice m) {
        const Tile row = within_tile ? iota<float>({m, 1}, 0) : positions<float>(m, 0);
        store(c(m, all), matmul(load(a(m, all)), load(b(all, all))) + row);
      });
    });
  };
  const std::vector<Argument> arguments = {floats({96, 64}), floats({64, 64}), floats({96, 64})};
  CHECK(remarks_on(numbered(true), arguments) == only("tile-size-kept", line));
  CHECK(remarks_on(numbered(false), arguments) == "");
}

TEST_CASE("remarks: serial-loop") {
  const int line = __LINE__ + 4;
  const auto outside = kernel("outside", [](In<float> x, Out<float> y) {
    parallel_for(tiles(x.shape(0), 8), [&](Slice rows) {
      const Tile total = sum(load(x(rows, all)), 1);
      parallel_for(tiles(y.shape(1), 4096), [&](Slice part) { store(y(rows, part), total); });
    });
  });
  const auto inside = kernel("inside", [](In<float> x, Out<float> y) {
    parallel_for(tiles(x.shape(0), 8), [&](Slice rows) {
      parallel_for(tiles(y.shape(1), 4096),
                   [&](Slice part) { store(y(rows, part), sum(load(x(rows, all)), 1)); });
    });
  });
  const std::vector<Argument> arguments = {floats({32, 256}), floats({32, 16384})};
  CHECK(remarks_on(outside, arguments) == only("serial-loop", line));
  CHECK(remarks_on(inside, arguments) == "");
}

}  // namespace tilewright::test
