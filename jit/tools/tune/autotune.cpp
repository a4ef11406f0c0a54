#include <tilewright/autotune.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <utility>

#include "jit/kernel/inspect.hpp"
#include "jit/tools/measure/sampling.hpp"
#include "jit/tools/measure/saved_outputs.hpp"
#include "jit/tools/measure/text.hpp"
#include "jit/tools/tune/checker.hpp"
#include "jit/tools/tune/records.hpp"

namespace tilewright {
namespace {

constexpr std::size_t most_candidates = 10'000;
constexpr std::size_t finalists = 3;

/// The defaults first, then every other combination once.
std::vector<Settings> candidates_of(const std::vector<Setting>& declared, detail::Location where) {
  const Settings defaults(declared, where);
  std::vector<Settings> all = {defaults};
  for (const Setting& setting : declared) {
    if (setting.candidates.empty()) continue;
    if (all.size() * setting.candidates.size() > most_candidates) {
      throw Error("limit-exceeded",
                  fmt::format("the settings have more than {} combinations; tune fewer at a time",
                              most_candidates),
                  where);
    }
    std::vector<Settings> wider;
    for (const Settings& base : all) {
      for (const double value : setting.candidates) {
        wider.push_back(base);
        wider.back().set(setting.name, value, where);
      }
    }
    all = std::move(wider);
  }
  std::erase(all, defaults);
  all.insert(all.begin(), defaults);
  return all;
}

std::vector<Tensor> inputs_of(const Call& call) {
  std::vector<Tensor> inputs;
  const std::vector<detail::ParameterType>& parameters = detail::parameters_of(call.kernel());
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Tensor* tensor = call.arguments()[i].tensor();
    if (tensor != nullptr && parameters[i].kind != detail::ParameterKind::out)
      inputs.push_back(*tensor);
  }
  return inputs;
}

class Tuner {
 public:
  Tuner(const CallFactory& make, const TuneOptions& options, std::optional<detail::Checker> checker)
      : make_(make), options_(options), checker_(std::move(checker)) {}

  Trial judge(const Settings& settings) {
    try {
      const Call call = make_(settings);
      if (auto mismatch = check(call)) return {settings, Verdict::wrong, 0, std::move(*mismatch)};
      return {settings, Verdict::timed, medians({call}).front(), ""};
    } catch (const Error& error) {
      if (!first_refusal_) first_refusal_ = std::current_exception();
      return {settings, Verdict::refused, 0, error.what()};
    }
  }

  // The first timings were taken at different moments, so the leaders meet again in turns.
  TuneResult decide(std::vector<Trial> trials, detail::Location where) const {
    std::vector<Trial> leaders = trials;
    std::erase_if(leaders, [](const Trial& trial) { return trial.verdict != Verdict::timed; });
    if (leaders.empty()) give_up(trials, where);
    std::ranges::sort(leaders, {}, &Trial::median_seconds);
    leaders.resize(std::min(leaders.size(), finalists));
    std::vector<Call> calls;
    calls.reserve(leaders.size());
    for (const Trial& leader : leaders) calls.push_back(make_(leader.settings));
    const std::vector<double> seconds = medians(calls);
    const auto best = std::ranges::min_element(seconds);
    return {leaders[best - seconds.begin()].settings, *best, std::move(trials)};
  }

 private:
  std::optional<std::string> check(const Call& call) {
    const detail::SavedOutputs saved(call);
    // Before the call, in case the caller's are the very tensors that the candidates write.
    if (!checker_ && !options_.expected.empty()) {
      checker_.emplace(options_.expected, inputs_of(call), options_.tolerance);
    }
    saved.spoil();
    call();
    if (checker_) return checker_->mismatch(call.outputs());
    checker_.emplace(call.outputs(), inputs_of(call), options_.tolerance);
    return std::nullopt;
  }

  [[nodiscard]] std::vector<double> medians(const std::vector<Call>& calls) const {
    const BenchmarkOptions timing = {.min_seconds = options_.max_seconds / 4,
                                     .max_seconds = options_.max_seconds};
    std::vector<double> seconds;
    for (const detail::Samples& samples : detail::sample_in_turns(calls, timing)) {
      seconds.push_back(detail::percentile(samples.seconds, 0.5));
    }
    return seconds;
  }

  [[noreturn]] void give_up(const std::vector<Trial>& trials, detail::Location where) const {
    const auto wrong = std::ranges::find(trials, Verdict::wrong, &Trial::verdict);
    if (wrong == trials.end()) std::rethrow_exception(first_refusal_);
    throw Error("bad-argument", "no candidate gave the expected output; " + to_string(*wrong),
                where);
  }

  const CallFactory& make_;
  const TuneOptions& options_;
  std::optional<detail::Checker> checker_;
  std::exception_ptr first_refusal_;
};

detail::TuningRecord record_of(const std::vector<Setting>& settings, const CallFactory& make,
                               const std::string& file, detail::Location where) {
  return {file, settings, make(Settings(settings, where)), where};
}

}  // namespace

std::string to_string(const Trial& trial) {
  const std::string settings = trial.settings.values().empty() ? "-" : to_string(trial.settings);
  if (trial.verdict == Verdict::timed) {
    return settings + ": " + detail::duration_text(trial.median_seconds);
  }
  return fmt::format("{}: {}: {}", settings, trial.verdict == Verdict::wrong ? "wrong" : "refused",
                     trial.reason.substr(0, trial.reason.find('\n')));
}

void print_progress(const Trial& trial, std::size_t done, std::size_t total) {
  std::fputs(fmt::format("[{}/{}] {}\n", done, total, to_string(trial)).c_str(), stderr);
}

TuneResult autotune(const std::vector<Setting>& settings, const CallFactory& make,
                    const TuneOptions& options, detail::Location where) {
  return detail::autotune(settings, make, options, std::nullopt, where);
}

TuneResult detail::autotune(const std::vector<Setting>& settings, const CallFactory& make,
                            const TuneOptions& options, std::optional<Checker> checker,
                            Location where) {
  const std::vector<Settings> candidates = candidates_of(settings, where);
  std::optional<detail::TuningRecord> record;
  if (!options.file.empty()) {
    record = record_of(settings, make, options.file, where);
    record->check_writable();
  }

  Tuner tuner(make, options, std::move(checker));
  std::vector<Trial> trials;
  for (const Settings& candidate : candidates) {
    trials.push_back(tuner.judge(candidate));
    if (options.progress) options.progress(trials.back(), trials.size(), candidates.size());
  }
  TuneResult result = tuner.decide(std::move(trials), where);
  if (record) record->save(result.best, result.median_seconds);
  return result;
}

std::optional<Settings> load_tuned(const std::vector<Setting>& settings, const CallFactory& make,
                                   const std::string& file, detail::Location where) {
  return record_of(settings, make, file, where).load();
}

}  // namespace tilewright
