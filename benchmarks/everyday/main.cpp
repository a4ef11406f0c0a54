// bench_everyday [--variants | --fresh] [NAME...]: checks each kernel against its peers, and times
// them in turns. A name such as round2 stands for a whole round, and --fresh for the last.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>

#include "suite.hpp"

namespace tw = tilewright;

namespace {
struct Case {
  std::string name;
  void (*body)(Bench&);
};
std::vector<Case>& cases() {
  static std::vector<Case> all;
  return all;
}
double seconds(const std::function<void()>& f) {
  const auto start = std::chrono::steady_clock::now();
  f();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}
std::vector<double> values(const tw::Tensor& t) { return t.cast<double>().to_vector<double>(); }
}  // namespace

int sized(int usual) {
  static const char* const seed = std::getenv("SUITE_ODD");
  if (!seed) return usual;
  static std::mt19937 random(std::stoi(seed));
  const int most = random() % 2 ? 20 : 300;
  return std::min<int>(usual, 3 + random() % most);
}

bool add_case(const char* name, void (*body)(Bench&)) {
  cases().push_back({name, body});
  return true;
}

void* Bench::allocate(std::size_t bytes) {
  // Arrays start on different cache lines of a page, so that they do not alias at 4 KiB.
  const std::size_t skew = memory_.size() * 320 % 4096;
  memory_.emplace_back(std::aligned_alloc(4096, (bytes + skew + 4096) / 4096 * 4096), std::free);
  return static_cast<char*>(memory_.back().get()) + skew;
}

void Bench::run(const tw::AnyKernel& kernel, const std::vector<tw::Argument>& arguments,
                const std::vector<Peer>& peers, double tolerance, double strays) {
  const double compile = seconds([&] { kernel.compile_for(arguments); });
  std::vector<Peer> all = peers;
  all.push_back({"ours", [&] { kernel.call(arguments); }});

  std::vector<tw::Tensor> initial;
  initial.reserve(outputs_.size());
  for (const auto& output : outputs_) initial.push_back(output.clone());
  const auto reset = [&] {
    for (std::size_t i = 0; i < outputs_.size(); ++i) outputs_[i].copy_from(initial[i]);
  };
  std::vector<std::vector<double>> expected;
  for (const Peer& contender : all) {
    reset();
    contender.run();
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const std::vector<double> got = values(outputs_[i]);
      if (expected.size() == i) expected.push_back(got);
      double scale = 0;
      for (double v : expected[i]) scale = std::max(scale, std::abs(v));
      std::size_t wrong = 0, first = 0;
      for (std::size_t j = 0; j < got.size(); ++j)
        if (!(std::abs(got[j] - expected[i][j]) <= tolerance * scale) && wrong++ == 0) first = j;
      if (wrong > strays * got.size()) {
        std::printf("%-26s WRONG (%s): output %zu, %zu of %zu; [%zu] is %.17g, not %.17g\n",
                    name.c_str(), contender.name, i, wrong, got.size(), first, got[first],
                    expected[i][first]);
        return;
      }
    }
  }

  // The best single call of each, in turns; the first of a turn warms the caches.
  reset();
  const char* setting = std::getenv("SUITE_SECONDS");
  const double budget = setting ? std::stod(setting) : 0.5;
  std::vector<double> best(all.size(), 1e30);
  double spent = 0;
  for (int round = 0; round < 3 || spent < budget; ++round)
    for (std::size_t i = 0; i < all.size(); ++i)
      for (int call = 0; call < 3; ++call) {
        const double took = seconds(all[i].run);
        best[i] = std::min(best[i], took);
        spent += took;
      }
  const auto fastest = std::min_element(best.begin(), best.end() - 1) - best.begin();
  ratio = best[fastest] / best.back();
  std::printf("%-26s %10.1f %10.1f %7.2f %10.0f  %s", name.c_str(), best.back() * 1e6,
              best[fastest] * 1e6, ratio, compile * 1e3, all[fastest].name);
  if (fastest != 0) std::printf(" (%.2f over loops)", best[0] / best.back());
  std::puts("");
}

int main(int argc, char** argv) {
  setenv("TILEWRIGHT_CACHE", "off", 1);  // so that compiles are cold
  setenv("TILEWRIGHT_THREADS", "1", 0);  // as the peers
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::vector<std::string> names(argv + 1, argv + argc);
  const bool variants = std::erase(names, "--variants") > 0;
  std::ranges::replace(names, std::string("--fresh"), std::string("round5"));
  const auto is_named = [](const Case& c, const std::string& name) {
    return c.name == name || c.name.starts_with(name + "/");
  };
  for (const auto& name : names)
    if (std::ranges::none_of(cases(), [&](const Case& c) { return is_named(c, name); })) {
      std::fprintf(stderr, "no kernel '%s'; there are:", name.c_str());
      for (const Case& c : cases()) std::fprintf(stderr, " %s", c.name.c_str());
      std::fputs("\n", stderr);
      return 2;
    }
  // LLVM starts up here, and not in the first row's compile time.
  tw::kernel("start",
             [](tw::Out<float> y) { tw::store(y(tw::all), 1); })(tw::Tensor::empty<float>({8}));

  std::printf("%-26s %10s %10s %7s %10s  %s\n", "kernel", "ours us", "peer us", "ratio",
              "compile ms", "peer");
  double logs = 0, worst = 1e30;
  std::string worst_name;
  int count = 0, failed = 0;
  for (const Case& c : cases()) {
    const bool variant = c.name.find('.') != std::string::npos;
    const bool is_usual = !c.name.starts_with("round") && (variants || !variant);
    if (names.empty() ? !is_usual : std::ranges::none_of(names, [&](const auto& name) {
          return is_named(c, name);
        }))
      continue;
    Bench bench;
    bench.name = c.name;
    try {
      c.body(bench);
    } catch (const tw::Error& error) {
      std::printf("%-26s ERROR %s\n", c.name.c_str(), error.what());
    }
    if (bench.ratio == 0) ++failed;
    if (bench.ratio == 0 || variant) continue;
    logs += std::log(bench.ratio);
    ++count;
    if (bench.ratio < worst) worst = bench.ratio, worst_name = c.name;
  }
  if (count > 0)
    std::printf("geometric mean %.2f over %d; worst %.2f (%s)\n", std::exp(logs / count), count,
                worst, worst_name.c_str());
  if (failed > 0) std::printf("%d failed\n", failed);
  return failed > 0;
}
