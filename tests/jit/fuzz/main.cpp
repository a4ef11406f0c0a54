// kernel_fuzz: compares the JIT with the interpreter on seeded random kernels.
//
// Kernels run in child processes, so that a crash or a hang is one more failure to shrink.
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <span>
#include <system_error>

#include "tests/jit/fuzz/compare.hpp"

namespace tilewright::fuzz {
namespace {

constexpr std::string_view usage = R"(usage: kernel_fuzz FIRST_SEED COUNT [OPTION...]
Each kernel runs on the interpreter, and on the JIT in one configuration that its seed picks.
  --everywhere  use every instruction set, thread count and window size for each kernel
  --foreign     only compile, for AVX-512, VNNI and NEON
  --no-shrink   report failures as they are found
  --print       print each kernel and its loops, and each that the planner refuses
)";
constexpr unsigned seconds_for_a_kernel = 120;
constexpr int most_failures = 10;
constexpr int most_shrink_attempts = 1500;

struct Settings {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  bool everywhere = false;
  bool foreign = false;
  bool shrinks = true;
  bool prints = false;
};

/// Shared with the child, which may die at any moment.
struct Progress {
  std::uint64_t seed = 0;
  std::uint64_t refused = 0;
  std::size_t configuration = 0;
  Verdict verdict = Verdict::agreed;
  std::array<char, 1000> detail{};
};

/// Runs `work` in a child process.
Outcome isolated(Progress& progress, const std::function<Outcome()>& work) {
  progress.configuration = 0;
  std::fflush(stdout);
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child == 0) {
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);  // Clearing huge pages would take an eighth of the time.
    alarm(seconds_for_a_kernel);
    const Outcome outcome = work();
    progress.verdict = outcome.verdict;
    std::snprintf(progress.detail.data(), progress.detail.size(), "%s", outcome.detail.c_str());
    std::fflush(stdout);
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (status == 0) return {progress.verdict, progress.configuration, progress.detail.data()};
  return {Verdict::crashed, progress.configuration,
          WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "the process exited"};
}

std::vector<Configuration> configurations_for(const Settings& settings, std::uint64_t seed) {
  std::vector<Configuration> all =
      settings.foreign ? foreign_configurations() : every_configuration();
  if (settings.everywhere) return all;
  // Small pages take a second compilation, so three kernels in four have large ones.
  Configuration one = all[seed % all.size()];
  if (seed / all.size() % 8 >= 3) one.page_bytes = 0;
  return {one};
}

/// Runs kernels from `progress.seed` on, up to the first failure.
Outcome run_seeds(const Settings& settings, Progress& progress) {
  for (; progress.seed - settings.first < settings.count; ++progress.seed) {
    alarm(seconds_for_a_kernel);
    Chooser choose(progress.seed);
    const RandomKernel kernel = generate(choose);
    const std::vector<Configuration> configurations = configurations_for(settings, progress.seed);
    if (settings.prints) fmt::print("// seed {}\n{}", progress.seed, kernel.text);
    std::fflush(stdout);
    Outcome outcome = compare(kernel, configurations, &progress.configuration);
    if (outcome.failed()) return outcome;
    const bool refused = outcome.verdict == Verdict::refused;
    if (refused) ++progress.refused;
    if (settings.prints)
      fmt::print("{}\n", refused ? outcome.detail : loops_of(kernel, configurations[0]));
    if ((progress.seed - settings.first) % 1000 == 999) {
      fmt::print("{} kernels so far\n", progress.seed - settings.first + 1);
    }
  }
  return {};
}

std::int64_t sum_of(const Choices& choices) {
  std::int64_t sum = std::accumulate(choices.draws.begin(), choices.draws.end(), std::int64_t{0});
  for (const Choices& part : choices.parts) sum += sum_of(part);
  return sum;
}

/// Makes `kernel` and `outcome` those of a smaller kernel that fails in the same way.
void minimise(Progress& progress, const Choices& choices, const Configuration& configuration,
              RandomKernel& kernel, Outcome& outcome) {
  std::pair size(kernel.text.size(), sum_of(choices));
  int attempts = 0;
  shrink(choices, [&](Choices& candidate) {
    if (attempts == most_shrink_attempts) return false;
    Chooser replay(candidate);
    const RandomKernel smaller = generate(replay);
    const std::pair new_size(smaller.text.size(), sum_of(replay.record()));
    if (new_size >= size) return false;
    if (smaller.text != kernel.text) {
      ++attempts;
      const Outcome result = isolated(
          progress, [&] { return compare(smaller, {configuration}, &progress.configuration); });
      if (result.verdict != outcome.verdict) return false;
      outcome.detail = result.detail;
    }
    kernel = smaller;
    size = new_size;
    candidate = Choices(replay.record());
    return true;
  });
}

void report(const Settings& settings, Progress& progress, Outcome outcome) {
  static constexpr std::array<std::string_view, 6> verdicts = {
      "",
      "",
      "the engines differ",
      "tracing, planning or the interpreter threw",
      "the JIT threw",
      "a crash"};
  const Configuration configuration =
      configurations_for(settings, progress.seed).at(outcome.configuration);
  fmt::print("FAILED seed {} on {}: {}: {}\n", progress.seed, describe(configuration),
             verdicts.at(static_cast<std::size_t>(outcome.verdict)), outcome.detail);
  if (!settings.shrinks) return;
  Chooser choose(progress.seed);
  RandomKernel kernel = generate(choose);
  minimise(progress, choose.record(), configuration, kernel, outcome);
  fmt::print("It shrinks to this, for Target::cpu(): {}\n{}\n", outcome.detail, kernel.text);
  if (!settings.prints) return;
  isolated(progress, [&] {
    fmt::print("{}\n", loops_of(kernel, configuration));
    return Outcome{};
  });
}

int run(const Settings& settings) {
  void* shared =
      mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  Progress& progress = *new (shared) Progress{.seed = settings.first};
  const auto start = std::chrono::steady_clock::now();
  int failures = 0;
  while (failures < most_failures) {
    const Outcome outcome = isolated(progress, [&] { return run_seeds(settings, progress); });
    if (!outcome.failed()) break;
    ++failures;
    report(settings, progress, outcome);
    ++progress.seed;
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  const std::uint64_t done = progress.seed - settings.first;
  fmt::print("{} kernels in {:.1f} s: {} agreed, {} refused, {} failed\n", done, elapsed.count(),
             done - progress.refused - failures, progress.refused, failures);
  // A planner that refused everything would otherwise pass.
  return failures == 0 && progress.refused <= 3 + (done / 10) ? 0 : 1;
}

bool parse(std::string_view text, std::uint64_t& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

bool parse(std::span<char*> arguments, Settings& settings) {
  if (arguments.size() < 3) return false;
  for (const std::string_view option : arguments.subspan(3)) {
    if (option == "--everywhere") {
      settings.everywhere = true;
    } else if (option == "--foreign") {
      settings.foreign = true;
    } else if (option == "--no-shrink") {
      settings.shrinks = false;
    } else if (option == "--print") {
      settings.prints = true;
    } else {
      return false;
    }
  }
  return parse(arguments[1], settings.first) && parse(arguments[2], settings.count);
}

}  // namespace
}  // namespace tilewright::fuzz

int main(int argc, char** argv) try {
  setenv("TILEWRIGHT_CACHE", "off", 1);
  setenv("TILEWRIGHT_VERIFY", "1", 0);
  tilewright::fuzz::Settings settings;
  if (tilewright::fuzz::parse({argv, argv + argc}, settings))
    return tilewright::fuzz::run(settings);
  fmt::print(stderr, "{}", tilewright::fuzz::usage);
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "kernel_fuzz: %s\n", error.what());
  return 2;
}
