// What the interpreter reports, and the near misses that it must let pass.
#include <cmath>

#include <tilewright/kernel.hpp>
#include <tilewright/language.hpp>

#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

namespace tw = tilewright;
using namespace tilewright::test;

namespace {

using Ids = tw::In<std::int32_t>;

tw::Tensor ids_of(const std::vector<double>& values) {
  return tensor_of(tw::DType::i32, {values.size()}, values);
}

tw::Tensor floats(const tw::IntList& shape) { return random_integers(tw::DType::f32, shape, 1); }

template <class Body>
auto debugged(const Body& body) {
  return tw::kernel("suspect", body, interpreted());
}

}  // namespace

TEST_CASE("An access out of bounds names the element and the iteration") {
  const auto shifted = debugged([](tw::In<float> x, tw::Scalar<int> shift, tw::Out<float> y) {
    tw::parallel_for(tw::tiles(y.shape(0), 4), [&](const tw::Slice& rows) {
      tw::store(y(rows, tw::all), tw::load(x.named("x")(rows + shift, tw::all)));
    });
  });
  const int line = __LINE__ - 3;
  const tw::Tensor x = floats({10, 3});
  const tw::Tensor y = floats({8, 3});
  shifted(x, 2, y);
  CHECK(difference(y, x.slice(0, 2, 8)) == "");
  check_throws([&] { shifted(x, 3, y); }, "out-of-bounds", line,
               {"'suspect'", "element [3, 0] of the tile reads element [10, 0] of 'x'", "size 10",
                "index 4 of the loop"});
  check_throws([&] { shifted(x, -1, y); }, "out-of-bounds", line, {"element [-1, 0] of 'x'"});
}

TEST_CASE("A bad index from data is reported before the store writes anything") {
  const auto scatter = debugged([](const Ids& ids, tw::Out<float> y) {
    tw::store(y(tw::load(ids(tw::all, tw::new_axis)), tw::all), 7);
  });
  const int line = __LINE__ - 2;
  const tw::Tensor y = tw::Tensor::zeros<float>({5, 2});
  check_throws([&] { scatter(ids_of({0, 4, 5}), y); }, "index-out-of-range", line,
               {"element [2, 0] of the tile writes element [5, 0]", "size 5"});
  CHECK(difference(y, std::vector<double>(10)) == "");
}

TEST_CASE("Undefined data is reported where it reaches HBM, with its source") {
  const auto half = debugged([](tw::Scalar<int> start, tw::Out<float> y) {
    auto scratch = tw::allocate<float>({2, 8}, tw::sbuf, {.name = "scratch"});
    scratch(tw::all, tw::slice(0, 5)) = 1;
    const tw::Tile doubled = scratch(tw::all, tw::slice(start, 4)) * 2;
    tw::store(y(tw::all, tw::all), doubled + 1);
  });
  const int line = __LINE__ - 2;
  const tw::Tensor y = floats({2, 4});
  half(1, y);
  CHECK(difference(y, std::vector<double>(8, 3)) == "");
  check_throws([&] { half(2, y); }, "uninitialised-read", line,
               {"element [0, 3]", "'scratch'", "line " + std::to_string(line - 1)});
}

TEST_CASE("Undefined data spreads only to the results that depend on it") {
  using Tile = tw::Tile<float>;
  // Element [1, 2] of a 3x3 tile is undefined.
  const auto run = [](const std::function<Tile(const Tile&, const tw::Tile<bool>&)>& function) {
    debugged([&](tw::Out<float> y) {
      auto scratch = tw::allocate<float>({3, 3});
      const tw::Tile known = tw::iota({3, 3}, 0) != 1 || tw::iota({3, 3}, 1) != 2;
      tw::store(scratch(), 1, known);
      tw::store(y(tw::all, tw::all), function(scratch, known));
    })(floats({3, 3}));
  };
  const int line = __LINE__ - 3;
  const auto first_spoiled = [&](std::string_view element,
                                 const std::function<Tile(const Tile&)>& function) {
    check_throws([&] { run([&](const Tile& t, const auto&) { return function(t); }); },
                 "uninitialised-read", line, {element});
  };
  const auto ones = [] { return tw::full<float>({3, 3}, 1); };
  first_spoiled("[1, 2]", [](const Tile& t) { return t * 0; });
  first_spoiled("[1, 2]", [](const Tile& t) { return tw::where(t > 0, 1.0F, 2.0F); });
  first_spoiled("[1, 2]", [](const Tile& t) { return tw::cumsum(t); });
  first_spoiled("[2, 1]", [](const Tile& t) { return tw::transpose(t); });
  first_spoiled("[1, 0]", [](const Tile& t) { return tw::sum(t, 1); });
  first_spoiled("[0, 2]", [](const Tile& t) { return tw::partition_max(t); });
  first_spoiled("[1, 0]", [&](const Tile& t) { return tw::matmul(t, ones()); });
  first_spoiled("[0, 2]", [&](const Tile& t) { return tw::matmul(ones(), t); });

  CHECK_NOTHROW(
      run([](const Tile& t, const auto& known) { return tw::where(known, tw::exp(t), 0); }));
  CHECK_NOTHROW(run([](const Tile& t, const auto& known) { return tw::sum(t.masked(known), 1); }));
  CHECK_NOTHROW(run([](const Tile& t, const auto& known) { return t.masked(known && t > 0); }));
}

TEST_CASE("An undefined mask, address or index is reported") {
  const auto misuse = debugged([](tw::Scalar<int> which, tw::InOut<float> y) {
    const tw::Tile junk = tw::allocate<std::int32_t>({2, 1});
    tw::when(which == 0, [&] { tw::store(y(tw::all, tw::all), 1, junk > 0); });
    tw::when(which == 1, [&] { tw::store(y(junk, tw::all), 1); });
    tw::when(which == 2, [&] { tw::store(y(tw::to_index(junk(tw::slice(0, 1))), tw::all), 1); });
  });
  const int line = __LINE__ - 4;
  check_throws([&] { misuse(0, floats({2, 2})); }, "uninitialised-read", line, {"the mask"});
  check_throws([&] { misuse(1, floats({2, 2})); }, "uninitialised-read", line + 1, {"the address"});
  check_throws([&] { misuse(2, floats({2, 2})); }, "uninitialised-read", line + 2, {"the index"});
}

TEST_CASE("Each iteration's allocation starts undefined") {
  const auto stale = debugged([](tw::Out<float> y) {
    tw::serial_for(y.shape(0), [&](const tw::Index& i) {
      auto scratch = tw::allocate<float>({1, 2});
      tw::when(i == 0, [&] { scratch = 1; });
      tw::store(y(i, tw::all), scratch);
    });
  });
  check_throws([&] { stale(floats({3, 2})); }, "uninitialised-read", __LINE__ - 3, {"[1, 0]"});
}

TEST_CASE("Two parallel iterations that write one element are named") {
  const auto scatter = debugged([](const Ids& ids, tw::Out<float> y) {
    tw::parallel_for(tw::tiles(ids.shape(0), 2), [&](const tw::Slice& rows) {
      tw::store(y.named("y")(tw::load(ids(rows, tw::new_axis)), tw::all), 1);
    });
  });
  const int line = __LINE__ - 3;
  // A duplicate within one iteration is no conflict.
  CHECK_NOTHROW(scatter(ids_of({3, 3, 0, 1, 2, 4}), floats({5, 2})));
  check_throws([&] { scatter(ids_of({3, 3, 0, 1, 2, 0}), floats({5, 2})); }, "parallel-dependence",
               line,
               {"iteration 2 of the parallel_for at line " + std::to_string(line - 1),
                "writes element [0, 0] of 'y', which iteration 1 writes"});
}

TEST_CASE("A read conflicts with another iteration's write, in either order") {
  const auto move = debugged([](const Ids& from, Ids to, tw::InOut<float> y) {
    tw::parallel_for(from.shape(0), [&](const tw::Index& i) {
      const tw::Tile row = tw::load(y(tw::to_index(tw::load(from(tw::slice(i, 1)))), tw::all));
      tw::store(y(tw::to_index(tw::load(to(tw::slice(i, 1)))), tw::all), row);
    });
  });
  const int line = __LINE__ - 3;
  const tw::Tensor y = floats({5, 2});
  CHECK_NOTHROW(move(ids_of({0, 0, 3}), ids_of({1, 2, 3}), y));
  check_throws([&] { move(ids_of({0, 1, 3}), ids_of({1, 2, 3}), y); }, "parallel-dependence",
               line - 1, {"iteration 1", "reads element [1, 0]", "iteration 0 writes"});
  // The writer's own read must not hide the earlier one.
  check_throws([&] { move(ids_of({0, 4, 0}), ids_of({1, 2, 0}), y); }, "parallel-dependence", line,
               {"iteration 2", "writes element [0, 0]", "iteration 0 reads"});
}

TEST_CASE("Conflicts are found at each level of a grid, but not between grids") {
  const auto grids = debugged([](const Ids& ids, tw::Out<float> y) {
    tw::serial_for(2, [&](const tw::Index&) {
      tw::parallel_for(2, [&](const tw::Index& i) {
        tw::parallel_for(2, [&](const tw::Index& j) {
          tw::store(y(tw::to_index(tw::load(ids(tw::slice((2 * i) + j, 1)))), tw::all), 1);
        });
      });
    });
  });
  const int line = __LINE__ - 5;
  const auto loop = [](int at) { return "parallel_for at line " + std::to_string(at); };
  const tw::Tensor y = floats({4, 2});
  CHECK_NOTHROW(grids(ids_of({3, 1, 0, 2}), y));
  check_throws([&] { grids(ids_of({3, 1, 0, 0}), y); }, "parallel-dependence", line,
               {loop(line - 1)});
  check_throws([&] { grids(ids_of({3, 1, 0, 1}), y); }, "parallel-dependence", line,
               {loop(line - 2)});
}

TEST_CASE("Atomics of one kind may meet, and of two kinds may not") {
  const auto update = debugged([](const Ids& added, Ids raised, tw::InOut<float> y) {
    tw::parallel_for(tw::tiles(added.shape(0), 2), [&](const tw::Slice& rows) {
      tw::atomic_add(y(tw::load(added(rows, tw::new_axis))), 1);
      tw::atomic_max(y(tw::load(raised(rows, tw::new_axis))), 9);
    });
  });
  const int line = __LINE__ - 3;
  const tw::Tensor y = tw::Tensor::zeros<float>({3});
  update(ids_of({0, 1, 1, 1}), ids_of({2, 2, 2, 2}), y);
  CHECK(difference(y, {1, 3, 9}) == "");
  check_throws([&] { update(ids_of({0, 1, 1, 1}), ids_of({2, 2, 2, 0}), y); },
               "parallel-dependence", line, {"updates element [0]"});
}

TEST_CASE("A block read through an index from data must still hold its slot") {
  const auto blocks = debugged([](const Ids& which, tw::Out<float> y) {
    auto ring = tw::allocate<float>({3, tw::par_dim(1), 2}, tw::sbuf, {.multi_buffer = 2});
    for (int block = 0; block < 3; ++block) ring[block] = block;
    tw::store(y(tw::all), ring[tw::to_index(tw::load(which(tw::all)))]);
  });
  const int line = __LINE__ - 2;
  const tw::Tensor y = floats({2});
  blocks(ids_of({1}), y);
  CHECK(difference(y, {1, 1}) == "");
  check_throws([&] { blocks(ids_of({0}), y); }, "stale-block", line, {"block 0", "block 2"});
}

TEST_CASE("The first NaN is reported on request") {
  const auto entropy = [](tw::In<float> x, tw::Out<float> y) {
    tw::Tile p = tw::load(x(tw::all, tw::all));
    tw::Tile terms = p * tw::log(p);
    tw::store(y(tw::all, tw::all), -tw::sum(terms, 1));
  };
  const int line = __LINE__ - 3;
  const tw::Options options{.engine = tw::Engine::interpreter, .stop_at_nan = true};
  const auto checked = tw::kernel("entropy", entropy, options);
  const auto input = [](double last) { return tensor_of(tw::DType::f32, {2, 2}, {1, 1, 1, last}); };
  const tw::Tensor y = floats({2, 1});
  CHECK_NOTHROW(checked(input(1), y));
  check_throws([&] { checked(input(0), y); }, "nan-found", line, {"mul of 0 and -inf", "[1, 1]"});
  check_throws([&] { checked(input(-2), y); }, "nan-found", line, {"log of -2"});
  check_throws([&] { checked(input(NAN), y); }, "nan-found", line - 1,
               {"element [1, 1]", "is NaN"});
  debugged(entropy)(input(0), y);
  CHECK(difference(y, {0, NAN}) == "");
}
