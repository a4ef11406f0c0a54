// Lesson 6: a decaying sum over a history that grows. Run-time sizes and values.
#include "lesson.hpp"

static void decaying_sum() {
  // `shape` gives a constant, and each new value of it means a new compilation. `extent` gives an
  // Index, which is read when the kernel runs, and so is a Scalar. Such values cannot steer a C++
  // `if`, which runs only while tracing: `when` is the branch that the kernel takes.
  auto decay = tw::kernel("decay", [](tw::In<float> history, tw::Scalar<float> keep,
                                      tw::Scalar<bool> average, tw::Out<float> result) {
    tw::parallel_for(tw::tiles(history.shape(1), 1024), [&](tw::Slice columns) {
      tw::Tile state = tw::zeros<float>({1, columns});
      tw::serial_for(history.extent(0),
                     [&](tw::Index t) { state = state * keep + tw::load(history(t, columns)); });
      tw::when(average, [&] { state /= history.extent(0); });
      tw::store(result(columns), state);
    });
  });

  // A growing tensor gains rows without moving those that it has, as a cache of keys must.
  const std::int64_t width = 1500;
  const tw::Tensor result = tw::Tensor::empty<float>({width});
  tw::Tensor history = tw::Tensor::growing<float>({0, width});
  std::vector<double> expected(width);
  for (std::int64_t length = 1; length <= 100; ++length) {
    const std::vector<float> row = lesson::random_values(width, length);
    history.grow_to(length);
    history.select(0, length - 1).copy_from(tw::borrow(row));
    decay(history, 0.75F, false, result);
    for (std::int64_t i = 0; i < width; ++i) expected[i] = expected[i] * 0.75 + row[i];
  }
  lesson::check("decay", result, expected);

  decay(history, 0.75F, true, result);
  for (double& value : expected) value /= 100;
  lesson::check("decay, averaged", result, expected);
  lesson::require(decay.compilations() == 1, "a hundred lengths needed one compilation");
  lesson::time(tw::Call(decay, {history, 0.75F, true, result}));
}

int main() { return lesson::run(decaying_sum); }
