// Lesson 7: column sums, wrong three times. What the planner and the interpreter catch.
#include "lesson.hpp"

// Every mistake is a tw::Error with a stable code and the line of your statement.
static void expect_error(const std::string& code, const tw::Call& call) {
  std::string found = "no error";
  try {
    call();
  } catch (const tw::Error& error) {
    std::printf("\n%s\n", error.what());
    found = error.code();
  }
  lesson::require(found == code, "that is " + code);
}

static void column_sums() {
  const std::int64_t rows = 1000, columns = 300;
  const std::vector<float> values = lesson::random_values(rows * columns);
  const tw::Tensor x = tw::borrow(values, {rows, columns});
  const tw::Tensor y = tw::Tensor::empty<float>({columns});

  // The planner holds each tile to the target's limits. A thousand rows are too many.
  auto too_tall = tw::kernel("too_tall", [](tw::In<float> in, tw::Out<float> out) {
    tw::store(out(tw::all), tw::partition_sum(tw::load(in(tw::all, tw::all))));
  });
  expect_error("partition-limit", tw::Call(too_tall, {x, y}));

  // It also checks that parallel iterations are independent. These all update the same elements.
  auto racy = tw::kernel("racy", [](tw::In<float> in, tw::InOut<float> out) {
    tw::parallel_for(tw::tiles(in.shape(0), 128), [&](tw::Slice part) {
      tw::Tile sums = tw::partition_sum(tw::load(in(part, tw::all)));
      tw::store(out(tw::all), tw::load(out(tw::all)) + sums);
    });
  });
  expect_error("parallel-dependence", tw::Call(racy, {x, y}));

  // What no plan can show, the interpreter finds by following each element: this total starts
  // undefined. TILEWRIGHT_ENGINE=interpreter runs a whole program that way.
  auto unset = tw::kernel("unset", [](tw::In<float> in, tw::Out<float> out) {
    auto total = tw::allocate<float>({1, in.shape(1)});
    tw::serial_for(tw::tiles(in.shape(0), 128), [&](tw::Slice part) {
      total += tw::partition_sum(tw::load(in(part, tw::all)));
    });
    tw::store(out(tw::all), total);
  });
  expect_error("uninitialised-read",
               tw::Call(unset.with_options({.engine = tw::Engine::interpreter}), {x, y}));

  // An error leaves nothing broken behind it.
  auto right = tw::kernel("column_sums", [](tw::In<float> in, tw::Out<float> out) {
    tw::Tile total = tw::zeros<float>({1, in.shape(1)});
    tw::serial_for(tw::tiles(in.shape(0), 128), [&](tw::Slice part) {
      total += tw::partition_sum(tw::load(in(part, tw::all)));
    });
    tw::store(out(tw::all), total);
  });
  right(x, y);

  std::vector<double> expected(columns);
  for (std::int64_t i = 0; i < rows * columns; ++i) expected[i % columns] += values[i];
  lesson::check("column_sums", y, expected, 1e-4);
  lesson::time(tw::Call(right, {x, y}));
}

int main() { return lesson::run(column_sums); }
