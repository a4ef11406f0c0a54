// The commands that take a kernel.
#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include <tilewright/autotune.hpp>
#include <tilewright/files.hpp>
#include <tilewright/report.hpp>

#include "jit/kernel/inspect.hpp"
#include "jit/tools/driver/command_line.hpp"
#include "jit/tools/driver/kernel_file.hpp"
#include "jit/tools/driver/messages.hpp"
#include "jit/tools/driver/request.hpp"
#include "jit/tools/measure/text.hpp"
#include "jit/tools/tune/checker.hpp"
#include "runtime/files/atomic_file.hpp"

namespace tilewright::detail {
namespace {

Subject subject_for(const Registry& registry, const CommandLine& line, InputFiles& files) {
  return names_kernel_file(registry, line.kernel) ? subject_in_file(line, files)
                                                  : subject_in(registry, line, files);
}

Subject subject_for(const Registry& registry, const CommandLine& line) {
  InputFiles files;
  return subject_for(registry, line, files);
}

Call call_of(const Subject& subject) { return subject.entry.make(subject.request); }

Compiled compile_and_warn(const Call& call) {
  const Compiled compiled = call.compile();
  for (const auto& warning : compiled.warnings()) {
    say("warning",
        fmt::format("{}:{}: {}: {}", warning.file, warning.line, warning.code, warning.message));
  }
  return compiled;
}

double seconds_or(const CommandLine& line, double fallback) {
  const double seconds = line.seconds.value_or(fallback);
  if (!(seconds > 0 && seconds <= 3600)) refuse("--seconds must be above 0, and at most 3600");
  return seconds;
}

BenchmarkOptions timing_for(const CommandLine& line) {
  BenchmarkOptions options;
  options.max_seconds = seconds_or(line, options.max_seconds);
  options.min_seconds = options.max_seconds / 10;
  return options;
}

void check_output_paths(const Call& call, const CommandLine& line) {
  const std::size_t count = call.outputs().size();
  if (line.outputs.size() != count) {
    refuse(fmt::format("{} has {} output{}, and was given {}; name each with its own -o",
                       line.kernel, count, count == 1 ? "" : "s", line.outputs.size()));
  }
  for (const std::string& path : line.outputs) {
    if (std::ranges::count(line.outputs, path) > 1) {
      refuse(fmt::format("'{}' is named for two outputs", path));
    }
  }
}

// A reference may trust its inputs, so the kernel sees them first. Other faults, such as a limit of
// the target, may be those of the default settings alone.
void check_shapes(const KernelEntry& entry, const Request& request) {
  try {
    entry.make(request).compile();
  } catch (const Error& error) {
    if (error.code().ends_with("-mismatch") || error.code() == "bad-argument") throw;
  }
}

void save_outputs(const std::vector<Tensor>& outputs, const std::vector<std::string>& paths) {
  // A path that cannot be written is found before any file is replaced.
  std::deque<AtomicFile> never_committed;
  for (std::size_t i = 1; i < paths.size(); ++i) {
    never_committed.emplace_back(paths[i], std::source_location::current());
  }
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const DType type = outputs[i].dtype();
    const bool numpy_lacks_it = is_narrow_float(type) && type != DType::f16;
    save_npy(paths[i], numpy_lacks_it ? outputs[i].cast<float>() : outputs[i]);
    if (numpy_lacks_it) {
      say("note", fmt::format("wrote '{}' as f32, since NumPy has no {}", paths[i], name_of(type)));
    }
  }
}

}  // namespace

std::string run_command(const Registry& registry, const CommandLine& line) {
  const auto [entry, request, reference] = subject_for(registry, line);
  if (line.inputs.empty()) check_input_count(entry, 0);
  if (line.check && !entry.reference) refuse(entry.name + " has no reference to --check against");
  const Call call = entry.make(request);
  check_output_paths(call, line);
  // The kernel's own checks come first, and the reference before an input is updated in place.
  compile_and_warn(call);
  std::optional<Checker> checker;
  if (line.check) checker.emplace(entry, request);
  call();
  if (checker) {
    if (const auto mismatch = checker->mismatch(call.outputs())) {
      throw std::runtime_error(
          fmt::format("{} differs from {}: {}", entry.name, reference, *mismatch));
    }
  }
  save_outputs(call.outputs(), line.outputs);
  if (!line.check) return "";
  return fmt::format("{} agrees with {} to {}\n", entry.name, reference, entry.tolerance);
}

std::string dump_command(const Registry& registry, const CommandLine& line) {
  if (line.after) return call_of(subject_for(registry, line)).compile().dump_after(*line.after);
  const Stage stage = parse_named(all_stages, line.stage, "--stage");
  return call_of(subject_for(registry, line)).compile().dump(stage);
}

std::string bench_command(const Registry& registry, const CommandLine& line) {
  const bool is_alone = line.against.empty() && line.against_sets.empty();
  // A kernel file is timed after each edit, with someone waiting.
  constexpr BenchmarkOptions brief = {
      .min_seconds = 0.03, .max_seconds = 0.05, .measure_limits = false, .count_windows = false};
  const bool is_brief =
      is_alone && !line.seconds && !line.json && names_kernel_file(registry, line.kernel);
  const BenchmarkOptions timing = is_brief ? brief : timing_for(line);
  InputFiles files;
  const Call call = call_of(subject_for(registry, line, files));
  compile_and_warn(call);
  if (is_alone) {
    const BenchmarkResult result = benchmark(call, timing);
    return line.json ? to_json(result) : to_string(result);
  }
  CommandLine rival = line;
  if (!line.against.empty() && line.against != line.kernel) {
    rival.kernel = line.against;
    rival.sets.clear();
  }
  rival.sets.insert(rival.sets.end(), line.against_sets.begin(), line.against_sets.end());
  const Call other = call_of(subject_for(registry, rival, files));
  if (arguments_text(call) != arguments_text(other)) {
    say("note", fmt::format("comparing a call on {} with one on {}", arguments_text(call),
                            arguments_text(other)));
  }
  const Comparison comparison = compare(call, other, timing);
  return line.json ? to_json(comparison) : to_string(comparison);
}

std::string tune_command(const Registry& registry, const CommandLine& line) {
  Subject subject = subject_for(registry, line);
  const KernelEntry& entry = subject.entry;
  Request& request = subject.request;
  const std::vector<Setting> settings = settings_for(entry, line);
  if (std::ranges::all_of(settings, [](const Setting& one) { return one.candidates.empty(); })) {
    refuse(entry.name + " has no setting with candidates, so there is nothing to tune");
  }
  TuneOptions options;
  options.file = line.output.empty() ? "tilewright-tuning.json" : line.output;
  options.tolerance = entry.tolerance;
  options.max_seconds = seconds_or(line, options.max_seconds);
  const auto make = [&](const Settings& candidate) {
    request.settings = candidate;
    return entry.make(request);
  };
  std::optional<Checker> checker;
  if (entry.reference) {
    check_shapes(entry, request);
    checker.emplace(entry, request);
  }
  const TuneResult result =
      autotune(settings, make, options, std::move(checker), std::source_location::current());
  return fmt::format("best: {}: {}\nsaved in {}\n", to_string(result.best),
                     duration_text(result.median_seconds), options.file);
}

std::string report_command(const Registry& registry, const CommandLine& line) {
  save_report(line.output, call_of(subject_for(registry, line)), timing_for(line));
  return "";
}

std::string export_command(const Registry& registry, const CommandLine& line) {
  const Subject subject = subject_for(registry, line);
  const Call call = call_of(subject);
  // Several entries may share one kernel, and the files are named as the user named it.
  const Call renamed(with_name(call.kernel(), subject.entry.name), call.arguments());
  const std::string name = compile_and_warn(renamed).export_to(line.output);
  return fmt::format("{0}/{1}.o\n{0}/{1}.h\n", line.output, name);
}

}  // namespace tilewright::detail
