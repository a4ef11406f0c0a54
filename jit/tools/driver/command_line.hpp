// What the user typed, and the commands that act on it. Only main.cpp knows how it is parsed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <tilewright/registry.hpp>

namespace tilewright::detail {

/// An empty string is an option that was not given.
struct CommandLine {
  std::string kernel;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;  ///< Of `run`.
  std::string output;                ///< Of the other commands.
  std::vector<std::string> sets;     ///< Each is "name=value".
  std::string tuned;
  std::string isa;
  std::string engine;
  std::string target;
  std::optional<int> threads;
  std::optional<double> seconds;
  std::string stage;
  std::optional<std::string> after;  ///< The pass to dump after, in place of a stage.
  std::string against;
  std::vector<std::string> against_sets;
  bool check = false;
  bool stop_at_nan = false;
  bool json = false;
};

/// Returns the text for standard output. Notes go to standard error, and a failure throws.
using Command = std::string (*)(const Registry&, const CommandLine&);

std::string list_command(const Registry& registry, const CommandLine& line);
std::string run_command(const Registry& registry, const CommandLine& line);
std::string dump_command(const Registry& registry, const CommandLine& line);
std::string bench_command(const Registry& registry, const CommandLine& line);
std::string tune_command(const Registry& registry, const CommandLine& line);
std::string report_command(const Registry& registry, const CommandLine& line);
std::string export_command(const Registry& registry, const CommandLine& line);

}  // namespace tilewright::detail
