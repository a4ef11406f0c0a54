#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <tilewright/registry.hpp>
#include <tilewright/tilewright.hpp>

#include "tests/support/catch.hpp"

namespace tw = tilewright;
using Floats = std::vector<float>;

namespace {

using Axpy = tw::Kernel<tw::Scalar<float>, tw::In<float>, tw::InOut<float>>;

Axpy make_axpy(const tw::Options& options = {.engine = tw::Engine::jit}) {
  const auto body = [](tw::Scalar<float> a, tw::In<float> x, tw::InOut<float> y) {
    y(tw::all) = (a * tw::load(x(tw::all))) + tw::load(y(tw::all));
  };
  return tw::kernel("axpy", body, options);
}

struct Operands {
  tw::Tensor x = tw::Tensor::from_vector<float>({1, 2}, {2});
  tw::Tensor y = tw::Tensor::zeros<float>({2});
  std::string folder = "api_test_" + std::to_string(::getpid());

  Operands() { std::filesystem::create_directory(folder); }
  ~Operands() { std::filesystem::remove_all(folder); }
};

}  // namespace

TEST_CASE("API: targets and options") {
  const tw::Target mine = {.name = "sunda",
                           .sbuf_partitions = 128,
                           .sbuf_bytes = 196'608,
                           .sbuf_reserved_bytes = 16'384,
                           .psum_partitions = 128,
                           .psum_banks = 8,
                           .psum_bank_bytes = 2048,
                           .matmul_m = 128,
                           .matmul_k = 128,
                           .matmul_n = 512,
                           .free_dims = 4,
                           .indirect_free_axis = false};
  CHECK((mine == tw::Target::sunda() && tw::Options().target == mine));
  CHECK(tw::Target::tonga().name + tw::Target::cayman().name + tw::Target::mariana().name ==
        "tongacaymanmariana");
  CHECK(tw::Target::cpu().sbuf_bytes == tw::Target::unlimited);

  const tw::Options in_order = {mine, tw::Isa::baseline, tw::Engine::interpreter, 3, true};
  CHECK((tw::runs_here(in_order.isa) && in_order.threads == 3 && in_order.stop_at_nan));
  std::string names(tw::name_of(in_order.engine));
  using enum tw::Isa;
  for (const tw::Isa isa : {native, avx512, avx2, baseline, neon})
    (names += ' ') += tw::name_of(isa);
  CHECK(names == "interpreter native avx512 avx2 baseline neon");
}

TEST_CASE_METHOD(Operands, "API: calling and compiling") {
  const std::int64_t before = tw::total_compilations();
  const Axpy axpy = make_axpy();
  const tw::AnyKernel& any = axpy;
  const std::vector<tw::Argument> arguments = {10, x, y};
  axpy(1.0F, x, y);
  any.call(arguments);
  CHECK((any.compilations() == 1 && tw::total_compilations() == before + 1));
  axpy.with_options({.engine = tw::Engine::interpreter})(100, x, y);
  const tw::WindowCounts windows = any.count_windows({1000, x, y});
  CHECK(windows.hits + windows.misses > 0);
  CHECK(y.to_vector<float>() == Floats{1111, 2222});
  CHECK((arguments[0].tensor() == nullptr && arguments[1].tensor()->size() == 2));
  CHECK(any.with_options({.threads = 1}).options().threads == 1);

  const tw::Compiled compiled = axpy.compile(1, x, y);
  CHECK(any.compile_for(arguments).name() == any.name());
  using enum tw::Stage;
  for (const tw::Stage stage : {graph, plan, loops, llvm, llvm_optimised, assembly}) {
    INFO(tw::name_of(stage));
    CHECK(compiled.dump(stage).find("kernel_test.cpp:") != std::string::npos);
  }
  const tw::PassTime& pass = compiled.passes().front();
  CHECK((pass.name == "trace" && pass.seconds <= compiled.compile_seconds()));
  using enum tw::CodeSource;
  CHECK(
      (compiled.source() == compiler || compiled.source() == memory || compiled.source() == disk));
  CHECK(compiled.source() != none);
  CHECK(compiled.export_to(folder) == "axpy");

  const Axpy cramped = make_axpy({.target = {.sbuf_bytes = 64, .sbuf_reserved_bytes = 60}});
  const tw::Warning warning = cramped.compile(1, x, y).warnings().at(0);
  CHECK((warning.code.starts_with("sbuf-") && !warning.message.empty()));
  CHECK((warning.file.ends_with("kernel_test.cpp") && warning.line > 0));
}

TEST_CASE_METHOD(Operands, "API: measuring") {
  const tw::Call call(make_axpy(), {2, x, y});
  CHECK((call.kernel().name() == call.compile().name() && call.arguments().size() == 3));
  const tw::Work work = tw::count_work(call);
  CHECK((work.flops == 4 && work.bytes == 24 && work.tile_bytes == 24 && work.exact));

  const tw::BenchmarkOptions options = {.min_seconds = 0.001,
                                        .max_seconds = 0.002,
                                        .spread = 1e9,
                                        .measure_limits = false,
                                        .count_windows = false};
  const tw::BenchmarkResult r = tw::benchmark(call, options);
  CHECK((r.min_seconds <= r.p10_seconds && r.median_seconds <= r.p90_seconds && r.p99_seconds > 0));
  CHECK((r.spread >= 0 && r.steady == (r.samples >= 10) && r.calls >= r.samples && r.threads > 0));
  CHECK((r.compile_seconds > 0 && r.code_source != tw::CodeSource::none && r.work.exact));
  CHECK((r.gflops < r.gbytes_per_second && !r.limits && r.share_of_limit == 0 && !r.windows));
  CHECK((tw::to_string(r).starts_with(r.name) && tw::to_json(r).starts_with('{')));
  CHECK(tw::benchmark(call.kernel(), 2, x, y).limits.has_value());

  const tw::Comparison c = tw::compare(call, call, options);
  CHECK((c.first.name == c.second.name && c.speedup_low <= c.speedup && c.speedup_high > 0));
  CHECK((tw::to_string(c).starts_with("axpy") && tw::to_json(c).starts_with('{')));
  const tw::MachineLimits limits = tw::machine_limits(call.kernel().options(), work.bytes);
  CHECK((limits.gflops > 0 && limits.gbytes_per_second > 0));
  tw::save_report(folder + "/axpy.html", call, options);
  CHECK(std::filesystem::file_size(folder + "/axpy.html") > 0);
}

TEST_CASE_METHOD(Operands, "API: tuning and registering") {
  const tw::Setting a = {.name = "a", .value = 1, .candidates = {2, 0.5}};
  const tw::CallFactory make = [&](const tw::Settings& settings) {
    return tw::Call(make_axpy(), {settings.integer("a"), x, y});
  };
  const tw::TuneOptions options = {.file = folder + "/tuning.json",
                                   .expected = {x},
                                   .tolerance = 0,
                                   .max_seconds = 0.001,
                                   .progress = tw::print_progress};
  const tw::TuneResult result = tw::autotune({a}, make, options);
  const tw::Trial& first = result.trials.at(0);
  CHECK((first.verdict == tw::Verdict::timed && first.median_seconds > 0 && first.reason.empty()));
  CHECK(result.trials.at(1).verdict == tw::Verdict::wrong);
  CHECK(result.trials.at(2).verdict == tw::Verdict::refused);
  CHECK((result.best == first.settings && result.best.flag("a") && result.median_seconds > 0));
  CHECK(tw::to_string(first).starts_with(tw::to_string(result.best)));
  CHECK(tw::load_tuned({a}, make, options.file) == result.best);

  const tw::InputSpec input = {.name = "x", .sample = {2}, .types = {x.dtype()}, .optional = false};
  tw::Registry registry;
  registry.add(tw::KernelEntry{
      .name = "axpy",
      .summary = "a * x + y",
      .inputs = {input},
      .settings = {a},
      .make =
          [&](const tw::Request& r) {
            const tw::Call call(make_axpy(r.options), {r.settings.real("a"), r.inputs[0], y});
            return call.returning({y.select(0, 1)});
          },
      .samples = [&] { return std::vector{x}; },
      .reference =
          [](const tw::Request&) { return std::vector{tw::Tensor::from_vector<double>({6}, {})}; },
      .tolerance = 0});
  const tw::KernelEntry& entry = registry.at(registry.entries().front().name);
  tw::Request request = tw::sample_request(entry, {.threads = 1});
  request.settings.set(request.settings.values().front().first, 3);
  const tw::Call call = entry.make(request);
  call();
  CHECK(tw::find_mismatch(call.outputs(), entry.reference(request), 0).value_or("") == "");
}
