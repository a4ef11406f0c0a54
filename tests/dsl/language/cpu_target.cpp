// What Target::cpu() allows and the Neuron targets refuse.
#include <algorithm>

#include "array.hpp"

using tw::Slice;
using tw::Tile;

namespace {

const tw::Target cpu = tw::Target::cpu();

/// Small whole numbers in no order.
double mixed(const Position& shape, const Position& at) {
  return static_cast<double>((static_cast<std::int64_t>(count_at(shape, at)) * 37 % 23) - 11);
}

tw::Tensor mixed_tensor(const Position& shape) {
  return floats(shape, for_each(shape, [&](const Position& at) { return mixed(shape, at); }));
}

}  // namespace

TEST_CASE("a tile on the CPU has any number of rows, and 8 dimensions") {
  EVERYWHERE(options, cpu);
  const Values product = compute(options, mixed_tensor({201, 150}), {201, 201},
                                 [](Tile<float>& t) { return tw::matmul(t, tw::transpose(t)); });
  CHECK(product == table(201, 201, [](int i, int j) {
          double sum = 0;
          for (int k = 0; k < 150; k += 1)
            sum += (((((i * 150) + k) * 37) % 23) - 11) * (((((j * 150) + k) * 37) % 23) - 11);
          return sum;
        }));
  const Position shape = {2, 3, 1, 2, 2, 3, 2, 5};
  const Position reversed(shape.rbegin(), shape.rend());
  CHECK(compute(options, counting(shape), reversed, [](Tile<float>& t) -> Tile<float> {
          return tw::permute(t + 1, {7, 6, 5, 4, 3, 2, 1, 0});
        }) == for_each(reversed, [&](const Position& at) {
          return count_at(shape, {at.rbegin(), at.rend()}) + 1;
        }));
}

TEST_CASE("a reduction on the CPU takes any set of axes") {
  EVERYWHERE(options, cpu);
  const Position shape = {141, 3, 21};
  for (const std::vector<int>& axes : {std::vector{0}, {0, 1}, {0, 2}, {0, 1, 2}}) {
    Position kept = shape;
    Position folded(3, 1);
    for (const int axis : axes) std::swap(kept[axis], folded[axis]);
    const auto terms = [&](const Position& at) {
      return for_each(folded, [&](const Position& in) {
        return mixed(shape, {at[0] + in[0], at[1] + in[1], at[2] + in[2]});
      });
    };
    const auto reduced = [&](const std::function<Tile<float>(const Tile<float>&)>& reduce) {
      return run(options, mixed_tensor(shape), kept, [&](Input x, Output y) {
        const Slice last = tw::slice(0, kept[2] == 1 ? 1 : 32).take(kept[2]);
        tw::store(y(all, all, last), reduce(tw::load(x(ragged(x, 0, 200), all, ragged(x, 2, 32)))));
      });
    };
    CHECK(reduced([&](const Tile<float>& t) { return tw::sum(t.masked(t > 0), axes); }) ==
          for_each(kept, [&](const Position& at) {
            double sum = 0;
            for (const double term : terms(at)) sum += std::max(term, 0.0);
            return sum;
          }));
    CHECK(reduced([&](const Tile<float>& t) { return tw::cast<float>(tw::argmax(t, axes)); }) ==
          for_each(kept, [&](const Position& at) {
            const Values all_terms = terms(at);
            return static_cast<double>(std::ranges::max_element(all_terms) - all_terms.begin());
          }));
  }
  const Values largest = compute(options, floats({3, 2}, {1, 2, 5, not_a_number, 3, 4}), {1, 2},
                                 [](Tile<float>& t) { return tw::max(t, 0); });
  CHECK(differs(largest, {5, not_a_number}) == "");
}

TEST_CASE("scans and top_k on the CPU run down the rows") {
  EVERYWHERE(options, cpu);
  for (const int width : {1, 3, 37, 300}) {
    INFO(width);
    const Position shape = {141, width};
    const auto down = [&](int rows, const std::function<Tile<float>(const Tile<float>&)>& apply) {
      return run(options, mixed_tensor(shape), {rows, width}, [&](Input x, Output y) {
        const Tile result = apply(tw::load(x(ragged(x, 0, 200), all)));
        tw::store(y(tw::slice(0, result.shape(0)), all), result);
      });
    };
    Values sums(width);
    CHECK(down(141, [](const Tile<float>& t) { return tw::cumsum(t.masked(t != 3), 0) * 2; }) ==
          table(141, width, [&](int i, int j) {
            const double term = mixed(shape, {i, j});
            return term == 3 ? -1 : 2 * (sums[j] += term);
          }));
    Values states(width, 4);
    CHECK(down(141, [](const Tile<float>& t) { return tw::linear_scan(-1.0F, t, 4, 0); }) ==
          table(141, width,
                [&](int i, int j) { return states[j] = mixed(shape, {i, j}) - states[j]; }));
    CHECK(down(9, [](const Tile<float>& t) {
            return tw::cast<float>(tw::top_k(t, 9, 0).indices);
          }) == table(9, width, [&](int rank, int j) {
            std::vector<int> order(141);
            std::iota(order.begin(), order.end(), 0);
            std::ranges::stable_sort(order, std::greater(),
                                     [&](int i) { return mixed(shape, {i, j}); });
            return order[rank];
          }));
  }
}

TEST_CASE("elements move between rows on the CPU") {
  EVERYWHERE(options, cpu);
  const auto moved = [&](const Position& shape,
                         const std::function<Tile<float>(Tile<float>&)>& move) {
    return run(options, counting({5, 18}), shape, [&](Input x, Output y) {
      Tile t = tw::load(x(ragged(x, 0, 8), all));
      tw::store(y(), move(t));
    });
  };
  const auto at = [](int i, int j) { return i >= 0 && i < 5 ? (i * 18) + j : -1; };
  CHECK(moved({16, 18}, [](Tile<float>& t) { return tw::concat({t, tw::flip(t, 0)}, 0); }) ==
        table(16, 18, [&](int i, int j) { return at(i < 5 ? i : 9 - i, j); }));
  for (const Position& shape : {Position{1, 144}, {144, 1}, {36, 4}, {2, 4, 18}}) {
    CHECK(moved(shape, [&](Tile<float>& t) { return tw::reshape(t, shape); }) == table(8, 18, at));
    CHECK(moved(shape, [&](Tile<float>& t) { return t.view().reshape(shape)(); }) ==
          table(8, 18, at));
  }
  CHECK(moved({1, 8, 18}, [](Tile<float>& t) { return tw::expand_dims(t, 0); }) ==
        table(8, 18, at));
  CHECK(moved({4, 18}, [](Tile<float>& t) { return t(tw::slice(0, 4, 2)); }) ==
        table(4, 18, [&](int i, int j) { return at(2 * i, j); }));
  CHECK(moved({7, 18, 2}, [](Tile<float>& t) { return t.view().windows(0, 2)(); }) ==
        for_each({7, 18, 2}, [](const Position& p) {
          return p[0] < 4 ? count_at({5, 18}, {p[0] + p[2], p[1]}) : -1;
        }));
  CHECK(moved({10, 18}, [](Tile<float>& t) {
          return t.view().padded(0, 1, 1, tw::Edge::wrap)();
        }) == table(10, 18, [&](int i, int j) { return i < 7 ? at((i + 4) % 5, j) : -1; }));
}

TEST_CASE("address tiles on the CPU index the rows of a tile") {
  EVERYWHERE(options, cpu);
  const std::vector<int> ids = {4, 0, 4, 2};
  CHECK(compute(options, counting({5, 19}), {4, 19}, [&](Tile<float>& t) {
          return tw::gather(t(tw::constant<int>({4, 1}, ids), all));
        }) == table(4, 19, [&](int i, int j) { return (ids[i] * 19) + j; }));
  CHECK(compute(options, counting({4, 2}), {5, 2}, [&](Tile<float>& t) {
          Tile result = tw::zeros<float>({5, 2});
          tw::scatter(result(tw::constant<int>({4, 1}, ids), all), t);
          return result;
        }) == Values{2, 3, 0, 0, 6, 7, 0, 0, 4, 5});
}

TEST_CASE("several address tiles broadcast together") {
  EVERYWHERE(options, cpu);
  const auto row = [] { return tw::mod(tw::iota({7, 1}, 0) * 3, 5); };
  const auto column = [] { return tw::cast<std::uint8_t>(tw::mod(tw::iota({1, 21}, 1) * 4, 9)); };
  const Values pairs = table(7, 21, [](int i, int j) { return (i * 3 % 5 * 9) + (j * 4 % 9); });
  CHECK(run(options, counting({5, 9}), {7, 21},
            [&](Input x, Output y) { tw::store(y(), tw::load(x(row(), column()))); }) == pairs);
  CHECK(compute(options, counting({5, 9}), {7, 21},
                [&](Tile<float>& t) { return tw::gather(t(row(), column())); }) == pairs);
  CHECK(run(options, counting({5, 3, 9}), {7, 3}, [&](Input x, Output y) {
          tw::store(y(), tw::load(x(row(), all, Tile(row() + 4).masked(row() != 1))));
        }) == table(7, 3, [](int i, int j) {
          const int id = i * 3 % 5;
          return id == 1 ? -1 : count_at({5, 3, 9}, {id, j, id + 4});
        }));

  Values counts(std::size_t{4} * 9, -1);
  for (const double place : pairs) {
    if (place < 4 * 9) ++counts[static_cast<std::size_t>(place)];
  }
  CHECK(run(options, counting({1}), {4, 9}, [&](Input, Output y) {
          tw::atomic_add(y(row(), column()).skip_out_of_range(), 1);
        }) == counts);
}

TEST_CASE("each of several address tiles is checked against its own dimension") {
  EVERYWHERE(options, cpu);
  int line = 0;
  const auto read = [&](std::int64_t i, std::int64_t j) {
    run(options, counting({5, 9}), {1, 1}, [&](Input x, Output y) {
      const Tile row = tw::full<std::int64_t>({1, 1}, i);
      const Tile column = tw::full<std::int64_t>({1, 1}, j);
      line = __LINE__ + 1;
      tw::store(y(), tw::load(x(row, column)));
    });
  };
  check_throws([&] { read(0, 9); }, "index-out-of-range", line, {"index 9", "dimension 1"});
  check_throws([&] { read(-70'000, 3); }, "index-out-of-range", line, {"-70000", "dimension 0"});
  check_throws([&] { read(std::int64_t{1} << 40, 0); }, "index-out-of-range", line,
               {"dimension 0"});
  const auto unmatched = [&](Tile<float>& t) {
    line = __LINE__ + 1;
    return tw::gather(t(tw::iota({2, 1}, 0), tw::iota({3, 1}, 0)));
  };
  check_throws([&] { compute(options, counting({5, 9}), {2, 1}, unmatched); }, "shape-mismatch",
               line, {"[2, 1] and [3, 1]"});
}

TEST_CASE("an error that the CPU target lifts says so in its last line") {
  int line = 0;
  using Attempt = std::function<void(Input, Tile<float>&, Tile<int>&)>;
  const auto trace = [](const tw::Target& target, const Attempt& attempt) {
    run(tw::test::interpreted(target), counting({4, 6}), {4, 6}, [&](Input x, Output y) {
      Tile t = tw::load(x());
      Tile id = tw::iota({4, 2}, 1);
      attempt(x, t, id);
      tw::store(y(), t);
    });
  };
  const auto lifted = [&](std::string_view code, const Attempt& attempt) {
    check_throws([&] { trace(tw::Target::sunda(), attempt); }, code, line,
                 {"\nTarget::cpu() has no such limit"});
    CHECK_NOTHROW(trace(cpu, attempt));
  };
#define AT_THIS_LINE(...)                                                                          \
  [&]([[maybe_unused]] Input x, [[maybe_unused]] Tile<float>& t, [[maybe_unused]] Tile<int>& id) { \
    line = __LINE__;                                                                               \
    (void)(__VA_ARGS__);                                                                           \
  }
  lifted("partition-access", AT_THIS_LINE(tw::sum(t, {0, 1})));
  lifted("partition-access", AT_THIS_LINE(tw::cumsum(t, 0)));
  lifted("partition-access", AT_THIS_LINE(tw::top_k(t, 2, 0)));
  lifted("partition-access", AT_THIS_LINE(tw::concat({t, t}, 0)));
  lifted("partition-access", AT_THIS_LINE(tw::flip(t, 0)));
  lifted("partition-access", AT_THIS_LINE(tw::permute(t, {1, 0})));
  lifted("partition-access", AT_THIS_LINE(tw::reshape(t, {6, 4})));
  lifted("partition-access", AT_THIS_LINE(t(tw::slice(0, 2, 2))));
  lifted("partition-access", AT_THIS_LINE(t.view().padded(0, 1, 1, tw::Edge::wrap)));
  lifted("reshape-on-chip", AT_THIS_LINE(t.view().reshape({4, 2, 3})));
  lifted("expand-before-partition", AT_THIS_LINE(t(tw::new_axis)));
  lifted("indirect-partition-dim", AT_THIS_LINE(tw::gather(t(id, all))));
  lifted("multiple-indirect-dims", AT_THIS_LINE(tw::load(x(id, id))));
  lifted("indirect-free-axis", AT_THIS_LINE(tw::load(x(all, id))));
  lifted("partition-limit", AT_THIS_LINE(tw::zeros<float>({129, 1})));
  lifted("free-dim-limit", AT_THIS_LINE(tw::zeros<float>({1, 2, 2, 2, 2, 2})));
  lifted("sbuf-overflow", AT_THIS_LINE(tw::zeros<float>({1, 50'000})));
  lifted("psum-overflow", AT_THIS_LINE(tw::zeros<float>({1, 5000}, tw::psum)));
  lifted("matmul-limit", AT_THIS_LINE(tw::matmul(t, tw::zeros<float>({6, 513}))));
#undef AT_THIS_LINE

  try {
    trace(tw::Target::sunda(), [](Input, Tile<float>& t, Tile<int>&) { tw::sum(t, 2); });
    FAIL("there is no axis 2");
  } catch (const tw::Error& error) {
    CHECK(std::string_view(error.what()).find("Target::cpu()") == std::string_view::npos);
  }
}
