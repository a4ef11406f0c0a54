// Finding the fastest settings of a kernel, and remembering them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <tilewright/benchmark.hpp>
#include <tilewright/settings.hpp>

namespace tilewright {

/// Makes the kernel for some settings, with its arguments.
using CallFactory = std::function<Call(const Settings&)>;

/// What became of a candidate.
enum class Verdict : std::uint8_t {
  timed,    ///< Its output was right.
  refused,  ///< Making, planning or running it threw an Error.
  wrong,    ///< Its output was not the expected one.
};

/// One candidate.
struct Trial {
  Settings settings;                 ///< What was tried.
  Verdict verdict = Verdict::timed;  ///< What became of it.
  double median_seconds = 0;         ///< If it was timed.
  std::string reason;                ///< If it was not.
};

/// One line: the settings, and the time or the reason.
std::string to_string(const Trial& trial);
/// Writes "[done/total]" and the trial to standard error.
void print_progress(const Trial& trial, std::size_t done, std::size_t total);

/// How to tune.
struct TuneOptions {
  std::string file{};  ///< The JSON file to merge the winner into; by default, none.
  /// The right outputs. By default they are those of the first candidate that runs, and the
  /// declared defaults are tried first.
  std::vector<Tensor> expected{};
  double tolerance = 1e-4;   ///< For floats, at the problem's scale. Integers must be equal.
  double max_seconds = 0.2;  ///< Of timing, for each candidate.
  /// Told of each candidate once it is judged. It may be null.
  std::function<void(const Trial&, std::size_t done, std::size_t total)> progress = print_progress;
};

/// What tuning found.
struct TuneResult {
  Settings best;              ///< The winner.
  double median_seconds = 0;  ///< Its time, when the leaders were timed again in turns.
  std::vector<Trial> trials;  ///< Every candidate, in the order tried.
};

/// Tries the defaults and every combination of the candidates. Each is checked on outputs that hold
/// nothing of an earlier one, and the arguments are left as they were found.
TuneResult autotune(const std::vector<Setting>& settings, const CallFactory& make,
                    const TuneOptions& options = {},
                    detail::Location where = std::source_location::current());

/// The winner that `autotune` saved in `file` for this kernel, CPU, options, argument shapes and
/// untuned settings; nothing if there is none, or no file. It compiles nothing.
std::optional<Settings> load_tuned(const std::vector<Setting>& settings, const CallFactory& make,
                                   const std::string& file,
                                   detail::Location where = std::source_location::current());

}  // namespace tilewright
