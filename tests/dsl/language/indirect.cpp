// Gather, scatter and read-modify-write.
#include "tests/dsl/language/common.hpp"

namespace {

using Ids = const tw::Tile<int>&;

/// Runs `body` with the whole of `ids` as an address tile.
Values run_with(const tw::Options& options, const tw::Tensor& x, const tw::Tensor& ids,
                const tw::IntList& shape, const std::function<void(Input, Ids, Output)>& body) {
  const tw::Tensor y = untouched(shape);
  tw::kernel(
      "test", [&](Input in, tw::In<int> at, Output out) { body(in, tw::load(at()), out); },
      options)(x, ids, y);
  return values_of(y);
}

}  // namespace

TEST_CASE("Each partition gets its own slice of HBM") {
  EVERYWHERE(options);
  const tw::Tensor ids = ints({3, 1}, {2, 0, 2});
  CHECK(run_with(options, counting({4, 2}), ids, {3, 2}, [](Input x, Ids id, Output y) {
          y() = tw::load(x(id, all)) + (100 * tw::load(x(id + 1, all)));
        }) == Values{604, 705, 200, 301, 604, 705});
  CHECK(run_with(options, counting({3, 4}), ids, {3, 1}, [](Input x, Ids id, Output y) {
          y() = tw::load(x(all, id));
        }) == Values{2, 4, 10});
  CHECK(run_with(options, counting({3, 3, 2}), ids, {3, 2}, [](Input x, Ids id, Output y) {
          y() = tw::load(x(all, 2 - id, all));
        }) == Values{0, 1, 10, 11, 12, 13});
  CHECK(run_with(options, counting({2, 3}), ids, {3, 2}, [](Input x, Ids id, Output y) {
          y() = tw::load(x.view().permute({1, 0})(id));
        }) == Values{2, 5, 0, 3, 2, 5});
}

TEST_CASE("A 1x1 address tile is one offset") {
  EVERYWHERE(options);
  CHECK(run_with(options, counting({3, 2, 2}), ints({1, 1}, {1}), {3, 2, 2},
                 [](Input x, Ids id, Output y) {
                   y(0) = tw::load(x(id + 1));
                   tw::store(y(id), tw::load(x(0)));
                   y(2, all, tw::slice(0, 1)) = tw::load(x(0, all, id));
                 }) == Values{8, 9, 10, 11, 0, 1, 2, 3, 1, -1, 3, -1});
}

TEST_CASE("Addresses may vary along a free axis of HBM on the CPU target") {
  EVERYWHERE(options, tw::Target::cpu());
  const tw::Tensor ids = ints({2, 2}, {2, 0, 1, 1});
  CHECK(run_with(options, counting({2, 3}), ids, {2, 2}, [](Input x, Ids id, Output y) {
          y() = tw::load(x(all, id));
        }) == Values{2, 0, 4, 4});
  CHECK(run_with(options, counting({3, 2}), ids, {2, 2, 2}, [](Input x, Ids id, Output y) {
          y() = tw::load(x(id));
        }) == Values{4, 5, 0, 1, 2, 3, 2, 3});
}

TEST_CASE("On chip, gather and scatter work along free axes") {
  EVERYWHERE(options);
  const tw::Tensor ids = ints({2, 3}, {3, 0, 0, 1, 2, 3});
  CHECK(run_with(options, counting({2, 4}), ids, {2, 3}, [](Input x, Ids id, Output y) {
          const tw::Tile t = tw::load(x());
          y() = tw::gather(t(all, id)) + (10 * tw::gather(t(tw::slice(0, 1), id)));
        }) == Values{33, 0, 0, 15, 26, 37});
  CHECK(run_with(options, counting({2, 3}), ids, {2, 4}, [](Input x, Ids id, Output y) {
          tw::Tile last = tw::zeros<float>({2, 4});
          tw::scatter(last(all, id), tw::load(x()));
          const auto counts = tw::allocate<float>({2, 4}, tw::sbuf, {.initial = 0});
          tw::atomic_add(counts(all, id), 10);
          y() = last + counts;
        }) == Values{22, 0, 0, 10, 0, 13, 14, 15});
}

TEST_CASE("Atomics combine duplicates across parallel iterations") {
  EVERYWHERE(options);
  CHECK(run_with(options, counting({3, 1}), ints({3, 1}, {0, 1, 1}), {3, 2},
                 [](Input x, Ids id, Output y) {
                   tw::parallel_for(4, [&](tw::Index) { tw::atomic_add(y(0, id), 1); });
                   tw::parallel_for(
                       4, [&](tw::Index i) { tw::atomic_max(y(1, id), tw::load(x()) + i); });
                   tw::parallel_for(4, [&](tw::Index i) {
                     tw::atomic_min(y(2, id), -tw::load(x()) - i, id > 0);
                   });
                 }) == Values{3, 7, 3, 5, -1, -5});
}

TEST_CASE("An address out of range throws, unless it is skipped or masked") {
  EVERYWHERE(options);
  const tw::Tensor x = floats({3, 1}, {10, 20, 30});
  const tw::Tensor ids = ints({3, 1}, {2, 3, -1});
  int line = 0;
  const auto unguarded = [&](Input in, Ids id, Output y) {
    line = __LINE__ + 1;
    y() = tw::load(in(id));
  };
  check_throws([&] { run_with(options, x, ids, {3, 1}, unguarded); }, "index-out-of-range", line);
  check_throws([&] { run_with(options, x, ints({1, 1}, {3}), {1, 1}, unguarded); },
               "index-out-of-range", line);
  CHECK(run_with(options, x, ids, {3, 4}, [](Input in, Ids id, Output y) {
          const auto column = [&](int i) { return y(all, tw::slice(i, 1)); };
          column(0) = tw::load(in(id).skip_out_of_range());
          column(1) = tw::load(in(id), id == 2, 5);
          column(2) = tw::load(in(id.masked(id == 2)));
          tw::store(y(id - 1, 3).skip_out_of_range(), tw::load(in()));
        }) == Values{30, 30, 30, -1, 0, 5, -1, 10, 0, 5, -1, 20});
}
