// From a command line to what a registered kernel is asked for.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tilewright/registry.hpp>

#include "jit/kernel/names.hpp"
#include "jit/tools/driver/command_line.hpp"
#include "jit/tools/driver/input_files.hpp"
#include "jit/tools/driver/messages.hpp"

namespace tilewright::detail {

/// The one of `values` that `name` spells; `option` is for the message if there is none.
template <class Enum, std::size_t N>
Enum parse_named(const std::array<Enum, N>& values, const std::string& name, const char* option) {
  if (const std::optional<Enum> found = find_named(values, name)) return *found;
  std::string names;
  for (const Enum value : values)
    names += (names.empty() ? "" : ", ") + std::string(name_of(value));
  refuse(std::string(option) + " is '" + name + "', and must be one of " + names);
}

/// The same for the built-in targets.
Target parse_target(const std::string& name, const char* option);

/// What a command acts on.
struct Subject {
  KernelEntry entry;
  Request request;
  std::string_view reference = "its reference";  ///< What messages call `entry.reference`.
};

/// `options`, as the command line changes them.
Options options_for(const CommandLine& line, Options options);
/// The array, dense and in a type that the input accepts.
Tensor converted_for(const KernelEntry& entry, const InputSpec& input, const InputArray& array);
/// The entry's settings with `--set` applied. A setting that is given has no other candidate.
std::vector<Setting> settings_for(const KernelEntry& entry, const CommandLine& line);
/// A line for each setting, as `list` shows them.
std::string settings_text(const std::vector<Setting>& settings);
/// A request on these inputs, with the command line's settings and options.
Request request_on(const KernelEntry& entry, const CommandLine& line, std::vector<Tensor> inputs);
/// A registered kernel, on the command's files, or on its samples if there are none.
Subject subject_in(const Registry& registry, const CommandLine& line, InputFiles& files);

}  // namespace tilewright::detail
