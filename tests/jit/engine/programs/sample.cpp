// A user's program, for the tests that need a whole process.
//   engine_sample                 runs a softmax, and prints where its code came from
//   engine_sample spin            also keeps running it, for a profiler
//   engine_sample times           also prints the time of each pass
//   engine_sample export DIR ISA  exports the kernels that exported.c calls
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "jit/kernel/names.hpp"
#include "tests/jit/engine/samples.hpp"

namespace {

using samples::floats;

const auto softmax = samples::softmax();

/// Calls a static kernel after `main` has returned.
struct AtExit {
  tw::Tensor x = floats(300, 64);
  tw::Tensor y = floats(300, 64);
  bool armed = false;

  ~AtExit() {
    if (!armed) return;
    softmax(x, y);
    if (!samples::all_are(y, 1.0F / 64)) std::_Exit(1);
  }
} at_exit;

/// Each 16 bytes of a row of `b` hold 32 weights, the low nibbles first.
const auto times_nibbles = [](tw::In<std::int8_t> a, tw::In<std::uint8_t> b, tw::Out<float> c) {
  const tw::Tile bytes = tw::load(b.reshape({b.shape(0), -1, 16})());
  const tw::Tile weights = tw::reshape(tw::concat({bytes & 15, bytes >> 4}, 2), {b.shape(0), 96});
  tw::store(c(), tw::scaled_matmul(tw::load(a()), tw::full<float>({1, 3}, 2),
                                   tw::transpose(weights), tw::full<float>({3, 1}, 4)));
};

void export_all(const std::string& folder, tw::Isa isa) {
  const tw::Options options{.isa = isa};
  samples::softmax(options).compile(floats(300, 77), floats(300, 77)).export_to(folder);
  samples::matmul(options)
      .compile(floats(130, 141), floats(141, 35), floats(130, 35))
      .export_to(folder);
  const tw::Tensor nibbles = tw::pack(tw::Tensor::zeros<std::uint8_t>({35, 48}), {1, 16});
  tw::kernel("nibbles", times_nibbles, {.target = tw::Target::cpu(), .isa = isa})
      .compile(tw::Tensor::zeros<std::int8_t>({3, 96}), nibbles, floats(3, 35))
      .export_to(folder);
  const tw::Tensor ids = tw::Tensor::zeros<std::int32_t>({2});
  samples::lookup(options).compile(floats(3, 2), ids, 0, 1, floats(2, 2)).export_to(folder);
}

int run(const std::string& mode) {
  const tw::Compiled compiled = softmax.compile(at_exit.x, at_exit.y);
  const auto end =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(mode == "spin" ? 300 : 0);
  do {
    softmax(at_exit.x, at_exit.y);
  } while (std::chrono::steady_clock::now() < end);
  at_exit.armed = true;
  std::puts(std::array{"none", "compiler", "memory", "disk"}[static_cast<int>(compiled.source())]);
  if (mode == "times") {
    for (const tw::PassTime& pass : compiled.passes()) {
      std::printf("%s: %.2f ms\n", pass.name.c_str(), pass.seconds * 1e3);
    }
  }
  return samples::all_are(at_exit.y, 1.0F / 64) ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 3) return run(words.empty() ? "" : words[0]);
  export_all(words[1],
             tw::detail::find_named(tw::detail::all_isas, words[2]).value_or(tw::Isa::native));
  return 0;
} catch (const tw::Error& error) {
  std::puts(error.what());
  return 2;
}
