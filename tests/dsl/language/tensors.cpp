// KernelTensors and block tensors, with each attribute.
#include <string>

#include "tests/dsl/language/common.hpp"

namespace {

std::string dump_of(tw::Stage stage, const std::function<void(Input, Output)>& body) {
  return tw::kernel("test", body).compile(counting({4, 8}), untouched({4, 8})).dump(stage);
}

int count(const std::string& text, const std::string& part) {
  int found = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++found;
  return found;
}

}  // namespace

TEST_CASE("A KernelTensor holds values in each space") {
  EVERYWHERE(options);
  const tw::Space space = GENERATE(tw::sbuf, tw::psum, tw::hbm, tw::internal);
  CHECK(run(options, counting({5, 4}), {5, 4}, [&](Input x, Output y) {
          tw::parallel_for(tw::tiles(5, 2), [&](tw::Slice rows) {
            const auto staged = tw::allocate<float>({rows, 4}, space);
            tw::store(staged(all, tw::slice(3, 4, -1)), tw::load(x(rows)));
            y(rows) = tw::load(staged);
          });
        }) == table(5, 4, [](int r, int c) { return (r * 4) + 3 - c; }));
}

TEST_CASE("On chip a MemrefTile is an operand and a destination") {
  EVERYWHERE(options);
  const auto body = [](tw::In<float> x, tw::Out<float> y) {
    auto sums = tw::allocate<float>({2, 4}, tw::sbuf, {.name = "sums", .initial = 100});
    tw::serial_for(2, [&](tw::Index i) { sums(tw::all, tw::slice(i, 3)) += tw::load(x(tw::all)); });
    sums.subtensor({1, 2}) = 0;
    tw::store(y(tw::all), sums(tw::all) * 2);
  };
  CHECK(run(options, counting({2, 3}), {2, 4}, body) == Values{0, 0, 206, 204, 206, 214, 218, 210});
}

TEST_CASE("An initial value is set each time the tensor is made, in every slot") {
  EVERYWHERE(options);
  CHECK(run(options, counting({2}), {2, 2}, [](Input x, Output y) {
          tw::serial_for(2, [&](tw::Index i) {
            auto blocks = tw::allocate<float>({2, 3, tw::par_dim(1), 2}, tw::sbuf,
                                              {.initial = tw::load(x())});
            blocks[1][2] += 10;
            y(i) = blocks(1, 2) + blocks(0, i + 1);
          });
        }) == Values{10, 12, 10, 12});
}

TEST_CASE("Multi-buffered blocks share slots") {
  EVERYWHERE(options);
  const auto body = [](tw::In<float> x, tw::Out<float> y) {
    auto rows = tw::allocate<float>({64, tw::par_dim(1), 4096}, tw::sbuf, {.multi_buffer = 2});
    rows[0] = tw::load(x(0));
    tw::serial_for(63, [&](tw::Index i) {
      rows[i + 1] = tw::load(x(i + 1));
      tw::store(y(i), rows[i + 1] - rows[i]);
    });
  };
  CHECK(run(options, counting({64, 1}), {63, 4096}, body) == Values(std::size_t{63} * 4096, 1));
}

TEST_CASE("A tensor in HBM is shared, or private to each iteration") {
  EVERYWHERE(options);
  CHECK(run(options, counting({40}), {40}, [](Input x, Output y) {
          const auto scratch = tw::allocate<float>({40}, tw::hbm, {.shared = true});
          tw::parallel_for(40, [&](tw::Index i) { scratch(i) = tw::load(x(i)); });
          tw::parallel_for(40, [&](tw::Index i) { y(i) = tw::load(scratch(39 - i)); });
        }) == table(1, 40, [](int, int i) { return 39 - i; }));
  CHECK(run(options, counting({40}), {40}, [](Input x, Output y) {
          tw::parallel_for(40, [&](tw::Index i) {
            const auto scratch = tw::allocate<float>({2, 2}, tw::hbm, {.shared = false});
            scratch() = tw::load(x(i));
            y(i) = tw::sum(tw::load(scratch.view().reshape({4})()), 1);
          });
        }) == table(1, 40, [](int, int i) { return 4 * i; }));
}

TEST_CASE("Each iteration has its own copy of an unshared tensor made outside the loop") {
  EVERYWHERE(options);
  CHECK(run(options, counting({40}), {40}, [](Input x, Output y) {
          const auto scratch = tw::allocate<float>({2}, tw::hbm, {.shared = false});
          tw::parallel_for(40, [&](tw::Index i) {
            scratch() = tw::load(x(i));
            y(i) = tw::sum(tw::load(scratch), 1);
          });
        }) == table(1, 40, [](int, int i) { return 2 * i; }));
}

TEST_CASE("Names, addresses, alignment and volatility reach the dumps") {
  const auto body = [](Input x, Output y) {
    x.named("weights");
    auto fixed = tw::allocate<float>({4, 8}, tw::sbuf, {.name = "fixed", .address = 7168});
    auto aligned = tw::allocate<float>({4, 8}, tw::sbuf,
                                       {.name = "aligned", .alignment = 2048, .is_volatile = true});
    fixed = tw::load(x()).named("first");
    aligned() = fixed;
    aligned() = fixed;
    y() = aligned + fixed;
  };
  const std::string plan = dump_of(tw::Stage::plan, body);
  const std::string graph = dump_of(tw::Stage::graph, body);
  INFO(graph << plan);
  CHECK(count(graph, "load weights") == 1);
  CHECK(count(graph, "first") > 0);
  CHECK(count(graph, "volatile") == 1);
  CHECK(count(graph, "2048") == 1);
  CHECK(count(plan, "store aligned") == 2);
  CHECK(count(plan, "7168") > 0);
}

TEST_CASE("A volatile tensor's accesses are never removed or merged") {
  const tw::Space space = GENERATE(tw::sbuf, tw::psum, tw::hbm, tw::internal);
  const auto body = [&](bool is_volatile) {
    return [=](Input x, Output y) {
      auto flag = tw::allocate<float>({4, 8}, space, {.name = "flag", .is_volatile = is_volatile});
      tw::store(flag, 4321);
      tw::store(flag, tw::load(x()));
      tw::load(flag);
      y() = tw::load(flag) + tw::load(flag);
    };
  };
  const std::string loops = dump_of(tw::Stage::schedule, body(true));
  INFO(loops);
  CHECK(count(loops, "store flag") == 2);
  CHECK(count(loops, "load flag") == 3);
  CHECK(count(loops, "%5 = load flag") == 1);
  CHECK(count(dump_of(tw::Stage::schedule, body(false)), "%5 = load flag") == 0);
  // LLVM keeps the store that is overwritten at once, and the load that nothing uses.
  const std::string optimised = dump_of(tw::Stage::llvm_optimised, body(true));
  CHECK(count(optimised, "4.321000e+03") > 0);
  CHECK(count(optimised, "store volatile") >= 2);
  CHECK(count(optimised, "load volatile") >= 3);
  for (const tw::Options& options : tw::test::everywhere()) {
    CHECK(run(options, counting({4, 8}), {4, 8}, body(true)) ==
          table(1, 32, [](int, int i) { return 2 * i; }));
  }
}
