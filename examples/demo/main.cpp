// tilewright-demo [FOLDER]: takes softmax and matmul from .npy files to .npy files, checks them
// against Eigen, and shows a piece of the generated code and the speed of both.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include <fmt/core.h>

#include <tilewright/files.hpp>
#include <tilewright/kernels.hpp>
#include <tilewright/registry.hpp>

#include "eigen_peer.hpp"

namespace tw = tilewright;
namespace fs = std::filesystem;

namespace {

// No side is a multiple of a tile.
constexpr std::int64_t m = 1000, k = 999, n = 1001;

std::vector<float> random_values(std::int64_t count) {
  std::mt19937 bits(count);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> values(count);
  for (float& value : values) value = uniform(bits);
  return values;
}

tw::Tensor through_file(const fs::path& path, const tw::Tensor& tensor) {
  tw::save_npy(path, tensor);
  return tw::load_npy(path);
}

double seconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Median times, taken in turns so that a busy machine slows all alike.
std::vector<double> race(const std::vector<std::function<void()>>& contenders) {
  constexpr int rounds = 15;
  std::vector<std::vector<double>> times(contenders.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < contenders.size(); ++i) times[i].push_back(seconds(contenders[i]));
  }
  std::vector<double> medians;
  for (std::vector<double>& samples : times) {
    std::sort(samples.begin(), samples.end());
    medians.push_back(samples[rounds / 2]);
  }
  return medians;
}

// Runs, checks and times one kernel. `eigen` fills `expected`.
bool show(const tw::Call& call, const fs::path& output, const std::function<void()>& eigen,
          const tw::Tensor& expected, double tolerance) {
  fmt::print("\n{} -> {} {}\n", call.kernel().name(), output.string(), to_string(expected.shape()));
  const tw::Compiled compiled = call.compile();
  fmt::print("  {} in {:.1f} ms\n",
             compiled.source() == tw::CodeSource::disk ? "taken from the disk cache" : "compiled",
             1e3 * compiled.compile_seconds());
  call();
  eigen();
  if (const auto mismatch =
          tw::find_mismatch({through_file(output, call.outputs()[0])}, {expected}, tolerance)) {
    fmt::print("  WRONG: {}\n", *mismatch);
    return false;
  }
  fmt::print("  the file agrees with Eigen to {:g}\n", tolerance);

  const tw::Call alone(call.kernel().with_options({.threads = 1}), call.arguments());
  const std::vector<double> times = race({eigen, alone, call});
  fmt::print("  Eigen, one thread        {:8.3f} ms\n", 1e3 * times[0]);
  fmt::print("  Tilewright, one thread   {:8.3f} ms   {:.2f} times Eigen's speed\n", 1e3 * times[1],
             times[0] / times[1]);
  fmt::print("  Tilewright, all threads  {:8.3f} ms\n", 1e3 * times[2]);
  return true;
}

// The stretch of the IR with the most multiply-adds.
void show_inner_loop(const std::string& ir) {
  constexpr std::ptrdiff_t shown = 12;
  std::vector<std::string> lines;
  std::istringstream stream(ir);
  for (std::string line; std::getline(stream, line);) {
    if (!line.starts_with("  ;")) lines.push_back(line);
  }
  const auto end_of = [&](auto first) { return first + std::min(shown, lines.end() - first); };
  const auto density = [&](auto first) {
    return std::count_if(first, end_of(first), [](const std::string& line) {
      return line.find("call") != std::string::npos && line.find("@llvm.fm") != std::string::npos;
    });
  };
  auto best = lines.begin();
  for (auto first = best; first != lines.end(); ++first) {
    if (density(first) > density(best)) best = first;
  }
  fmt::print("\nFrom the matmul's LLVM IR (all of it: tilewright dump matmul --stage llvm):\n");
  for (auto line = best; line != end_of(best); ++line) {
    fmt::print("{}\n", line->substr(0, line->find("  ; ")));
  }
}

bool run(const fs::path& folder) {
  fs::create_directories(folder);
  const std::vector<float> a_values = random_values(m * k);
  const std::vector<float> b_values = random_values(k * n);
  const tw::Tensor a = through_file(folder / "a.npy", tw::borrow(a_values, {m, k}));
  const tw::Tensor b = through_file(folder / "b.npy", tw::borrow(b_values, {k, n}));
  fmt::print("Wrote a.npy {} and b.npy {} in {}, and mapped them back.\n", to_string(a.shape()),
             to_string(b.shape()), folder.string());

  std::vector<float> y(m * k);
  const tw::Call softmax(tw::kernels::softmax(), {a, tw::Tensor::empty<float>({m, k})});
  const auto eigen_softmax = [&] { demo::eigen_softmax(a_values.data(), y.data(), m, k); };
  if (!show(softmax, folder / "softmax.npy", eigen_softmax, tw::borrow(y, {m, k}), 1e-8)) {
    return false;
  }

  std::vector<float> c(m * n);
  const tw::Call matmul(tw::kernels::matmul(), {a, b, tw::Tensor::empty<float>({m, n})});
  const auto eigen_matmul = [&] {
    demo::eigen_matmul(a_values.data(), b_values.data(), c.data(), m, k, n);
  };
  if (!show(matmul, folder / "matmul.npy", eigen_matmul, tw::borrow(c, {m, n}), 1e-4)) return false;
  show_inner_loop(matmul.compile().dump(tw::Stage::llvm_optimised));
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
    std::fputs("usage: tilewright-demo [FOLDER]\n", stderr);
    return 2;
  }
  try {
    return run(argc == 2 ? argv[1] : TILEWRIGHT_DEMO_FOLDER) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tilewright-demo: %s\n", error.what());
    return 1;
  }
}
