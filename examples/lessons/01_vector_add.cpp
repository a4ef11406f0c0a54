// Lesson 1: a vector add. Kernels, tensors, tiles, and why no edge needs a mask.
#include "lesson.hpp"

static void vector_add() {
  // A kernel is a lambda over tensors in HBM, the device's main memory. Nothing is computed there:
  // you load a tile, compute on it, and store it. `tiles` cuts a range into slices of at most 4096,
  // and `parallel_for` shares them among the cores.
  auto add = tw::kernel("add", [](tw::In<float> a, tw::In<float> b, tw::Out<float> sum) {
    tw::parallel_for(tw::tiles(a.shape(0), 4096), [&](tw::Slice part) {
      tw::store(sum(part), tw::load(a(part)) + tw::load(b(part)));
    });
  });

  // The last slice is short. It knows its length, and so does each tile made from it.
  const std::int64_t count = 100'003;
  std::vector<float> a = lesson::random_values(count, 1);
  std::vector<float> b = lesson::random_values(count, 2);

  // `borrow` makes a tensor of your own memory, with no copy. The first call runs the lambda once
  // to record what it does, and compiles that. Later calls go straight to the machine code.
  tw::Tensor sum = tw::Tensor::empty<float>({count});
  add(tw::borrow(a), tw::borrow(b), sum);

  std::vector<double> expected(count);
  for (std::int64_t i = 0; i < count; ++i) expected[i] = a[i] + b[i];
  lesson::check("add", sum, expected, 0);
  lesson::time(tw::Call(add, {tw::borrow(a), tw::borrow(b), sum}));
  lesson::require(add.compilations() == 1, "all those calls needed one compilation");
}

int main() { return lesson::run(vector_add); }
