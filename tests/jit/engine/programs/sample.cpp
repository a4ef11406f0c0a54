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

void export_all(const std::string& folder, tw::Isa isa) {
  const tw::Options options{.isa = isa};
  samples::softmax(options).compile(floats(300, 77), floats(300, 77)).export_to(folder);
  samples::matmul(options)
      .compile(floats(130, 141), floats(141, 35), floats(130, 35))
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
