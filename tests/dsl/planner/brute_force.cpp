// Random affine loops, judged by the planner and by listing every element that they touch.
#include <map>
#include <random>

#include "tests/dsl/planner/kernels.hpp"

namespace tilewright::test {
namespace {

constexpr std::int64_t columns = 96;
constexpr std::int64_t rows = 40;

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}
  int from(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  bool one_in(int count) { return from(1, count) == 1; }

 private:
  std::mt19937 random_;
};

/// (a * i + b * j + c), then perhaps divided or reduced, plus `base`.
struct Formula {
  int a, b, c, divisor, modulus, base;

  static Formula random(Dice& dice, int reach, int base) {
    return {dice.from(-reach, reach),
            dice.one_in(2) ? 0 : dice.from(-3, 3),
            dice.from(-3, 3),
            dice.one_in(5) ? dice.from(2, 3) : 1,
            dice.one_in(5) ? dice.from(2, 5) : 0,
            base};
  }

  [[nodiscard]] Index traced(const Index& i, const Index& j) const {
    const Index whole = floor_div((i * a) + (j * b) + c, divisor);
    return (modulus == 0 ? whole : mod(whole, modulus)) + base;
  }

  [[nodiscard]] int at(int i, int j) const {
    constexpr int lift = 600;  // Keeps C++'s division away from negative numbers.
    const int whole = (((a * i) + (b * j) + c + lift) / divisor) - (lift / divisor);
    return (modulus == 0 ? whole : (whole + lift) % modulus) + base;
  }
};

enum class Kind : std::uint8_t { load, store, add, max };

struct Statement {
  Kind kind;
  Formula row, column, condition;
  bool conditional;
  int length, step;
};

struct Touch {
  int iteration;
  Kind kind;
};

/// `for i in tiles(begin, end, size): for j < inner: statements`.
struct Program {
  int begin, end, size, inner;
  std::vector<Statement> statements;

  static Program random(Dice& dice, int column_base) {
    Program program{dice.from(-1, 1), dice.from(2, 6), dice.from(1, 2), dice.from(1, 3), {}};
    const Formula row = Formula::random(dice, 1, rows / 2);
    Formula column = Formula::random(dice, 5, column_base);
    for (int count = dice.from(1, 3); count > 0; --count) {
      if (dice.one_in(3)) column = Formula::random(dice, 5, column_base);
      column.c = dice.from(-3, 3);
      const Kind kind =
          program.statements.empty() ? Kind::store : static_cast<Kind>(dice.from(0, 3));
      program.statements.push_back({dice.one_in(4) && kind != Kind::store ? Kind::load : kind,
                                    dice.one_in(4) ? Formula::random(dice, 1, rows / 2) : row,
                                    column, Formula::random(dice, 2, 0), dice.one_in(4),
                                    dice.from(1, 3), dice.one_in(4) ? -1 : dice.from(1, 4)});
    }
    if (dice.one_in(2)) std::swap(program.statements.front(), program.statements.back());
    return program;
  }

  template <class Source>
  void trace(const Source& x, const TensorView<float>& y, bool parallel) const {
    (void)x.shape(1);
    (void)y.shape(1);
    const auto body = [&](const Slice& part) {
      Tile seen = full<float>({1, 1}, 1);
      serial_for(inner, [&](const Index& j) {
        for (const Statement& one : statements) {
          const Index i = part.start();
          const Index row = one.row.traced(i, j);
          const Slice run = slice(one.column.traced(i, j), one.length, one.step);
          const auto act = [&] {
            if (one.kind == Kind::load) seen += sum(load(x(row, run)), 1);
            if (one.kind == Kind::store) store(y(row, run), seen);
            if (one.kind == Kind::add) atomic_add(y(row, run), seen);
            if (one.kind == Kind::max) atomic_max(y(row, run), seen);
          };
          one.conditional ? when(one.condition.traced(i, j) > 0, act) : act();
        }
      });
    };
    parallel ? parallel_for(tiles(begin, end, size), body)
             : serial_for(tiles(begin, end, size), body);
  }

  /// By row and column, in the order of a serial run.
  [[nodiscard]] std::map<std::pair<int, int>, std::vector<Touch>> touches() const {
    std::map<std::pair<int, int>, std::vector<Touch>> all;
    for (int i = begin; i < end; i += size) {
      for (int j = 0; j < inner; ++j) {
        for (const Statement& one : statements) {
          if (one.conditional && one.condition.at(i, j) <= 0) continue;
          for (int k = 0; k < one.length; ++k) {
            all[{one.row.at(i, j), one.column.at(i, j) + (k * one.step)}].push_back({i, one.kind});
          }
        }
      }
    }
    return all;
  }

  [[nodiscard]] bool has_pair(const std::function<bool(Touch, Touch)>& earlier_and_later) const {
    for (const auto& [element, list] : touches()) {
      for (std::size_t later = 0; later < list.size(); ++later) {
        for (std::size_t earlier = 0; earlier < later; ++earlier) {
          if (earlier_and_later(list[earlier], list[later])) return true;
        }
      }
    }
    return false;
  }
};

TEST_CASE("a parallel loop is refused exactly when two iterations conflict") {
  Dice dice(4);
  const Tensor y = Tensor::zeros<float>({rows, columns});
  int refused = 0;
  for (int round = 0; round < 1000; ++round) {
    const Program program = Program::random(dice, columns / 2);
    const bool conflicts = program.has_pair([](Touch a, Touch b) {
      return a.iteration != b.iteration && (a.kind != b.kind || a.kind == Kind::store);
    });
    const auto body = [&](const InOut<float>& t) { program.trace(t, t, true); };
    INFO("round " << round);
    REQUIRE(code_of([&] { kernel("random", body, interpreted()).compile(y); }) ==
            (conflicts ? "parallel-dependence" : ""));
    refused += conflicts ? 1 : 0;
  }
  CHECK((refused > 200 && refused < 800));
}

TEST_CASE("an access is refused exactly when it leaves its tensor, and otherwise proved") {
  Dice dice(5);
  int refused = 0;
  for (int round = 0; round < 300; ++round) {
    const Program program = Program::random(dice, dice.one_in(2) ? 6 : columns - 8);
    bool leaves = false;
    for (const auto& [element, list] : program.touches()) {
      leaves = leaves || element.second < 0 || element.second >= columns;
    }
    const Body body = [&](X x, Y y) {
      (void)(x.shape(0) + y.shape(0));
      program.trace(x, y, false);
    };
    INFO("round " << round);
    bool checked = false;
    REQUIRE(code_of([&] { checked = has_checks(planned({rows, columns}, body)); }) ==
            (leaves ? "out-of-bounds" : ""));
    REQUIRE_FALSE(checked);
    refused += leaves ? 1 : 0;
  }
  CHECK((refused > 60 && refused < 240));
}

TEST_CASE("one view as input and output is refused exactly when a load could see a store") {
  Dice dice(6);
  const Tensor original = random_integers(DType::f32, {rows, columns}, 7);
  int refused = 0;
  int compared = 0;
  for (int round = 0; round < 500; ++round) {
    const Program program = Program::random(dice, columns / 2);
    if (std::ranges::count(program.statements, Kind::load, &Statement::kind) == 0) continue;
    const bool sees = program.has_pair(
        [](Touch a, Touch b) { return a.kind != Kind::load && b.kind == Kind::load; });
    const Body body = [&](X x, Y y) { program.trace(x, y, false); };
    const auto update = kernel("random", body, interpreted());
    const Tensor in_place = original.clone();
    INFO("round " << round);
    REQUIRE(code_of([&] { update(in_place, in_place); }) == (sees ? "aliased-arguments" : ""));
    ++(sees ? refused : compared);
    if (sees) continue;
    const Tensor separate = original.clone();
    update(original, separate);
    REQUIRE(in_place.to_vector<float>() == separate.to_vector<float>());
  }
  CHECK(refused > 30);
  CHECK(compared > 30);
}

}  // namespace
}  // namespace tilewright::test
